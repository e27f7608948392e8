"""The kernels of policy iteration."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.jit import inlined, kernel
from bellmap.planning.kernels.rows import Rows
from bellmap.planning.rounding import NOISE

_MOST_PADDING = 3


class Chain(NamedTuple):
    """One policy's rows, copied side by side and padded to one width, with gamma multiplied in."""

    next_state: Ints
    probability: Floats
    reward: Floats

    @staticmethod
    def of(rows: Rows, chosen: Ints) -> "Chain | None":
        """Return None if rows differ too much in length to be padded."""
        n, width = len(chosen), widest_row(rows.offsets)
        if width * len(rows.reward) > _MOST_PADDING * len(rows.probability):
            return None
        chain = Chain(np.empty((n, width), np.uint32), np.empty((n, width)), np.empty(n))
        gather(rows, chosen, np.arange(n), chain)
        return chain


@kernel
def widest_row(offsets: Ints) -> int:
    width = 0
    for pair in range(len(offsets) - 1):
        width = max(width, np.int64(offsets[pair + 1]) - np.int64(offsets[pair]))  # type: ignore[assignment]
    return width


@kernel
def richest(first: int, stop: int, rows: Rows, chosen: Ints) -> None:
    """Choose each state's pair with the highest reward."""
    for state in range(first, stop):
        top, best = -np.inf, -1
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            top, best = max(top, rows.reward[pair]), pair if rows.reward[pair] > top else best
        chosen[state] = best


@kernel
def gather(rows: Rows, chosen: Ints, states: Ints, chain: Chain) -> None:
    """Copy the chosen rows of `states` into `chain`."""
    for state in states:
        pair = chosen[state]
        first, stop = (
            (rows.offsets[pair], rows.offsets[pair + 1])
            if pair >= 0
            else (np.uint32(0), np.uint32(0))
        )
        chain.reward[state] = rows.reward[pair] if pair >= 0 else 0.0
        for slot in range(chain.probability.shape[1]):
            real = first + slot < stop
            chain.next_state[state, slot] = rows.next_state[first + slot] if real else state
            chain.probability[state, slot] = (
                rows.gamma * rows.probability[first + slot] if real else 0.0
            )


@kernel
def rows_played(rows: Rows, chosen: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    """Return where each state's chosen row begins and ends, its leak and its reward."""
    n = len(chosen)
    first, stop, leak, reward = (
        np.zeros(n, np.uint32),
        np.zeros(n, np.uint32),
        np.ones(n),
        np.zeros(n),
    )
    for state, pair in enumerate(chosen):
        if pair >= 0:
            first[state], stop[state] = rows.offsets[pair], rows.offsets[pair + 1]
            leak[state] = (1 - rows.gamma) + rows.gamma * rows.ending[pair]
            reward[state] = rows.reward[pair]
    return first, stop, leak, reward


@kernel
def follow(first: int, stop: int, chain: Chain, values: Floats, out: Floats) -> tuple[float, float]:
    """Set out = r + gamma P values; return the least and the greatest change."""
    low, high = np.inf, -np.inf
    for state in range(np.uint32(first), np.uint32(stop)):
        value = chain.reward[state]
        for slot in range(chain.probability.shape[1]):
            value += chain.probability[state, slot] * values[chain.next_state[state, slot]]
        out[state] = value
        low, high = min(low, value - values[state]), max(high, value - values[state])
    return low, high


@inlined
def _q(rows: Rows, values: Floats, pair: Index) -> float:
    future = 0.0
    for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
        future += rows.probability[entry] * values[rows.next_state[entry]]
    return float(rows.reward[pair] + rows.gamma * future)


@inlined
def _best_two(rows: Rows, values: Floats, state: int, played: int) -> tuple[int, float, float]:
    """Return the best pair, keeping `played` in a tie, its Q-value and the next best."""
    top, second, best = -np.inf, -np.inf, played
    for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
        q = _q(rows, values, pair)
        second, best = max(second, min(top, q)), pair if q > top else best
        top = max(top, q)
    tied = best != played and _q(rows, values, np.uint32(played)) >= top - NOISE / 16 * abs(top)
    return played if tied else best, top, second


@kernel
def improve(
    first: int,
    stop: int,
    rows: Rows,
    values: Floats,
    doubtful: Flags,
    chosen: Ints,
    gaps: Floats,
    changed: Flags,
) -> float:
    """Make `chosen` greedy where `doubtful`, noting each gap; return the largest residual."""
    residual = 0.0
    for state in range(first, stop):
        if doubtful[state] and chosen[state] >= 0:
            best, top, second = _best_two(rows, values, state, chosen[state])
            changed[state], chosen[state], gaps[state] = best != chosen[state], best, top - second
            residual = max(residual, abs(top - values[state]))
    return residual


@kernel
def improve_in_place(rows: Rows, values: Floats, order: Ints, chosen: Ints) -> None:
    for state in order:
        if chosen[state] >= 0:
            chosen[state], values[state], _ = _best_two(rows, values, state, chosen[state])


@kernel
def around(rows: Rows, centres: Flags, share: float) -> Flags:
    """Flag `centres`, and up to `share` of all states among their nearest successors."""
    near, found = centres.copy(), np.flatnonzero(centres)
    room = int(share * len(near))
    if len(found) > 4 * room:
        return near
    queue = np.concatenate((found, np.empty(room, found.dtype)))
    head, count = 0, len(found)
    while head < count < len(queue):
        first, stop = rows.pair_offsets[queue[head]], rows.pair_offsets[queue[head] + 1]
        head += 1
        for entry in range(rows.offsets[first], rows.offsets[stop]):
            if not near[rows.next_state[entry]] and count < len(queue):
                near[rows.next_state[entry]], queue[count] = True, rows.next_state[entry]
                count += 1
    return near
