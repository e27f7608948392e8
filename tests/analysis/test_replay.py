"""Each frame of a replay is the solve or the run as it stood at that moment."""

import itertools

import numpy as np
import pytest

import bellmap as bm
from bellmap.analysis.iterations import WATCHABLE_METHODS
from bellmap.analysis.replay import run_replay, solution_replay
from tests.support.models import random_map

CLIFF = "......\n" * 2 + "SHHHHG"
FIELD = "S...\n.#.H\n...G"
WORLDS = {
    "maze": bm.load("dyna-maze"),
    "corners": bm.load("corner-grid"),
    "cliff": bm.gridworld(CLIFF, gamma=1, step_reward=-1, hole_reward=-100),
    "free steps": bm.gridworld(FIELD, gamma=1),
    "walled in": bm.gridworld("S.G#.\n...#.", gamma=1, step_reward=-1),
    "no ending": bm.load("forest").replace(gamma=0.5),
}


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("method", ["auto", *WATCHABLE_METHODS])
def test_each_frame_is_the_solve_stopped_there_or_is_called_a_jump(name, method):
    mdp = WORLDS[name]
    best = bm.solve(mdp, method)
    frames = solution_replay(best).frames
    assert frames[-1].table.chosen.tolist() == best.table.chosen.tolist()
    assert pytest.approx(best.V) == frames[-1].table.V
    if "a jump" in frames[-1].caption:
        frames = frames[:-1]
    for frame in [*frames[:16], frames[-1]]:
        stopped = bm.solve(mdp, method, sweeps=frame.position)
        assert f" {frame.position:,} of {stopped.method}" in frame.caption
        assert pytest.approx(stopped.V) == frame.table.V
        assert frame.table.chosen.tolist() == stopped.table.chosen.tolist()


def test_with_free_steps_the_sweeps_go_on_until_the_start_has_its_value():
    frames = solution_replay(bm.solve(WORLDS["free steps"], "value-iteration")).frames
    assert [frame.table.start_value for frame in frames[:6]] == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("sweeps", [0, 2])
def test_a_stopped_solve_ends_on_its_own_sweep(sweeps):
    frames = solution_replay(bm.solve(WORLDS["cliff"], sweeps=sweeps)).frames
    assert [frame.position for frame in frames] == list(range(sweeps + 1))
    assert frames[-1].caption == f"sweep {sweeps} of value-iteration"


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("step_reward", [0, -1])
@pytest.mark.parametrize("slip", [0, 0.2])
def test_policy_iteration_evaluates_the_policy_that_it_showed(gamma, step_reward, slip):
    for drawing in (CLIFF, FIELD, random_map(5, 1)):
        settings = {"gamma": gamma, "step_reward": step_reward, "slip": slip, "hole_reward": -100}
        mdp = bm.gridworld(drawing, **settings)
        frames = solution_replay(bm.solve(mdp, "policy-iteration")).frames
        iterations = [frame for frame in frames if "a jump" not in frame.caption]
        assert len(iterations) > 1
        for shown, evaluated in itertools.pairwise(iterations):
            assert pytest.approx(bm.evaluate(mdp, shown.table).V, abs=1e-6) == evaluated.table.V


def test_each_snapshot_is_graded_exactly():
    lake, learner = bm.load("FrozenLake-v1"), bm.QLearning(alpha=0.2, epsilon=0.5)
    run = bm.learn(lake, learner, steps=40_000)
    frame = run_replay(run, bm.audit(lake, run)).frames[20]
    shorter = bm.learn(lake, learner, steps=frame.position)
    grade = bm.audit(lake, shorter)
    assert (frame.worth, frame.wrong.nonzero()[0].tolist()) == (
        grade.policy_value,
        grade.wrong_states,
    )
    assert np.array_equal(run.as_of(shorter.steps).pair_values, shorter.table.pair_values)


def test_a_snapshot_that_circles_is_graded_as_an_audit_would():
    field = WORLDS["free steps"]
    run = bm.learn(field, bm.QLearning(alpha=1), steps=5000)
    frames = run_replay(run, bm.audit(field, run)).frames
    assert any(frame.circling.any() for frame in frames)
    for frame in frames[::8]:
        grade = bm.audit(field, run.as_of(frame.position))
        assert frame.wrong.tolist() == grade.wrong.tolist()
        assert frame.circling.tolist() == grade.circling.tolist()


def test_a_moment_that_was_not_kept_is_refused():
    run = bm.learn(WORLDS["maze"], steps=10_000)
    with pytest.raises(bm.BellmapError, match="after 9,999 steps; the nearest is after 10,000"):
        run.as_of(9999)
