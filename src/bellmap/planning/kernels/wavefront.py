"""Gauss-Seidel sweeps that follow the spread of value outwards from a goal.

This is modified policy iteration (Puterman, section 6.5), arranged for mazes and the like. States
are renumbered by their distance from a goal (`bfs_order.py`), so that one sweep carries a change a
long way. They are then cut into *segments* of consecutive states, and a segment is swept only while
the values that it reads still change.

    repeat:
        1. Improve.   Sweep with V(s) <- max over a of Q(s, a), and note each best action.
        2. Follow.    Sweep several more times with those actions alone.
        3. If step 1 skipped every segment, the values have settled: stop.
        4. If the first rounds were slow, over-relax step 2. Undo that if it diverges.
        5. If progress has stalled, stop. The engine then goes on from these values.

Without this method the benchmark `maze` takes about 12 times as long, and `lake` 4 times. Without
step 4, `lake` takes a third longer.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.bfs_order import BfsOrder
from bellmap.planning.kernels.rows import PairRows, leak_of
from bellmap.planning.rounding import ROUNDOFF, TINY_VALUE_RTOL
from bellmap.planning.tracker import Tracker

# The figures below are round ones, chosen by judgement. They change only the time that a solve
# takes, since the objective's proof checks whatever values come out.

# Every row is padded to the longest and its loop is unrolled, which pays only for short rows.
MAX_ROW_WIDTH = 8
# Shorter segments skip settled states more exactly, and longer ones need less bookkeeping.
_SEGMENT_STATES = 256
# Round k follows its policy k times, within these limits. Early policies are soon replaced, so
# following them for long would be wasted.
_MIN_POLICY_SWEEPS = 8
_MAX_POLICY_SWEEPS = 32

# Progress is first judged after this many rounds, since the residual may stay level while the
# front is still travelling.
_WARM_UP_ROUNDS = 12
# If the residual is then still above this share of its peak, the sweeps are over-relaxed.
_SLOW_RESIDUAL_SHARE = 1e-4
# Over-relaxed sweeps move each value this many times as far. More would speed up diffusion
# further, but would diverge more often where the moves have a strong direction.
_OVER_RELAXATION = 1.3
# They have diverged once the residual is this many times its least since they began.
_DIVERGENCE_FACTOR = 10

# The method has stalled if this many rounds do not halve the residual.
_STALL_ROUNDS = 100
# The residual goes up and down, so it is compared with the largest of this many earlier ones.
_STALL_WINDOW = 10
# If fewer states than this lie at each depth on average, the problem is a narrow band, whose
# equations the engine can eliminate cheaply.
_NARROW_FRONT_STATES = 30
# Where the engine is likely to be quick, sweeps go on only while so many rounds divide the
# residual by so much.
_STRICT_ROUNDS = 5
_STRICT_PROGRESS = 4

# A residual of 0 means that no segment was swept, so a round that swept any reports at least this.
_MIN_RESIDUAL = 1e-300

# A tuple with one item for each slot of a padded row. Only its length matters: that is part of its
# type, so Numba knows it when compiling, and unrolls the loop over a row.
Slots = tuple[int, ...]


class PaddedRows(NamedTuple):
    """Rows of one width, whose backup is reward + the sum of weight x V(next state).

    The weights include gamma. A pair that stays put with probability p has no entry for that, and
    its row is divided by 1 - gamma p instead, as if it were repeated until it moved. Spare slots
    have weight 0.
    """

    next_state: Ints
    """Rows x slots: the position of the next state in the order of the sweeps."""
    weight: Floats
    """Rows x slots."""
    reward: Floats

    @staticmethod
    def empty(n_rows: int, width: int) -> "PaddedRows":
        """Return room for `n_rows` rows."""
        # NumPy asks for huge pages and Numba does not, so first touches cost less this way.
        return PaddedRows(
            next_state=np.empty((n_rows, width), np.uint32),
            weight=np.empty((n_rows, width)),
            reward=np.empty(n_rows),
        )


class Segments(NamedTuple):
    """Per segment: which segments read its values, and whether it still needs sweeping."""

    first_reader: Ints
    stop_reader: Ints
    """All the segments that read this one lie from `first_reader` up to here, as it does itself."""
    change_since_sweep: Floats
    """How much the values that it reads have changed since it was last swept."""
    change_since_improvement: Floats
    """How much they changed between the last comparison of its actions and its last sweep."""
    negligible: Floats
    """A change in them that is too small to call for a sweep."""

    @staticmethod
    def unswept(n_states: int) -> "Segments":
        """Return segments that all need sweeping, and are so far read only by themselves."""
        n_segments = math.ceil(n_states / _SEGMENT_STATES)
        return Segments(
            first_reader=np.arange(n_segments),
            stop_reader=np.arange(1, n_segments + 1),
            change_since_sweep=np.full(n_segments, np.inf),
            change_since_improvement=np.zeros(n_segments),
            negligible=np.zeros(n_segments),
        )


def sweep_outwards(
    rows: PairRows, front: BfsOrder, width: int, threshold: float, tracker: Tracker
) -> tuple[Floats, bool]:
    """Run the loop that the top of this file describes.

    Args:
        rows: The problem.
        front: The order of the sweeps. Its `first_guess` is overwritten with the result.
        width: The number of entries in the longest row.
        threshold: A segment is skipped while what it reads has changed by no more than this.
        tracker: Gets each round's residual.

    Returns:
        The values, and whether they settled instead of stalling.
    """
    n = len(front.order)
    slots = (0,) * width
    pairs = PaddedRows.empty(len(rows.reward), width)
    policy = PaddedRows.empty(n, width)
    segments = Segments.unswept(n)
    offsets = _renumber(rows, front.order, pairs, segments, slots)
    is_strict = _suits_engine(rows, front)

    values = front.first_guess[front.order]
    values_before_relaxing = values
    relaxation = 1.0
    residuals: list[float] = []
    while not residuals or residuals[-1] > 0:
        # 1 and 2. Improve and follow.
        n_sweeps = min(max(_MIN_POLICY_SWEEPS, len(residuals)), _MAX_POLICY_SWEEPS)
        residual = _sweep_round(
            offsets, pairs, policy, segments, values, threshold, n_sweeps, relaxation, slots
        )
        tracker.record(residual)
        residuals.append(residual)
        # 4. Over-relax, or go back to the values from before that.
        if _has_started_slowly(residuals):
            relaxation = _OVER_RELAXATION
            values_before_relaxing = values.copy()
        elif relaxation > 1 and _has_diverged(residuals):
            relaxation = 1.0
            values = values_before_relaxing
            segments.change_since_sweep[:] = np.inf
        # 5. Leave a stalled problem to the engine.
        if _has_stalled(residuals, is_strict):
            break

    front.first_guess[front.order] = values
    has_settled = residuals[-1] == 0
    return front.first_guess, has_settled


def _suits_engine(rows: PairRows, front: BfsOrder) -> bool:
    """Whether the engine is likely to be quicker, should the sweeps start slowly."""
    n = len(front.order)
    if len(rows.reward) == n:
        # Only a changing policy can make up for a slow start, and here there are no choices.
        return True
    reaches_source = front.depth < len(front.depth)
    greatest_depth = front.depth[reaches_source].max()
    return bool(_NARROW_FRONT_STATES * greatest_depth > n)


def _has_started_slowly(residuals: list[float]) -> bool:
    """Whether the warm-up has just ended, with much of the residual still there."""
    if len(residuals) != _WARM_UP_ROUNDS:
        return False
    return residuals[-1] > _SLOW_RESIDUAL_SHARE * max(residuals)


def _has_diverged(residuals: list[float]) -> bool:
    """Whether the residual has grown much since the warm-up, or is not a number."""
    least_residual = min(residuals[_WARM_UP_ROUNDS - 1 :])
    return not residuals[-1] <= _DIVERGENCE_FACTOR * least_residual


def _has_stalled(residuals: list[float], is_strict: bool) -> bool:
    """Whether the residual falls too slowly to go on. `is_strict` asks for much faster progress."""
    residual = residuals[-1]
    if is_strict and len(residuals) >= _WARM_UP_ROUNDS:
        recent_residual = residuals[-1 - _STRICT_ROUNDS]
        if residual > recent_residual / _STRICT_PROGRESS:
            return True
    if len(residuals) <= _STALL_ROUNDS:
        return False
    window_start = max(0, len(residuals) - _STALL_ROUNDS - _STALL_WINDOW)
    old_residual = max(residuals[window_start : window_start + _STALL_WINDOW])
    return residual > old_residual / 2


@allocating_kernel
def _renumber(
    rows: PairRows, order: Ints, pairs: PaddedRows, segments: Segments, slots: Slots
) -> Ints:
    """Copy all pairs into `pairs` with the states in `order`, and note each segment's readers.

    Return `offsets`, where the state `order[i]` owns the rows `offsets[i]:offsets[i + 1]`.
    """
    position_of = np.zeros(len(rows.pair_offsets) - 1, np.uint32)
    offsets = np.zeros(len(order) + 1, np.uint32)
    for index, member in enumerate(order):
        position_of[member] = index
        n_pairs = rows.pair_offsets[member + 1] - rows.pair_offsets[member]
        offsets[index + 1] = offsets[index] + n_pairs

    next_states, weights, rewards = pairs
    first_reader = segments.first_reader
    stop_reader = segments.stop_reader
    # In the old order, reading runs straight through memory.
    for state in range(len(position_of)):
        row = offsets[position_of[state]]
        segment = position_of[state] // _SEGMENT_STATES
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            first = rows.offsets[pair]
            n_entries = rows.offsets[pair + 1] - first
            # This sum becomes 1 - gamma p, without a subtraction that would lose its digits.
            leaving = leak_of(rows, pair)
            for slot in range(len(slots)):
                entry = first + slot
                weight = 0.0
                if slot < n_entries and rows.next_state[entry] != state:
                    weight = rows.gamma * rows.probability[entry]
                # A slot without weight reads the state's own value, and so adds no reader.
                position = position_of[state]
                if weight > 0:
                    position = position_of[rows.next_state[entry]]
                next_states[row, slot] = position
                weights[row, slot] = weight
                leaving += weight
                read_segment = position // _SEGMENT_STATES
                first_reader[read_segment] = min(first_reader[read_segment], segment)
                stop_reader[read_segment] = max(stop_reader[read_segment], segment + 1)
            # At gamma 1, a pair that never leaves its state is never to be chosen.
            scale = 1 / leaving if leaving > 0 else 0.0
            rewards[row] = rows.reward[pair] * scale if leaving > 0 else -np.inf
            for slot in range(len(slots)):
                weights[row, slot] *= scale
            row += np.uint32(1)
    return offsets


@kernel
def _sweep_round(
    offsets: Ints,
    pairs: PaddedRows,
    policy: PaddedRows,
    segments: Segments,
    values: Floats,
    threshold: float,
    n_policy_sweeps: int,
    relaxation: float,
    slots: Slots,
) -> float:
    """Steps 1 and 2: improve `policy` in one sweep, and follow it in `n_policy_sweeps` more.

    Each sweep skips the segments whose inputs have changed by a negligible amount. Return the
    largest change of the first sweep, which is 0 only if that skipped them all.
    """
    since_sweep = segments.change_since_sweep
    since_improvement = segments.change_since_improvement
    residual = 0.0
    for sweep in range(n_policy_sweeps + 1):
        is_improving = sweep == 0
        for segment in range(len(since_sweep)):
            input_change = since_sweep[segment]
            if is_improving:
                input_change += since_improvement[segment]
            if input_change <= segments.negligible[segment]:
                continue
            first = np.uint32(segment * _SEGMENT_STATES)
            stop = np.uint32(min(len(values), (segment + 1) * _SEGMENT_STATES))
            if is_improving:
                change = _improve(first, stop, offsets, pairs, policy, values, slots)
                segments.negligible[segment] = _negligible(first, stop, policy, values, threshold)
                since_improvement[segment] = 0.0
                residual = max(residual, change, _MIN_RESIDUAL)
            else:
                change = _follow(first, stop, policy, values, relaxation, slots)
                since_improvement[segment] += since_sweep[segment]
            since_sweep[segment] = 0.0
            for reader in range(segments.first_reader[segment], segments.stop_reader[segment]):
                since_sweep[reader] += change
    return residual


@inlined
def _negligible(
    first: Index, stop: Index, policy: PaddedRows, values: Floats, threshold: float
) -> float:
    """Return a change that is too small to matter to some states.

    Far from a goal, values may be tiny and yet decide actions, so they have their own threshold. A
    change as small as rounding is always negligible, since it might never die out.
    """
    size = 0.0
    has_free_step = False
    for state in range(first, stop):
        size = max(size, abs(values[state]))
        has_free_step |= policy.reward[state] == 0
    if has_free_step:
        threshold = min(threshold, TINY_VALUE_RTOL * size)
    return max(threshold, 4 * ROUNDOFF * size)


@inlined
def _improve(
    first: Index,
    stop: Index,
    offsets: Ints,
    pairs: PaddedRows,
    policy: PaddedRows,
    values: Floats,
    slots: Slots,
) -> float:
    """Set some values to their best backup, and copy each best row of `pairs` into `policy`.

    The copy lets the sweeps that follow read straight through memory. Return the largest change.
    """
    largest_change = 0.0
    for state in range(first, stop):
        best_q = -np.inf
        best_row = offsets[state]
        for row in range(offsets[state], offsets[state + np.uint32(1)]):
            q = _backup(pairs, row, values, slots)
            best_row = row if q > best_q else best_row
            best_q = max(best_q, q)
        largest_change = max(largest_change, abs(best_q - values[state]))
        values[state] = best_q
        policy.reward[state] = pairs.reward[best_row]
        for slot in range(len(slots)):
            policy.next_state[state, slot] = pairs.next_state[best_row, slot]
            policy.weight[state, slot] = pairs.weight[best_row, slot]
    return largest_change


@inlined
def _follow(
    first: Index, stop: Index, policy: PaddedRows, values: Floats, relaxation: float, slots: Slots
) -> float:
    """Set V <- V + relaxation x (the policy's backup - V) in some states.

    Return the largest change that a relaxation of 1 would have made.
    """
    largest_change = 0.0
    for state in range(first, stop):
        change = _backup(policy, state, values, slots) - values[state]
        largest_change = max(largest_change, abs(change))
        values[state] += relaxation * change
    return largest_change


@inlined
def _backup(table: PaddedRows, row: int, values: Floats, slots: Slots) -> float:
    """Return one row's reward + the sum of weight x V(next state)."""
    value = table.reward[row]
    for slot in range(len(slots)):
        value += table.weight[row, slot] * values[table.next_state[row, slot]]
    return float(value)
