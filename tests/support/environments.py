"""Small Gymnasium environments, and playing a policy in one."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces


def return_in_real_play(env, act, episodes):
    totals = np.zeros(episodes)
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else 0)
        over = False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            totals[episode] += reward
            over = terminated or truncated
    return pytest.approx(totals.mean(), abs=4 * totals.std() / episodes**0.5 + 1e-9)


class OneStep(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self.info()

    def step(self, action):
        return 0, self.pay(action), self.np_random.random() < 0.5, False, self.info()

    def info(self):
        return {}


CODINGS = {
    "offset": (spaces.Discrete(4, start=-2), lambda at: at - 2),
    "tuple": (
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=5)]),
        lambda at: (at // 2, 5 + at % 2),
    ),
    "multi": (
        spaces.MultiDiscrete([2, 2], start=[1, -1]),
        lambda at: np.array([1 + at // 2, at % 2 - 1]),
    ),
    "box": (spaces.Box(0, 4, (1,)), lambda at: np.array([at + 0.3], np.float32)),
}


class Corridor(gym.Env):
    """Four cells; actions -1, 0 and 1; reaching the last cell pays 1, unless `endless`."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, coding="offset", endless=False):
        self.observation_space, self.code = CODINGS[coding]
        self.endless, self.steps, self.seeds = endless, 0, []

    def reset(self, seed=None, options=None):
        self.at = 0
        self.seeds.append(seed)
        return self.code(0), {}

    def step(self, action):
        self.at, self.steps = min(max(self.at + action, 0), 3), self.steps + 1
        return self.code(self.at), self.at == 3, self.at == 3 and not self.endless, False, {}
