"""Lesson 1: value iteration on a 3x3 grid, and when a reward is paid."""

import matplotlib.pyplot as plt

import bellmap as bm

ROOM = """
S..
...
..G
"""

# A move pays the reward of the cell it arrives in: -1 for a free cell, +10 for the goal.
# Nothing is earned after that, so the goal itself is worth 0, and its neighbours 10.
room = bm.gridworld(ROOM, gamma=0.9, step_reward=-1, goal_reward=10)

# Each sweep carries the news of the goal one cell further.
for sweeps in (1, 2):
    bm.show(bm.solve(room, method="value-iteration", sweeps=sweeps))

# The start is four moves away: -1 - 0.9 - 0.81 + 0.729 x 10 = 4.58.
best = bm.solve(room, method="value-iteration")
bm.show(best)

figure, axes = plt.subplots(2, 2, figsize=(8, 6.5), layout="constrained")
for sweeps, ax in enumerate(axes.flat, start=1):
    bm.plot(bm.solve(room, method="value-iteration", sweeps=sweeps), kind="values", ax=ax)
    ax.set_title(f"Values after sweep {sweeps}")
figure.savefig("1_value_iteration.png")

# If the last move costs 1 like the others, the start is -1 - 0.9 - 0.81 - 0.729 = -3.439.
toll = bm.solve(bm.gridworld(ROOM, gamma=0.9, step_reward=-1, goal_reward=-1))
bm.show(toll)
