"""The scripts in examples/ give the numbers that they talk about."""

import runpy

import numpy as np
import pytest

from tests.support.files import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def lesson(folder):
    return lambda number: runpy.run_path(str(next(EXAMPLES.glob(f"{number}_*.py"))))


def test_value_iteration(lesson):
    found = lesson(1)
    assert pytest.approx([4.58, 6.2, 8, 6.2, 8, 10, 8, 10, 0]) == found["best"].V
    assert found["toll"].start_value == pytest.approx(-3.439)


def test_values_of_states(lesson, folder):
    found = lesson(2)
    assert pytest.approx([-1, -1, -1, 40, 35, 35, 26, *[35] * 8, 136]) == found["one_sweep"].V
    assert pytest.approx(np.add(found["rewards"], 900)) == found["true_values"].V
    for gamma, solution in found["by_gamma"].items():
        values = np.pad(solution.V.reshape(5, 5), 1, constant_values=-np.inf)
        best_next = np.max(
            [np.roll(values, by, axis)[1:-1, 1:-1] for by in (1, -1) for axis in (0, 1)], axis=0
        )
        assert pytest.approx(found["random_rewards"] + gamma * best_next.ravel()) == solution.V
    climbing = found["climbing"]
    assert climbing.q_value(5, "up") == pytest.approx(
        found["random_rewards"][5] - 5 + 0.9 * climbing.value(0)
    )
    assert (folder / "gammas.png").exists()


def test_frozen_lake(lesson, folder):
    found = lesson(3)
    assert found["per_thousand"][0] < 0.15 < 0.55 < found["per_thousand"][-1] < 0.78
    assert found["default_grade"].optimal_value == pytest.approx(0.542026)
    assert found["default_grade"].relative_loss < 0.01
    assert (folder / "epsilon.png").exists()


def test_agent_by_hand(lesson, capsys):
    found = lesson(4)
    assert [found["by_hand"].get_policy(position) for position in (0, 9)] == [1, 0]
    values = [found["agent"].get_state_value(position) for position in range(10)]
    assert values == pytest.approx([0.9 ** (abs(5 - at) - 1) * (at != 5) for at in range(10)])
    assert "policy → → → → → G ← ← ← ←" in " ".join(capsys.readouterr().out.split())


def test_see_what_was_learned(lesson, folder):
    found = lesson(5)
    assert found["run"].start_value == pytest.approx(found["grade"].optimal_value)
    assert found["grade"].loss == 0
    assert found["grade"].never_ends == [(1, 0), (3, 2), (3, 3), (4, 2)]
    assert (folder / "values.png").exists()
