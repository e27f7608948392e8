"""Sutton and Barto's figure 5.1: Monte Carlo prediction in blackjack.

The policy sticks only on 20 or 21, and only those sums are worth much. After 10,000 episodes the
rarer states, which have a usable ace, are still rough. After 500,000, all are close to the truth.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def stick_on_20(state):
    player_sum, _dealer_card, _usable_ace = state
    return "stick" if player_sum >= 20 else "hit"


def main(episodes=(10_000, 500_000)):
    blackjack = bm.load("Blackjack-v1", gamma=1)
    cards, sums = np.meshgrid(range(1, 11), range(12, 22))
    figure, axes = plt.subplots(2, 2, figsize=(9, 8), subplot_kw={"projection": "3d"})
    figure.subplots_adjust(left=0, right=0.95, bottom=0.05, top=0.95)
    errors = {}
    for count, column in zip(episodes, axes.T, strict=True):
        run = bm.estimate(blackjack, stick_on_20, "monte-carlo", episodes=count)
        for ace, ax in zip((1, 0), column, strict=True):
            labels = [(total, card, ace) for total in range(12, 22) for card in range(1, 11)]
            states = [run.states.index(label) for label in labels]
            ax.plot_wireframe(cards, sums, run.V[states].reshape(10, 10))
            title = f"{'Usable' if ace else 'No usable'} ace, {count:,} episodes"
            ax.set(title=title, xlabel="dealer showing", ylabel="player sum", zlabel="value")
            ax.set_zlim(-1, 1)
            errors[count, ace] = np.sqrt(np.mean((run.V - run.true_values)[states] ** 2))
            print(f"{title}: RMS error {errors[count, ace]:.3f}")
    figure.savefig("figure_5_1.png")
    return errors


if __name__ == "__main__":
    main()
