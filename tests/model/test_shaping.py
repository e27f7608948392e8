"""Rewards from a function, and grading what they teach on the original model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact


def pay_for_left(state, action, next_state, reward):
    return reward + (0.5 if action == "left" else 0)


def shop():
    def outcomes(stock, order):
        yield 0.5, 0, {"revenue": 4 * order, "cost": order}
        yield 0.5, 0, {"revenue": 0, "cost": order}

    return bm.from_function(0, [0, 1], outcomes, reward="revenue - cost", gamma=0.5)


@given(rows=exact.models(), seed=st.integers(0, 99), minimize=st.booleans())
def test_a_potential_shifts_the_values_and_keeps_the_best_policy(rows, seed, minimize):
    mdp = exact.as_model(rows, gamma=0.9, minimize=minimize)
    potentials = np.random.default_rng(seed).normal(0, 10, mdp.n_states)
    potentials[mdp.space.terminal] = 0
    potential = dict(zip(mdp.states, potentials, strict=True))

    def shape(state, action, next_state, reward, terminated):
        return reward + (0 if terminated else 0.9 * potential[next_state]) - potential[state]

    shaped = bm.solve(mdp.replace(reward=shape))
    assert pytest.approx(bm.solve(mdp).V - potentials, abs=1e-5) == shaped.V
    assert bm.audit(mdp, shaped).wrong_states == []


def test_every_outcome_of_a_large_model_gets_its_own_reward():
    def mark(state, action, next_state, reward):
        return 1000 * state + next_state + reward / 2

    walk = bm.load("random-walk-1000")
    shaped = walk.replace(reward=mark)
    for state in (1, 333, 1000):
        expected = [mark(state, "walk", *outcome[1:3]) for outcome in walk.outcomes(state, "walk")]
        assert [outcome.reward for outcome in shaped.outcomes(state, "walk")] == expected


def test_named_rewards_are_still_totalled_and_can_be_optimised_again(folder):
    shaped = shop().replace(reward=lambda stock, order, next_stock, profit: profit + 10 * order)
    assert bm.solve(shaped).totals == pytest.approx({"revenue": 4, "cost": 2, "shaped": 22})
    assert bm.solve(shaped, at_most={"cost": 1}).start_value == pytest.approx(11)
    assert bm.solve(shaped.replace(reward="revenue - cost")).start_value == pytest.approx(2)
    bm.save(shaped, "shaped.csv")
    assert bm.solve(bm.load("shaped.csv")).start_value == pytest.approx(22)


def test_a_shaped_map_is_not_made_again_with_its_old_rewards():
    shaped = bm.gridworld("S.G", slip=0.1, gamma=0.9).replace(reward=pay_for_left)
    with pytest.raises(bm.BellmapError, match="slip"):
        bm.sensitivity(shaped, slip=(0, 0.5))


@pytest.mark.parametrize("amount", [None, "1", float("nan"), float("inf"), 1e101, [1], {"a": 1}])
def test_what_is_not_a_reward_is_refused_with_its_place(amount):
    with pytest.raises(bm.ModelError, match=r"state 0, action .?wait.? and next state 0"):
        bm.load("forest").replace(reward=lambda state, action, next_state, reward: amount)


def test_a_function_of_other_arguments_is_refused():
    with pytest.raises(bm.ModelError, match=r"takes \(state, action, next_state, reward\)"):
        bm.load("forest").replace(reward=lambda state, action: 1)


def test_a_run_on_shaped_rewards_is_graded_on_the_original_ones(folder):
    corridor = bm.gridworld("S.G", gamma=0.9)
    run = bm.learn(corridor.replace(reward=pay_for_left), steps=5000)
    bm.save(run, "run.npz")
    for result in (run, bm.open_result("run.npz")):
        grade = bm.audit(bm.gridworld("S.G", gamma=0.9), result)
        assert (grade.policy_value, grade.loss) == pytest.approx((0, 0.9))
        assert grade.believed is None
        assert "shaped rewards" in grade.note
        page = bm.report(grade).html
        assert "may come from the shaping" in page
        assert "more steps" not in page


def test_only_the_model_that_was_shaped_takes_the_result():
    shaped = bm.gridworld("S.G", gamma=0.9).replace(reward=pay_for_left)
    best = bm.solve(shaped)
    assert bm.audit(shaped, best).note is None
    with pytest.raises(bm.BellmapError, match="another model"):
        bm.audit(bm.gridworld("S.G", gamma=0.9, step_reward=-1), best)
    with pytest.raises(bm.BellmapError, match="the result was made to"):
        bm.audit(bm.gridworld("S.G", gamma=0.5), best)
