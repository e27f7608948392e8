"""Gymnasium's games have their published values, and earn them in real play."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.environments import return_in_real_play

KNOWN = {
    "FrozenLake-v1": (0.542026, 14 / 17),
    "FrozenLake8x8-v1": (0.414640, 1),
    "CliffWalking-v1": (-12.247898, -13),
    "CliffWalkingSlippery-v1": (-46.352672, -64.709176),
    "Taxi-v4": (6.327464, 7.93),
}


@pytest.mark.parametrize("name", KNOWN)
def test_published_start_values(name):
    found = [bm.solve(bm.load(name, gamma=gamma)).start_value for gamma in (0.99, 1)]
    assert found == pytest.approx(KNOWN[name], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "limit", "best"),
    [("FrozenLake-v1", 100, 0.744190), ("FrozenLake8x8-v1", 200, 0.913220), ("Taxi-v4", 200, 7.93)],
)
def test_best_return_within_the_step_limit(name, limit, best):
    assert bm.load(name).step_limit == limit
    assert bm.solve(bm.load(name, horizon=limit)).start_value == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("name", ["CliffWalkingSlippery-v1", "Taxi-v4"])
def test_the_policy_earns_its_value_in_the_real_environment(name):
    best = bm.solve(bm.load(name, gamma=1))
    assert best.start_value == return_in_real_play(gym.make(name), best.action, 300)


def test_the_smallest_time_limit_applies():
    assert (
        bm.from_gymnasium(gym.wrappers.TimeLimit(gym.make("FrozenLake-v1"), 500)).step_limit == 100
    )
