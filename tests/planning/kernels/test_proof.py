"""The compiled proof gives a true bound, against exact fractions."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact, paths


@given(
    rows=exact.models(most_states=5) | exact.models(ending_odds=0),
    gamma=st.sampled_from(["0", "0.9", "0.999"]),
    size=paths.sizes,
)
def test_the_compiled_proof_is_true(rows, gamma, size):
    best = bm.solve(paths.enlarged(rows, size, gamma=float(gamma)))
    true = exact.best(lambda policy: exact.discounted(rows, policy, Fraction(gamma)), rows)
    assert paths.largest_gap(best, true) <= best.error_bound <= 1e-6
    for policy in paths.policies_played(best, len(true)):
        earned = exact.discounted(rows, policy, Fraction(gamma))
        assert paths.largest_gap(best, earned) <= best.error_bound
