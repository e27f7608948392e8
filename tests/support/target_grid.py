"""An environment as a student would write it, as the text of a module and as its names."""

import numpy as np

GRID_SOURCE = '''
import gymnasium as gym
import numpy as np

class Grid(gym.Env):
    """The agent and its target both start anywhere."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, size=4):
        cell = gym.spaces.Box(0, size - 1, (2,), int)
        self.size, self.observation_space = size, gym.spaces.Dict({"target": cell, "agent": cell})

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(self.size**2, 2, replace=False)
        self.agent, self.target = (np.array(divmod(cell, self.size)) for cell in cells)
        return {"agent": self.agent, "target": self.target}, {}

    def step(self, action):
        self.agent += [(1, 0), (0, 1), (-1, 0), (0, -1)][action]
        self.agent.clip(0, self.size - 1, out=self.agent)
        arrived = bool((self.agent == self.target).all())
        return {"agent": self.agent, "target": self.target}, int(arrived), arrived, False, {}

def offset(observation):
    return observation["target"] - observation["agent"]

if "own/Grid-v0" not in gym.registry:
    gym.register("own/Grid-v0", Grid, max_episode_steps=50)
'''
GRID_NAMES = {"__name__": "grid"}
exec(GRID_SOURCE, GRID_NAMES)
OBSERVATION = {"agent": np.array([0, 0]), "target": np.array([0, 3])}
