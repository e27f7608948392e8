"""The curves of a run are exact at each checkpoint."""

import pytest

import bellmap as bm
from tests.support.guesses import tangle
from tests.support.models import LAKE


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_checkpoints_are_graded_exactly(gamma):
    # With fixed settings, a shorter run is the beginning of a longer one.
    lake, learner = LAKE.replace(gamma=gamma), bm.QLearning(alpha=0.2, epsilon=0.5)
    found = bm.compare(lake, learner, seeds=1, steps=40_000)
    for at in (10, 25):
        shorter = bm.learn(lake, learner, steps=int(found.checkpoints[at]))
        assert found.runs[0].curve[at] == pytest.approx(bm.audit(lake, shorter).loss)


def test_the_online_curve_is_the_mean_return_between_checkpoints():
    found = bm.compare(LAKE, bm.QLearning(), seeds=1, episodes=1600)
    returns = bm.learn(LAKE, episodes=1600).episode_returns
    assert found.runs[0].online[-1] == pytest.approx(returns[39**2 :].mean())


def test_a_curve_that_is_found_by_iteration_is_close_and_independent_of_other_runs():
    mdp, _, _ = tangle(gamma=0.9)
    learner = bm.QLearning(alpha=0.2, epsilon=0.5)
    both = bm.compare(mdp, learner, seeds=[0, 1], steps=8000, workers=1)
    alone = bm.compare(mdp, learner, seeds=[1], steps=8000, workers=1)
    assert both.runs[1].curve == alone.runs[0].curve
    shorter = bm.learn(mdp, learner, steps=int(both.checkpoints[20]), seed=1)
    assert alone.runs[0].curve[20] == pytest.approx(bm.audit(mdp, shorter).loss, abs=1e-5)
