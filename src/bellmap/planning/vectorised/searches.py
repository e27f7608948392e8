"""Searches of a problem's graph, as `kernels/graph.py` makes them.

`matrix` is P, with a row for each pair. `graph` has a row for each state, as `rows.mix_rows` gives
it: SciPy would take a stored zero for an edge, and its search for components needs distinct edges.
"""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, ranges
from bellmap._util.lazy_jit import on_arrays


@on_arrays
def strong_regions(graph: Any) -> Ints:
    """Return the number of each state's strongly connected component, from 0."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, connection="strong")[1]


@on_arrays
def steps_from(graph: Any, starts: Flags, max_steps: int) -> Ints:
    """Return the fewest edges from `starts` to each state, or -1 if it takes over `max_steps`."""
    from scipy.sparse.csgraph import dijkstra

    if not starts.any():
        return np.full(len(starts), -1, np.int32)
    steps = dijkstra(
        graph, indices=np.flatnonzero(starts), unweighted=True, limit=max_steps, min_only=True
    )
    return np.where(np.isfinite(steps), steps, -1).astype(np.int32)


def _any_outcome(matrix: Any, per_entry: Flags) -> Flags:
    """Flag the pairs that have a possible outcome among the flagged entries."""
    has_any: Flags = np.logical_or.reduceat(per_entry & (matrix.data > 0), matrix.indptr[:-1])
    return has_any


def _per_entry(matrix: Any, per_pair: Ints) -> Ints:
    return np.repeat(per_pair, np.diff(matrix.indptr))


@on_arrays
def can_leave(matrix: Any, pair_state: Ints, region: Ints) -> Flags:
    """Flag the pairs that can leave their state's region."""
    is_outside = region.take(matrix.indices) != _per_entry(matrix, region[pair_state])
    return _any_outcome(matrix, is_outside)


@on_arrays
def approach_distances(
    matrix: Any, pair_state: Ints, ending: Floats, usable: Flags, arrivals: Flags, steps: Ints
) -> Floats:
    """Return the expected distance after each pair, or infinity if it makes no progress.

    These are what `choose_approaching_pairs` compares, and they are rounded in the same order.
    """
    lost_distance = len(steps) + 1.0
    distance = np.where(steps >= 0, steps + 1.0, lost_distance)
    expected_distance = matrix @ distance + np.where(arrivals, 0.0, lost_distance * ending)
    is_nearer = distance.take(matrix.indices) < _per_entry(matrix, distance[pair_state])
    makes_progress = arrivals | (usable & _any_outcome(matrix, is_nearer))
    return np.where(makes_progress & (steps[pair_state] >= 0), expected_distance, np.inf)


@on_arrays
def drop_dead_ends(matrix: Any, pair_state: Ints, ending: Floats, usable: Flags) -> None:
    """Clear in `usable` each pair that can enter a dead end from another state, repeatedly.

    A dead end is a state in which no usable pair can end the episode or move to another state.
    """
    n = matrix.shape[1]
    moves = matrix.copy()
    moves.data[moves.indices == _per_entry(matrix, pair_state)] = 0
    moves.eliminate_zeros()
    is_exit = usable & ((ending > 0) | (np.diff(moves.indptr) > 0))
    n_exits = np.bincount(pair_state[is_exit], minlength=n)

    entering = moves.tocsc()
    dead_ends = np.flatnonzero(n_exits == 0)
    while len(dead_ends):
        entries = ranges(entering.indptr[dead_ends], entering.indptr[dead_ends + 1])
        pairs = entering.indices[entries]
        pairs = np.unique(pairs[usable[pairs]])
        usable[pairs] = False
        predecessors = pair_state[pairs]
        np.subtract.at(n_exits, predecessors, 1)
        dead_ends = predecessors[n_exits[predecessors] == 0]
