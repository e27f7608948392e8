"""`evaluate` finds the exact values of a policy that plays at random."""

from fractions import Fraction

from hypothesis import given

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
