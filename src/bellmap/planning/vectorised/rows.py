"""Copying, mixing and comparing the pairs of each state, as `kernels/pairs.py` does."""

import functools
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, group_first, ranges
from bellmap._util.lazy_jit import on_arrays

# NumPy is slow to reduce short groups. So up to this size, their first items are compared with
# their second items, and so on.
_MAX_COMPARED_COLUMNS = 10


def sparse_rows(entries: Floats, columns: Ints, offsets: Ints, n_columns: int) -> Any:
    """Return a SciPy CSR array that shares these arrays. A row may name a column twice."""
    from scipy.sparse import csr_array

    return csr_array((entries, columns, offsets), shape=(len(offsets) - 1, n_columns))


@on_arrays
def fill_q(matrix: Any, reward: Floats, gamma: float, values: Floats) -> Floats:
    """Return r + gamma P V, where `matrix` is P with a row for each pair."""
    q: Floats = matrix @ values
    q *= gamma
    q += reward
    return q


@on_arrays
def group_best(offsets: Ints, items: Floats, rtol: float = 0.0) -> tuple[Floats, Ints]:
    """Return each group's largest item, and the position of its first that is within `rtol` of it.

    An empty group gets 0 and -1.
    """
    sizes = np.diff(offsets)
    has_items = sizes > 0
    if not has_items.all():
        maxima = np.zeros(len(sizes))
        positions = np.full(len(sizes), -1, np.int32)
        if has_items.any():
            kept_offsets = np.append(offsets[:-1][has_items], offsets[-1])
            maxima[has_items], positions[has_items] = group_best(kept_offsets, items, rtol)
        return maxima, positions

    starts = offsets[:-1]
    width = int(sizes.max())
    if width <= _MAX_COMPARED_COLUMNS:
        # A short group repeats its last item, which changes neither result.
        if width * len(starts) == len(items):
            columns = [items[column::width] for column in range(width)]
        else:
            columns = [items.take(starts + np.minimum(k, sizes - 1)) for k in range(width)]
        maxima = functools.reduce(np.maximum, columns[1:], columns[0].copy())
        least_tied = _least_tied(maxima, rtol)
        positions = starts.astype(np.int32)
        is_before_best = np.ones(len(starts), bool)
        for column_items in columns[:-1]:
            is_before_best &= column_items < least_tied
            np.add(positions, is_before_best, out=positions)
        return maxima, positions

    if rtol == 0 and width * len(starts) == len(items):
        positions = (starts + items.reshape(-1, width).argmax(axis=1)).astype(np.int32)
        return items[positions], positions

    maxima = np.maximum.reduceat(items, starts)
    is_lower = items < np.repeat(_least_tied(maxima, rtol), sizes)
    return maxima, group_first(~is_lower, offsets).astype(np.int32)


def _least_tied(maxima: Floats, rtol: float) -> Floats:
    if rtol == 0:
        return maxima
    return maxima - rtol * np.abs(maxima)


@on_arrays
def policy_means(pair_offsets: Ints, weights: Floats, per_pair: Floats) -> Floats:
    """Return each state's sum of `weights` x `per_pair`. A pair with no weight adds nothing."""
    means: Floats = _by_state(pair_offsets, weights) @ np.where(weights > 0, per_pair, 0.0)
    return means


@on_arrays
def mix_rows(matrix: Any, pair_offsets: Ints, weights: Floats) -> Any:
    """Return the sum over a of weights(s, a) P(s' | s, a), with no zeros and no repeats."""
    return _by_state(pair_offsets, weights) @ matrix


@on_arrays
def mixed_entries(matrix: Any, pair_offsets: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the length of each state's mixed row, and their next states and probabilities."""
    mixed = mix_rows(matrix, pair_offsets, weights)
    row_lengths = np.diff(mixed.indptr)
    # A state whose pairs only end needs an entry all the same.
    is_empty = (np.diff(pair_offsets) > 0) & (row_lengths == 0)
    row_lengths[is_empty] = 1
    gaps = mixed.indptr[:-1][is_empty]
    next_state = np.insert(mixed.indices, gaps, 0).astype(np.int32, copy=False)
    return row_lengths, next_state, np.insert(mixed.data, gaps, 0.0)


def _by_state(pair_offsets: Ints, weights: Floats) -> Any:
    """Return the states x pairs matrix that sums each state's pairs with `weights`."""
    n_pairs = len(weights)
    matrix = sparse_rows(
        weights.astype(np.float64), np.arange(n_pairs, dtype=np.int32), pair_offsets.copy(), n_pairs
    )
    matrix.eliminate_zeros()
    return matrix


@on_arrays
def copy_rows(
    matrix: Any, old_pairs: Ints, new_state_of: Ints, new_offsets: Ints
) -> tuple[Ints, Floats]:
    """Return the next states and probabilities of a problem whose pair k copies `old_pairs[k]`.

    Where that is -1, the new pair gets one entry with probability 0. Next states are renumbered by
    `new_state_of`, unless that is empty.
    """
    is_added = old_pairs < 0
    first = np.where(is_added, 0, matrix.indptr[old_pairs])
    entries = ranges(first, first + np.diff(new_offsets))
    next_state = matrix.indices.take(entries)
    probability = matrix.data.take(entries)
    if len(new_state_of):
        next_state = new_state_of.take(next_state)
    added_entries = new_offsets[:-1][is_added]
    next_state[added_entries] = 0
    probability[added_entries] = 0
    return next_state.astype(np.int32, copy=False), probability


@on_arrays
def follow_stages(
    matrix: Any,
    pair_state: Ints,
    chosen: Ints,
    weights: Floats,
    discount: float,
    mass: Floats,
    plays: Floats,
) -> None:
    """Fill in a policy's distribution at each stage, as `kernels/forward.py` describes."""
    backwards = matrix.T
    for stage in range(len(mass) - 1):
        if len(chosen) == 0:
            pair_mass = mass[stage].take(pair_state) * weights
        else:
            acts = chosen[stage] >= 0
            pair_mass = np.zeros(len(plays))
            pair_mass[chosen[stage][acts]] = mass[stage][acts]
        plays += pair_mass
        mass[stage + 1] = discount * (backwards @ pair_mass)
