"""The visits that a table implies, and the shift of its most played entries."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.analysis.diagnosis.estimates import Estimates, FirstValues, Truth
from bellmap.analysis.diagnosis.visits import expected_visits, standard_shift


def test_visits_are_those_of_a_geometric_series():
    rows = [(0, "stay", 0, 1, 0), (0, "leave", 1, 1, 1), (1, "stay", 1, 1, 0)]
    mdp = bm.from_table(rows, gamma=0.9, start=0)
    truth = Truth(mdp, bm.solve(mdp), np.ones(2, bool))
    table = np.array([[action == "leave" for action in mdp.actions]] * 2, float)
    visits = expected_visits(Estimates.of_rows(truth, table, FirstValues(0.0)))
    # The first state is left with probability 0.95 at each of 100 steps.
    assert sorted(visits) == pytest.approx([0.05 / 0.95, 1, 100 - 1 / 0.95])


def test_a_shift_counts_the_played_entries_in_the_direction_of_the_effect():
    residuals = np.array([-1.0, -1, -1, 1, 50])
    effects = np.array([-1.0, -1, -1, 1, -1])
    visits = np.array([1.0, 1, 1, 1, 0])
    assert standard_shift(residuals, effects, visits) == pytest.approx(np.sqrt(4))
    assert standard_shift(-residuals, effects, visits) == pytest.approx(-np.sqrt(4))
    assert standard_shift(residuals, 0 * effects, visits) == 0
    assert standard_shift(0 * residuals, effects, visits) == 0
