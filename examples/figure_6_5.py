"""Sutton and Barto's figure 6.5: maximization bias, and how double Q-learning avoids it.

Going left from A loses 0.1 on average, but the largest of B's noisy estimates is above 0. So
Q-learning soon goes left over 90% of the time, and double Q-learning falls towards the 5% of the
time that exploration alone explains.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=10_000):
    model = bm.load("maximization-bias")
    learners = [bm.QLearning(alpha=0.1, epsilon=0.1), bm.DoubleQ(alpha=0.1, epsilon=0.1)]
    checkpoints = [*range(30), *range(30, 300, 5)]
    comparison = bm.compare(model, learners, seeds=runs, episodes=300, checkpoints=checkpoints)

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    shares = {}
    for row in comparison.summary:
        # An episode takes two steps if it goes left, and otherwise one.
        left = row.lengths[0, 1:] - 1
        ax.plot(comparison.checkpoints[1:], 100 * left, label=row.entry.label)
        print(f"{row.entry.label} goes left {left.max():.0%} at most, and {left[-1]:.0%} at last")
        shares[row.entry.label] = left
    ax.axhline(5, color="black", linestyle=":", label="the least that exploration allows")
    ax.set(xlabel="episodes", ylabel="% left actions from A", ylim=(0, 100))
    ax.legend()
    figure.savefig("figure_6_5.png")
    return shares


if __name__ == "__main__":
    main()
