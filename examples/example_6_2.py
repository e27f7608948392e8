"""Sutton and Barto's example 6.2: TD(0) against constant-alpha Monte Carlo on a random walk.

On the left, one run of TD(0) approaches the true values, 1/6 to 5/6. On the right, TD's error falls
faster and lower than that of Monte Carlo at any of these step sizes.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(runs=100):
    walk = bm.load("random-walk")
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
    left.plot(list("ABCDE"), [0.5] * 5, "o-", label="after episode 0")
    for episodes in (1, 10, 100):
        run = bm.estimate(walk, "uniform", "td0", alpha=0.1, initial_value=0.5, episodes=episodes)
        left.plot(run.V[1:6], "o-", label=f"after episode {episodes}")
    left.plot(bm.evaluate(walk, "uniform").V[1:6], "ko-", label="true values")
    left.set(title="Estimated values", xlabel="state")
    left.legend()

    td = bm.predictor("td0", initial_value=0.5)
    monte_carlo = bm.predictor("monte-carlo", initial_value=0.5, first_visit=False)
    methods = [td.replace(alpha=alpha) for alpha in (0.05, 0.1, 0.15)]
    methods += [monte_carlo.replace(alpha=alpha) for alpha in (0.01, 0.02, 0.03, 0.04)]
    comparison = bm.compare(walk, methods, policy="uniform", seeds=runs, episodes=100)
    bm.plot(comparison, ax=right)
    right.set_ylim(0, 0.3)
    figure.savefig("example_6_2.png")
    bm.show(comparison)
    return comparison


if __name__ == "__main__":
    main()
