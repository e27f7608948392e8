"""Sutton and Barto's figure 11.2: off-policy TD diverges on Baird's counterexample.

Every true value is 0, which weights of 0 would give exactly. But with features, bootstrapping and
off-policy play together, the weights grow without bound. They do so even on the right, where each
sweep makes the expected update of every state, and nothing is random.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm

FEATURES = np.column_stack([np.diag([2, 2, 2, 2, 2, 2, 1]), [1, 1, 1, 1, 1, 1, 2]])
FIRST_WEIGHTS = np.array([1, 1, 1, 1, 1, 1, 10, 1])


def main(steps=1000):
    baird = bm.load("baird")
    behavior = {state: {"dashed": 6 / 7, "solid": 1 / 7} for state in baird.states}
    settings = {"features": lambda state: FEATURES[state - 1], "initial_weights": FIRST_WEIGHTS}
    try:
        bm.estimate(baird, ["solid"] * 7, behavior=behavior, alpha=0.01, steps=steps, **settings)
    except bm.DivergenceError as error:
        print(error)
        curve = error.curve

    swept = [FIRST_WEIGHTS]
    for _ in range(steps):
        values = FEATURES @ swept[-1]
        swept.append(swept[-1] + 0.01 / 7 * (baird.gamma * values[6] - values) @ FEATURES)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 5), sharey=True, layout="constrained")
    left.plot(curve.steps, curve.weights, label=[f"w{number}" for number in range(1, 9)])
    left.set(title="Semi-gradient off-policy TD", xlabel="steps", ylabel="weight")
    left.legend()
    right.plot(swept)
    right.set(title="Semi-gradient DP, where w1 to w6 are equal", xlabel="sweeps")
    figure.savefig("figure_11_2.png")
    print(f"the last weights are {curve.weights[-1].round()} by TD, and {swept[-1].round()} by DP")
    return curve.weights[-1], swept[-1]


if __name__ == "__main__":
    main()
