"""Sutton and Barto's figure 8.4: Dyna-Q and Dyna-Q+ when the short way through a maze is blocked.

After 1,000 steps the gap moves from the right to the left, and the rewards stop for a while.
Dyna-Q+, which has a bonus for what it has not tried lately, finds the new way sooner. The book does
not give the settings of the learners.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=20):
    maze = bm.load("blocking-maze")
    changes = {1000: bm.load("blocking-maze", changed=True)}
    dyna = bm.DynaQ(alpha=1, epsilon=0.1, planning_steps=10, model="last")
    learners = {"Dyna-Q": dyna, "Dyna-Q+": dyna.replace(kappa=0.001)}
    comparison = bm.compare(maze, learners, changes=changes, seeds=runs, steps=3000, checkpoints=60)

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    bm.plot(comparison, kind="total", ax=ax)
    ax.axvline(1000, color="black", linestyle=":", label="the short way is blocked")
    ax.legend()
    figure.savefig("figure_8_4.png")
    for row in comparison.summary:
        print(f"{row.entry.label} has earned {row.totals[0, 20::20].round()} by each 1,000th step")
    return comparison


if __name__ == "__main__":
    main()
