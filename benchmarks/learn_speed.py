"""Steps per second, against Q-learning as tutorials write it: a NumPy loop over Gymnasium."""

from functools import partial

import gymnasium as gym
import numpy as np
from families import random_map
from measuring import best_time, print_row, print_setting

import bellmap as bm
from bellmap import extend
from bellmap.learning.learners import TABULAR_LEARNERS

IDS = "FrozenLake8x8-v1", "Taxi-v4"
SLOW_STEPS, FAST_STEPS = 100_000, 4_000_000


@extend.update_rule
def Own(learner, step):
    future = 0.0 if step.terminated else extend.max_q(learner, step.next_state)
    extend.td_update(learner, step.pair, step.reward + learner.gamma * future)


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


def never_ending(name):
    """Return the model with each ending replaced by a return to its first start."""
    mdp = bm.load(name)
    start = mdp.states[int(mdp.start.argmax())]
    rows = [
        (state, action, start if ends else onward, chance, reward)
        for state in mdp.states
        for action in mdp.actions_in(state)
        for chance, onward, reward, ends in mdp.outcomes(state, action)
    ]
    return bm.from_table(rows, start=start, gamma=0.99)


def rate(work, steps):
    return steps / best_time(lambda: work(steps), repeats=3)[0]


def main():
    print_setting("numba", "gymnasium")
    usual = {
        name: rate(lambda n, name=name: tutorial(gym.make(name), n), SLOW_STEPS) for name in IDS
    }
    print_row("Steps a second", *IDS, header=True)
    print_row("tutorial loop", *(f"{each / 1e3:.0f}k" for each in usual.values()))

    def row(title, work, source_of, steps):
        cells = []
        for name in IDS:
            source = source_of(name)
            speed = rate(partial(work, source), steps)
            shown = f"{speed / 1e6:.1f}M" if speed > 1e6 else f"{speed / 1e3:.0f}k"
            cells.append(f"{shown} ({speed / usual[name]:,.{int(speed < 10 * usual[name])}f}x)")
        print_row(title, *cells)

    def by(learner):
        return lambda source, steps: bm.learn(source, learner, steps=steps, gamma=0.99)

    def comparing(source, steps):
        bm.compare(source, textbook, seeds=10, steps=steps // 10, workers=1, journal=False)

    def simulating(source, steps):
        assert bm.simulate(source, "uniform", 1, episode_limit=steps).lengths[0] == steps

    def agent(actions):
        return bm.QLearningAgent(actions)

    textbook = bm.QLearning(alpha=0.1, epsilon=0.1)
    row("textbook q-learning", by(textbook), bm.load, FAST_STEPS)
    row("the same, as a user's rule", by(Own(alpha=0.1, epsilon=0.1)), bm.load, FAST_STEPS)
    row("the same, in `compare` on one core", comparing, bm.load, 10 * FAST_STEPS)
    row("the same, as a Python agent", by(agent), bm.load, SLOW_STEPS)
    row("the same, live", by(textbook), gym.make, 3 * SLOW_STEPS)
    for kind in TABULAR_LEARNERS:
        row(kind.name, by(kind()), bm.load, FAST_STEPS)
    row("`simulate`, one episode", simulating, never_ending, FAST_STEPS)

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
