"""Continuous observations of any form are learned from, or refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

import bellmap as bm
from tests.support.continuous import Conveyor, PickTheLarger

UNIT = spaces.Box(0, 1, (1,), np.float64)
FORMS = {
    "dict": (lambda x: {"b": x[1:], "a": x[:1]}, spaces.Dict({"b": UNIT, "a": UNIT})),
    "tuple": (lambda x: (x[:1], 2, x[1:]), spaces.Tuple([UNIT, spaces.Discrete(3), UNIT])),
    "matrix": (lambda x: x.reshape(2, 1), spaces.Box(0, 1, (2, 1), np.float64)),
    "odd units": (lambda x: x * [1e-8, 1e8] + 5, spaces.Box(-np.inf, np.inf, (2,), np.float64)),
}


class SometimesMasked(gym.Wrapper):
    """Forbids the first action where it would pay over 0.5, and otherwise gives no mask."""

    def reset(self, **options):
        observation, _ = self.env.reset(**options)
        self.is_masked = observation[0] > 0.5
        return observation, {"action_mask": np.array([0, 1])} if self.is_masked else {}

    def step(self, action):
        assert action == 1 or not self.is_masked
        return self.env.step(action)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_observation_is_learned(form):
    observe, space = FORMS[form]
    run = bm.learn(TransformObservation(PickTheLarger(), observe, space), gamma=0.9, steps=5000)
    assert run.q_values(observe(np.array([0.7, 0.4]))) == pytest.approx([0.7, 0.4], abs=0.1)
    assert run.action(observe(np.array([0.3, 0.6]))) == 1


def test_costs_are_minimised():
    run = bm.learn(PickTheLarger(), gamma=0.9, minimize=True, steps=5000)
    assert run.action([0.7, 0.4]) == 1
    # The smaller of two uniform numbers has the mean 1/3.
    assert run.start_value == pytest.approx(1 / 3, abs=0.05)
    assert run.greedy_return.mean == pytest.approx(1 / 3, abs=0.06)


def test_a_mask_binds_only_the_observation_that_it_came_with():
    run = bm.learn(SometimesMasked(PickTheLarger()), gamma=0.9, steps=5000)
    # A mask that lingered would keep the first action from being learned where it is allowed.
    assert run.q_values([0.4, 0.1])[0] == pytest.approx(0.4, abs=0.05)
    assert run.action([0.4, 0.1]) == 0


@pytest.mark.parametrize("bad_observation", [np.array([np.nan, 0]), np.zeros(3)])
@pytest.mark.parametrize("n_good", [0, 5000])
def test_an_observation_that_does_not_fit_is_refused(bad_observation, n_good):
    seen = []

    def observe(observation):
        seen.append(None)
        return observation if len(seen) <= n_good else bad_observation

    with pytest.raises(bm.BellmapError, match="is not finite, or does not fit"):
        bm.learn(TransformObservation(PickTheLarger(), observe, None), gamma=0.9, steps=5000)


def test_too_many_dimensions_point_to_dqn():
    with pytest.raises(bm.BellmapError, match=r"100 numbers.*DQN"):
        bm.learn(PickTheLarger(100), gamma=0.9)


def test_a_run_goes_on_only_with_its_own_features():
    run = bm.learn(PickTheLarger(), gamma=0.9, steps=10)
    other_tiles = bm.SarsaLambda(features=bm.Tiles(tilings=4))
    for env, learner in (Conveyor(), None), (PickTheLarger(), other_tiles):
        with pytest.raises(bm.BellmapError, match="start_from has other features"):
            bm.learn(env, learner, gamma=0.9, start_from=run)
