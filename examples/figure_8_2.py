"""Sutton and Barto's figure 8.2: Dyna-Q in a maze, with more and more planning.

The first episode is a random walk for all, and is not drawn. Without planning it then takes about
25 episodes to find a short way, with 5 planning steps about five, and with 50 only three.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=30):
    maze = bm.load("dyna-maze")
    dyna = bm.DynaQ(alpha=0.1, epsilon=0.1)
    learners = {f"{n} planning steps": dyna.replace(planning_steps=n) for n in (0, 5, 50)}
    # The book never cuts an episode short.
    comparison = bm.compare(maze, learners, seeds=runs, episodes=50, episode_limit=100_000)

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    bm.plot(comparison, kind="lengths", ax=ax)
    ax.set(xlim=(2, 50), ylim=(0, 850))
    figure.savefig("figure_8_2.png")
    for row in comparison.summary:
        is_short = row.lengths[0] < 25
        print(f"{row.entry.label}: under 25 steps from episode {is_short.argmax()}")
    return comparison


if __name__ == "__main__":
    main()
