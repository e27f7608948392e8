"""A policy's chance of success is that of real play, and is named only where there is a goal."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.environments import return_in_real_play


def test_success_matches_real_play():
    lake = bm.load("FrozenLake-v1")
    best = bm.solve(lake)
    success = bm.audit(lake, best).success.probability
    assert success == pytest.approx(0.740165, abs=1e-6)
    assert success == return_in_real_play(gym.make("FrozenLake-v1"), best.action, 1000)


def test_without_goal_marks_a_policy_only_finishes(folder):
    lake = bm.load("FrozenLake-v1")
    bm.save(lake, "lake.csv")
    assert "succeeds 1.4%" in bm.verdict(bm.audit(lake, policy="uniform"))
    grade = bm.audit(bm.load("lake.csv"), policy="uniform")
    assert not grade.success.at_goal
    assert "succeeds" not in bm.verdict(grade)
