"""Observations as students' environments give them."""

import json
import sys
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm

GRID = '''
import gymnasium as gym
import numpy as np

class Grid(gym.Env):
    """The agent and its target both start anywhere."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, size=4):
        cell = gym.spaces.Box(0, size - 1, (2,), int)
        self.size, self.observation_space = size, gym.spaces.Dict({"target": cell, "agent": cell})

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(self.size**2, 2, replace=False)
        self.agent, self.target = (np.array(divmod(cell, self.size)) for cell in cells)
        return {"agent": self.agent, "target": self.target}, {}

    def step(self, action):
        self.agent += [(1, 0), (0, 1), (-1, 0), (0, -1)][action]
        self.agent.clip(0, self.size - 1, out=self.agent)
        arrived = bool((self.agent == self.target).all())
        return {"agent": self.agent, "target": self.target}, int(arrived), arrived, False, {}

def offset(observation):
    return observation["target"] - observation["agent"]

if "own/Grid-v0" not in gym.registry:
    gym.register("own/Grid-v0", Grid, max_episode_steps=50)
'''
exec(GRID, OWN := {"__name__": "grid"})
SEEN = {"agent": np.array([0, 0]), "target": np.array([0, 3])}


def test_dict_observations(folder):
    run = bm.learn(OWN["Grid"](), gamma=0.9, steps=60_000)
    assert len(run.states) == 16 * 16
    bm.save(run, "run.npz")
    for each in run, bm.open_result("run.npz"):
        assert (each.action(SEEN), each.value(SEEN)) == (1, pytest.approx(0.81, abs=0.01))
        assert each.value(((0, 0), (0, 3))) == each.value(SEEN)
    assert run.greedy_return.mean == 1


def test_a_state_function_and_going_on_from_it():
    class Offset(NamedTuple):
        down: int
        right: int

    offset = OWN["offset"]

    def state(observation):
        return Offset(*offset(observation))

    run = bm.learn(OWN["Grid"](), gamma=0.9, steps=20_000, state=state)
    assert len(run.states) == 49
    assert run.action(SEEN) == run.action((0, 3)) == 1
    larger = bm.learn(OWN["Grid"](6), gamma=0.9, steps=1, state=state, start_from=run)
    assert larger.value((0, 3)) == run.value((0, 3))
    assert larger.action((99, 99)) == 0
    found = bm.compare(OWN["Grid"](), gamma=0.9, steps=5000, state=state, seeds=2, workers=2)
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
        bm.learn(OWN["Grid"](), gamma=0.9, steps=50, **options)


def test_a_saved_run_whose_states_came_from_a_function(folder):
    def state(seen):
        return OWN["offset"](seen).tobytes()

    bm.save(run := bm.learn(OWN["Grid"](), gamma=0.9, steps=9000, state=state), "run.npz")
    saved = bm.open_result("run.npz")
    more = bm.learn(OWN["Grid"](), gamma=0.9, steps=500, state=state, start_from=saved)
    assert (len(more.states), more.value(SEEN)) == (49, pytest.approx(0.81, abs=0.01))
    for result, given in (saved, SEEN), (run, (1, 2)):
        with pytest.raises(bm.BellmapError, match="there is no state"):
            result.action(given)
    with pytest.raises(bm.BellmapError, match="same environment and state function"):
        bm.learn(OWN["Grid"](), gamma=0.9, start_from=saved)


def test_a_continuous_part_is_named():
    env = OWN["Grid"]()
    env.observation_space = spaces.Dict({"speed": spaces.Box(0, 1)})
    with pytest.raises(bm.BellmapError, match=r"\['speed'\] of the observations is continuous"):
        bm.learn(env, gamma=0.9)


@pytest.mark.parametrize("source", ["own_grid:Grid", "own_grid.py:Grid", "own_grid:own/Grid-v0"])
def test_the_command_line(folder, run_cli, monkeypatch, source):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "own_grid", raising=False)
    (folder / "own_grid.py").write_text(GRID)
    line = f"learn {source} --steps 9000 --env-arg size=3 -o run.png -o run.html -o run.csv --json"
    for more, count in ("", 81), (" --state own_grid:offset", 25):
        found = json.loads(run_cli(line + more)[1])
        assert (len(found["values"]), found["greedy_return"]["mean"]) == (count, 1)


def test_minigrid(run_cli, needs):
    import importlib.util

    needs(importlib.util.find_spec("minigrid"), "minigrid")
    found = json.loads(run_cli("learn MiniGrid-Empty-5x5-v0 --steps 30000 --json")[1])
    assert found["greedy_return"]["mean"] > 0.9


class Predictor:
    def __init__(self, choose, space=None):
        self.choose, self.observation_space = choose, space

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        return np.array(self.choose(observation)), None


def test_audit_takes_anything_with_predict():
    for name in "Taxi-v4", "Blackjack-v1":
        best = bm.solve(mdp := bm.load(name))
        agent = Predictor(best.action, gym.make(name).observation_space)
        assert bm.audit(mdp, agent).loss == 0
    best = bm.solve(maze := bm.load("dyna-maze"))
    played = best.table.chosen_action.clip(0)
    one_hot = Predictor(lambda seen: played[seen.argmax()], spaces.Box(0, 1, (maze.n_states,)))
    assert bm.audit(maze, Predictor(played.__getitem__)).loss == bm.audit(maze, one_hot).loss == 0
    with pytest.raises(bm.BellmapError, match="not how dyna-maze shows"):
        bm.audit(maze, Predictor(len, spaces.Discrete(3)))
