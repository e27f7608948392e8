"""Total reward in models with free cycles, endless losses and very slow chains."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.methods.table import METHODS
from benchmarks import families
from tests.support.models import drifting_corridor, haddad_monmege


@pytest.mark.parametrize("length", [10, 40, 60])
def test_slow_chains_are_solved_and_proved(length):
    best = bm.solve(haddad_monmege(length))
    assert best.converged
    assert abs(best.value("start") - 0.7) <= best.error_bound


def test_a_chain_too_slow_to_prove_does_not_claim_convergence():
    best = bm.solve(haddad_monmege(300))
    assert best.value("start") == pytest.approx(0.7)
    assert not best.converged
    assert best.note


def test_a_method_that_stalls_says_who_finished():
    best = bm.solve(haddad_monmege(30), "value-iteration")
    assert best.value("start") == pytest.approx(0.7, abs=1e-9)
    assert "policy iteration finished" in best.note


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [100, 600])
def test_a_first_policy_that_takes_ages_is_left_behind(n, method):
    best = bm.solve(drifting_corridor(n, -1, -1, gamma=1), method)
    # The time to climb from k to k + 1 is (1 - 4**-(k + 1)) / 0.6.
    assert best.value(0) == pytest.approx(-(n - 1 / 3) / 0.6)
    assert best.converged
    sure = bm.solve(drifting_corridor(n, 0, 1, gamma=1), method)
    assert (sure.value(0), sure.converged) == (pytest.approx(1), True)


def test_a_shortcut_that_nearly_always_restarts_is_not_mistaken_for_progress():
    rows = []
    for rung in range(80):
        rows += [(rung, "leap", rung + 1, 0.5, -1, rung == 79), (rung, "leap", 0, 0.5, -1, False)]
        rows += [
            (rung, "rest", f"rested {rung}", 1, -2, False),
            (f"rested {rung}", "climb", rung + 1, 1, -2, rung == 79),
        ]
    best = bm.solve(bm.from_table(rows, gamma=1))
    assert best.converged
    assert -320 < best.value(0) < -300


def test_cycles_of_very_different_scales_are_each_judged_on_their_own():
    rows = [
        (0, "go", 1, 1, 1e-3),
        (1, "go", 0, 1, -2e-3),
        (2, "go", 3, 1, 1e12),
        (3, "go", 2, 1, -2e12),
    ]
    exits = [(state, "leave", state, 1, 0, True) for state in (0, 2)]
    assert (
        pytest.approx([0, -2e-3, 0, -2e12]) == bm.solve(bm.from_table([*rows, *exits], gamma=1)).V
    )


def test_a_cycle_that_is_free_only_to_within_rounding_is_noted():
    rows = [(0, "bet", 0, 0.5, 1), (0, "bet", 0, 0.5, -1 - 2e-16)]
    best = bm.solve(bm.from_table(rows, gamma=1))
    assert (best.value(0), "taken as exactly 0" in best.note) == (0, True)


@pytest.mark.parametrize("n", [8000, 80_000])
@pytest.mark.parametrize("stay", [0, 1])
def test_a_fair_gamblers_ruin_with_a_free_stay(n, stay):
    fortune, action = families.grid_of(n + 1, 2)
    reached = np.clip(fortune[:, None] + np.outer(action != stay, [-1, 1]), 0, n)
    P = families.as_pairs(families.model_of(n + 1, reached, 0.5, 0.0 * fortune, 0.5))[0]
    options = {"terminal": [0, n], "terminal_rewards": "drop", "gamma": 1}
    best = bm.solve(bm.from_pairs(P, P[:, [n]].toarray().ravel(), fortune, **options))
    assert best.converged
    assert np.abs(best.V - np.arange(n + 1) / n)[:n].max() <= best.error_bound + 1e-15
    assert best.iterations < 100


def test_endless_loss_is_reported_beside_the_other_values():
    best = bm.solve(bm.gridworld("S.G#.", gamma=1, step_reward=1, goal_reward=1, minimize=True))
    assert best.V.tolist() == [2, 1, 0, np.inf]
    assert "(0,4) cannot avoid endless loss" in best.note
