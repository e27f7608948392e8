"""A run whose values grow without bound gives its curve, and no result."""

import pickle

import numpy as np
import pytest

import bellmap as bm

BAIRD = bm.load("baird")
FIRST_WEIGHTS = [1, 1, 1, 1, 1, 1, 10, 1]


def features(state):
    """The features of Sutton and Barto's figure 11.1."""
    position = list(BAIRD.states).index(state)
    vector = np.zeros(8)
    vector[[position, 7]] = (2, 1) if position < 6 else (1, 2)
    return vector


def estimate(behavior, **options):
    solid = dict.fromkeys(BAIRD.states, "solid")
    return bm.estimate(
        BAIRD, solid, behavior=behavior, features=features, initial_weights=FIRST_WEIGHTS, **options
    )


def test_off_policy_td_diverges_on_bairds_example(folder):
    behavior = {state: {"dashed": 6 / 7, "solid": 1 / 7} for state in BAIRD.states}
    with pytest.raises(
        bm.DivergenceError, match=r"td0 diverged.* 12 at step 0.* on-policy"
    ) as info:
        estimate(behavior, alpha=0.01, steps=1000)
    curve = pickle.loads(pickle.dumps(info.value)).curve
    assert curve.weights[0].tolist() == FIRST_WEIGHTS
    # In the book's figure, w8 passes 300 and w7 stays below 10.
    assert (curve.steps[-1], curve.weights[-1, 7] > 150, curve.weights[-1, 6] < 10) == (1000, 1, 1)
    assert [ax.get_title() for ax in bm.plot(curve, path="curve.png").axes] == ["Values", "Weights"]


def test_on_policy_td_settles_there():
    run = estimate(None, steps=200_000)
    assert run.value(BAIRD.states[6]) == pytest.approx(0, abs=0.05)


def test_a_comparison_reports_a_run_that_diverged_as_failed():
    learner = bm.QLearning(epsilon=1, features=features, initial_weights=FIRST_WEIGHTS)
    huge_steps = learner.replace(alpha=1)
    with pytest.raises(bm.DivergenceError, match="q-learning diverged"):
        bm.learn(BAIRD, huge_steps)
    comparison = bm.compare(BAIRD, [huge_steps, bm.Sarsa()], seeds=1, steps=5000)
    assert ["diverged" in failure.error for failure in comparison.failures] == [True]


def test_values_far_beyond_an_episodes_total_are_not_divergence():
    # Episodes are cut after 2 steps, but the true value is 100.
    mdp = bm.from_table([("s", "stay", "s", 1, 1)], gamma=0.99)
    run = bm.learn(mdp, bm.Sarsa(features=lambda state: [3]), steps=50_000, episode_limit=2)
    assert run.value("s") == pytest.approx(100)
