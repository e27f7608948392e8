"""Gauss-Seidel sweeps that follow the spread of value outwards from a goal.

States are renumbered along the front and cut into blocks. A block is swept only while something
that it reads still changes, and most sweeps follow the current policy alone.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.bfs_order import BfsOrder
from bellmap.planning.kernels.rows import PairRows
from bellmap.planning.rounding import ROUNDOFF
from bellmap.planning.tracker import Tracker

WIDEST_ROW = 8
_BLOCK = 256
_POLICY_SWEEPS, _MOST_POLICY_SWEEPS = 8, 32
_QUICK_ROUNDS = 12
_SOR_FACTOR = 1.3
# The method has stalled if this many rounds do not halve the residual.
_PATIENCE = 100
_NARROW = 30


class PaddedRows(NamedTuple):
    """Rows of one width, with gamma multiplied in and self-loops divided out."""

    next_state: Ints
    probability: Floats
    reward: Floats

    @staticmethod
    def empty(n: int, width: int) -> "PaddedRows":
        """Return room for `n` rows."""
        # NumPy asks for huge pages and Numba does not, so first touches cost less this way.
        return PaddedRows(np.empty((n, width), np.uint32), np.empty((n, width)), np.empty(n))


class Blocks(NamedTuple):
    """Which stretches of states still need sweeping."""

    readers: Ints
    """Blocks x 2: the range of blocks that read this one."""
    stale: Floats
    """How much a block's inputs have changed since it was last swept."""
    unchecked: Floats
    """The same, since its actions were last compared."""


def sweep_outwards(
    rows: PairRows, front: BfsOrder, width: int, threshold: float, tracker: Tracker
) -> tuple[Floats, bool]:
    """Return the values, and whether they settled to `threshold` instead of stalling."""
    n, n_blocks = len(front.order), math.ceil(len(front.order) / _BLOCK)
    # The length of a tuple is known when compiling, so the loop over a row is unrolled.
    slots = (0,) * width
    pairs, policy = PaddedRows.empty(len(rows.reward), width), PaddedRows.empty(n, width)
    offsets, readers = _renumber(rows, front.order, pairs, slots)
    blocks = Blocks(readers, np.full(n_blocks, np.inf), np.zeros(n_blocks))
    values = front.first_guess[front.order]
    residuals: list[float] = []
    factor, before = 1.0, values
    # Only a changing policy can make up for a slow start, and a narrow band is better eliminated.
    is_hasty = (
        len(rows.reward) == n or _NARROW * front.depth[front.depth < len(front.depth)].max() > n
    )
    while not residuals or residuals[-1] > 0:
        floor = 4 * ROUNDOFF * float(np.abs(values[:: _BLOCK // 8]).max())
        sweeps = min(max(_POLICY_SWEEPS, len(residuals)), _MOST_POLICY_SWEEPS)
        residual = _round(
            offsets, pairs, policy, blocks, values, max(threshold, floor), sweeps, factor, slots
        )
        tracker.record(residual)
        residuals.append(residual)
        if len(residuals) == _QUICK_ROUNDS and residual > 1e-4 * max(residuals):
            factor, before = _SOR_FACTOR, values.copy()
        elif factor > 1 and not residual <= 10 * min(residuals[_QUICK_ROUNDS - 1 :]):
            # Overshooting speeds up diffusion, but diverges where the drift is strong.
            factor, values, blocks.stale[:] = 1.0, before, np.inf
        if is_hasty and len(residuals) >= _QUICK_ROUNDS and residual > residuals[-6] / 4:
            break
        if len(residuals) > _PATIENCE and residual > max(residuals[-_PATIENCE - 10 :][:10]) / 2:
            break
    front.first_guess[front.order] = values
    return front.first_guess, residuals[-1] == 0


@allocating_kernel
def _renumber(
    rows: PairRows, order: Ints, pairs: PaddedRows, slots: tuple[int, ...]
) -> tuple[Ints, Ints]:
    """Fill in `pairs`; return each state's first row in it, and each block's readers."""
    n, width = len(order), len(slots)
    place, offsets = np.zeros(len(rows.pair_offsets) - 1, np.uint32), np.zeros(n + 1, np.uint32)
    for new, state in enumerate(order):
        place[state] = new
        offsets[new + 1] = offsets[new] + rows.pair_offsets[state + 1] - rows.pair_offsets[state]
    next_state, probability, reward = pairs
    n_blocks = (n + _BLOCK - 1) // _BLOCK
    readers = np.empty((n_blocks, 2), np.int64)
    readers[:, 0], readers[:, 1] = np.arange(n_blocks), np.arange(1, n_blocks + 1)
    # In the old order, reading runs straight through memory.
    for state in range(len(place)):
        row, block = offsets[place[state]], place[state] // _BLOCK
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            first, count = rows.offsets[pair], rows.offsets[pair + 1] - rows.offsets[pair]
            leaving = (1 - rows.gamma) + rows.gamma * rows.ending[pair]
            for slot in range(width):
                other = rows.next_state[first + slot] if slot < count else np.uint32(state)
                share = rows.gamma * rows.probability[first + slot] if other != state else 0.0
                read = place[other] if share > 0 else place[state]
                next_state[row, slot], probability[row, slot] = read, share
                leaving += share
                readers[read // _BLOCK, 0] = min(readers[read // _BLOCK, 0], block)
                readers[read // _BLOCK, 1] = max(readers[read // _BLOCK, 1], block + 1)
            scale = 1 / leaving if leaving > 0 else 0.0
            reward[row] = rows.reward[pair] * scale if leaving > 0 else -np.inf
            for slot in range(width):
                probability[row, slot] *= scale
            row += np.uint32(1)
    return offsets, readers


@inlined
def _backup(table: PaddedRows, row: int, values: Floats, slots: tuple[int, ...]) -> float:
    value = table.reward[row]
    for slot in range(len(slots)):
        value += table.probability[row, slot] * values[table.next_state[row, slot]]
    return float(value)


@inlined
def _improve(
    first: Index,
    stop: Index,
    offsets: Ints,
    pairs: PaddedRows,
    policy: PaddedRows,
    values: Floats,
    slots: tuple[int, ...],
) -> float:
    change = 0.0
    for state in range(first, stop):
        top, best = -np.inf, offsets[state]
        for row in range(offsets[state], offsets[state + np.uint32(1)]):
            value = _backup(pairs, row, values, slots)
            top, best = max(top, value), row if value > top else best
        change, values[state] = max(change, abs(top - values[state])), top
        policy.reward[state] = pairs.reward[best]
        for slot in range(len(slots)):
            policy.next_state[state, slot] = pairs.next_state[best, slot]
            policy.probability[state, slot] = pairs.probability[best, slot]
    return change


@inlined
def _follow(
    first: Index,
    stop: Index,
    policy: PaddedRows,
    values: Floats,
    factor: float,
    slots: tuple[int, ...],
) -> float:
    change = 0.0
    for state in range(first, stop):
        step = _backup(policy, state, values, slots) - values[state]
        change = max(change, abs(step))
        values[state] += factor * step
    return change


@kernel
def _round(
    offsets: Ints,
    pairs: PaddedRows,
    policy: PaddedRows,
    blocks: Blocks,
    values: Floats,
    threshold: float,
    sweeps: int,
    factor: float,
    slots: tuple[int, ...],
) -> float:
    """Compare actions once and follow them `sweeps` times; return the residual, 0 once settled."""
    stale, unchecked, residual = blocks.stale, blocks.unchecked, 0.0
    for sweep in range(sweeps + 1):
        for block in range(len(stale)):
            if stale[block] + (unchecked[block] if sweep == 0 else 0.0) <= threshold:
                continue
            first = np.uint32(block * _BLOCK)
            stop = np.uint32(min(len(values), (block + 1) * _BLOCK))
            if sweep == 0:
                change = _improve(first, stop, offsets, pairs, policy, values, slots)
                unchecked[block], residual = 0.0, max(residual, change, 1e-300)
            else:
                change = _follow(first, stop, policy, values, factor, slots)
                unchecked[block] += stale[block]
            stale[block] = 0.0
            for reader in range(blocks.readers[block, 0], blocks.readers[block, 1]):
                stale[reader] += change
    return residual
