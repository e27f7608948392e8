"""Sutton and Barto's figure 2.2: epsilon-greedy action values on the ten-armed testbed.

Each run has a bandit of its own. The greedy method settles at a reward of about 1, and finds the
best arm in only about a third of the runs. With epsilon 0.1, it is pulled 80% of the time.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def testbed(seed):
    return bm.bandit(np.random.default_rng(seed).normal(size=10))


def main(runs=2000):
    averages = bm.QLearning(alpha="1/n")
    learners = {f"epsilon = {eps}": averages.replace(epsilon=eps) for eps in (0, 0.01, 0.1)}
    comparison = bm.compare(testbed, learners, seeds=runs, steps=1000, checkpoints=200)

    figure, (upper, lower) = plt.subplots(2, figsize=(8, 8), layout="constrained")
    bm.plot(comparison, kind="returns", ax=upper)
    upper.set_ylabel("mean reward of a pull")
    bm.plot(comparison, kind="optimal-actions", ax=lower)
    figure.savefig("figure_2_2.png")
    for row in comparison.summary:
        reward = row.online[0, -1]
        share = row.optimal_shares[0, -1]
        print(f"{row.entry.label} ends with a reward of {reward:.2f}, and {share:.0%} optimal")
    return comparison


if __name__ == "__main__":
    main()
