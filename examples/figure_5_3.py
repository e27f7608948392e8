"""Sutton and Barto's figure 5.3: ordinary and weighted importance sampling, in blackjack.

Both estimate, from random play, what one state is worth to the policy that sticks only on 20 or 21.
Both errors fall towards 0, but the weighted estimate's is far lower in the first episodes.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def stick_on_20(state):
    player_sum, _dealer_card, _usable_ace = state
    return "stick" if player_sum >= 20 else "hit"


def main(runs=100, episodes=10_000):
    blackjack = bm.load("Blackjack-v1", gamma=1).replace(start=(13, 2, 1))
    methods = ["ordinary-importance-sampling", "weighted-importance-sampling"]
    budget = {"episodes": episodes, "checkpoints": np.geomspace(1, episodes, 60).astype(int)}
    comparison = bm.compare(
        blackjack, methods, policy=stick_on_20, state_weights=blackjack.start, seeds=runs, **budget
    )

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    errors = {}
    for position, method in enumerate(methods):
        curves = [run.curve[1:] for run in comparison.runs if run.entry == position]
        errors[method] = np.square(curves).mean(axis=0)
        ax.loglog(comparison.checkpoints[1:], errors[method], label=method)
        print(f"{method}: from {errors[method][0]:.3f} to {errors[method][-1]:.5f}")
    ax.set(xlabel="episodes", ylabel="mean square error")
    ax.legend()
    figure.savefig("figure_5_3.png")
    return errors


if __name__ == "__main__":
    main()
