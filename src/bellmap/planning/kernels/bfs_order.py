"""The order in which `wavefront.py` sweeps the states, and the values that it starts from.

In a maze or the like, a state far from any goal is worth about the same as collecting the usual
reward for ever. That is the *waiting value*, and it is the first guess nearly everywhere. A
*source* is a state that does better in one step, by ending the episode or entering an absorbing
state. Value spreads backwards from the sources, so a breadth-first search from them sets the order.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_max, offsets_of, ranges
from bellmap._util.lazy_jit import allocating_kernel, kernel
from bellmap.planning.kernels.rows import PairRows, leak_of

# The figures below are round ones, chosen by judgement. They change only the time that a solve
# takes, since the objective's proof checks whatever values come out.

# The waiting value comes from this many evenly spaced states. That is plenty for a median, and
# costs little beside a sweep.
_N_SAMPLED_STATES = 1000
# If this share of the states can end the episode, a way to give up is near wherever one is.
_MIN_SHARE_THAT_CAN_END = 0.02
# At gamma 1, waiting for ever has no finite value. So the leak is taken as at least this / the
# number of states, as if waiting lasted ten times as long as a path through every state.
_MIN_LEAK_FACTOR = 0.1
# A source's advantage is at least this share of the largest. Lesser ones would start fronts that
# the main one soon overwrites.
_MIN_SOURCE_SHARE = 0.01
# An advantage below this share of the waiting value may be due to rounding alone.
_ROUNDING_SHARE = 1e-12


class BfsOrder(NamedTuple):
    """The states by their distance from a source, and a first guess at their values."""

    order: Ints
    """The states that have actions, nearest to a source first."""
    depth: Ints
    """Per state: 1 + the fewest steps to a source.

    It is the number of states if no source can be reached, and 0 in a terminal state.
    """
    first_guess: Floats
    """Per state: its own value if it is absorbing, and otherwise the waiting value."""


def bfs_order_of(rows: PairRows) -> BfsOrder | None:
    """Order the states outwards from the sources. Return None if there are no sources."""
    n = len(rows.pair_offsets) - 1
    is_absorbing = np.empty(n, bool)
    _flag_absorbing(rows, is_absorbing)
    if not (is_absorbing.any() or rows.ending.any()):
        return None

    waiting_value = _waiting_value(rows)
    first_guess = np.full(n, waiting_value)
    advantage = np.zeros(n)
    _guess_values(rows, is_absorbing, waiting_value, first_guess, advantage)
    largest_advantage = advantage.max()
    if not largest_advantage > 0:
        return None
    is_source = advantage >= _MIN_SOURCE_SHARE * largest_advantage
    order = np.empty(n, np.uint32)
    depth = np.zeros(n, np.int32)
    n_ordered = _search_from_sources(*_predecessors(rows), is_source, order, depth)

    # The states that have actions but cannot reach a source come last.
    is_cut_off = (depth == 0) & (rows.pair_offsets[1:] > rows.pair_offsets[:-1])
    depth[is_cut_off] = n
    order = np.append(order[:n_ordered], np.flatnonzero(is_cut_off).astype(np.uint32))
    return BfsOrder(order, depth, first_guess)


def _waiting_value(rows: PairRows) -> float:
    """Return the worth of collecting a typical state's best reward for ever.

    If many states can end the episode and that is typically worth more, return its worth instead.

    Far from any goal that is nearly the answer. A safe lower bound can be far below it, as when
    holes cost much, and sweeps then close the gap by only a factor of gamma each.
    """
    n = len(rows.pair_offsets) - 1
    sample = np.linspace(0, n - 1, _N_SAMPLED_STATES).astype(int)
    first_pairs = rows.pair_offsets[sample].astype(int)
    stop_pairs = rows.pair_offsets[sample + 1].astype(int)
    pairs = ranges(first_pairs, stop_pairs)
    offsets = offsets_of(stop_pairs - first_pairs)
    best_rewards = group_max(rows.reward[pairs], offsets)

    # A pair that can end is worth reward / leak if it is repeated until it does.
    can_end = rows.ending[pairs] > 0
    worth_of_ending = np.full(len(pairs), -np.inf)
    worth_of_ending[can_end] = rows.reward[pairs[can_end]] / leak_of(rows, pairs[can_end])
    ending_values = group_max(worth_of_ending, offsets)[stop_pairs > first_pairs]

    leak = max(1 - rows.gamma, _MIN_LEAK_FACTOR / n)
    value_of_waiting = float(np.median(best_rewards)) / leak
    ending_values = ending_values[np.isfinite(ending_values)]
    if len(ending_values) < _MIN_SHARE_THAT_CAN_END * _N_SAMPLED_STATES:
        return value_of_waiting
    return max(value_of_waiting, float(np.median(ending_values)))


@kernel
def _flag_absorbing(rows: PairRows, is_absorbing: Flags) -> None:
    """Flag the states in which no entry names another state. That holds for terminal ones too."""
    for state in range(len(is_absorbing)):
        first = rows.offsets[rows.pair_offsets[state]]
        stop = rows.offsets[rows.pair_offsets[state + 1]]
        is_absorbing[state] = True
        for entry in range(first, stop):
            if rows.next_state[entry] != state:
                is_absorbing[state] = False
                break


@kernel
def _guess_values(
    rows: PairRows, is_absorbing: Flags, waiting_value: float, guess: Floats, best_advantage: Floats
) -> None:
    """Turn `guess` from waiting values into `BfsOrder.first_guess`, and raise `best_advantage`.

    That becomes each state's best advantage under the guess, over the pairs that can end or enter
    an absorbing state. It stays 0 where none of them beats waiting, and in absorbing states.
    """
    n = len(guess)
    for state in range(n):
        if is_absorbing[state]:
            guess[state] = 0.0
            first = rows.pair_offsets[state]
            for pair in range(first, rows.pair_offsets[state + 1]):
                value = rows.reward[pair] / (1 - rows.gamma)
                if rows.gamma < 1 and (pair == first or value > guess[state]):
                    guess[state] = value

    rounding = _ROUNDING_SHARE * abs(waiting_value)
    for state in range(n):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            next_value = 0.0
            can_exit = rows.ending[pair] > 0
            for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
                next_value += rows.probability[entry] * guess[rows.next_state[entry]]
                can_exit |= is_absorbing[rows.next_state[entry]]
            if can_exit and not is_absorbing[state]:
                advantage = rows.reward[pair] + rows.gamma * next_value - waiting_value
                best_advantage[state] = max(best_advantage[state], advantage - rounding)


@allocating_kernel
def _predecessors(rows: PairRows) -> tuple[Ints, Ints]:
    """Return `offsets` and `states`: `states[offsets[s]:offsets[s + 1]]` can enter state s.

    Each is listed once, and s itself is left out. This is a counting sort like `graph.entering`,
    which lists pairs and so has several times as much to write.
    """
    n = len(rows.pair_offsets) - 1
    offsets = np.zeros(n + 2, np.uint32)

    # List each state's distinct successors, and count each state's predecessors.
    successors = np.empty(len(rows.next_state), np.uint32)
    successor_offsets = np.zeros(n + 1, np.uint32)
    last_predecessor = np.full(n, n, np.uint32)
    n_edges = np.uint64(0)
    for state in range(n):
        last_predecessor[state] = state
        first = rows.pair_offsets[state]
        stop = rows.pair_offsets[state + 1]
        for entry in range(rows.offsets[first], rows.offsets[stop]):
            successor = rows.next_state[entry]
            is_new = (last_predecessor[successor] != state) & (rows.probability[entry] > 0)
            # Always writing, and moving on only if it is new, avoids a branch that is hard to
            # predict.
            n_new = np.uint32(1 if is_new else 0)
            successors[n_edges] = successor
            last_predecessor[successor] = state if is_new else last_predecessor[successor]
            offsets[successor + np.uint32(2)] += n_new
            n_edges += n_new
        successor_offsets[state + 1] = n_edges

    for state in range(n):
        offsets[state + 2] += offsets[state + 1]
    predecessors = np.empty(n_edges, np.uint32)
    for state in range(n):
        for successor in successors[successor_offsets[state] : successor_offsets[state + 1]]:
            predecessors[offsets[successor + np.uint32(1)]] = state
            offsets[successor + np.uint32(1)] += 1
    return offsets, predecessors


@kernel
def _search_from_sources(
    offsets: Ints, predecessors: Ints, is_source: Flags, order: Ints, depth: Ints
) -> int:
    """Search breadth-first and backwards into `order` and `depth`, and count what is reached."""
    # `order` is also the queue, and a depth of 0 marks a state that has not been reached.
    n_ordered = 0
    for state in range(len(is_source)):
        if is_source[state]:
            depth[state] = 1
            order[n_ordered] = state
            n_ordered += 1

    head = 0
    while head < n_ordered:
        current = order[head]
        head += 1
        for index in range(offsets[current], offsets[current + 1]):
            predecessor = predecessors[index]
            if depth[predecessor] == 0:
                depth[predecessor] = depth[current] + 1
                order[n_ordered] = predecessor
                n_ordered += 1
    return n_ordered
