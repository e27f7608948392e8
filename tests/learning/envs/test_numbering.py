"""Observations become states as they are met, or through the user's function."""

import json
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm
from tests.support.target_grid import GRID_NAMES, OBSERVATION


def test_a_state_function_and_going_on_from_it():
    class Offset(NamedTuple):
        down: int
        right: int

    offset = GRID_NAMES["offset"]

    def state(observation):
        return Offset(*offset(observation))

    run = bm.learn(GRID_NAMES["Grid"](), gamma=0.9, steps=20_000, state=state)
    assert len(run.states) == 49
    assert run.action(OBSERVATION) == run.action((0, 3)) == 1
    larger = bm.learn(GRID_NAMES["Grid"](6), gamma=0.9, steps=1, state=state, start_from=run)
    assert larger.value((0, 3)) == run.value((0, 3))
    assert larger.action((99, 99)) == 0
    found = bm.compare(GRID_NAMES["Grid"](), gamma=0.9, steps=5000, state=state, seeds=2, workers=2)
    assert [each.greedy_return for each in found.runs] == [1, 1]


@pytest.mark.parametrize(
    ("space", "code"),
    [
        (spaces.Box(0, 255, (40, 40), np.uint8), lambda at: np.full((40, 40), at, np.uint8)),
        (spaces.Discrete(10**15), lambda at: at * 10**12),
        (spaces.MultiDiscrete([1000] * 9), lambda at: np.arange(9) * at),
        (spaces.Text(9), lambda at: "x" * (at + 1)),
    ],
    ids=["image", "discrete", "multi", "text"],
)
def test_a_huge_space_with_few_states_in_reach(space, code):
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    run = bm.learn(gym.wrappers.TransformObservation(lake, code, space), gamma=0.9, steps=15_000)
    assert (len(run.states), run.value(code(0))) == (16, pytest.approx(0.9**5, rel=0.01))


def test_states_that_look_like_observations_are_not_mistaken_for_them():
    env, lake = (
        gym.make("FrozenLake-v1", is_slippery=False),
        bm.load("FrozenLake-v1", is_slippery=False),
    )
    run = bm.learn(env, gamma=0.99, steps=20_000, state=lambda at: 15 - at)
    assert run.value(15 - 14) == pytest.approx(1)
    assert bm.audit(lake, run).loss == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"state": lambda seen: object()}, "equal only to itself"),
        ({"state": lambda seen: float("nan")}, "made of numbers"),
        ({"state": len, "bins": 3}, "not both"),
        ({"state": "agent"}, "must be a function"),
    ],
)
def test_bad_state_functions(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(GRID_NAMES["Grid"](), gamma=0.9, steps=50, **options)


def test_a_saved_run_whose_states_came_from_a_function(folder):
    def state(seen):
        return GRID_NAMES["offset"](seen).tobytes()

    bm.save(run := bm.learn(GRID_NAMES["Grid"](), gamma=0.9, steps=9000, state=state), "run.npz")
    saved = bm.open_result("run.npz")
    more = bm.learn(GRID_NAMES["Grid"](), gamma=0.9, steps=500, state=state, start_from=saved)
    assert (len(more.states), more.value(OBSERVATION)) == (49, pytest.approx(0.81, abs=0.01))
    for result, given in (saved, OBSERVATION), (run, (1, 2)):
        with pytest.raises(bm.BellmapError, match="there is no state"):
            result.action(given)
    with pytest.raises(bm.BellmapError, match="same environment and state function"):
        bm.learn(GRID_NAMES["Grid"](), gamma=0.9, start_from=saved)


def test_minigrid(run_cli, needs):
    import importlib.util

    needs(importlib.util.find_spec("minigrid"), "minigrid")
    found = json.loads(run_cli("learn MiniGrid-Empty-5x5-v0 --steps 30000 --json")[1])
    assert found["greedy_return"]["mean"] > 0.9
