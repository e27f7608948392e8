"""How many seeds the default settings bring close to the optimum, by exact evaluation.

The defaults were tuned on seeds below 1,000 and on the random maps of those seeds.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import later_worlds
import numpy as np
import worlds
from families import random_map
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from loky import cpu_count
from measuring import print_row

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS

GAMMAS = 0.9, 0.99, 1
IDS = "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", "Taxi-v4"


def maze(side, seed, gamma, unit=1.0, goal=-1):
    """Return the first maze from `seed` on whose goal can be reached."""
    for attempt in range(100):
        text = random_map(side, [seed, attempt], "#", 0.2)
        if bm.solve(bm.gridworld(text, gamma=1)).start_value > 0:
            rewards = {"step_reward": -unit * (goal < 50), "goal_reward": unit * goal}
            return bm.gridworld(text, slip=0.2, gamma=gamma, **rewards)
    raise AssertionError


def random_lake(seed, gamma):
    draw = np.random.default_rng(seed)
    rows = generate_random_map(int(draw.integers(4, 9)), 0.85, seed)
    return bm.gridworld(rows, slip=2 / 3, goal_reward=10.0 ** draw.integers(-3, 4), gamma=gamma)


def random_maze(seed, gamma):
    draw = np.random.default_rng(seed)
    side, unit = int(draw.integers(8, 21)), 10.0 ** draw.integers(-3, 4)
    return maze(side, seed, gamma, unit, goal=int(draw.choice([-1, 10, 100])))


def problems():
    """Return functions from a seed and a gamma to a model."""
    fixed = {name: lambda _, gamma, mdp=bm.load(name): mdp.replace(gamma=gamma) for name in IDS}  # noqa: B008
    large = maze(20, 0, 0.99)
    fixed["20x20 slippery maze"] = lambda _, gamma: large.replace(gamma=gamma)
    return fixed | {"Random lakes": random_lake, "Random mazes": random_maze}


def close_seeds(model_of, learner, seeds, within):
    def is_close(seed):
        mdp = model_of(seed)
        return bm.audit(mdp, bm.learn(mdp, learner, seed=seed)).relative_loss <= within

    with ThreadPoolExecutor(cpu_count()) as pool:
        return sum(pool.map(is_close, seeds))


def median_loss(mdp, learner, seeds):
    def loss(seed):
        return bm.audit(mdp, bm.learn(mdp, learner, seed=seed)).relative_loss

    with ThreadPoolExecutor(cpu_count()) as pool:
        return np.median(list(pool.map(loss, seeds)))


def q_learning(seeds):
    print_row("Within 1%", *(f"gamma {gamma}" for gamma in GAMMAS), header=True)
    for name, make in problems().items():
        models = (lambda seed, gamma=gamma, make=make: make(seed, gamma) for gamma in GAMMAS)
        print_row(name, *(close_seeds(model, bm.QLearning(), seeds, 0.01) for model in models))


def hard_worlds(seeds):
    def close_live(make, seed):
        mdp = make(seed)
        run = bm.learn(bm.to_gymnasium(mdp), gamma=mdp.gamma, steps=300_000, seed=seed)
        return bm.audit(mdp, policy=run.Q.argmax(axis=1)).relative_loss <= 0.05

    print_row("World", "Within 1%", "Live, within 5%, of 10", header=True)
    for name, make in (worlds.TUNED_ON | worlds.NOT_TUNED_ON).items():
        is_small = name in worlds.SMALL
        near = sum(close_live(make, seed) for seed in seeds[:10]) if is_small else ""
        print_row(name, close_seeds(make, bm.QLearning(), seeds, 0.01), near)


def regret(seeds):
    print_row("RiverSwim, 10,000 steps", "Mean regret", "Worst", header=True)
    for objective, learners in (
        ({}, [bm.PSRL(), bm.QLearning(), bm.QLearning(alpha=0.1, epsilon=0.1)]),
        ({"average": True}, [bm.PSRL(), bm.DifferentialQ()]),
    ):
        river = bm.load("river-swim", **objective)
        found = bm.compare(river, learners, seeds=seeds, steps=10_000, episode_limit=10_000)
        for at, entry in enumerate(found.entries):
            regrets = [run.regret for run in found.runs if run.entry == at]
            name = f"{entry.label}, {'average reward' if objective else 'gamma 0.99'}"
            print_row(name, f"{np.mean(regrets):,.0f}", f"{max(regrets):,.0f}")


def every_learner(seeds):
    models = {name: bm.load(name) for name in ("FrozenLake-v1", "Taxi-v4")}
    print_row("Within 5%", *models, header=True)
    for kind in TABULAR_LEARNERS:
        counts = (close_seeds(lambda _, m=m: m, kind(), seeds, 0.05) for m in models.values())
        print_row(kind.name, *counts)


def beyond_grids(seeds):
    print_median_losses(worlds.BEYOND_GRIDS, seeds)


def later(seeds):
    print_median_losses(later_worlds.WORLDS, seeds)


def print_median_losses(makers, seeds):
    print_row("Median loss", *(kind.name for kind in TABULAR_LEARNERS), header=True)
    for name, make in makers.items():
        mdp = make()
        medians = (median_loss(mdp, kind(), seeds[:5]) for kind in TABULAR_LEARNERS)
        print_row(name, *(f"{median:.1%}" for median in medians))


def live(seeds):
    print_row("Live, 5 seeds", "Steps", "Mean greedy return", "Worst", "Best", header=True)
    for name in (*IDS[:2], "Taxi-v4", "Blackjack-v1", "CartPole-v1", "MountainCar-v0"):
        runs = [bm.learn(gym.make(name), gamma=0.99, seed=seed) for seed in seeds[:5]]
        means = [run.greedy_return.mean for run in runs]
        print_row(name, f"{runs[0].steps:,}", *(f"{f(means):.3g}" for f in (np.mean, min, max)))


def main():
    makers = q_learning, hard_worlds, regret, every_learner, beyond_grids, later, live
    tables = {each.__name__.replace("_", "-"): each for each in makers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    tables[options.table](range(options.first_seed, options.first_seed + options.seeds))


if __name__ == "__main__":
    main()
