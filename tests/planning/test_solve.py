import _thread
import threading

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.methods.table import METHODS
from tests.support.models import random_map, room


def test_value_iteration_spreads_one_cell_a_sweep():
    first, second = (bm.solve(room(), "value-iteration", sweeps=n) for n in (1, 2))
    assert first.V.tolist() == [-1, -1, -1, -1, -1, 10, -1, 10, 0]
    assert pytest.approx([-1.9, -1.9, 8, -1.9, 8, 10, 8, 10, 0]) == second.V
    assert (second.iterations, second.converged) == (2, False)
    assert "2 sweeps" in second.note


def test_gauss_seidel_uses_new_values_at_once():
    line = bm.lineworld(4, goal=0, gamma=0.5)
    assert bm.solve(line, "gauss-seidel", sweeps=1).V.tolist() == [0, 1, 0.5, 0.25]
    assert bm.solve(line, "value-iteration", sweeps=1).V.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("method", list(METHODS)[:-1])
def test_sweeps_at_gamma_one_prove_nothing(method):
    early = bm.solve(bm.load("corner-grid"), method, sweeps=1)
    assert (early.error_bound, early.converged) == (None, False)


@pytest.mark.parametrize("method", METHODS)
def test_a_tolerance_below_rounding_ends_and_says_so(method):
    best = bm.solve(bm.load("FrozenLake-v1"), method, tol=1e-300)
    assert not best.converged
    assert best.error_bound < 1e-12
    assert "rounding" in best.note


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "rewards", [{"gamma": 0.7}, {"gamma": 0.5, "step_reward": -1}, {"gamma": 1}]
)
def test_far_from_the_goal_the_policy_still_heads_for_it(method, rewards):
    corridor = bm.gridworld("S" + "." * 150 + "G", **rewards)
    best = bm.solve(corridor, method)
    assert bm.audit(corridor, best).never_ends == []


def test_policy_iteration_ends_on_a_field_of_ties():
    field = bm.gridworld(random_map(40, 0), slip=0.2, step_reward=-1, gamma=0.999)
    best = bm.solve(field, "policy-iteration")
    assert best.converged
    assert best.iterations < 100


def test_endless_loss_is_reported_beside_the_other_values():
    best = bm.solve(bm.gridworld("S.G#.", gamma=1, step_reward=1, goal_reward=1, minimize=True))
    assert best.V.tolist() == [2, 1, 0, np.inf]
    assert "(0,4) cannot avoid endless loss" in best.note


def test_a_plan_changes_with_the_stage():
    best = bm.solve(bm.load("inventory"))
    assert [best.action(0, stage) for stage in range(3)] == [3, 2, 0]
    with pytest.raises(bm.BellmapError, match="stage"):
        best.action(0, stage=3)


def test_bias_is_the_total_beyond_the_gain():
    swing = bm.from_table([(0, "go", 1, 1, 0), (1, "go", 0, 1, 2)], average=True)
    assert bm.solve(swing).bias == pytest.approx([-0.5, 0.5])


def test_ctrl_c_stops_a_long_solve():
    slow = bm.gridworld(random_map(60, 0, walls=0.2), step_reward=-1, gamma=0.9999999)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        bm.solve(slow, "value-iteration")


@pytest.mark.parametrize(
    ("objective", "options", "cause"),
    [
        ({}, {"method": "value-iter"}, "did you mean value-iteration"),
        ({}, {"tol": 0}, "above 0"),
        ({}, {"sweeps": -1}, "sweeps"),
        ({}, {"method": "linear-program", "sweeps": 2}, "no sweeps"),
        ({"horizon": 3}, {"method": "policy-iteration"}, "horizon of 3"),
        ({"horizon": 10**9}, {}, "limits"),
        ({"average": True}, {"sweeps": 2}, "discounted and total"),
    ],
)
def test_bad_requests_are_refused(objective, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.solve(room().replace(**objective), **options)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "forest", "Taxi-v4", "russell-norvig"])
def test_each_method_finds_the_answer_unaided(name):
    mdp = bm.load(name, gamma=0.95)
    assert {run.method: run.note for run in bm.compare_methods(mdp).runs if run.note} == {}


@pytest.mark.parametrize("method", ["value-iteration", "gauss-seidel"])
def test_sweeps_are_the_textbooks(method):
    mdp = bm.load("FrozenLake-v1")
    values = dict.fromkeys(mdp.states, 0.0)
    for _ in range(12):
        seen = values if method == "gauss-seidel" else dict(values)
        for state in values:
            backups = (
                sum(p * (r + mdp.gamma * seen[s]) for p, s, r, _ in mdp.outcomes(state, action))
                for action in mdp.actions_in(state)
            )
            values[state] = max(backups, default=0.0)
    assert bm.solve(mdp, method, sweeps=12).V.tolist() == pytest.approx(list(values.values()))


def test_a_stage_may_be_a_whole_float():
    best = bm.solve(bm.load("inventory"))
    assert best.value(0, stage=1.0) == best.value(0, stage=1)
    assert best.action(0, stage=1.0) == best.action(0, stage=1)
    assert best.probabilities(0, stage=1.0) == best.probabilities(0, stage=1)
