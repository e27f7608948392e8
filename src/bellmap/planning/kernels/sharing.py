"""Finding the pairs that have the same outcomes, as those that reach one post-decision state do.

A sweep then sums each distinct row once. The search hashes every row, so a sample is tried first.
A row's *original* is the first pair that was seen to have the same outcomes, which may be itself.

The benchmarks `inventory` and `savings` need this: without it they take over twice as long.
"""

import math

import numpy as np

from bellmap._util.arrays import Index, Ints, offsets_of
from bellmap._util.lazy_jit import allocating_kernel, inlined
from bellmap.planning.kernels.backup import Sharing
from bellmap.planning.kernels.pairs import copy_rows
from bellmap.planning.kernels.rows import PairRows, in_threads

_NO_INDICES = np.zeros(0, np.uint32)
NO_SHARING = Sharing(
    row_of=_NO_INDICES,
    offsets=_NO_INDICES,
    next_state=_NO_INDICES,
    probability=np.zeros(0),
    expected_values=np.zeros(0),
)

# In a problem with fewer entries, the search would cost more than sharing saves.
_MIN_ENTRIES = 20_000
# If rows are shorter on average, looking a sum up is hardly faster than computing it.
_MIN_ROW_LENGTH = 3.5
# With fewer pairs than this for each distinct row, summing the rows first costs more than it saves.
_MIN_PAIRS_PER_ROW = 2.5
# The sample holds this many times the square root of the number of pairs.
_SAMPLE_FACTOR = 4
# If each row occurs m times, k of n pairs hold about k^2 (m - 1) / 2n repeats. For this sample that
# is 8 (m - 1), so this many repeats mean that about a quarter of the rows are distinct.
_MIN_REPEATS = 24
# A row that finds no slot in this many tries goes unshared, which bounds the cost of collisions.
_MAX_PROBES = 8
# This is 2^64 over the golden ratio, the usual multiplier for hashing.
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def find_sharing(rows: PairRows) -> Sharing:
    """Return the distinct rows, or `NO_SHARING` if sharing would not repay the search."""
    n_pairs = len(rows.reward)
    n_entries = len(rows.probability)
    if n_entries < max(_MIN_ENTRIES, _MIN_ROW_LENGTH * n_pairs):
        return NO_SHARING
    if n_pairs < _MIN_PAIRS_PER_ROW * (len(rows.pair_offsets) - 1):
        # A sweep that skips settled choices reads only one row for each state anyway.
        return NO_SHARING
    original_of = np.empty(n_pairs, np.uint32)
    if not _sample_has_many_repeats(rows, original_of):
        return NO_SHARING

    by_thread = in_threads(_find_originals, n_pairs, n_entries, rows, _NO_INDICES, original_of)
    # Each thread saw only its own range, so its originals may repeat another thread's.
    candidates = np.concatenate(by_thread)
    merged = original_of.copy()
    originals = _find_originals(0, len(candidates), rows, candidates, merged)
    if _MIN_PAIRS_PER_ROW * len(originals) > n_pairs:
        return NO_SHARING

    # Number the distinct rows, and replace each pair's original by that number.
    merged[candidates] = np.searchsorted(originals, merged[candidates])
    return _pack_rows(rows, originals, row_of=merged.take(original_of))


def _sample_has_many_repeats(rows: PairRows, original_of: Ints) -> bool:
    """Whether a sample shows that at most about a quarter of the rows are distinct."""
    n_pairs = len(rows.reward)
    sample = _stratified_sample(n_pairs, min(n_pairs, _SAMPLE_FACTOR * math.isqrt(n_pairs)))
    _find_originals(0, len(sample), rows, sample, original_of)
    originals = original_of[sample]
    repeated = originals[originals != sample]
    if 3 * len(repeated) >= len(sample):
        return True
    # One row that is common, but not a large part of all, should not count many times.
    return len(set(repeated.tolist())) >= _MIN_REPEATS


def _pack_rows(rows: PairRows, originals: Ints, row_of: Ints) -> Sharing:
    """Copy the distinct rows side by side, where they are read several times faster."""
    offsets = offsets_of(rows.offsets[originals + 1] - rows.offsets[originals])
    n_entries = int(offsets[-1])
    next_state = np.empty(n_entries, np.int32)
    probability = np.empty(n_entries)
    no_renaming = _NO_INDICES.view(np.int32)
    source = (rows, originals.view(np.int32), no_renaming)
    in_threads(copy_rows, len(originals), n_entries, *source, offsets, next_state, probability)
    return Sharing(
        row_of=row_of,
        offsets=offsets.view(np.uint32),
        next_state=next_state.view(np.uint32),
        probability=probability,
        expected_values=np.empty(len(originals)),
    )


def _stratified_sample(count: int, size: int) -> Ints:
    """Return one number from each of `size` equal stretches of 0 to `count`, as if at random."""
    stretch = count // size
    positions = np.arange(size)
    scrambled = positions.astype(np.uint64) ** 2 * np.uint64(_HASH_MULTIPLIER) >> np.uint64(40)
    sample: Ints = positions * stretch + scrambled.astype(int) % stretch
    return sample.astype(np.uint32)


@inlined
def _hash_row(rows: PairRows, pair: Index) -> Index:
    """Hash a row's length and three entries. Rows that this cannot tell apart only go unshared."""
    first = rows.offsets[pair]
    last = np.uint32(rows.offsets[pair + np.uint32(1)] - 1)
    middle = np.uint32((first + last) // 2)
    chances = rows.probability
    # The weights are arbitrary but unequal, so that the order of the entries matters.
    blend = chances[first] * 0.618 + chances[middle] * 0.382 + chances[last] * 0.207
    mixed = np.uint64(blend * 2.0**61) + np.uint64(last - first)
    for state in (rows.next_state[first], rows.next_state[middle], rows.next_state[last]):
        mixed = (mixed + np.uint64(state)) * np.uint64(_HASH_MULTIPLIER)
    return mixed >> np.uint64(32)


@inlined
def _rows_are_equal(rows: PairRows, pair: Index, other_pair: Index) -> bool:
    """Whether two pairs have the same next states and probabilities, in the same order."""
    first = rows.offsets[pair]
    other_first = rows.offsets[other_pair]
    length = np.uint32(rows.offsets[pair + np.uint32(1)] - first)
    if length != rows.offsets[other_pair + np.uint32(1)] - other_first:
        return False
    # Without an early exit, the compiler compares several entries at once.
    differs = False
    for offset in range(length):
        differs |= rows.next_state[first + offset] != rows.next_state[other_first + offset]
        differs |= rows.probability[first + offset] != rows.probability[other_first + offset]
    return not differs


@allocating_kernel
def _find_originals(first: int, stop: int, rows: PairRows, pairs: Ints, original_of: Ints) -> Ints:
    """Set `original_of` for each of `pairs[first:stop]`, and return those that are originals.

    If `pairs` is empty, the range is one of all pairs.
    """
    # The hash table is at most half full. A slot holds 1 + an original, or 0 if it is free.
    n_slots = 1 << (int(math.log2(stop - first + 1)) + 2)
    table = np.zeros(n_slots, np.uint32)
    originals = np.empty(stop - first, np.uint32)
    n_originals = 0
    for index in range(first, stop):
        pair = pairs[index] if len(pairs) else np.uint32(index)
        original = pair
        slot = _hash_row(rows, pair)
        for _ in range(_MAX_PROBES):
            slot = (slot + np.uint64(1)) & np.uint64(n_slots - 1)
            if table[slot] == 0:
                table[slot] = pair + 1
                break
            occupant = np.uint32(table[slot] - 1)
            if _rows_are_equal(rows, pair, occupant):
                original = occupant
                break
        original_of[pair] = original
        if original == pair:
            originals[n_originals] = pair
            n_originals += 1
    return originals[:n_originals]
