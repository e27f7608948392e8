"""Sutton and Barto's figure 4.2: policy iteration on Jack's car rental.

Five panels show how many cars each policy moves from the first lot to the second, and the last
shows the final values. From the policy that never moves a car, four improvements reach the optimum.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main():
    rental = bm.load("car-rental")
    best = bm.solve(rental, "policy-iteration", start_from=lambda cars: 0)

    figure, axes = plt.subplots(2, 3, figsize=(16, 10), layout="constrained")
    for number, policy in enumerate(best.policies):
        bm.plot(policy, kind="policy", ax=axes.flat[number])
        axes.flat[number].set_title(f"Policy {number}: cars moved to the second lot")
        print(f"policy {number} is worth {policy.V.min():.1f} to {policy.V.max():.1f}")
    bm.plot(best, kind="values", ax=axes.flat[-1])
    figure.savefig("figure_4_2.png")
    return best


if __name__ == "__main__":
    main()
