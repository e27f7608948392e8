"""The Bellman backup, Q(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s').

`improve` applies it to many states. That is the improvement step of policy iteration, and also one
sweep of value iteration or of backward induction.
"""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.rows import PairRows, leak_of
from bellmap.planning.rounding import NOISE

# Up to this many entries, setting up a loop would cost more than the sum, so it is unrolled.
_SHORT_ROW = 8
# From this many entries on, four partial sums save more waiting than their set-up costs.
_LONG_ROW = 24

# What `improve` returns: the least and the greatest change of a value, and how many states
# changed their action.
Improvement = tuple[float, float, int]


class Sharing(NamedTuple):
    """The distinct rows of a problem, so that pairs with the same outcomes can read one sum.

    All its arrays are empty if rows are not shared.
    """

    row_of: Ints
    """Per pair: its distinct row, whose entries are `offsets[row]:offsets[row + 1]`."""
    offsets: Ints
    next_state: Ints
    probability: Floats
    expected_values: Floats
    """Per distinct row: the sum of P(s') V(s'), as `refresh_shared_rows` last computed it."""


class Choices(NamedTuple):
    """A policy, and for how long each of its choices is sure to stay the best.

    A change in the values moves any two Q-values apart by at most gamma x its span, which is its
    greatest entry less its least. So a state's actions need not be compared again until those
    spans add up to the gap between its best two (Hastings and van Nunen, 1977).
    """

    chosen: Ints
    """Per state: the pair that it plays, or -1 if it has none yet."""
    safe_until: Floats
    """Per state: the `Sweep.drift` at which its actions must be compared again."""


class Sweep(NamedTuple):
    """How `improve` goes through the states."""

    drift: float
    """The sum of the spans of all changes to the values so far."""
    margin: float
    """A choice is kept unless another beats it by more.

    Below 0, the first pair that is within rounding of the best is taken, whatever was chosen.
    """
    backwards: bool
    gain: float
    """The reward per step, which is taken off every Q-value under average reward."""


@inlined
def weighted_sum(
    columns: Ints, weights: Floats, first: Index, stop: Index, values: Floats
) -> Number:
    """Return the sum of weights[k] x values[columns[k]], for k from `first` up to `stop`."""
    total: Any = 0.0
    count = stop - first
    if count <= _SHORT_ROW:
        # The compiler unrolls a loop of constant length.
        for offset in range(_SHORT_ROW):
            if offset >= count:
                break
            entry = first + np.uint32(offset)
            total += weights[entry] * values[columns[entry]]
        return total
    if count >= _LONG_ROW:
        # The processor works on four separate sums at once.
        second = 0.0
        third = 0.0
        fourth = 0.0
        for _ in range(count // 4):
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
def expected_value(rows: PairRows | Sharing, row: Index, values: Floats) -> Number:
    """Return the sum of P(s') V(s') over the row of one pair, or over one distinct row."""
    first = rows.offsets[row]
    stop = rows.offsets[row + np.uint32(1)]
    return weighted_sum(rows.next_state, rows.probability, first, stop, values)


@inlined
def q_value(rows: PairRows, sharing: Sharing, pair: Index, values: Floats) -> Number:
    """Return the Bellman backup of one pair."""
    if len(sharing.row_of) > 0:
        next_value = sharing.expected_values[sharing.row_of[pair]]
    else:
        next_value = expected_value(rows, pair, values)
    return rows.reward[pair] + rows.gamma * next_value


@kernel
def refresh_shared_rows(first: int, stop: int, sharing: Sharing, values: Floats) -> None:
    """Bring the expected values of some distinct rows up to date with `values`."""
    for row in range(np.uint32(first), np.uint32(stop)):
        sharing.expected_values[row] = expected_value(sharing, row, values)


@kernel
def fill_q(
    first: int, stop: int, rows: PairRows, sharing: Sharing, values: Floats, out: Floats
) -> None:
    """Write the Q-values of some pairs into `out`."""
    for pair in range(np.uint32(first), np.uint32(stop)):
        out[pair] = q_value(rows, sharing, np.uint32(pair), values)


@inlined
def _best_two(
    rows: PairRows, sharing: Sharing, state: Index, values: Floats
) -> tuple[Index, float, float]:
    """Return a state's first best pair, its Q-value, and the second highest Q-value."""
    first = rows.pair_offsets[state]
    stop = rows.pair_offsets[state + np.uint32(1)]
    best_pair: Index = first
    best_q = -np.inf
    second_q = -np.inf
    for pair in range(first, stop):
        q = q_value(rows, sharing, np.uint32(pair), values)
        # Each line compiles to one instruction, where a branch would often be mispredicted.
        lower_q = q if q < best_q else best_q
        second_q = lower_q if lower_q > second_q else second_q
        best_pair = pair if q > best_q else best_pair
        best_q = q if q > best_q else best_q
    return best_pair, best_q, second_q


@inlined
def _first_reaching(
    rows: PairRows, sharing: Sharing, state: Index, values: Floats, least_q: float
) -> Index:
    """Return a state's first pair whose Q-value is at least `least_q`, or else its last."""
    last = np.uint32(rows.pair_offsets[state + np.uint32(1)] - 1)
    for pair in range(rows.pair_offsets[state], last):
        if q_value(rows, sharing, np.uint32(pair), values) >= least_q:
            return pair
    return last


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

    `out` gets max over a of Q(s, a). It may be `values` itself, which makes a Gauss-Seidel sweep.
    It may also be empty, and then the states whose choice is safe are skipped altogether.

    Return the least and the greatest of max Q(s, a) - V(s), and how many choices changed.
    """
    low = np.inf
    high = -np.inf
    n_changed = 0
    for step in range(first, stop):
        position = first + stop - 1 - step if sweep.backwards else step
        state = states[np.uint32(position)]
        old_pair = choices.chosen[state]
        if choices.safe_until[state] <= sweep.drift:
            best_pair, best_q, second_q = _best_two(rows, sharing, state, values)
            gap = best_q - second_q
            if sweep.margin < 0:
                # Rounding differs with the order of a sum, so it must not decide a tie.
                least_tied_q = best_q - NOISE * abs(best_q)
                gap = least_tied_q - second_q
                if gap <= 0:
                    best_pair = _first_reaching(rows, sharing, state, values, least_tied_q)
            choices.safe_until[state] = sweep.drift + gap
            if best_pair != old_pair:
                # The old pair is at best second, so a wide gap spares computing its Q-value.
                if (
                    old_pair < 0
                    or sweep.margin < 0
                    or gap > sweep.margin
                    or best_q - q_value(rows, sharing, np.uint32(old_pair), values) > sweep.margin
                ):
                    choices.chosen[state] = best_pair
                    n_changed += 1
                else:
                    # The old pair stays though it is not the best, so it is never skipped.
                    choices.safe_until[state] = sweep.drift
        elif len(out):
            best_q = q_value(rows, sharing, np.uint32(old_pair), values)
        else:
            continue
        new_value = best_q - sweep.gain
        change = new_value - values[state]
        low = change if change < low else low
        high = change if change > high else high
        if len(out):
            out[state] = new_value
    return low, high, n_changed


def combine_improvements(parts: list[Improvement]) -> Improvement:
    """Join what `improve` returned for several ranges of states."""
    lows, highs, counts = zip(*parts, strict=True)
    return float(min(lows)), float(max(highs)), int(sum(counts))


@inlined
def solve_single_state(rows: PairRows, state: Index, values: Floats, chosen: Ints) -> None:
    """Solve a state whose successors, apart from itself, are all solved.

    If a pair stays put with probability p, then playing it always is worth V = q + gamma p V,
    where q is its backup with V taken as 0. So V is the greatest q / (1 - gamma p).
    """
    values[state] = 0.0
    best_value = -np.inf
    first = rows.pair_offsets[state]
    stop = rows.pair_offsets[state + np.uint32(1)]
    for pair in range(first, stop):
        value = rows.reward[pair] + rows.gamma * expected_value(rows, np.uint32(pair), values)
        entries = range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)])
        can_stay = False
        for entry in entries:
            can_stay |= rows.next_state[entry] == state
        if can_stay:
            # This sum is 1 - gamma p, without a subtraction that would lose its digits.
            leaving = leak_of(rows, pair)
            for entry in entries:
                if rows.next_state[entry] != state:
                    leaving += rows.gamma * rows.probability[entry]
            value = value / leaving if leaving > 0 else -np.inf
        if value > best_value or pair == first:
            best_value = value
            chosen[state] = pair
    values[state] = best_value if stop > first else 0.0
