"""Sutton and Barto's figure 13.1: REINFORCE on the short corridor with switched actions.

The three cells look alike, so the best policy is random, and earns -11.66. Starting from a policy
that goes right 5% of the time, REINFORCE approaches that. With too large a step size, a few runs
are thrown to a policy that hardly ever finishes, and pull the mean down.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def main(runs=100):
    corridor = bm.load("short-corridor")
    first_weights = [[np.log(0.05 if action == "right" else 0.95) for action in corridor.actions]]
    learner = bm.Reinforce(
        baseline=False, features=lambda state: [1], initial_weights=first_weights
    )
    learners = {
        f"alpha = 2^{power}": learner.replace(alpha=2.0**power) for power in (-12, -13, -14)
    }
    comparison = bm.compare(corridor, learners, seeds=runs, episodes=1000, checkpoints=20)

    figure, ax = plt.subplots(layout="constrained")
    for row in comparison.summary:
        ax.plot(comparison.checkpoints[1:], row.online[0, 1:], label=row.entry.label)
    ax.axhline(-6 - 4 * np.sqrt(2), color="grey", linestyle=":", label="the best policy")
    ax.set(xlabel="episode", ylabel=f"reward of an episode, mean of {runs} runs")
    ax.legend()
    figure.savefig("figure_13_1.png")
    for row in comparison.summary:
        print(f"{row.entry.label}: the last 50 episodes earn {row.online[0, -1]:.1f} on average")
    return comparison


if __name__ == "__main__":
    main()
