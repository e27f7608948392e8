"""The default tolerance follows the scale of the values, and none makes a solve hang."""

import pytest

import bellmap as bm
from bellmap.planning.methods.table import METHODS
from benchmarks import families


@pytest.mark.parametrize("objective", [{"gamma": 0.9975}, {"horizon": 400}, {"average": True}])
def test_the_default_tolerance_scales_and_a_given_one_does_not(objective):
    rows = [(0, "run", 0, 0.7, 1e9), (0, "run", 1, 0.3, 1e9), (1, "repair", 0, 1, -4e8)]
    mdp = bm.from_table(rows, **objective)
    best = bm.solve(mdp)
    assert (best.converged, best.note, bm.evaluate(mdp, best).converged) == (True, None, True)
    assert "which is the optimum" in bm.verdict(bm.audit(mdp, best))
    assert not bm.solve(mdp, tol=1e-6).converged


@pytest.mark.parametrize("method", METHODS)
def test_a_tolerance_below_rounding_ends_and_says_so(method):
    best = bm.solve(bm.load("FrozenLake-v1"), method, tol=1e-300)
    assert not best.converged
    assert best.error_bound < 1e-12
    assert "rounding" in best.note


def test_a_tolerance_below_rounding_ends_on_a_large_model():
    best = bm.solve(families.lake(scale=0.06), tol=1e-300)
    assert not best.converged
    assert best.error_bound < 1e-9
