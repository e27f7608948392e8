"""The scripts in examples/ give the numbers that they talk about."""

import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.support.budgets import maximum
from tests.support.files import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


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
    assert (folder / "2_values_of_states.png").exists()


def test_frozen_lake(lesson, folder):
    found = lesson(3)
    assert found["per_thousand"][0] < 0.15 < 0.55 < found["per_thousand"][-1] < 0.78
    assert found["default_grade"].optimal_value == pytest.approx(0.542026)
    assert found["default_grade"].relative_loss < 0.01
    assert (folder / "3_frozen_lake.png").exists()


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


@pytest.fixture
def worked_example(folder):
    """Return a script's variables, and the solution that it finds."""

    def run(name):
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        solution = variables["main"]()
        assert (folder / f"{name}.png").exists()
        return variables, solution

    return run


def test_queue_admission(worked_example):
    variables, best = worked_example("queue_admission")
    # Naor's threshold n is the last with (n (1 - p) - p (1 - p^n)) / (1 - p)^2 <= 20 x 5 / 3.
    threshold = max(n for n in range(51) if (0.2 * n - 0.8 * (1 - 0.8**n)) / 0.04 <= 100 / 3)
    assert [best.action(n) == "admit" for n in range(51)] == [n < threshold for n in range(51)]
    assert best.start_value == pytest.approx(variables["gain_of"](threshold))


def mean_assets_by_euler_equation(n_points=1000):
    """Solve the example's household by the endogenous grid method, and follow its distribution."""
    assets = 30 * np.linspace(0, 1, n_points) ** 2
    chain = np.array([[0.9, 0.1], [0.1, 0.9]])
    cash = 1.03 * assets + np.array([[0.1], [1]])
    saved = np.zeros_like(cash)
    for _ in range(400):
        spending = 1 / (0.96 * 1.03 * chain @ (1 / (cash - saved)))
        saved = np.array([np.interp(cash[row], spending[row] + assets, assets) for row in (0, 1)])
    # The expected assets of a far later year are the same from every state.
    expected = np.array([assets, assets])
    for _ in range(600):
        following = chain @ expected
        expected = np.array([np.interp(saved[row], assets, following[row]) for row in (0, 1)])
    return expected[0, 0]


def test_saving_with_uncertain_income(worked_example):
    _, long_run = worked_example("saving_with_uncertain_income")
    assert mean_assets_by_euler_equation() == pytest.approx(5.66, abs=0.005)
    assert long_run.totals["assets"] == pytest.approx(5.66, abs=0.02)


def test_treatment_by_age(worked_example):
    variables, best = worked_example("treatment_by_age")
    values = [best.value("ill", stage=year) for year in range(40)]
    assert values == pytest.approx([variables["closed_form"](year) for year in range(40)])
    # An operation is worth its risk while (1 - 6 m) / (1 - m) > 0.8, which is m < 1 / 26.
    operates = [best.action("ill", stage=year) == "operate" for year in range(40)]
    assert operates == list(variables["MORTALITY"] < 1 / 26)


def test_maintenance_budget(worked_example):
    variables, best = worked_example("maintenance_budget")
    # The program's variables are the shares of the network, by year, grade and work.
    repaired = np.array([[grade, max(grade - 1, 0), 0] for grade in range(5)]).ravel()
    moves = 0.75 * np.eye(5)[repaired] + 0.25 * np.eye(5)[np.minimum(repaired + 1, 4)]
    balance = np.kron(np.eye(150), np.ones(3)) - np.kron(np.eye(30, k=-1), moves.T)
    inflow = np.append(list(variables["NETWORK"].values()), np.zeros(145))
    spend = np.tile(list(variables["PRICE"].values()), 5)
    cost = np.kron(0.97 ** np.arange(30), spend + np.take(variables["DELAY_COST"], repaired))
    value, prices = maximum(-cost, np.kron(np.eye(30), spend), [90] * 30, balance, inflow)
    assert (best.converged, best.method) == (True, "linear-program")
    assert best.start_value == pytest.approx(-value)
    assert best.shadow_prices["spend"] == pytest.approx(prices, abs=1e-6)
