"""Sutton and Barto's figure 7.2: n-step TD on the random walk of 19 states.

The error is the mean over the first ten episodes. A middling n, such as 4, does better than either
one-step TD or the long returns that approach Monte Carlo. The larger n, the smaller its best alpha.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def main(runs=100):
    walk = bm.load("random-walk-19")
    alphas = [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    vary = {"n": [2**power for power in range(10)], "alpha": alphas}
    comparison = bm.compare(walk, "n-step", policy="uniform", vary=vary, seeds=runs, episodes=10)
    errors = {}
    for row in comparison.summary:
        errors[row.entry.settings["n"], row.entry.settings["alpha"]] = row.curve[0, 1:].mean()

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    for n in vary["n"]:
        curve = [errors[n, alpha] for alpha in alphas]
        ax.plot(alphas, curve, label=f"n = {n}")
        print(f"n = {n}: the least error is {min(curve):.3f}, at alpha {alphas[np.argmin(curve)]}")
    ax.set(xlabel="alpha", ylabel="RMS error over the first 10 episodes", ylim=(0.25, 0.55))
    figure.legend(loc="outside right")
    figure.savefig("figure_7_2.png")
    return errors


if __name__ == "__main__":
    main()
