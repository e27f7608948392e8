"""Sutton and Barto's figure 2.6: a parameter study of four methods on the ten-armed testbed.

Each point is the mean reward over the first 1,000 pulls. Every method is best at a middling value
of its parameter, and UCB is the best of the four.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm

STUDIES = {
    "epsilon-greedy": (bm.QLearning(alpha="1/n"), "epsilon", range(-7, -1)),
    "gradient bandit": (bm.GradientBandit(), "alpha", range(-5, 3)),
    "UCB": (bm.UCB(), "c", range(-4, 3)),
    "optimistic greedy": (bm.QLearning(alpha=0.1, epsilon=0), "initial_value", range(-2, 3)),
}


def testbed(seed):
    return bm.bandit(np.random.default_rng(seed).normal(size=10))


def main(runs=2000):
    figure, ax = plt.subplots(layout="constrained")
    rewards = {}
    for name, (learner, setting, powers) in STUDIES.items():
        vary = {setting: [2.0**power for power in powers]}
        study = bm.compare(testbed, learner, vary=vary, seeds=runs, steps=1000, checkpoints=1)
        means = {row.entry.settings[setting]: row.online[0, -1] for row in study.summary}
        rewards[name] = dict(sorted(means.items()))
        ax.plot(list(rewards[name]), list(rewards[name].values()), label=f"{name}, by {setting}")
        print(f"{name}: at best {max(means.values()):.2f}, with {max(means, key=means.get)}")
    ax.set_xscale("log", base=2)
    ax.set(xlabel="parameter", ylabel="mean reward over the first 1,000 steps")
    ax.legend()
    figure.savefig("figure_2_6.png")
    return rewards


if __name__ == "__main__":
    main()
