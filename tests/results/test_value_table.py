"""A value table answers for every state, action and stage, and as a data frame."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import plan, room


def test_missing_actions_are_infinitely_bad_and_terminal_states_have_none():
    assert bm.solve(plan()).Q[0, 1] == -np.inf
    best = bm.solve(room())
    assert (best.action((2, 2)), best.best_actions((0, 0))) == (None, ["down", "right"])


def test_a_stage_may_be_a_whole_float():
    best = bm.solve(bm.load("inventory"))
    assert best.value(0, stage=1.0) == best.value(0, stage=1)
    assert best.action(0, stage=1.0) == best.action(0, stage=1)
    assert best.probabilities(0, stage=1.0) == best.probabilities(0, stage=1)


def test_a_frame_holds_policy_values_ties_and_q():
    first = bm.solve(room()).to_frame().iloc[0]
    assert (first["state"], first["action"], first["best_actions"]) == (
        (0, 0),
        "down",
        "down | right",
    )
    assert (first["value"], first["Q(up)"]) == pytest.approx((4.58, 3.122))
