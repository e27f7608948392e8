"""Runs are graded on the model that was given, or the comparison is refused."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.learners import QUICK, TWO_LEARNERS
from tests.support.models import LAKE, one_choice


def test_live_runs_are_graded_by_the_model_as_it_stands():
    costs = bm.from_table([(0, 0, 0, 1, 1, True), (0, 1, 0, 1, 5, True)], gamma=0.9, minimize=True)
    options = {"gamma": 0.9, "seeds": 1, "steps": 500}
    run = bm.compare(bm.to_gymnasium(costs), bm.QLearning(), model=costs, **options).runs[0]
    assert (run.optimal_value, run.loss) == (1, 0)
    with pytest.raises(bm.BellmapError, match="not that of the environment"):
        bm.compare(
            gym.make("FrozenLake-v1", is_slippery=False), TWO_LEARNERS, model=LAKE, **options
        )


def test_runs_on_one_model_are_graded_on_another():
    shaped, true = one_choice(1, 2), one_choice(0, 1, names=("bad", "good"))
    found = bm.compare(shaped, bm.QLearning(), model=true, **QUICK)
    for trial in found.runs:
        alone = bm.learn(shaped, bm.QLearning(), steps=500, seed=trial.seed)
        assert (trial.loss, trial.curve[-2], trial.optimal_value) == pytest.approx((1, 1, 1))
        assert trial.regrets[-1] == alone.visits[1]  # Each play of "bad" gives up 1.


def test_the_source_and_the_model_each_keep_their_objective():
    rows = [("s", "now", "end", 1, 1), ("s", "wait", "t", 1, 0), ("t", "now", "end", 1, 4)]
    hasty = bm.from_table(rows, terminal=["end"], start="s", gamma=0.1)
    patient = hasty.replace(gamma=0.9)
    assert bm.compare(hasty, model=patient, **QUICK).runs[0].loss == pytest.approx(2.6)
    both = bm.compare(hasty, model=patient, gamma=0.5, **QUICK).runs[0]
    assert (both.loss, both.optimal_value) == pytest.approx((0, 2))
    costs = one_choice(1, 5, minimize=True)
    run = bm.compare(one_choice(-1, -5), model=costs, **QUICK).runs[0]
    assert run.loss == 0
    assert 1 <= run.online_return <= 5


def test_an_explicit_direction_is_honoured():
    costs = one_choice(1, 5, minimize=True)
    assert bm.learn(costs, steps=500, minimize=False).action("s") == "bad"
    run = bm.compare(costs, model=costs, minimize=False, **QUICK).runs[0]
    assert (run.optimal_value, run.loss) == (5, 0)
    env = gym.make("FrozenLake-v1")
    assert bm.compare(env, model=LAKE, minimize=True, **QUICK).runs[0].optimal_value == 0


def test_an_environment_made_from_a_model_is_graded_by_its_labels():
    def outcomes(state, action):
        return [(1, 1 - state, 0)] if action == "go" else [(1, state, 5 - 4 * state, True)]

    mdp = bm.from_function(1, ["go", "stop"], outcomes, gamma=0.9)
    reordered = bm.from_function(0, ["stop", "go"], outcomes, gamma=0.9).replace(start=1)
    for model in mdp, reordered:
        run = bm.compare(bm.to_gymnasium(mdp), model=model, **QUICK).runs[0]
        assert (run.optimal_value, run.loss) == pytest.approx((4.5, 0))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": one_choice(1, 0, names=("up", "down"))}, "same labels"),
        ({"model": one_choice(1, 0, names=("good", "down"))}, "no action bad"),
        ({"model": one_choice(1, 0, horizon=2)}, "horizon"),
        ({"model": "river-swim"}, "needs a model"),
        ({"gamma": 0.5, "vary": {"gamma": [0.8, 0.9]}}, "gamma is varied"),
        ({"cluster": object()}, "workers"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.compare(one_choice(1, 2), **options, **QUICK)
