"""Numbering states outwards from the ones that are worth reaching."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.rows import PairRows

_SAMPLE, _COMMON = 1000, 0.02


class BfsOrder(NamedTuple):
    """States by their distance from a source of value, and what each may be worth."""

    order: Ints
    """The states that have actions, nearest to a source first."""
    depth: Ints
    """Per state: the fewest steps to a source, from 1."""
    first_guess: Floats


def waiting_value(rows: PairRows) -> float:
    """Return the worth of collecting a typical state's best reward for ever, or of giving up.

    Far from any goal that is nearly the answer. A safe lower bound can be far below it, as when
    holes cost much, and sweeps then close the gap by only a factor of gamma each.
    """
    n = len(rows.pair_offsets) - 1
    bounds = rows.pair_offsets[np.linspace(0, n - 1, _SAMPLE).astype(int)[:, None] + [0, 1]]
    rewards, exits = _best_of(rows, bounds)
    waiting = float(np.median(rewards)) / max(1 - rows.gamma, 0.1 / n)
    exits = exits[np.isfinite(exits)]
    return max(waiting, float(np.median(exits))) if len(exits) >= _COMMON * _SAMPLE else waiting


def bfs_order_of(rows: PairRows) -> BfsOrder | None:
    """Order the states from those that beat waiting, by ending or by being absorbed."""
    if not _has_exit(rows):
        return None
    guess, gain = _prospects(rows, waiting_value(rows))
    best = gain.max()
    if not best > 0:
        return None
    return BfsOrder(*_outwards(rows, gain >= 0.01 * best), guess)


@allocating_kernel
def _best_of(rows: PairRows, bounds: Ints) -> tuple[Floats, Floats]:
    """Return some states' best rewards, and the worth of repeating their best way to end."""
    rewards, exits = np.zeros(len(bounds)), np.full(len(bounds), -np.inf)
    for at, (first, stop) in enumerate(bounds):
        rewards[at] = rows.reward[first:stop].max() if stop > first else 0.0
        for pair in range(first, stop):
            if rows.ending[pair] > 0:
                leak = (1 - rows.gamma) + rows.gamma * rows.ending[pair]
                exits[at] = max(exits[at], rows.reward[pair] / leak)
    return rewards, exits


@inlined
def _is_absorbing(rows: PairRows, state: int) -> bool:
    first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
    for entry in range(rows.offsets[first], rows.offsets[stop]):
        if rows.next_state[entry] != state:
            return False
    return True


@kernel
def _has_exit(rows: PairRows) -> bool:
    for state in range(len(rows.pair_offsets) - 1):
        if _is_absorbing(rows, state):
            return True
    for chance in rows.ending:  # noqa: SIM110
        if chance > 0:
            return True
    return False


@allocating_kernel
def _prospects(rows: PairRows, waiting: float) -> tuple[Floats, Floats]:
    """Return a guess that is exact in absorbing states, and what one backup gains over it."""
    n = len(rows.pair_offsets) - 1
    guess, gain, absorbing = np.full(n, waiting), np.zeros(n), np.ones(n, np.bool_)
    for state in range(n):
        first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
        absorbing[state] = _is_absorbing(rows, state)
        if absorbing[state]:
            guess[state] = (
                rows.reward[first:stop].max() / (1 - rows.gamma)
                if stop > first and rows.gamma < 1
                else 0.0
            )
    for state in range(n):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            future, exits = 0.0, rows.ending[pair] > 0
            for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
                future += rows.probability[entry] * guess[rows.next_state[entry]]
                exits |= absorbing[rows.next_state[entry]]
            if exits and not absorbing[state]:
                surplus = rows.reward[pair] + rows.gamma * future - waiting
                gain[state] = max(gain[state], surplus - 1e-12 * abs(waiting))
    return guess, gain


@allocating_kernel
def _predecessors(rows: PairRows) -> tuple[Ints, Ints]:
    """Return, as offsets and one list, the distinct states from which each can be entered."""
    n = len(rows.pair_offsets) - 1
    last, offsets = np.full(n, n, np.uint32), np.zeros(n + 2, np.uint32)
    links, ends = np.empty(len(rows.next_state), np.uint32), np.zeros(n + 1, np.uint32)
    count = np.uint64(0)
    for state in range(n):
        last[state] = state
        for entry in range(
            rows.offsets[rows.pair_offsets[state]], rows.offsets[rows.pair_offsets[state + 1]]
        ):
            other = rows.next_state[entry]
            fresh = np.uint32((last[other] != state) & (rows.probability[entry] > 0))
            links[count], last[other] = other, state if fresh else last[other]
            offsets[other + np.uint32(2)] += fresh
            count += fresh
        ends[state + 1] = count
    for state in range(n):
        offsets[state + 2] += offsets[state + 1]
    sources = np.empty(count, np.uint32)
    for state in range(n):
        for other in links[ends[state] : ends[state + 1]]:
            sources[offsets[other + np.uint32(1)]] = state
            offsets[other + np.uint32(1)] += 1
    return offsets, sources


@allocating_kernel
def _outwards(rows: PairRows, is_source: Flags) -> tuple[Ints, Ints]:
    offsets, predecessors = _predecessors(rows)
    n = len(is_source)
    order, depth = np.empty(n, np.uint32), is_source.astype(np.int32)
    head = count = 0
    for source in range(n):
        order[count], count = source, count + is_source[source]
    while head < count:
        state = order[head]
        head += 1
        for other in predecessors[offsets[state] : offsets[state + 1]]:
            if depth[other] == 0:
                order[count], depth[other] = other, depth[state] + 1
                count += 1
    for cut_off in range(n):
        if depth[cut_off] == 0 and rows.pair_offsets[cut_off + 1] > rows.pair_offsets[cut_off]:
            order[count], depth[cut_off] = cut_off, n
            count += 1
    return order[:count], depth
