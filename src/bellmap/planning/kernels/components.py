"""Strongly connected components, with successors first (Tarjan, 1972)."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel


class Moves(NamedTuple):
    """State `s` goes on by the entries `first[s]:stop[s]` whose weight is above 0."""

    first: Ints
    stop: Ints
    column: Ints
    weight: Floats


@allocating_kernel
def strong_components(moves: Moves, largest: int) -> tuple[Ints, Ints]:
    """Return the states by component, and where each ends; or nothing, if one exceeds `largest`.

    Within a component, states are in the order that the search finished them, so that all
    successors come first but those that close a cycle.
    """
    n, lean = len(moves.first), 0
    # Starting where most moves lead keeps the search shallow, and its reading in order.
    for state in range(0, n, n // 64 + 1):
        if moves.stop[state] > moves.first[state]:
            lean += 1 if moves.column[moves.stop[state] - np.uint32(1)] > state else -1
            lean += 1 if moves.column[moves.first[state]] >= state else -1
    # A waiting state's `low` is the lowest place on the stack, from 1, that it is known to reach.
    low, finished = np.zeros(n, np.int32), np.empty(n, np.uint32)
    path, cursor, found_at = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.int32)
    order, ends = np.empty(n, np.uint32), np.empty(n, np.uint32)
    n_waiting = n_done = n_components = n_finished = 0
    for turn in range(n):
        root = n - 1 - turn if lean > 0 else turn
        depth = -1 if low[root] else 0
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if low[state] == 0:
                cursor[depth] = moves.first[state]
                low[state] = found_at[depth] = n_waiting = n_waiting + 1
            lowest, stop, entry = low[state], moves.stop[state], moves.stop[state]
            for at in range(cursor[depth], stop):
                seen = low[moves.column[at]] if moves.weight[at] > 0 else lowest
                if seen == 0:
                    entry = at
                    break
                lowest = seen if seen < lowest else lowest
            cursor[depth], low[state] = entry, lowest
            if n_waiting - lowest >= largest:
                return order[:0], ends[:0]
            if entry < stop:
                depth += 1
                path[depth] = moves.column[entry]
                continue
            finished[n_finished], n_finished = state, n_finished + 1
            if lowest == found_at[depth]:
                size, n_waiting = n_waiting - lowest + 1, lowest - 1
                n_finished -= size
                for at in range(n_finished, n_finished + size):
                    order[n_done], low[finished[at]] = finished[at], n + 1
                    n_done += 1
                ends[n_components] = n_done
                n_components += 1
            depth -= 1
    return order, ends[:n_components]
