"""The learners with an actor, against exact optima and the textbook's results."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import LAKE

CORRIDOR = bm.load("short-corridor")
both_learners = pytest.mark.parametrize("kind", [bm.ActorCritic, bm.Reinforce])


def alike(state):
    return [1.0]


@both_learners
def test_a_rare_large_loss_is_insured_against(kind):
    rows = [(0, "insure", 0, 1, 1.5), (0, "risk it", 0, 0.999, 0), (0, "risk it", 0, 0.001, 3000)]
    mdp = bm.from_table(rows, gamma=0.5, minimize=True)
    assert bm.learn(mdp, kind(), steps=1_000_000).action(0) == "insure"


@both_learners
def test_the_goal_beyond_a_cliff_is_found(kind):
    cliff = bm.load("CliffWalkingSlippery-v1").replace(gamma=0.99)
    assert bm.audit(cliff, bm.learn(cliff, kind())).relative_loss < 0.1


def test_the_actor_critic_passes_up_a_small_near_reward():
    river = bm.load("river-swim")
    assert bm.audit(river, bm.learn(river, bm.ActorCritic(), steps=300_000)).is_near


@pytest.mark.parametrize("baseline", [True, False])
def test_reinforce_finds_the_short_corridors_best_probability(baseline):
    run = bm.learn(CORRIDOR, bm.Reinforce(baseline=baseline, features=alike), steps=2_000_000)
    assert run.probabilities(0)["right"] == pytest.approx(2 - np.sqrt(2), abs=0.02)


def test_reinforce_finds_the_best_policy_for_the_discounted_value():
    # With p for "a" in both states, the value is 4p(1 - p) x 0.5 + p, which is highest at 3/4.
    # Weighting the two steps equally would lead to 1/2.
    rows = [(0, "a", 1, 1, 1), (0, "b", 2, 1, 0), (1, "a", 2, 1, 0), (1, "b", 2, 1, 4)]
    mdp = bm.from_table(rows, start=0, terminal=[2], gamma=0.5)
    run = bm.learn(mdp, bm.Reinforce(features=alike), steps=1_000_000)
    assert run.probabilities(0)["a"] == pytest.approx(3 / 4, abs=0.02)


def test_a_baseline_speeds_learning_as_in_the_textbooks_figures():
    weights = np.log([[0.05 if action == "right" else 0.95 for action in CORRIDOR.actions]])

    def curve(**settings):
        learner = bm.Reinforce(features=alike, initial_weights=weights, **settings)
        runs = [bm.learn(CORRIDOR, learner, episodes=1000, seed=seed) for seed in range(20)]
        return np.mean([run.episode_returns for run in runs], axis=0)

    plain = curve(baseline=False, alpha=2**-13)
    with_baseline = curve(alpha=2**-9, baseline_alpha=2**-6)
    assert plain[:10].mean() < -60
    assert plain[100:200].mean() < -20
    assert plain[-100:].mean() > -14
    assert with_baseline[100:200].mean() > -14


@pytest.mark.parametrize(
    "learner",
    [bm.ActorCritic(alpha=0.2, actor_alpha=0.5), bm.Reinforce(alpha=0.5, baseline_alpha=0.2)],
    ids=lambda learner: learner.name,
)
def test_one_hot_features_give_the_tables_numbers(learner):
    def one_hot(state):
        return [float(state == other) for other in LAKE.states]

    table_run = bm.learn(LAKE, learner, steps=30_000)
    feature_run = bm.learn(LAKE, learner.replace(features=one_hot), steps=30_000)
    assert table_run.Q.any()
    assert np.array_equal(table_run.visits, feature_run.visits)
    assert np.array_equal(table_run.Q, feature_run.Q)


@both_learners
def test_the_scales_of_rewards_and_features_change_no_step(kind):
    def visits(reward, feature):
        rows = [(0, "a", 0, 1, -reward), (0, "b", 1, 0.5, -2 * reward), (0, "b", 0, 0.5, 0)]
        mdp = bm.from_table(rows, start=0, terminal=[1], gamma=0.9)
        return bm.learn(mdp, kind(features=lambda state: [feature]), steps=20_000).visits

    assert np.array_equal(visits(2.0**-20, 8.0), visits(2.0**20, 0.25))
