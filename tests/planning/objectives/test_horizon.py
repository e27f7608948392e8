"""Backward induction gives a true and tight bound, in small models and in large ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact, paths
from tests.support.engine import post_decision


@given(
    rows=post_decision() | exact.models(),
    horizon=st.integers(1, 40),
    size=paths.sizes,
    spread=st.sampled_from([1, 4]),
)
def test_a_horizon_that_skips_settled_states(rows, horizon, size, spread):
    """A sweep reads only the pairs that are played, so it takes a larger model to use threads."""
    small = exact.as_model(rows, horizon=horizon)
    stages = exact.over_horizon(rows, horizon, 1, [0] * small.n_states)
    for mdp in (small, paths.enlarged(rows, 3 * size, spread, horizon=horizon)):
        best = bm.solve(mdp)
        assert paths.largest_gap(best, stages[0]) <= best.error_bound


def test_a_penalty_that_is_never_paid_does_not_loosen_the_bound():
    best = bm.solve(bm.from_table([(0, "go", 0, 1, 1), (0, "no", 0, 1, -1e15)], horizon=1000))
    assert (best.value(0), best.converged) == (1000, True)


def test_a_plan_changes_with_the_stage():
    best = bm.solve(bm.load("inventory"))
    assert [best.action(0, stage) for stage in range(3)] == [3, 2, 0]
    with pytest.raises(bm.BellmapError, match="stage"):
        best.action(0, stage=3)
