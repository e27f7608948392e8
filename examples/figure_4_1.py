"""Sutton and Barto's figure 4.1: iterative policy evaluation on a 4x4 grid.

The upper row has the values of the random policy after k sweeps, and the lower row the policy that
is greedy for them. The values take hundreds of sweeps to settle, but from the third sweep on the
greedy policy is optimal.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main():
    grid = bm.load("corner-grid")
    evaluations = {k: bm.evaluate(grid, "uniform", sweeps=k) for k in (0, 1, 2, 3, 10)}
    evaluations["∞"] = bm.evaluate(grid, "uniform")

    figure, axes = plt.subplots(2, 6, figsize=(20, 6), layout="constrained")
    for (k, evaluation), (upper, lower) in zip(evaluations.items(), axes.T, strict=True):
        greedy = evaluation.greedy()
        bm.plot(evaluation, kind="values", ax=upper)
        bm.plot(greedy, kind="policy", ax=lower)
        upper.set_title(f"Values, k = {k}")
        lower.set_title("Greedy policy")
        loss = bm.audit(grid, greedy).loss
        print(f"k = {k}: top row {evaluation.V[:4].round(1)}; the greedy policy loses {loss:.3g}")
    figure.savefig("figure_4_1.png")
    return evaluations


if __name__ == "__main__":
    main()
