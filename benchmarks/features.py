"""Tiles with their defaults: what they reach, how soon beside DQN, and what a live step costs.

`quality` and `others` judge a run by 100 fresh episodes of `run.action` in Gymnasium. `race` uses
the runners of dqn.py. The defaults were tuned on seeds below 1,000.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
from continuous_envs import ENVS
from dqn import mean_return, ours, print_times, theirs, warm_up
from measuring import print_row, print_setting

import bellmap as bm

CLASSICS = ["CartPole-v1", "MountainCar-v0", "Acrobot-v1"]
LEARNERS = {
    learner.name: learner
    for learner in (bm.SarsaLambda(), bm.QLearning(), bm.Sarsa(), bm.ExpectedSarsa())
}
EPISODES = 100
# Either DQN gets the longest of RL Baselines3 Zoo's three budgets.
DQN_STEPS = 120_000
BARE_STEPS = 100_000


def scores_of(make, options, minimize=False):
    """Return what the greedy policy of each seed earns."""
    learner = LEARNERS[options.learner]
    scores = []
    for seed in options.seeds:
        run = bm.learn(
            make(), learner, gamma=0.99, steps=options.steps, seed=seed, minimize=minimize
        )
        scores.append(mean_return(make(), run.action, EPISODES))
    return np.array(scores)


def listed(scores):
    return ", ".join(f"{score:.3g}" for score in scores)


def quality(options):
    print_row(options.learner, "Threshold", "Seeds that reach it", "Each seed", header=True)
    for name in options.env or CLASSICS:
        threshold = gym.spec(name).reward_threshold
        scores = scores_of(lambda name=name: gym.make(name), options)
        n_passed = np.count_nonzero(scores >= threshold)
        print_row(name, f"{threshold:g}", f"{n_passed} of {len(scores)}", listed(scores))


def others(options):
    print_row(options.learner, "Random play", "Median", "Each seed", header=True)
    for name in options.env or ENVS:
        make, minimize = ENVS[name]
        try:
            env = make()
        except gym.error.DependencyNotInstalled:
            print_row(name, "not installed", "", "")
            continue
        env.action_space.seed(0)
        at_random = mean_return(env, lambda _, env=env: env.action_space.sample(), EPISODES)
        scores = scores_of(make, options, minimize)
        print_row(name, f"{at_random:.3g}", f"{np.median(scores):.3g}", listed(scores))


def race(options):
    warm_up()
    tiles = LEARNERS[options.learner]
    dqn_steps = options.steps or DQN_STEPS
    for name in options.env or CLASSICS:
        bm.learn(gym.make(name), tiles, gamma=0.99, steps=10)
        seeds = options.seeds
        print_row(f"Seconds to the threshold of {name}", "Median", "Each seed", header=True)
        print_times("Tiles", [ours(tiles, name, seed, options.steps) for seed in seeds])
        print_times("bellmap's DQN", [ours(bm.DQN(), name, seed, dqn_steps) for seed in seeds])
        print_times("Stable-Baselines3", [theirs(name, seed, dqn_steps) for seed in seeds])
        print()


def bare_step_seconds(name):
    """Return the CPU time of a step with resets, under random actions that are drawn beforehand."""
    env = gym.make(name)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=BARE_STEPS).tolist()
    env.reset(seed=0)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return (time.process_time() - began) / BARE_STEPS


def cost(options):
    """Print the CPU time of a whole call of `learn`, over its steps, for the quickest seed."""
    print_setting("gymnasium", "numba")
    learner = LEARNERS[options.learner]
    print_row("Microseconds a step", "Environment alone", "learn", "Ratio", header=True)
    for name in options.env or CLASSICS:
        bm.learn(gym.make(name), learner, gamma=0.99, steps=10)
        bare = []
        learning = []
        for seed in options.seeds:
            bare.append(bare_step_seconds(name))
            env = gym.make(name)
            began = time.process_time()
            run = bm.learn(env, learner, gamma=0.99, steps=options.steps, seed=seed)
            learning.append((time.process_time() - began) / run.steps)
        ratio = min(learning) / min(bare)
        print_row(name, f"{1e6 * min(bare):.1f}", f"{1e6 * min(learning):.1f}", f"{ratio:.2f}")


if __name__ == "__main__":
    tables = {"quality": quality, "others": others, "race": race, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--env", nargs="+")
    parser.add_argument("--learner", choices=LEARNERS, default="sarsa-lambda")
    parser.add_argument("--steps", type=int, help="the budget, in place of the default")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=10, dest="n_seeds")
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.n_seeds)
    tables[options.table](options)
