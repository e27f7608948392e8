"""A live environment is really stepped, as the user set it up."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.environments import Corridor


def test_the_environment_is_really_stepped_and_seeded_once():
    env = Corridor()
    bm.learn(env, gamma=0.9, steps=500)
    assert env.steps == 500
    assert type(env.seeds[0]) is int
    assert set(env.seeds[1:]) == {None}


def test_endless_episodes_cannot_hang():
    run = bm.learn(Corridor(endless=True), gamma=0.5, episodes=3)
    assert run.steps == 3000


def test_wrappers_count():
    doubled = gym.wrappers.TransformReward(
        gym.make("FrozenLake-v1", is_slippery=False), lambda r: 2 * r
    )
    assert bm.learn(doubled, gamma=0.9, steps=50_000).value(0) == pytest.approx(
        2 * 0.9**5, rel=0.01
    )


def test_one_seed_gives_one_result():
    first, again = (bm.learn(gym.make("Taxi-v4"), gamma=0.9, steps=3000, seed=3) for _ in range(2))
    assert np.array_equal(first.Q, again.Q)


def test_live_blackjack_is_graded_by_the_exact_model():
    run = bm.learn(gym.make("Blackjack-v1"), gamma=1, steps=60_000)
    grade = bm.audit(bm.load("Blackjack-v1", gamma=1), run)
    assert grade.loss < 0.03
    reach = run.greedy_return.high - run.greedy_return.low
    assert abs(run.greedy_return.mean - grade.policy_value) < reach


def test_an_environments_own_error_comes_through():
    env = Corridor()
    env.step = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError):
        bm.learn(env, gamma=0.9)
