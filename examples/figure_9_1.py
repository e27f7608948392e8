"""Sutton and Barto's figure 9.1: gradient Monte Carlo with state aggregation, on 1,000 states.

Each group of 100 states shares one weight, so the estimate is a staircase along the true values. In
the outer groups it leans towards the middle, because the walk spends more time on that side.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def group(state):
    return np.arange(10) == (state - 1) // 100


def main(episodes=100_000, alpha=2e-5):
    walk = bm.load("random-walk-1000")
    settings = {"features": group, "alpha": alpha, "first_visit": False}
    run = bm.estimate(walk, "uniform", "monte-carlo", episodes=episodes, **settings)

    figure, ax = plt.subplots(figsize=(9, 5), layout="constrained")
    bm.plot(run, kind="values", ax=ax)
    ax.set_ylabel("value")
    shares = ax.twinx()
    shares.fill_between(range(1, 1001), run.visits / run.steps, color="grey", alpha=0.3)
    shares.set(ylabel="share of the time (grey)", ylim=(0, None))
    figure.savefig("figure_9_1.png")
    print(f"the ten weights are {run.weights[:, 0].round(2)}")
    print(bm.verdict(run))
    return run


if __name__ == "__main__":
    main()
