"""Sutton and Barto's figure 12.3: the off-line lambda-return algorithm beside n-step TD.

The error is the mean over the first ten episodes of the random walk of 19 states. Both methods do
best with some bootstrapping but not all, and they do about equally well.
"""

import matplotlib.pyplot as plt

import bellmap as bm

ALPHAS = [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]


def draw(ax, method, setting, values, runs):
    walk = bm.load("random-walk-19")
    vary = {setting: values, "alpha": ALPHAS}
    comparison = bm.compare(walk, method, policy="uniform", vary=vary, seeds=runs, episodes=10)
    errors = {}
    for row in comparison.summary:
        errors[row.entry.settings[setting], row.entry.settings["alpha"]] = row.curve[0, 1:].mean()
    for value in values:
        ax.plot(ALPHAS, [errors[value, alpha] for alpha in ALPHAS], label=f"{setting} = {value}")
    ax.set(title=method, xlabel="alpha", ylabel="RMS error over 10 episodes", ylim=(0.25, 0.55))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    best = min(errors, key=errors.get)
    print(f"{method}: the least error is {errors[best]:.3f}, at ({setting}, alpha) = {best}")
    return errors


def main(runs=100):
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    by_lambda = draw(left, "lambda-return", "lam", [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1], runs)
    by_n = draw(right, "n-step", "n", [2**power for power in range(10)], runs)
    figure.savefig("figure_12_3.png")
    return by_lambda, by_n


if __name__ == "__main__":
    main()
