"""Small environments with continuous observations, on which the defaults of tiles were tuned.

Each has a difficulty that Gymnasium's CartPole, MountainCar and Acrobot do not have.
"""

import math

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

_MOVES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def box(low, high, n_dims):
    return spaces.Box(low, high, (n_dims,), np.float64)


class Square(gym.Env):
    """A point that takes noisy steps of 0.05 in the unit square."""

    action_space = spaces.Discrete(4)

    def moved(self, action):
        noise = self.np_random.normal(0, 0.01, 2)
        return np.clip(self.position + 0.05 * _MOVES[action] + noise, 0, 1)


class Puddles(Square):
    """Sutton's (1996) puddle world. It pays costs, and its bounds are a million times too wide."""

    observation_space = box(-1e6, 1e6, 2)
    # Each puddle surrounds the segment between two points.
    puddles = (((0.1, 0.75), (0.45, 0.75)), ((0.45, 0.4), (0.45, 0.8)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform([0, 0], [0.5, 1])
        return self.position, {}

    def step(self, action):
        self.position = self.moved(action)
        cost = 1.0
        for first, last in self.puddles:
            distance = math.dist(self.position, np.clip(self.position, first, last))
            cost += 400 * max(0.1 - distance, 0)
        return self.position, cost, bool(self.position.sum() > 1.9), False, {}


class Wall(Square):
    """The only reward is 1, in a corner behind a long wall."""

    observation_space = box(0, 1, 2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(0.05, 0.15, 2)
        return self.position, {}

    def step(self, action):
        x, y = self.moved(action)
        is_in_wall = abs(x - 0.5) < 0.05 and y < 0.75
        if not is_in_wall:
            self.position = np.array([x, y])
        has_arrived = bool(x > 0.85 and y < 0.15)
        return self.position, float(has_arrived), has_arrived, False, {}


class FarTarget(gym.Env):
    """A cart on an endless rail should stop at 150, which random play never comes near."""

    observation_space = box(-np.inf, np.inf, 2)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1)
        self.speed = 0.0
        return np.array([self.position, self.speed]), {}

    def step(self, action):
        self.speed = 0.95 * self.speed + 0.1 * (action - 1) + self.np_random.normal(0, 0.02)
        self.position += self.speed
        reward = -abs(self.position - 150) / 150
        return np.array([self.position, self.speed]), reward, False, False, {}


class Replacement(gym.Env):
    """A machine earns a noisy 10 less its wear, and a new one costs 30. It has one dimension."""

    observation_space = box(0, 20, 1)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear = self.np_random.uniform(0, 10)
        return np.array([self.wear]), {}

    def step(self, action):
        if action == 1:
            reward = -30.0
            self.wear = 0.0
        else:
            reward = self.np_random.normal(10 - self.wear, 3)
            self.wear = min(self.wear + self.np_random.random(), 20)
        return np.array([self.wear]), reward, False, False, {}


class WithNoise(gym.ObservationWrapper):
    """Adds some dimensions of pure noise to each observation."""

    def __init__(self, env, n_noisy):
        super().__init__(env)
        self.n_noisy = n_noisy
        space = env.observation_space
        unbounded = np.full(n_noisy, np.inf)
        self.observation_space = spaces.Box(
            np.append(space.low, -unbounded), np.append(space.high, unbounded), dtype=np.float64
        )

    def observation(self, observation):
        return np.append(observation, self.np_random.normal(size=self.n_noisy))


def pendulum(n_torques):
    torques = np.linspace(-2, 2, n_torques, dtype=np.float32)
    return wrappers.TransformAction(
        gym.make("Pendulum-v1"), lambda action: torques[[action]], spaces.Discrete(n_torques)
    )


def paid_pendulum():
    """Return a pendulum whose rewards are all positive, so that values of 0 are pessimistic."""
    return wrappers.TransformReward(pendulum(3), lambda reward: 1 + reward / 17)


class PaidAtTheEnd(gym.Wrapper):
    """Pays 1 when the episode terminates, and otherwise nothing."""

    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, float(terminated), terminated, truncated, info


def rescaled_cartpole():
    """Return CartPole in odd units, without bounds, and with a thousandth of its rewards."""
    scales = np.array([1e3, 1e-3, 57.3, 1e5])
    env = wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda seen: seen * scales + 300, box(-np.inf, np.inf, 4)
    )
    return wrappers.TransformReward(env, lambda reward: reward / 1000)


# Each entry is a function that makes the environment, and whether its rewards are costs.
ENVS = {
    "Pendulum, 5 torques": (lambda: pendulum(5), False),
    "Pendulum, positive rewards": (paid_pendulum, False),
    "MountainCar, 1 at the goal": (lambda: PaidAtTheEnd(gym.make("MountainCar-v0")), False),
    "MountainCar, 2 noisy dimensions": (lambda: WithNoise(gym.make("MountainCar-v0"), 2), False),
    "CartPole, rescaled": (rescaled_cartpole, False),
    "CartPole, 3 noisy dimensions": (lambda: WithNoise(gym.make("CartPole-v1"), 3), False),
    "Puddles (costs)": (lambda: wrappers.TimeLimit(Puddles(), 300), True),
    "Wall": (lambda: wrappers.TimeLimit(Wall(), 300), False),
    "Far target": (lambda: wrappers.TimeLimit(FarTarget(), 200), False),
    "Replacement": (lambda: wrappers.TimeLimit(Replacement(), 100), False),
    # This one needs the package Box2D.
    "LunarLander-v3": (lambda: gym.make("LunarLander-v3"), False),
}
