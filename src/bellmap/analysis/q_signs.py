"""Catching a Q-table that holds a model's costs as negative rewards."""

import numpy as np

from bellmap._util.arrays import Floats, group_max
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable


def has_opposite_signs(believed: ValueTable, optimal: ValueTable) -> bool:
    """Whether a table is for costs, and most of its values have the opposite sign to the true ones.

    A state whose actions all tie does not count, since it plays alike under either reading. Under
    average cost, Q is fixed only up to a constant, so it is measured from each state's mean.
    """
    if not optimal.objective.minimize:
        return False
    space = optimal.space
    values = believed.pair_values
    true_values = optimal.pair_values
    highest = group_max(values, space.pair_offsets)
    lowest = -group_max(-values, space.pair_offsets)
    has_preference = (highest > lowest)[space.pair_state]
    if optimal.objective.average:
        values = _centre_by_state(space, values)
        true_values = _centre_by_state(space, true_values)
    agreement = np.sign(values) * np.sign(true_values)
    return bool(agreement[has_preference].sum() < 0)


def _centre_by_state(space: Space, pair_values: Floats) -> Floats:
    """Subtract each state's mean from its Q-values. Infinite ones count as 0 in the mean."""
    finite = np.where(np.isfinite(pair_values), pair_values, 0)
    sums = np.bincount(space.pair_state, finite, len(space.states))
    counts = np.diff(space.pair_offsets)
    return np.asarray(pair_values - sums[space.pair_state] / counts[space.pair_state])
