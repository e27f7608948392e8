"""The bound is true and the policy earns its values, against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.planning.methods.table import AVERAGE_METHODS, METHODS
from tests.support import exact
from tests.support.exact import GAMMAS

MOSTLY_COSTS = st.sampled_from([0, 0, 0, 0, -1, -1, -3, 2])


def policy_of(result):
    return [result.action(state) for state in result.states]


@pytest.mark.parametrize("method", METHODS)
@given(rows=exact.models(), gamma=GAMMAS, tol=st.sampled_from([1e-2, 1e-6, 1e-10]))
def test_discounted(method, rows, gamma, tol):
    best = bm.solve(exact.as_model(rows, gamma=float(gamma)), method, tol)
    true = exact.best(lambda policy: exact.discounted(rows, policy, Fraction(gamma)), rows)
    assert best.converged
    assert exact.largest_gap(best.V, true) <= best.error_bound <= tol
    earned = exact.discounted(rows, policy_of(best), Fraction(gamma))
    assert exact.largest_gap(best.V, earned) <= best.error_bound


@given(rows=exact.models(), gamma=st.sampled_from(["0.9999", "0.999999"]))
def test_near_gamma_one_the_bound_covers_both_readings_of_gamma(rows, gamma):
    best = bm.solve(exact.as_model(rows, gamma=float(gamma)), tol=1e-30)
    assert best.error_bound <= 1e-3
    for reading in (Fraction(gamma), Fraction(float(gamma))):
        true = exact.best(lambda policy, g=reading: exact.discounted(rows, policy, g), rows)
        assert exact.largest_gap(best.V, true) <= best.error_bound


@pytest.mark.parametrize("method", METHODS)
@given(rows=exact.models(MOSTLY_COSTS))
def test_total(method, rows):
    mdp = exact.as_model(rows, gamma=1)
    try:
        true = exact.best(lambda policy: exact.total(rows, policy), rows)
    except exact.NoAnswerError:
        with pytest.raises(bm.ModelError, match=r"unbounded|undefined"):
            bm.solve(mdp, method)
        return
    best = bm.solve(mdp, method)
    assert (
        exact.largest_gap(best.V, true) <= best.error_bound <= 1e-6 * max(1, np.abs(best.V).max())
    )
    assert exact.largest_gap(best.V, exact.total(rows, policy_of(best))) <= 2 * best.error_bound


@pytest.mark.parametrize("method", AVERAGE_METHODS)
@given(rows=exact.models(ending_odds=0) | exact.models(ending_odds=12))
def test_average(method, rows):
    best = bm.solve(exact.as_model(rows, average=True), method)
    true = exact.best(lambda policy: exact.gain(rows, policy), rows)
    assert best.converged
    assert exact.largest_gap(best.gain, true) <= best.error_bound
    assert exact.largest_gap(best.gain, exact.gain(rows, policy_of(best))) <= best.error_bound
    moves, reward = (np.array(each, float) for each in exact.chain(rows, policy_of(best)))
    np.testing.assert_allclose(best.gain + best.bias, reward + moves @ best.bias, atol=1e-6)


@given(rows=exact.models(), horizon=st.integers(1, 6), gamma=st.sampled_from(["1", "0.9"]))
def test_horizon_with_final_values(rows, horizon, gamma):
    mdp = exact.as_model(rows, horizon=horizon, gamma=float(gamma))
    mdp = mdp.replace(final_values=lambda state: 3 - state)
    stages = exact.over_horizon(rows, horizon, Fraction(gamma), [3 - state for state in mdp.states])
    best = bm.solve(mdp)
    assert exact.largest_gap(best.V, stages[0]) <= best.error_bound
    assert best.value(0, stage=horizon - 1) == pytest.approx(float(stages[-2][0]))
    grade = bm.audit(mdp, best)
    assert (grade.loss, grade.wrong_states) == (0, [])


@given(
    rows=exact.models(),
    gamma=GAMMAS,
    sweeps=st.integers(0, 4),
    method=st.sampled_from(list(METHODS)[:-1]),
)
def test_the_bound_holds_when_stopped_early(rows, gamma, sweeps, method):
    early = bm.solve(exact.as_model(rows, gamma=float(gamma)), method, sweeps=sweeps)
    true = exact.best(lambda policy: exact.discounted(rows, policy, Fraction(gamma)), rows)
    assert exact.largest_gap(early.V, true) <= early.error_bound


@given(
    rows=exact.models(),
    scale=st.sampled_from([2.0**-60, 2.0**-10, 2.0**40, -1.0]),
    objective=st.sampled_from([{"gamma": 0.9}, {"horizon": 4}, {"average": True}]),
    shuffle=st.randoms(use_true_random=False),
)
def test_labels_order_and_the_unit_of_reward_change_nothing(rows, scale, objective, shuffle):
    plain = bm.solve(exact.as_model(rows, **objective))
    renamed = [(f"s{s}", f"a{a}", f"s{n}", p, scale * r, t) for s, a, n, p, r, t in rows]
    shuffle.shuffle(renamed)
    other = bm.solve(exact.as_model(renamed, minimize=scale < 0, **objective))
    assert other.start_value / scale == pytest.approx(plain.start_value, abs=1e-8)
    if not objective.get("average"):
        for state in plain.states:
            assert set(other.best_actions(f"s{state}")) == {
                f"a{a}" for a in plain.best_actions(state)
            }
