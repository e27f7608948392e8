"""Sutton and Barto's example 6.6: SARSA and Q-learning on the cliff.

Q-learning learns the shortest path, along the edge, and falls off whenever it explores a step down.
SARSA allows for its own exploration and takes a longer way round, so it earns more while learning.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=100):
    cliff = bm.load("CliffWalking-v1", gamma=1)
    learners = [bm.Sarsa(alpha=0.5, epsilon=0.1), bm.QLearning(alpha=0.5, epsilon=0.1)]
    comparison = bm.compare(cliff, learners, seeds=runs, episodes=500, checkpoints=100)

    figure, axes = plt.subplots(3, figsize=(9, 11), height_ratios=(1, 1, 2), layout="constrained")
    for learner, ax in zip(learners, axes[:2], strict=True):
        bm.plot(bm.learn(cliff, learner, episodes=500), kind="path", ax=ax)
        ax.set_title(f"The greedy path of {learner.name}")
    bm.plot(comparison, kind="returns", ax=axes[2])
    axes[2].set_ylim(-100, -10)
    figure.savefig("example_6_6.png")
    bm.show(comparison)
    return comparison


if __name__ == "__main__":
    main()
