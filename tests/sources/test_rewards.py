"""A model made of nothing but a reward for each state."""

import pytest

import bellmap as bm


def test_state_rewards_are_paid_on_leaving():
    # The best cycle is between the 4 and a neighbour: 4 / (1 - 0.25).
    best = bm.solve(bm.from_rewards([0, 0, 0, 4], gamma=0.5, moves="grid"))
    assert pytest.approx([4 / 3, 8 / 3, 8 / 3, 16 / 3]) == best.V


def test_oversized_models_are_refused_before_they_are_built():
    with pytest.raises(bm.ModelError, match="limit"):
        bm.from_rewards([0] * 100_000, gamma=0.5)
