"""Sutton and Barto's figure 5.2: Monte Carlo control with exploring starts, in blackjack.

Play is greedy, and explores only by its first state and action. It finds the basic strategy: stick
from 17 without a usable ace, or from 12 or 13 against a dealer's 2 to 6, and from 18 or 19 with
one. The audit frames any state in which two nearly equal actions are still in the wrong order.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main(episodes=20_000_000):
    blackjack = bm.load("Blackjack-v1", gamma=1)
    learner = bm.MonteCarlo(alpha="1/n", epsilon=0)
    run = bm.learn(blackjack, learner, episodes=episodes, exploring_starts=True)
    grade = bm.audit(blackjack, run)

    figure, (upper, lower) = plt.subplots(2, 2, figsize=(12, 12), layout="constrained")
    bm.plot(run, grade, kind="policy", ax=upper)
    bm.plot(run, kind="values", ax=lower)
    figure.savefig("figure_5_2.png")
    print(f"the policy is worth {grade.policy_value:.4f}, and the best {grade.optimal_value:.4f}")
    print(f"it differs from the best in the states {grade.wrong_states}")
    return run, grade


if __name__ == "__main__":
    main()
