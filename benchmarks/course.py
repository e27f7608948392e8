"""The ten-armed testbed beside a plain NumPy loop, and the time of each of the book's figures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import best_time, print_row, print_setting, process_cost

import bellmap as bm

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RUNS = 2000
STEPS = 1000
EPSILON = 0.1


def arm_means(seed):
    return np.random.default_rng(seed).normal(size=10)


def plain_loop():
    """Return the share of optimal pulls at the last step, from the loop that a student writes."""
    generator = np.random.default_rng(0)
    rewards = np.zeros(STEPS)
    optimal = np.zeros(STEPS)
    for run in range(RUNS):
        means = arm_means(run)
        best = means.argmax()
        q = np.zeros(10)
        pulls = np.zeros(10)
        for step in range(STEPS):
            arm = generator.integers(10) if generator.random() < EPSILON else q.argmax()
            reward = means[arm] + generator.normal()
            pulls[arm] += 1
            q[arm] += (reward - q[arm]) / pulls[arm]
            rewards[step] += reward
            optimal[step] += arm == best
    return optimal[-1] / RUNS


def compared():
    learner = bm.QLearning(alpha="1/n", epsilon=EPSILON)
    comparison = bm.compare(
        lambda seed: bm.bandit(arm_means(seed)), learner, seeds=RUNS, steps=STEPS
    )
    return comparison.summary[0].optimal_shares[0, -1]


def testbed():
    compared()
    print_row("2,000 runs of 1,000 steps", "Seconds", "Optimal pulls at the end", header=True)
    for name, work in {"plain NumPy loop": plain_loop, "`compare`": compared}.items():
        seconds, share = best_time(work, repeats=3, budget=10)
        print_row(name, f"{seconds:.2f}", f"{share:.0%}")


def figures():
    print_row("Script", "Seconds", "MB", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for script in sorted([*EXAMPLES.glob("figure_*.py"), *EXAMPLES.glob("example_*.py")]):
            seconds, megabytes = process_cost([str(script)], folder, repeats=1)
            print_row(script.name, f"{seconds:.0f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    tables = {"testbed": testbed, "figures": figures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    print_setting("numba")
    tables[parser.parse_args().table]()
