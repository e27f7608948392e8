"""A model that is not listed has the values of the listed one, within the bound that it proves."""

import itertools
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.factored import evaluation
from tests.support.factored import random_arguments, shop, small_blocks, unlisted


def solve_both_ways(arguments, seed):
    with small_blocks([4, 30, 10**6][seed % 3]):
        model = unlisted(**arguments, memory_gb=[3, 0, 3, 1e-6][seed % 4])
        return bm.solve(model), bm.from_variables(**arguments)


def assert_same_optimum(solution, listed):
    best = bm.solve(listed, tol=1e-10)
    slack = solution.error_bound + best.error_bound
    assert np.abs(solution.worth - best.worth).max() <= slack
    if listed.horizon is None:
        earned = bm.evaluate(listed, solution.policy, tol=1e-10)
    else:
        earned = bm.evaluate(listed, lambda state, stage: solution.action(state, stage))
    assert np.abs(solution.worth - earned.worth).max() <= slack + earned.error_bound
    return best


@pytest.mark.parametrize("seed", range(60))
def test_discounted_values_are_those_of_the_listed_model(seed):
    arguments = random_arguments(seed) | {"gamma": [0.5, 0.95, 0.999, 0, 0.9][seed % 5]}
    solution, listed = solve_both_ways(arguments, seed)
    assert solution.converged
    assert_same_optimum(solution, listed)


@pytest.mark.parametrize("seed", range(100, 140))
def test_a_gain_is_within_its_bound_and_converges_where_states_share_it(seed):
    arguments = random_arguments(seed, can_end=False) | {"average": True}
    solution, listed = solve_both_ways(arguments, seed)
    best = assert_same_optimum(solution, listed)
    assert solution.converged == (np.ptp(best.gain) < 1e-9)
    assert solution.converged or "may differ between states" in solution.note


@pytest.mark.parametrize("seed", range(200, 230))
def test_a_plan_has_the_values_of_the_listed_model_at_every_stage(seed):
    arguments = random_arguments(seed, by_stage=seed % 2 == 0) | {"horizon": 4, "gamma": 0.9}
    solution, listed = solve_both_ways(arguments, seed)
    best = assert_same_optimum(solution, listed)
    assert solution.converged
    assert solution.table.stages.values == pytest.approx(best.table.stages.values, abs=1e-9)


def test_the_bias_has_a_long_run_mean_of_0():
    solution = bm.solve(unlisted(**shop(average=True)))
    listed = bm.solve(bm.from_variables(**shop(average=True)))
    assert solution.bias == pytest.approx(listed.bias, abs=1e-5)
    assert solution.policy == listed.policy


def ring(length, **objective):
    """A cycle that pays 1 for each lap. Sweeps never settle on it."""
    return {
        "variables": {"place": range(length)},
        "actions": ["on"],
        "events": {0: 1},
        "step": lambda state, action, event: ((state.place + 1) % length, state.place == 0),
        **objective,
    }


@pytest.mark.parametrize(("length", "can_list"), [(5, True), (900, True), (40, False)])
def test_a_periodic_chain_is_solved(length, can_list):
    with (
        mock.patch.object(evaluation, "_MAX_LISTED_ENTRIES", 10**6 * can_list),
        mock.patch.object(evaluation, "_MAX_BICGSTAB_ITERATIONS", 100 if can_list else 1),
    ):
        solution = bm.solve(unlisted(**ring(length, average=True)))
    assert solution.converged
    assert abs(solution.start_value - 1 / length) <= solution.error_bound


@pytest.mark.parametrize("gamma", ["0.3", "0.99", "0.999999"])
def test_the_bound_covers_rounding_when_the_tolerance_is_out_of_reach(gamma):
    solution = bm.solve(unlisted(**ring(7, gamma=float(gamma))), tol=1e-300)
    exact = [Fraction(gamma) ** (-place % 7) / (1 - Fraction(gamma) ** 7) for place in range(7)]
    errors = [abs(Fraction(value) - truth) for value, truth in zip(solution.V, exact, strict=True)]
    assert 0 < max(errors) <= solution.error_bound
    assert not solution.converged
    assert "rounding" in solution.note


def test_a_huge_penalty_on_an_unused_action_leaves_the_bound_alone():
    def step(state, action, event):
        return (state.x + event) % 3, state.x - 1e15 * action

    model = unlisted(
        variables={"x": range(3)}, actions=[0, 1], events={0: 0.5, 1: 0.5}, step=step, gamma=0.99
    )
    assert bm.solve(model).converged


def test_machines_with_more_events_than_could_be_listed_have_the_sum_of_their_values():
    def machines(n):
        def step(state, action, wear):
            worn = [np.maximum(grade, draw == 0) for grade, draw in zip(state, wear, strict=True)]
            return worn, sum(state)

        events = {f"wear{k}": dict.fromkeys(range(10), 0.1) for k in range(n)}
        variables = {f"grade{k}": range(2) for k in range(n)}
        return bm.from_variables(variables, ["run"], events, step, gamma=0.9)

    one = bm.solve(machines(1)).V
    expected = [sum(values) for values in itertools.product(one, repeat=12)]
    assert bm.solve(machines(12)).V.tolist() == pytest.approx(expected, abs=1e-5)


def test_a_grid_is_split_as_in_the_listed_model():
    def step(state, share, shock):
        wealth = np.clip(state.wealth * share * 1.1 + shock.pay, 0.1, 3)
        mood = 0.5 * state.mood + 0.1 * shock.pay + 0.2 * shock.news
        return (wealth, mood), np.log(state.wealth * (1 - share)) + state.mood

    arguments = {
        "variables": {"wealth": bm.Grid(np.geomspace(0.1, 3, 9)), "mood": bm.Grid([0, 0.3, 1])},
        "actions": [0.2, 0.5, 0.8],
        "events": {"pay": {0.1: 0.5, 1: 0.5}, "news": {0: 0.3, 1: 0.7}},
        "step": step,
        "gamma": 0.9,
    }
    assert_same_optimum(*solve_both_ways(arguments, seed=1))


def test_other_weights_and_objectives_need_no_new_model():
    changes = {"reward": "3 * cost - revenue", "horizon": 3, "final_values": {(1, 1): 7}}
    solution = bm.solve(unlisted(**shop()).replace(**changes))
    assert_same_optimum(solution, bm.from_variables(**shop()).replace(**changes))


@pytest.mark.parametrize(
    "job",
    [
        lambda model: bm.solve(model.replace(gamma=1)),
        lambda model: bm.solve(model, "policy-iteration"),
        lambda model: bm.solve(model, sweeps=2),
        lambda model: bm.solve(model, at_most={"cost": 3}),
    ],
)
def test_what_needs_every_outcome_says_so(job):
    with pytest.raises(bm.ModelError, match="needs a list of every outcome"):
        job(unlisted(**shop()))


def test_a_rare_reward_on_a_slowly_mixing_chain_needs_no_listed_chain():
    def step(state, action, drift):
        x = np.clip(state.x + drift.x + (action == 1) - 1 * (action == 2), 0, 159)
        y = np.clip(state.y + drift.y + (action == 3) - 1 * (action == 4), 0, 159)
        return (x, y), (state.x == 120) * (state.y == 100) - 0.001 * (action > 0)

    model = unlisted(
        variables={"x": range(160), "y": range(160)},
        actions=range(5),
        events=dict.fromkeys("xy", dict.fromkeys(range(-6, 7), 1 / 13)),
        step=step,
        gamma=0.999,
    )
    with mock.patch.object(evaluation.ChainEvaluator, "_use_engine", side_effect=AssertionError):
        assert bm.solve(model).converged
