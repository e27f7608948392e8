"""DQN with its defaults: what it reaches, and the runners for the race in features.py.

In the race both run on one thread, and are tried on 20 greedy episodes at the same steps. The time
of those trials is not counted; bellmap's own periodic greedy play is.
"""

import argparse
import dataclasses
import time

import gymnasium as gym
import numpy as np
from measuring import print_row, print_setting

import bellmap as bm
from bellmap.learning.learner import checkpoint_shares
from bellmap.learning.request import job_of

STEPS = 100_000
# RL Baselines3 Zoo's settings for DQN. `exploration_steps` is its fraction times its budget.
TUNED = {
    "CartPole-v1": {
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "gamma": 0.99,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_steps": 0.16 * 50_000,
        "exploration_final_eps": 0.04,
    },
    "MountainCar-v0": {
        "learning_rate": 4e-3,
        "batch_size": 128,
        "buffer_size": 10_000,
        "learning_starts": 1000,
        "gamma": 0.98,
        "target_update_interval": 600,
        "train_freq": 16,
        "gradient_steps": 8,
        "exploration_steps": 0.2 * 120_000,
        "exploration_final_eps": 0.07,
    },
    "Acrobot-v1": {
        "learning_rate": 6.3e-4,
        "batch_size": 128,
        "buffer_size": 50_000,
        "learning_starts": 0,
        "gamma": 0.99,
        "target_update_interval": 250,
        "train_freq": 4,
        "gradient_steps": -1,
        "exploration_steps": 0.12 * 100_000,
        "exploration_final_eps": 0.1,
    },
}


def mean_return(env, act, episodes):
    total = 0.0
    for episode in range(episodes):
        observation, over = env.reset(seed=10_000 + episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, over = total + reward, terminated or truncated
    return total / episodes


class Stopwatch:
    def __init__(self, name):
        self.goal = gym.spec(name).reward_threshold
        self.seconds, self.reached, self._since = 0.0, False, time.perf_counter()

    def check(self, score):
        self.seconds += time.perf_counter() - self._since
        self.reached = score() >= self.goal
        self._since = time.perf_counter()
        return self.reached


def ours(learner, name, seed, steps):
    watch = Stopwatch(name)

    def observe(checkpoint):
        if watch.check(lambda: checkpoint.play(20).mean()):
            raise KeyboardInterrupt

    job = job_of(gym.make(name), steps=steps, seed=seed, gamma=0.99)
    learner.train(dataclasses.replace(job, observe=observe))
    return watch


def theirs(name, seed, steps):
    from stable_baselines3 import DQN

    settings = dict(TUNED[name], policy_kwargs={"net_arch": [256, 256]})
    settings["exploration_fraction"] = settings.pop("exploration_steps") / steps
    watch, due = Stopwatch(name), set(np.round(checkpoint_shares() * steps))
    model = DQN("MlpPolicy", name, seed=seed, device="cpu", **settings)

    def score():
        return mean_return(
            gym.make(name), lambda seen: int(model.predict(seen, deterministic=True)[0]), 20
        )

    model.learn(steps, callback=lambda *_: not (model.num_timesteps in due and watch.check(score)))
    return watch


def warm_up():
    """Put torch on one thread, and keep its first call out of the race."""
    import torch

    print_setting("torch", "stable-baselines3")
    torch.set_num_threads(1)
    bm.learn(gym.make("CartPole-v1"), bm.DQN(), gamma=0.99, steps=1100)


def print_times(title, watches):
    each = ", ".join(f"{'' if watch.reached else '>'}{watch.seconds:.1f}" for watch in watches)
    print_row(title, f"{np.median([watch.seconds for watch in watches]):.1f}", each)


def quality(seeds, names):
    print_row(
        "100,000 steps", "Mean of 100 fresh episodes, for each seed", "Seconds a run", header=True
    )
    for name in names:
        began = time.perf_counter()
        runs = [
            bm.learn(gym.make(name), bm.DQN(), gamma=0.99, steps=STEPS, seed=seed) for seed in seeds
        ]
        seconds = (time.perf_counter() - began) / len(seeds)
        print_row(
            name,
            ", ".join(f"{mean_return(gym.make(name), run.action, 100):.0f}" for run in runs),
            f"{seconds:.0f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", nargs="+", default=["CartPole-v1", "Acrobot-v1"])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    quality(seeds, options.env)
