"""Sutton and Barto's figure 2.4: upper confidence bounds on the ten-armed testbed.

UCB earns more than epsilon-greedy play, apart from its first steps. It tries each of the ten arms
once, and then its reward has a spike at step 11, where it pulls the one that paid most.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def testbed(seed):
    return bm.bandit(np.random.default_rng(seed).normal(size=10))


def main(runs=2000):
    learners = {"UCB, c = 2": bm.UCB(c=2), "epsilon = 0.1": bm.QLearning(alpha="1/n", epsilon=0.1)}
    checkpoints = [*range(50), *range(50, 1000, 5)]
    comparison = bm.compare(testbed, learners, seeds=runs, steps=1000, checkpoints=checkpoints)

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    bm.plot(comparison, kind="returns", ax=ax)
    ax.set(ylabel="mean reward of a pull", ylim=(-0.1, 1.6))
    figure.savefig("figure_2_4.png")
    for row in comparison.summary:
        rewards = row.online[0]
        print(f"{row.entry.label}: steps 10-12 pay {rewards[10:13].round(2)}", end=", ")
        print(f"and the last ones {rewards[-1]:.2f}")
    return comparison


if __name__ == "__main__":
    main()
