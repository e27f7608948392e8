"""Tiles and a user's function both turn live observations into features."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.engine import encoders
from tests.support.continuous import PickTheLarger


def test_features_that_can_hold_the_true_values_find_them():
    learner = bm.SarsaLambda(features=np.copy, epsilon=1)
    run = bm.learn(PickTheLarger(), learner, gamma=0.9, steps=10_000)
    assert run.weights == pytest.approx(np.eye(2), abs=0.01)


def test_a_run_with_no_room_for_more_tiles_goes_on_and_says_so(monkeypatch):
    monkeypatch.setattr(encoders, "MAX_TILES", 1000)
    run = bm.learn(PickTheLarger(), gamma=0.9, steps=5000)
    assert len(run.weights) == 1001
    assert "more than the 1,000 tiles" in run.note
    assert (run.action([0.8, 0.2]), run.action([0.2, 0.8])) == (0, 1)
