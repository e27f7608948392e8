"""Solving without compiled code, or with a switch on the way, against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmap as bm
from bellmap._util import lazy_jit
from bellmap.planning.methods.sparse_iteration import sparse_iteration
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from tests.support import exact, paths, ways
from tests.support.engine import OBJECTIVES, worth
from tests.support.models import drifting_corridor, haddad_monmege

MOSTLY_COSTS = st.sampled_from([0, 0, 0, 0, -1, -1, -3, 2])
UNCOMPILED_WAYS = st.just(ways.on_arrays) | st.sampled_from(
    [ways.as_plain_python, lambda: ways.switching_after(1), lambda: ways.switching_after(3)]
)


def policy_of(result):
    return [result.action(state) for state in result.states]


@pytest.mark.parametrize("name", OBJECTIVES)
@given(rows=exact.models(MOSTLY_COSTS) | exact.models(ending_odds=0), pinned=UNCOMPILED_WAYS)
def test_a_small_model(name, rows, pinned):
    mdp = exact.as_model(rows, **OBJECTIVES[name])
    try:
        true = exact.best(lambda policy: worth(name, rows, policy), rows)
    except exact.NoAnswerError:
        with pinned(), pytest.raises(bm.ModelError, match=r"unbounded|undefined"):
            bm.solve(mdp)
        return
    with pinned():
        best = bm.solve(mdp)
        evaluated = bm.evaluate(mdp, best)
    earned = worth(name, rows, policy_of(best))
    assert best.converged
    assert exact.largest_gap(best.worth, true) <= best.error_bound
    assert exact.largest_gap(best.worth, earned) <= 2 * best.error_bound
    assert exact.largest_gap(evaluated.worth, earned) <= evaluated.error_bound


@pytest.mark.parametrize("name", OBJECTIVES)
@settings(max_examples=15)
@given(rows=exact.models(MOSTLY_COSTS), n_rounds=st.sampled_from([np.inf, np.inf, 2]))
def test_a_large_model(name, rows, n_rounds):
    try:
        true = exact.best(lambda policy: worth(name, rows, policy), rows)
    except exact.NoAnswerError:
        return
    with ways.switching_after(n_rounds):
        best = bm.solve(paths.enlarged(rows, paths.LARGE, **OBJECTIVES[name]))
    assert best.converged
    assert paths.largest_gap(best, true) <= best.error_bound


@given(rows=exact.models(), horizon=st.integers(1, 6), pinned=UNCOMPILED_WAYS)
def test_every_stage_of_a_horizon(rows, horizon, pinned):
    mdp = exact.as_model(rows, horizon=horizon, gamma=0.9)
    mdp = mdp.replace(final_values=lambda state: 3 - state)
    true = exact.over_horizon(rows, horizon, Fraction("0.9"), [3 - state for state in mdp.states])
    with pinned():
        best = bm.solve(mdp)
        assert bm.audit(mdp, best).loss == 0
    assert exact.largest_gap(best.V, true[0]) <= best.error_bound
    np.testing.assert_allclose(best.table.stages.values, np.array(true, float), atol=1e-12)


@given(rows=exact.models(), gamma=exact.GAMMAS)
def test_value_iteration(rows, gamma):
    with ways.on_arrays():
        best = bm.solve(exact.as_model(rows, gamma=min(float(gamma), 0.9)), "value-iteration")
    exact_gamma = min(Fraction(gamma), Fraction("0.9"))
    true = exact.best(lambda policy: exact.discounted(rows, policy, exact_gamma), rows)
    assert exact.largest_gap(best.V, true) <= best.error_bound <= 1e-6


@pytest.mark.parametrize("length", [10, 40, 60])
def test_a_slow_chain(length, on_arrays):
    best = bm.solve(haddad_monmege(length))
    assert best.converged
    assert abs(best.value("start") - 0.7) <= best.error_bound


@pytest.mark.parametrize("n", [100, 600])
def test_a_first_policy_that_takes_ages(n, on_arrays):
    best = bm.solve(drifting_corridor(n, -1, -1, gamma=1))
    assert (best.value(0), best.converged) == (pytest.approx(-(n - 1 / 3) / 0.6), True)


def test_it_hands_over_in_the_round_of_the_switch():
    tracker = Tracker()
    with ways.switching_after(2):
        proposal = sparse_iteration(Problem.of(drifting_corridor(600, -1, gamma=1)), 1e-9, tracker)
        assert lazy_jit.is_compiled()
    assert (proposal.is_finished, tracker.iterations) == (False, 2)


def test_a_gain_far_above_the_bias_does_not_keep_the_method_going():
    n = 900
    states = np.arange(n)
    rows = [
        (state, action, next_state, 0.5, 1000.0 + action)
        for state in states
        for action in (0, 1)
        for next_state in ((state + 1) % n, (7 * state + action) % n)
    ]
    with ways.on_arrays():
        best = bm.solve(bm.from_table(rows, average=True))
    assert best.gain == pytest.approx(np.full(n, 1001.0), abs=1e-9)
    assert best.iterations < 200


def test_values_that_swing_with_period_two_are_extrapolated_truly():
    # Pairs of states pass the episode to and fro, and only the first of each pair pays.
    n = 2000
    gamma = 0.999
    rows = [(state, 0, state ^ 1, 1.0, 1.0 - state % 2) for state in range(n)]
    rows.append((n, 0, n, 1.0, 0.0))
    with ways.on_arrays():
        best = bm.solve(bm.from_table(rows, gamma=gamma))
    assert best.value(0) == pytest.approx(1 / (1 - gamma**2), abs=1e-6)
    assert best.value(1) == pytest.approx(gamma / (1 - gamma**2), abs=1e-6)
    assert best.iterations < 50
