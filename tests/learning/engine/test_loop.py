"""The same steps give the same values, on a model and in a live environment."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.learners import FIXED_SETTINGS


@pytest.mark.parametrize("kind", [bm.QLearning, bm.SarsaLambda, bm.DynaQ])
def test_the_live_and_the_compiled_loop_agree(kind):
    # The cliff has no chance in it, so both loops see the same steps.
    learner = kind(**FIXED_SETTINGS)
    live = bm.learn(gym.make("CliffWalking-v1"), learner, gamma=0.99, steps=5000, episode_limit=90)
    sampled = bm.learn(bm.load("CliffWalking-v1"), learner, steps=5000, episode_limit=90)
    assert np.array_equal(live.Q, sampled.Q)
    assert np.array_equal(live.episode_returns, sampled.episode_returns)


@pytest.mark.parametrize("gamma", [0.999, 1])
@pytest.mark.parametrize("kind", [bm.QLearning, bm.MonteCarlo, bm.PSRL])
def test_the_same_steps_give_the_same_q_on_a_model_and_live(kind, gamma):
    for name, options in ("CliffWalking-v1", {}), ("FrozenLake-v1", {"is_slippery": False}):
        model, env = bm.load(name, gamma=gamma, **options), gym.make(name, **options)
        sampled, live = (bm.learn(each, kind(), gamma=gamma, steps=6000) for each in (model, env))
        assert np.array_equal(sampled.Q, live.Q)
        assert sampled.settings == live.settings
