"""Lesson 3: Q-learning on FrozenLake with a tutorial's settings, and with the defaults."""

import matplotlib.pyplot as plt

import bellmap as bm

lake = bm.load("FrozenLake-v1", gamma=0.99)

tutorial = bm.QLearning(alpha=0.1, epsilon=bm.Exponential(1, 0.01, 0.001))
run = bm.learn(lake, tutorial, episodes=10_000, seed=0)

# The reward rises as exploration dies away, but cannot say how far the optimum still is.
per_thousand = run.episode_returns.reshape(10, 1000).mean(axis=1)
for block, mean in enumerate(per_thousand, start=1):
    print(f"episodes to {1000 * block:>6,}: mean reward {mean:.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
bm.plot(run, kind="epsilon", ax=left)
right.stairs(per_thousand, range(0, 10_001, 1000), baseline=None, linewidth=2)
right.set(title="Reward", xlabel="episode", ylabel="mean over 1,000 episodes", ylim=(0, 1))
figure.savefig("3_frozen_lake.png")

# An audit can. Try other seeds: these settings miss the optimum on about one in six.
tutorial_grade = bm.audit(lake, run)
default_grade = bm.audit(lake, bm.learn(lake, bm.QLearning(), seed=0))
print("Tutorial settings:", bm.verdict(tutorial_grade))
print("Default settings: ", bm.verdict(default_grade))
