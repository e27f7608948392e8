"""Sutton and Barto's figure 4.1: iterative policy evaluation on a 4x4 grid.

Each pair of panels has the values of the random policy after k sweeps, and the policy that is
greedy for them. The values take hundreds of sweeps to settle, but from the third sweep on the
greedy policy is optimal.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main():
    grid = bm.load("corner-grid")
    evaluations = {k: bm.evaluate(grid, "uniform", sweeps=k) for k in (0, 1, 2, 3, 10)}
    evaluations["∞"] = bm.evaluate(grid, "uniform")

    figure, axes = plt.subplots(3, 4, figsize=(11, 8), layout="constrained")
    for (k, evaluation), (left, right) in zip(evaluations.items(), axes.reshape(6, 2), strict=True):
        greedy = evaluation.greedy()
        bm.plot(evaluation, kind="values", ax=left)
        bm.plot(greedy, kind="policy", ax=right)
        left.set_title(f"Values, k = {k}")
        right.set_title(f"Greedy policy, k = {k}")
        loss = bm.audit(grid, greedy).loss
        print(f"k = {k}: top row {evaluation.V[:4].round(1)}; the greedy policy loses {loss:.3g}")
    # The cells show their numbers, so the colour bars would only take up room.
    for colour_bar in figure.findobj(lambda artist: artist.get_label() == "<colorbar>"):
        colour_bar.set_visible(False)
    figure.savefig("figure_4_1.png")
    return evaluations


if __name__ == "__main__":
    main()
