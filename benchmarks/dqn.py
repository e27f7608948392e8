"""DQN with its defaults: what it reaches, and its time to 475 on CartPole beside Stable-Baselines3.

In the race both run on one thread, and are tried on 20 greedy episodes at the same steps. The time
of those trials is not counted; bellmap's own periodic greedy play is.
"""

import argparse
import dataclasses
import time

import gymnasium as gym
import numpy as np
import torch
from measuring import print_row, print_setting

import bellmap as bm
from bellmap.learning.learner import checkpoint_shares
from bellmap.learning.request import job_of

STEPS, GOAL = 100_000, 475
# RL Baselines3 Zoo's settings for CartPole-v1. It explores over 16% of its 50,000 steps.
TUNED = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "gamma": 0.99,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16 * 50_000 / STEPS,
    "exploration_final_eps": 0.04,
    "policy_kwargs": {"net_arch": [256, 256]},
}


def mean_return(name, act, episodes):
    env, total = gym.make(name), 0.0
    for episode in range(episodes):
        observation, over = env.reset(seed=10_000 + episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, over = total + reward, terminated or truncated
    return total / episodes


class Stopwatch:
    def __init__(self):
        self.seconds, self.reached, self._since = 0.0, False, time.perf_counter()

    def check(self, score):
        self.seconds += time.perf_counter() - self._since
        self.reached = score() >= GOAL
        self._since = time.perf_counter()
        return self.reached


def ours(seed):
    watch = Stopwatch()

    def observe(checkpoint):
        if watch.check(lambda: checkpoint.play(20).mean()):
            raise KeyboardInterrupt

    job = job_of(gym.make("CartPole-v1"), steps=STEPS, seed=seed, gamma=0.99)
    bm.DQN().train(dataclasses.replace(job, observe=observe))
    return watch


def theirs(seed):
    from stable_baselines3 import DQN

    watch, due = Stopwatch(), set(np.round(checkpoint_shares() * STEPS))
    model = DQN("MlpPolicy", "CartPole-v1", seed=seed, device="cpu", **TUNED)

    def score():
        return mean_return(
            "CartPole-v1", lambda seen: int(model.predict(seen, deterministic=True)[0]), 20
        )

    model.learn(STEPS, callback=lambda *_: not (model.num_timesteps in due and watch.check(score)))
    return watch


def race(seeds):
    print_setting("torch", "stable-baselines3")
    torch.set_num_threads(1)
    bm.learn(gym.make("CartPole-v1"), bm.DQN(), gamma=0.99, steps=1100)
    print_row("Seconds to 475", "Median", "Each seed", header=True)
    for name, run in ("bellmap", ours), ("Stable-Baselines3", theirs):
        watches = [run(seed) for seed in seeds]
        each = ", ".join(f"{'' if watch.reached else '>'}{watch.seconds:.1f}" for watch in watches)
        print_row(name, f"{np.median([watch.seconds for watch in watches]):.1f}", each)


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
            ", ".join(f"{mean_return(name, run.action, 100):.0f}" for run in runs),
            f"{seconds:.0f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["race", "quality"])
    parser.add_argument("--env", nargs="+", default=["CartPole-v1", "Acrobot-v1"])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if options.table == "race":
        race(seeds)
    else:
        quality(seeds, options.env)
