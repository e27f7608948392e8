"""Sutton and Barto's figure 8.5: Dyna-Q and Dyna-Q+ when a shortcut opens in a maze.

After 3,000 steps a second gap opens on the right. Dyna-Q's model says that there is none, so it
keeps to the long way. Dyna-Q+ finds the shortcut, and its curve turns upwards. The book does not
give the settings of the learners.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=20):
    maze = bm.load("shortcut-maze")
    changes = {3000: bm.load("shortcut-maze", changed=True)}
    dyna = bm.DynaQ(alpha=1, epsilon=0.1, planning_steps=50, model="last")
    learners = {"Dyna-Q": dyna, "Dyna-Q+": dyna.replace(kappa=0.001)}
    comparison = bm.compare(maze, learners, changes=changes, seeds=runs, steps=6000, checkpoints=60)

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    bm.plot(comparison, kind="total", ax=ax)
    ax.axvline(3000, color="black", linestyle=":", label="the shortcut opens")
    ax.legend()
    figure.savefig("figure_8_5.png")
    for row in comparison.summary:
        print(f"{row.entry.label} has earned {row.totals[0, 10::10].round()} by each 1,000th step")
    return comparison


if __name__ == "__main__":
    main()
