import gymnasium as gym
import pytest
from PIL import Image

import bellmap as bm
from bellmap.analysis.replay import run_replay, solution_replay
from bellmap.catalog.examples import EXAMPLES
from tests.support.models import room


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


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_gets_a_page_with_the_verdict_first(name):
    best = bm.solve(bm.load(name))
    page = bm.report(best).html
    assert page.index(bm.verdict(best)[1:]) < page.index("<main>")


def test_results_without_a_model_get_a_page(folder):
    bm.save(bm.learn(room(), steps=500), "run.npz")
    live = bm.learn(gym.make("Blackjack-v1"), gamma=1, steps=500)
    graded = bm.audit(bm.load("Blackjack-v1", gamma=1), live)
    for result in (bm.open_result("run.npz"), live, graded):
        assert bm.verdict(result)[1:] in bm.report(result).html


def test_the_animation_has_a_frame_for_each_sweep(folder):
    bm.report(bm.solve(room(), "value-iteration"), path="sweeps.gif")
    with Image.open("sweeps.gif") as animation:
        assert animation.n_frames == 6
