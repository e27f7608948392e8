"""Steps per second, against Q-learning as tutorials write it: a NumPy loop over Gymnasium."""

import gymnasium as gym
import numpy as np
from families import random_map
from measuring import best_time, print_row, print_setting

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS

IDS = "FrozenLake8x8-v1", "Taxi-v4"
SLOW_STEPS, FAST_STEPS = 100_000, 3_000_000


def tutorial(env, steps, alpha=0.1, gamma=0.99, epsilon=0.1):
    q = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset(seed=0)
    random = np.random.default_rng(0)
    for _ in range(steps):
        action = env.action_space.sample() if random.random() < epsilon else np.argmax(q[state])
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward + gamma * np.max(q[next_state]) * (not terminated)
        q[state, action] += alpha * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else next_state


def rate(work, steps):
    return steps / best_time(lambda: work(steps), repeats=3)[0]


def main():
    print_setting("numba", "gymnasium")
    usual = {
        name: rate(lambda n, name=name: tutorial(gym.make(name), n), SLOW_STEPS) for name in IDS
    }
    print_row("Steps a second", *IDS, header=True)
    print_row("tutorial loop", *(f"{each / 1e3:.0f}k" for each in usual.values()))

    def row(title, learner, source_of, steps):
        cells = []
        for name in IDS:
            source = source_of(name)
            speed = rate(lambda n, s=source: bm.learn(s, learner, steps=n, gamma=0.99), steps)
            shown = f"{speed / 1e6:.1f}M" if speed > 1e6 else f"{speed / 1e3:.0f}k"
            cells.append(f"{shown} ({speed / usual[name]:.3g}x)")
        print_row(title, *cells)

    for kind in TABULAR_LEARNERS:
        row(kind.name, kind(), bm.load, FAST_STEPS)
    for kind in TABULAR_LEARNERS[:4]:
        row(f"{kind.name}, live", kind(), gym.make, 3 * SLOW_STEPS)

    small, large = (
        bm.gridworld(random_map(side, 0, "#", 0)).replace(step_limit=200) for side in (30, 300)
    )
    speeds = [
        rate(lambda n, m=m: bm.learn(m, bm.SarsaLambda(), steps=n), FAST_STEPS)
        for m in (small, large)
    ]
    print(f"\nsarsa-lambda with 100 times the states: {speeds[0] / speeds[1]:.2f}x the time a step")


if __name__ == "__main__":
    main()
