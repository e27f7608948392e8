"""Tiny environments with continuous observations, whose values and best actions are known."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Conveyor(gym.Env):
    """Starts anywhere in [0, 1), moves on by 0.1 whatever is done, and ends on passing 1.

    Each step pays `reward`, so the value of x is a geometric sum of ceil(10 (1 - x)) terms.
    """

    observation_space = spaces.Box(0, 1.1, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, reward=1.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random()
        return np.array([self.x]), {}

    def step(self, action):
        self.x += 0.1
        return np.array([self.x]), self.reward, self.x >= 1, False, {}


class PickTheLarger(gym.Env):
    """Shows some numbers in [0, 1], and ends by paying whichever of the first two is picked."""

    action_space = spaces.Discrete(2)

    def __init__(self, n_dims=2):
        self.observation_space = spaces.Box(0, 1, (n_dims,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.numbers = self.np_random.random(self.observation_space.shape)
        return self.numbers, {}

    def step(self, action):
        return self.numbers, self.numbers[action], True, False, {}


class LongCorridor(gym.Env):
    """Pays only at the end, 40 steps to the right. Random play does not get there in 60 steps."""

    observation_space = spaces.Box(0, 40, (1,), np.float64)
    action_space = spaces.Discrete(3)

    def __init__(self, reward=1.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        self.steps = 0
        return np.array([self.x]), {}

    def step(self, action):
        self.x = max(self.x + (-1, 0, 1)[action], 0.0)
        self.steps += 1
        has_arrived = self.x >= 40
        return np.array([self.x]), self.reward * has_arrived, has_arrived, self.steps >= 60, {}
