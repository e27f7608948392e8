"""Only a parameter that matters to the model can be varied."""

import pytest

import bellmap as bm


def test_a_reward_that_no_cell_pays_cannot_be_varied():
    with pytest.raises(bm.BellmapError, match="no parameter goal_reward"):
        bm.sensitivity(bm.gridworld("S.A\nA = goal 3"), goal_reward=(0, 5))


def test_the_only_reward_can_be_varied_through_zero():
    found = bm.sensitivity(bm.gridworld("S.H", step_reward=-1, gamma=0.5), step_reward=(-1, 1))
    assert found.breakpoints == pytest.approx([0], abs=1e-6)
