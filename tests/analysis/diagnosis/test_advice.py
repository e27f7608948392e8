"""Advice after a poor run names what holds it back, and following it helps."""

import dataclasses

import pytest

import bellmap as bm

LAKE = bm.load("FrozenLake8x8-v1")
CLIFF = bm.load("CliffWalking-v1")


def graded(mdp, learner, steps):
    return bm.audit(mdp, bm.learn(mdp, learner, steps=steps))


def test_a_short_run_is_told_to_take_more_steps():
    learner = bm.QLearning(alpha=0.1, epsilon=0.1)
    grade = graded(CLIFF, learner, 2000)
    assert grade.cause == "too-few-steps"
    assert "more steps, such as 100,000" in grade.diagnosis
    assert graded(CLIFF, learner, 100_000).loss < grade.loss / 2


@pytest.mark.parametrize(
    ("mdp", "learner", "cause", "setting"),
    [
        (LAKE, bm.QLearning(alpha=0.9), "noisy", "alpha"),
        (bm.load("river-swim"), bm.QLearning(epsilon=0), None, "epsilon"),
    ],
)
def test_a_run_that_has_stalled_is_told_which_setting_to_drop(mdp, learner, cause, setting):
    grade = graded(mdp, learner, 400_000)
    assert grade.cause == cause
    assert f"leave out {setting}" in grade.diagnosis
    assert "more steps" not in grade.diagnosis
    assert graded(mdp, type(learner)(), 400_000).loss < grade.loss / 2


def test_sarsa_that_keeps_exploring_is_told_what_it_learned():
    grade = graded(CLIFF, bm.Sarsa(alpha=0.1, epsilon=0.3), 400_000)
    assert grade.cause == "on-policy"
    assert "epsilon was still 0.3 at the end. To close the gap, use q-learning" in grade.diagnosis
    assert graded(CLIFF, bm.QLearning(alpha=0.1, epsilon=0.3), 400_000).loss == 0


def test_a_short_run_with_features_is_told_to_go_on_which_helps():
    room = bm.gridworld(["S...", ".##.", "...G"], gamma=0.95, slip=0.1)
    learner = bm.QLearning(features=bm.Tiles())
    short = bm.audit(room, bm.learn(room, learner, steps=10))
    assert short.cause == "too-few-steps"
    assert "more steps, such as 100,000" in short.diagnosis
    assert bm.audit(room, bm.learn(room, learner, steps=100_000)).loss < short.loss / 2


def test_a_short_run_under_a_horizon_is_told_to_go_on_which_helps():
    shop = bm.load("inventory")
    short = bm.audit(shop, bm.learn(shop, steps=1000))
    assert short.cause == "too-few-steps"
    assert bm.audit(shop, bm.learn(shop, steps=100_000)).loss < short.loss / 2


def test_exploring_under_a_horizon_is_not_taken_for_too_few_steps():
    shop = bm.load("inventory")
    assert bm.audit(shop, bm.learn(shop, bm.Sarsa(epsilon=0.5), steps=100_000)).cause == "on-policy"


def test_a_long_run_with_features_is_told_of_those_first():
    run = bm.learn(LAKE, bm.QLearning(alpha=0.9), steps=50_000)
    with_features = dataclasses.replace(run, settings={**run.settings, "features": "tiles"})
    grade = bm.audit(LAKE, with_features)
    assert grade.cause is None
    assert "To close the gap, use finer features" in grade.diagnosis


def test_a_built_in_learner_is_not_accused_of_a_mistake_in_its_code():
    run = bm.learn(CLIFF.replace(gamma=0.5), bm.QLearning(alpha=0.5), steps=100_000)
    run = dataclasses.replace(run, table=dataclasses.replace(run.table, objective=CLIFF.objective))
    assert bm.audit(CLIFF, run).cause != "gamma"
    assert bm.audit(CLIFF, dataclasses.replace(run, learner="Mine")).cause == "gamma"


def test_a_short_default_run_whose_policy_wavers_is_cured_by_the_advised_steps():
    short = graded(LAKE, bm.QLearning(), 300_000)
    assert "more steps, such as 4,000,000" in short.diagnosis
    assert graded(LAKE, bm.QLearning(), 4_000_000).loss < short.loss / 2
