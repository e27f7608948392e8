"""Pairs with the same outcomes are found, and sharing them changes no value."""

from fractions import Fraction

import pytest
from hypothesis import given

import bellmap as bm
from bellmap.planning.problem import Problem
from tests.support import exact, paths
from tests.support.engine import OBJECTIVES, check_solution, post_decision, worth


@pytest.mark.parametrize("name", ["discounted", "patient", "average"])
@given(rows=post_decision(), size=paths.sizes)
def test_shared_rows(name, rows, size):
    mdp = paths.enlarged(rows, size, spread=8, **OBJECTIVES[name])
    best = check_solution(name, rows, mdp)
    true = exact.best(lambda policy: worth(name, rows, policy), rows)
    assert paths.largest_gap(best, true) <= best.error_bound
    # Eight copies share each of the three rows, though a few collide in the hash and go unshared.
    n_copies = mdp.n_states // len(true)
    assert 0 < len(Problem.of(mdp).sharing.expected_values) <= 2 * (3 * n_copies / 8)
    uniform = bm.evaluate(mdp, "uniform")
    mixed = [dict.fromkeys(range(3), Fraction(1, 3))] * len(true)
    assert paths.largest_gap(uniform, worth(name, rows, mixed)) <= uniform.error_bound <= 1e-6
