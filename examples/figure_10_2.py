"""Sutton and Barto's figure 10.2: semi-gradient SARSA with tile coding, on the mountain car.

The car is on a fine grid, so that it is stepped at compiled speed. Values start at 0, which is
optimistic enough to explore. The largest of these step sizes learns fastest, and ends lowest.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def main(runs=100, episodes=500):
    car = bm.load("mountain-car")
    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    lengths = {}
    for alpha in (0.1, 0.2, 0.5):
        # Tiles divide alpha by the number of tilings.
        learner = bm.Sarsa(alpha=alpha, epsilon=0, features=bm.Tiles(tilings=8, tiles=8))
        results = (bm.learn(car, learner, episodes=episodes, seed=seed) for seed in range(runs))
        lengths[alpha] = np.mean([run.episode_lengths for run in results], axis=0)
        ax.semilogy(range(1, episodes + 1), lengths[alpha], label=f"alpha = {alpha}/8")
        print(f"alpha = {alpha}/8 ends at {lengths[alpha][-20:].mean():.0f} steps an episode")
    ax.set(xlabel="episode", ylabel="steps per episode", ylim=(100, 1000))
    ticks = [100, 200, 400, 1000]
    ax.set_yticks(ticks, labels=ticks)
    ax.minorticks_off()
    ax.legend()
    figure.savefig("figure_10_2.png")
    return lengths


if __name__ == "__main__":
    main()
