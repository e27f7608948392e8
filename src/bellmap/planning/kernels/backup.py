"""The Bellman backup, Q(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.rows import PairRows, leak_of

_SHORT_ROW, _LONG_ROW = 8, 24


class Sharing(NamedTuple):
    """Pairs with the same outcomes, which read one sum. All its arrays are empty if none do."""

    row_of: Ints
    """Per pair: its distinct row."""
    offsets: Ints
    next_state: Ints
    probability: Floats
    expected_values: Floats
    """Per distinct row: the sum of P(s') V(s'), as `refresh_shared_rows` left it."""


class Choices(NamedTuple):
    """A policy, and for how long each of its choices is sure to stay the best.

    A change in the values moves any two Q-values apart by at most gamma x its span. So a state
    need not be looked at until those spans add up to the gap between its two best actions
    (Hastings and van Nunen, 1977).
    """

    chosen: Ints
    safe_until: Floats


class Sweep(NamedTuple):
    """How `improve` goes through the states."""

    drift: float
    """The sum of gamma x the spans so far."""
    margin: float
    """A choice is kept unless another beats it by more; below 0, the first best is taken."""
    backwards: bool
    gain: float
    """Taken off every Q-value, under average reward."""


@inlined
def weighted_sum(
    columns: Ints, weights: Floats, first: Index, stop: Index, values: Floats
) -> Number:
    """Return the sum of weights[k] x values[columns[k]], for k from `first` up to `stop`."""
    total: Any = 0.0
    count = stop - first
    if count <= _SHORT_ROW:
        # Setting up a loop would cost more than the sum.
        for at in range(_SHORT_ROW):
            if at >= count:
                break
            entry = first + np.uint32(at)
            total += weights[entry] * values[columns[entry]]
        return total
    if count >= _LONG_ROW:
        # Four sums do not wait for each other.
        second = third = fourth = 0.0
        for _ in range((stop - first) // 4):
            total += weights[first] * values[columns[first]]
            second += weights[first + np.uint32(1)] * values[columns[first + np.uint32(1)]]
            third += weights[first + np.uint32(2)] * values[columns[first + np.uint32(2)]]
            fourth += weights[first + np.uint32(3)] * values[columns[first + np.uint32(3)]]
            first = np.uint32(first + 4)
        total = (total + second) + (third + fourth)
    for entry in range(first, stop):
        total += weights[entry] * values[columns[entry]]
    return total


@inlined
def expected(rows: PairRows | Sharing, pair: Index, values: Floats) -> Number:
    """Return the sum of P(s' | pair) V(s')."""
    first, stop = rows.offsets[pair], rows.offsets[pair + np.uint32(1)]
    return weighted_sum(rows.next_state, rows.probability, first, stop, values)


@inlined
def q_value(rows: PairRows, sharing: Sharing, pair: Index, values: Floats) -> Number:
    """Return the Bellman backup of one pair."""
    shared = len(sharing.row_of) > 0
    future = (
        sharing.expected_values[sharing.row_of[pair]] if shared else expected(rows, pair, values)
    )
    return rows.reward[pair] + rows.gamma * future


@kernel
def refresh_shared_rows(first: int, stop: int, sharing: Sharing, values: Floats) -> None:
    """Bring the sums of some distinct rows up to date."""
    for row in range(np.uint32(first), np.uint32(stop)):
        sharing.expected_values[row] = expected(sharing, row, values)


@kernel
def fill_q(
    first: int, stop: int, rows: PairRows, sharing: Sharing, values: Floats, out: Floats
) -> None:
    """Write the Q-values of some pairs."""
    for pair in range(np.uint32(first), np.uint32(stop)):
        out[pair] = q_value(rows, sharing, pair, values)


@inlined
def _best_two(
    rows: PairRows, sharing: Sharing, state: Index, values: Floats
) -> tuple[Index, float, float]:
    first, stop = rows.pair_offsets[state], rows.pair_offsets[state + np.uint32(1)]
    best: Index = first
    top = second = -np.inf
    for pair in range(first, stop):
        q = q_value(rows, sharing, pair, values)
        lower = q if q < top else top
        second = lower if lower > second else second
        best, top = pair if q > top else best, q if q > top else top
    return best, top, second


@kernel
def improve(
    first: int,
    stop: int,
    rows: PairRows,
    sharing: Sharing,
    states: Ints,
    values: Floats,
    out: Floats,
    choices: Choices,
    sweep: Sweep,
) -> tuple[float, float, int]:
    """Make the policy greedy in `states[first:stop]`, which must all have actions.

    `out` gets max over a of Q(s, a). It may be `values` itself, for Gauss-Seidel, or empty, and
    then the states whose choice is safe are skipped. Return the least and the greatest change
    of a value, and how many choices changed.
    """
    low, high, changes = np.inf, -np.inf, 0
    for at in range(first, stop):
        state = states[np.uint32(first + stop - 1 - at if sweep.backwards else at)]
        played = choices.chosen[state]
        if choices.safe_until[state] <= sweep.drift:
            best, top, second = _best_two(rows, sharing, state, values)
            choices.safe_until[state] = sweep.drift + (top - second)
            if best != played and (
                played < 0
                or top - second > sweep.margin
                or top - q_value(rows, sharing, np.uint32(played), values) > sweep.margin
            ):
                choices.chosen[state], changes = best, changes + 1
            elif best != played:
                choices.safe_until[state] = sweep.drift
        elif len(out):
            top = q_value(rows, sharing, np.uint32(played), values)
        else:
            continue
        top -= sweep.gain
        change = top - values[state]
        low, high = change if change < low else low, change if change > high else high
        if len(out):
            out[state] = top
    return low, high, changes


def combined(parts: list[tuple[float, float, int]]) -> tuple[float, float, int]:
    """Join what `improve` returned for several ranges."""
    lows, highs, changes = zip(*parts, strict=True)
    return float(min(lows)), float(max(highs)), int(sum(changes))


@inlined
def settle(rows: PairRows, state: Index, values: Floats, chosen: Ints) -> None:
    """Solve a state whose other successors are solved: V = max of Q / the chance to go on."""
    values[state], top = 0.0, -np.inf
    first, stop = rows.pair_offsets[state], rows.pair_offsets[state + np.uint32(1)]
    for pair in range(first, stop):
        q, loops = rows.reward[pair] + rows.gamma * expected(rows, pair, values), False
        entries = range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)])
        for entry in entries:
            loops |= rows.next_state[entry] == state
        if loops:
            going = leak_of(rows, pair)
            for entry in entries:
                going += rows.gamma * rows.probability[entry] * (rows.next_state[entry] != state)
            q = q / going if going > 0 else -np.inf
        if q > top or pair == first:
            top, chosen[state] = q, pair
    values[state] = top if stop > first else 0.0
