"""Each frame of a replay is the solve or the run as it stood at that moment."""

import pytest

import bellmap as bm
from bellmap.analysis.replay import run_replay, solution_replay


@pytest.mark.parametrize("name", ["dyna-maze", "corner-grid"])
@pytest.mark.parametrize(
    "method", ["value-iteration", "gauss-seidel", "policy-iteration", "modified-policy-iteration"]
)
def test_each_frame_is_the_solve_stopped_there(name, method):
    mdp = bm.load(name)
    for frame in solution_replay(bm.solve(mdp, method)).frames[:-1]:
        assert pytest.approx(bm.solve(mdp, method, sweeps=frame.position).V) == frame.table.V


def test_each_snapshot_is_graded_exactly():
    lake, learner = bm.load("FrozenLake-v1"), bm.QLearning(alpha=0.2, epsilon=0.5)
    run = bm.learn(lake, learner, steps=40_000)
    frame = run_replay(run, bm.audit(lake, run)).frames[20]
    grade = bm.audit(lake, bm.learn(lake, learner, steps=frame.position))
    assert (frame.worth, frame.wrong.nonzero()[0].tolist()) == (
        grade.policy_value,
        grade.wrong_states,
    )
