"""Shares a policy out over units, so that each action gets its proportion of those in a state.

This is systematic sampling (Madow 1949). The n units in a state are shuffled, and the k-th takes
the action whose part of the unit interval holds (k + u) / n, for one uniform u. So each unit plays
by the policy's probabilities, and each action's count is within 1 of n x its probability.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.space import Space


def shared_pairs(
    space: Space, weights: Floats, states: Ints, generator: np.random.Generator
) -> Ints:
    """Return the pair that each unit plays, given its state, in which the policy must act."""
    shuffled = generator.permutation(len(states))
    order = shuffled[np.argsort(states[shuffled], kind="stable")]
    distinct_states, first_unit, n_units = np.unique(
        states[order], return_index=True, return_counts=True
    )
    group = np.repeat(np.arange(len(distinct_states)), n_units)
    rank = np.arange(len(states)) - first_unit[group]
    point = (rank + generator.random(len(distinct_states))[group]) / n_units[group]

    # The states' intervals lie end to end, so one search serves them all.
    played_pairs = np.flatnonzero(weights > 0)
    edges = np.append(0, np.cumsum(weights[played_pairs]))
    first = np.searchsorted(played_pairs, space.pair_offsets[distinct_states])[group]
    stop = np.searchsorted(played_pairs, space.pair_offsets[distinct_states + 1])[group]
    found = np.searchsorted(edges, edges[first] + point, "right") - 1
    pairs = np.empty(len(states), np.int64)
    pairs[order] = played_pairs[np.minimum(found, stop - 1)]
    return pairs
