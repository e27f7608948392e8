"""Exploring an environment gives a model that serves like the real one."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm


class Corridor(gym.Env):
    """One of three doors leads on in each of 15 rooms; the others lead back to the first."""

    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Dict(room=gym.spaces.Discrete(16), noise=gym.spaces.Box(0, 1))

    def _seen(self):
        return {"room": self.room, "noise": self.np_random.random(1, np.float32)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return self._seen(), {}

    def step(self, action):
        self.room = self.room + 1 if action == self.room % 3 else 0
        return self._seen(), float(self.room == 15), self.room == 15, False, {}


def test_an_environment_without_p_is_fitted_by_deep_exploration():
    mdp = bm.from_gymnasium(Corridor(), explore=5000, state=lambda seen: seen["room"], gamma=0.9)
    best = bm.solve(mdp)
    assert (mdp.fitted, best.start_value) == (True, pytest.approx(0.9**14))
    assert best.action(Corridor().reset()[0]) == 0


def test_an_explored_lake_is_drawn_and_audited_like_the_real_one(run_cli):
    real, fitted = bm.load("FrozenLake-v1"), bm.from_gymnasium("FrozenLake-v1", explore=40_000)
    assert bm.audit(real, policy=bm.solve(fitted)).relative_loss < 0.1
    assert bm.audit(fitted, q=bm.solve(real).Q).relative_loss < 0.1
    status, out, _ = run_cli("solve FrozenLake-v1 --explore 2,000")
    assert (status, "fitted model" in out, "←" in out) == (0, True, True)


def test_a_run_and_a_model_that_share_a_state_function():
    import gymnasium as gym

    env, options = gym.make("FrozenLake-v1", is_slippery=False), {"gamma": 0.9}
    model = bm.from_gymnasium(env, explore=3000, state=lambda cell: 15 - cell, **options)
    run = bm.learn(env, steps=20_000, state=lambda cell: 15 - cell, **options)
    assert bm.evaluate(model, run).start_value == pytest.approx(0.9**5)
    glimpse = bm.solve(
        bm.from_gymnasium(cliff := gym.make("CliffWalking-v1"), explore=20, **options)
    )
    assert bm.evaluate(bm.from_gymnasium(cliff, **options), glimpse).start_value < 0
