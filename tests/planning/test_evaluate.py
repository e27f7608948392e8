"""`evaluate` finds the values of a policy, exactly or sweep by sweep."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact
from tests.support.exact import GAMMAS


@given(rows=exact.models(), gamma=GAMMAS)
def test_a_random_policy_is_evaluated_exactly(rows, gamma):
    mdp = exact.as_model(rows, gamma=float(gamma))
    mixed = [{a: Fraction(1, len(own)) for a in own} for own in map(mdp.actions_in, mdp.states)]
    found = bm.evaluate(mdp, "uniform")
    assert (
        exact.largest_gap(found.V, exact.discounted(rows, mixed, Fraction(gamma)))
        <= found.error_bound
    )


def sweep_by_hand(mdp, values):
    """Return the values after one more sweep of the uniform policy."""
    new_values = dict.fromkeys(mdp.states, 0.0)
    for state in mdp.states:
        for action in mdp.actions_in(state):
            for chance, next_state, reward, terminated in mdp.outcomes(state, action):
                ahead = 0 if terminated else mdp.gamma * values[next_state]
                new_values[state] += chance * (reward + ahead) / len(mdp.actions_in(state))
    return new_values


@given(
    rows=exact.models(),
    gamma=st.sampled_from([0, 0.5, 0.9, 1]),
    sweeps=st.integers(0, 12),
    minimize=st.booleans(),
)
def test_sweeps_are_synchronous_and_their_bound_holds(rows, gamma, sweeps, minimize):
    mdp = exact.as_model(rows, gamma=gamma, minimize=minimize)
    values = dict.fromkeys(mdp.states, 0.0)
    for _ in range(sweeps):
        values = sweep_by_hand(mdp, values)
    early = bm.evaluate(mdp, "uniform", sweeps=sweeps)
    assert pytest.approx(list(values.values()), abs=1e-9) == early.V
    if gamma == 1:
        assert (early.error_bound, early.converged) == (None, False)
    else:
        true = bm.evaluate(mdp, "uniform")
        assert np.abs(early.V - true.V).max() <= early.error_bound + true.error_bound


def test_unfinished_values_say_so_and_keep_the_given_policy():
    early = bm.evaluate(bm.load("forest"), "uniform", sweeps=3)
    assert bm.verdict(early).lower().startswith("not converged")
    assert early.probabilities(0) == {"wait": 0.5, "cut": 0.5}


def test_values_that_settle_early_say_so():
    settled = bm.evaluate(bm.lineworld(3, gamma=0.9), {0: 1, 1: 1}, sweeps=50)
    assert settled.converged
    assert "settled after 3 sweeps, of the 50" in settled.note


@pytest.mark.parametrize(
    ("objective", "sweeps"), [({"horizon": 3}, 1), ({"average": True}, 1), ({}, -1), ({}, 1.5)]
)
def test_sweeps_that_make_no_sense_are_refused(objective, sweeps):
    with pytest.raises(bm.BellmapError, match="sweeps"):
        bm.evaluate(bm.load("forest", **objective), "uniform", sweeps=sweeps)
