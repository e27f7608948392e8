"""The learners that plan reproduce published findings, over many seeds."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.learners import seeded_runs


def test_planning_speeds_up_the_dyna_maze():
    maze = bm.load("dyna-maze")
    none, few, many = (
        np.mean(
            [
                run.episode_lengths[2:]
                for run in seeded_runs(maze, bm.DynaQ(alpha=0.1, epsilon=0.1, planning_steps=n), 10)
            ]
        )
        for n in (0, 5, 50)
    )
    assert many < few < none / 4
    assert many < 22


class ChangingMaze(gym.Env):
    """Examples 8.2 and 8.3: the gaps in a wall across the maze change at step `when`."""

    observation_space, action_space = gym.spaces.Discrete(54), gym.spaces.Discrete(4)

    def __init__(self, before, after, when):
        self.gaps, self.when, self.time, self.arrivals = (before, after), when, 0, []

    def reset(self, seed=None, options=None):
        self.cell = 5, 3
        return 48, {}

    def step(self, action):
        self.time += 1
        row, column = np.add(self.cell, [(-1, 0), (1, 0), (0, -1), (0, 1)][action]).tolist()
        is_open = row != 3 or column in self.gaps[self.time > self.when]
        self.cell = (row, column) if 0 <= row < 6 and 0 <= column < 9 and is_open else self.cell
        arrived = self.cell == (0, 8)
        self.arrivals += [self.time] * arrived
        return 9 * self.cell[0] + self.cell[1], float(arrived), arrived, False, {}


def late_arrivals(maze, steps, **settings):
    """Return how often the goal is reached in the last third, on average."""
    learner, counts = bm.DynaQ(alpha=1, epsilon=0.1, planning_steps=50, **settings), []
    for seed in range(12):
        bm.learn(env := ChangingMaze(*maze), learner, gamma=0.95, steps=steps, seed=seed)
        counts.append(sum(time > 2 * steps / 3 for time in env.arrivals))
    return np.mean(counts)


def test_in_the_blocking_maze_only_a_model_of_last_outcomes_recovers():
    counting, last, plus = (
        late_arrivals(([8], [0], 1000), 3000, **settings)
        for settings in ({}, {"model": "last"}, {"kappa": 1e-3})
    )
    assert plus > 30
    assert plus > last > counting


def test_only_dyna_q_plus_finds_the_shortcut():
    plain, plus = (
        late_arrivals(([0], [0, 8], 3000), 6000, model="last", kappa=k) for k in (0, 1e-3)
    )
    # The long way takes 16 steps.
    assert plain < 2000 / 16 < plus


@pytest.mark.parametrize("objective", [{}, {"average": True}], ids=["discounted", "average"])
def test_posterior_sampling_has_little_regret_on_river_swim(objective):
    river = bm.load("river-swim", **objective)
    found = bm.compare(river, bm.PSRL(), seeds=30, steps=10_000, episode_limit=10_000)
    assert found.summary[0].regret < 150
    # Regret is what was not earned, up to noise and the swim upstream.
    shortfall = 10_000 * bm.solve(river.replace(average=True)).start_value
    shortfall -= np.mean([run.online_return for run in found.runs])
    assert found.summary[0].regret == pytest.approx(shortfall, abs=50)


def test_posterior_sampling_without_a_budget_finds_a_rare_large_reward():
    rows = [("s", "sure", "s", 1, 1), ("s", "rare", "s", 0.998, 0), ("s", "rare", "s", 0.002, 1000)]
    assert bm.learn(bm.from_table(rows, gamma=0.9), bm.PSRL()).action("s") == "rare"
