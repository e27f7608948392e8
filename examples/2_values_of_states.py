"""Lesson 2: a state's value is its own reward plus everything that can follow."""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm

# Leaving a state pays its reward, and any state may follow any other.
rewards = [-1, -1, -1, 40, -1, -1, -10, -1, -1, -1, -1, -1, -1, -1, -1, 100]
anywhere = bm.from_rewards(rewards, gamma=0.9, moves="any")

# One sweep in place is not the answer. States after the 40 have heard of it; none of the 100.
one_sweep = bm.solve(anywhere, method="gauss-seidel", sweeps=1)
bm.show(one_sweep)

# The best plan is to go to the 100 and stay: 0.9 x 100 / (1 - 0.9) = 900 on top of each reward.
true_values = bm.solve(anywhere)
bm.show(true_values)

# With moves to neighbours only, distance matters, and gamma says how much.
# At gamma 0, each value is just the state's own reward.
random_rewards = np.random.default_rng(0).integers(-10, 11, size=25)
by_gamma = {
    gamma: bm.solve(bm.from_rewards(random_rewards, gamma=gamma, moves="grid"))
    for gamma in (0, 0.1, 0.5, 0.9)
}
figure, axes = plt.subplots(2, 2, figsize=(10, 8.4), layout="constrained")
for ax, (gamma, solution) in zip(axes.flat, by_gamma.items(), strict=True):
    bm.plot(solution, ax=ax)
    ax.set_title(f"Values and best moves at gamma {gamma}")
figure.savefig("2_values_of_states.png")

# Rather than try gammas one by one, ask at which of them the best route changes.
patience = bm.sensitivity(
    bm.from_rewards(random_rewards, gamma=0.9, moves="grid"), gamma=(0.1, 0.99)
)
bm.show(patience)

# Rewards can depend on the action too. Here going up costs 5; down, left and right are free.
uphill = bm.from_rewards(random_rewards, gamma=0.9, moves="grid", action_rewards=[-5, 0, 0, 0])
climbing = bm.solve(uphill)
bm.show(climbing)
