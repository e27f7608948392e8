"""Strongly connected components, with successors first (Tarjan, 1972).

The depth-first search keeps its own path, since recursion would overflow on a long chain. A state
is *pending* from when the search first reaches it until its component is complete. Pending states
are ranked from 1, in the order that they were reached. If the search finishes a state that reaches
no pending state of lower rank, then that state and all of higher rank form a component.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined

# The lowest rank of a state that the search has not reached.
_UNVISITED = 0
# So many states show which way most moves lead, and reading them costs next to nothing.
_SAMPLED_STATES = 64


class Moves(NamedTuple):
    """A graph: state `s` leads to `column[k]`, for each k in `first[s]:stop[s]` with weight > 0."""

    first: Ints
    stop: Ints
    column: Ints
    weight: Floats


@allocating_kernel
def strong_components(moves: Moves, max_size: int) -> tuple[Ints, Ints]:
    """Return the states sorted by component, and the position at which each component ends.

    Both arrays are empty if the search gives up, which it does on a cycle of over `max_size`
    pending states. Within a component, states are in the order that the search finished them, so
    that a state's successors come before it, apart from those that close a cycle.
    """
    n = len(moves.first)
    # Per state: the lowest rank that it is known to reach, or n + 1 once its component is complete.
    lowest_rank = np.zeros(n, np.int32)
    # Per depth of the search: the state, its rank, and the next of its moves to look at.
    path = np.empty(n, np.uint32)
    path_rank = np.empty(n, np.int32)
    next_move = np.empty(n, np.uint32)
    # The pending states that the search has finished, as a stack.
    finished = np.empty(n, np.uint32)
    order = np.empty(n, np.uint32)
    ends = np.empty(n, np.uint32)
    n_pending = 0
    n_finished = 0
    n_ordered = 0
    n_components = 0
    # Starting where most moves lead keeps the search shallow, and its reading in order.
    starts_from_last = _most_moves_lead_up(moves)
    for index in range(n):
        root = n - 1 - index if starts_from_last else index
        if lowest_rank[root] != _UNVISITED:
            continue
        path[0] = root
        depth = 0
        while depth >= 0:
            state = path[depth]
            if lowest_rank[state] == _UNVISITED:
                n_pending += 1
                lowest_rank[state] = n_pending
                path_rank[depth] = n_pending
                next_move[depth] = moves.first[state]
            move, lowest = _scan_moves(moves, state, next_move[depth], lowest_rank)
            next_move[depth] = move
            lowest_rank[state] = lowest
            if n_pending - lowest >= max_size:
                return order[:0], ends[:0]
            if move < moves.stop[state]:
                depth += 1
                path[depth] = moves.column[move]
                continue
            finished[n_finished] = state
            n_finished += 1
            if lowest == path_rank[depth]:
                size = n_pending - lowest + 1
                n_pending -= size
                n_finished -= size
                for slot in range(n_finished, n_finished + size):
                    order[n_ordered] = finished[slot]
                    lowest_rank[finished[slot]] = n + 1
                    n_ordered += 1
                ends[n_components] = n_ordered
                n_components += 1
            depth -= 1
    return order, ends[:n_components]


@inlined
def _most_moves_lead_up(moves: Moves) -> bool:
    """Whether the first and last moves of a sample of states mostly lead to higher numbers."""
    n = len(moves.first)
    votes = 0
    for state in range(0, n, n // _SAMPLED_STATES + 1):
        if moves.stop[state] > moves.first[state]:
            votes += 1 if moves.column[moves.stop[state] - np.uint32(1)] > state else -1
            votes += 1 if moves.column[moves.first[state]] >= state else -1
    return votes > 0


@inlined
def _scan_moves(
    moves: Moves, state: Index, first_move: Index, lowest_rank: Ints
) -> tuple[Index, Index]:
    """Look through a state's moves from `first_move` on, until one leads to an unvisited state.

    Return that move, or the end of the moves if there is none, and the lowest rank seen so far.
    """
    lowest = lowest_rank[state]
    stop = moves.stop[state]
    for move in range(first_move, stop):
        if moves.weight[move] > 0:
            rank = lowest_rank[moves.column[move]]
            if rank == _UNVISITED:
                return move, lowest
            lowest = rank if rank < lowest else lowest
    return stop, lowest
