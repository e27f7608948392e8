"""The figures that the books print, by every method that applies."""

import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from bellmap.planning.solve import methods_for

FIGURES = {
    "jump-grid": {(0, 1): 24.419428},
    "corner-grid": {(0, 1): -1, (0, 3): -3},
    "car-rental": {(0, 0): 421.414063, (20, 20): 636.989607},
    "gambler": {50: 0.4},
    "windy-grid": {(3, 0): -15},
    "dyna-maze": {(2, 0): 0.513342},
    "russell-norvig": {(2, 0): 0.705308},
    # No book prints it: this solves (I - 0.99 P) V = r for always going right.
    "river-swim": {0: 22.712821},
    "forest": {0: 26.244, 1: 29.484, 2: 33.484},
    "inventory": {0: 4.1875, 1: 8.0625, 2: 12.125, 3: 14.1875},
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_optimal_values(name):
    mdp = bm.load(name)
    for method in methods_for(mdp):
        best = bm.solve(mdp, method)
        assert {state: best.value(state) for state in FIGURES[name]} == pytest.approx(
            FIGURES[name], abs=2e-6
        )


def test_values_of_the_uniform_policy():
    assert bm.evaluate(bm.load("jump-grid"), "uniform").value((0, 1)) == pytest.approx(8.789292)
    assert bm.evaluate(bm.load("corner-grid"), "uniform").V[:4] == pytest.approx([0, -14, -20, -22])


def test_the_gambler_has_tied_stakes_in_72_states():
    mdp = bm.load("gambler")
    for method in methods_for(mdp):
        best = bm.solve(mdp, method)
        assert sum(len(best.best_actions(money)) > 1 for money in range(1, 100)) == 72
        assert [best.action(money) for money in (25, 26, 50, 51)] == [25, 1, 50, 1]


def test_the_forest_gains_3_24():
    mdp = bm.load("forest", average=True)
    for method in methods_for(mdp):
        assert bm.solve(mdp, method).gain == pytest.approx([3.24] * 3)
