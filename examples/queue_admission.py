"""Whom to admit to a queue, in continuous time.

Customers come at 4 an hour and are served at 5 an hour. Each pays 20 on joining, and costs 3 for
every hour in the queue. The best policy admits them up to a threshold (Naor 1969), whose gain an
hour has a closed form.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def actions(length):
    return ["admit", "refuse"] if length < 50 else ["refuse"]


def events(length, action):
    if action == "admit":
        yield 4, length + 1, 20
    if length > 0:
        yield 5, length - 1


def gain_of(threshold):
    shares = (4 / 5) ** np.arange(threshold + 1)
    shares /= shares.sum()
    return 4 * 20 * (1 - shares[-1]) - 3 * shares @ np.arange(threshold + 1)


def main():
    queue = bm.from_rates(0, actions, events, reward_rate=lambda n, _: -3 * n, average=True)
    best = bm.solve(queue)
    bm.show(best)
    print(f"the closed form gives {max(map(gain_of, range(51))):.4f} an hour")

    threshold = min(length for length in best.states if best.action(length) == "refuse")
    figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    ax.plot(range(3, 26), [gain_of(limit) for limit in range(3, 26)], "o-", label="closed form")
    ax.plot(threshold, best.start_value, "*", markersize=18, label="the policy that solve finds")
    ax.set(xlabel="the length of queue at which customers are refused", ylabel="gain an hour")
    ax.legend()
    figure.savefig("queue_admission.png")
    return best


if __name__ == "__main__":
    main()
