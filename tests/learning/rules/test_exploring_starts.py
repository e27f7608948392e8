"""Exploring starts try every pair first, and leave the rest of an episode to the learner."""

import gymnasium as gym
import pytest

import bellmap as bm

ROWS = [
    ("a", "quit", "end", 1, 1),
    ("a", "go", "b", 1, 0),
    ("b", "quit", "end", 1, 0),
    ("b", "go", "end", 1, 5),
]
CHAIN = bm.from_table(ROWS, terminal=["end"], start="a", gamma=1)
GREEDY = bm.MonteCarlo(alpha="1/n", epsilon=0)


def test_a_greedy_learner_finds_the_optimum():
    run = bm.learn(CHAIN, GREEDY, episodes=4000, exploring_starts=True)
    assert (run.action("a"), run.action("b"), run.start_value) == (
        "go",
        "go",
        pytest.approx(5, abs=0.1),
    )
    # Each pair starts a quarter of the episodes, and "go" in a is followed by "go" in b.
    assert run.visits / 4000 == pytest.approx([0.25, 0.25, 0.25, 0.5], abs=0.03)


def test_an_environment_is_refused():
    with pytest.raises(bm.BellmapError, match="exploring_starts needs a model"):
        bm.learn(gym.make("FrozenLake-v1"), gamma=0.9, exploring_starts=True)
