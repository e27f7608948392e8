"""The scripts in examples/ that draw Sutton and Barto's figures reach the book's findings."""

import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bellmap as bm
from tests.support.files import ROOT


@pytest.fixture
def draw(folder):
    """Call a script's `main` with any smaller sizes, check its picture, and return its results."""

    def run(name, **sizes):
        script = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
        results = script["main"](**sizes)
        plt.close("all")
        assert plt.imread(folder / f"{name}.png").std() > 0.02
        return results

    return run


def test_figure_4_1(draw):
    evaluations = draw("figure_4_1")
    printed_top_halves = {
        0: [0] * 8,
        1: [0] + [-1] * 7,
        2: [0, -1.7, -2, -2, -1.7, -2, -2, -2],
        3: [0, -2.4, -2.9, -3, -2.4, -2.9, -3, -2.9],
        10: [0, -6.1, -8.4, -9, -6.1, -7.7, -8.4, -8.4],
        "∞": [0, -14, -20, -22, -14, -18, -20, -20],
    }
    grid = bm.load("corner-grid")
    for k, printed in printed_top_halves.items():
        assert evaluations[k].V[:8] == pytest.approx(printed, abs=0.051)
        is_optimal = bm.audit(grid, evaluations[k].greedy()).wrong_states == []
        assert is_optimal == (k in (3, 10, "∞"))


def test_figure_4_2(draw):
    best = draw("figure_4_2")
    assert len(best.policies) == 5
    assert set(best.policies[0].policy.values()) == {0}
    last = best.policies[-1]
    assert last.policy == best.policy
    assert [last.action(cars) for cars in [(20, 0), (0, 20), (10, 10)]] == [5, -4, 0]
    assert np.all(np.diff([policy.V for policy in best.policies], axis=0) > -1e-9)


def test_figure_4_3(draw):
    solutions = draw("figure_4_3")
    best = solutions["final"]
    assert [best.action(capital) for capital in (25, 50, 51, 75)] == [25, 50, 1, 25]
    # These are the chances of bold play: 0.4 x 0.4, 0.4, and 0.4 + 0.6 x 0.4.
    assert [best.value(capital) for capital in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64])
    first = solutions["sweep 1"]
    assert [first.value(capital) for capital in (49, 50, 75)] == pytest.approx([0, 0.4, 0.64])
    assert pytest.approx(best.V, abs=1e-6) == solutions["sweep 32"].V
