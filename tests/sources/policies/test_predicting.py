"""Anything with the `predict` method of Stable-Baselines3 serves as a policy."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm


class Predictor:
    def __init__(self, choose, space=None):
        self.choose, self.observation_space = choose, space

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        return np.array(self.choose(observation)), None


def test_audit_takes_anything_with_predict():
    for name in "Taxi-v4", "Blackjack-v1":
        best = bm.solve(mdp := bm.load(name))
        agent = Predictor(best.action, gym.make(name).observation_space)
        assert bm.audit(mdp, agent).loss == 0
    best = bm.solve(maze := bm.load("dyna-maze"))
    played = best.table.chosen_action.clip(0)
    one_hot = Predictor(lambda seen: played[seen.argmax()], spaces.Box(0, 1, (maze.n_states,)))
    assert bm.audit(maze, Predictor(played.__getitem__)).loss == bm.audit(maze, one_hot).loss == 0
    with pytest.raises(bm.BellmapError, match="not how dyna-maze shows"):
        bm.audit(maze, Predictor(len, spaces.Discrete(3)))
