"""Finding the pairs that have the same outcomes, as those that reach one post-decision state do."""

import math

import numpy as np

from bellmap._util.arrays import Index, Ints, offsets_of
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.backup import Sharing
from bellmap.planning.kernels.graph import copy_rows
from bellmap.planning.kernels.rows import PairRows, in_threads

_NONE = np.zeros(0, np.uint32)
NO_SHARING = Sharing(_NONE, _NONE, _NONE, np.zeros(0), np.zeros(0))
# With fewer entries, or shorter rows, looking a sum up saves too little.
_FEWEST_ENTRIES, _SHORTEST_ROWS = 20_000, 3.5
_SAMPLE, _FEWEST_REPEATS, _PROBES = 4, 24, 8


def find_sharing(rows: PairRows) -> Sharing:
    """Return the distinct rows, if a sample shows that they are at most about a quarter of all."""
    n_pairs, entries = len(rows.reward), len(rows.probability)
    if entries < max(_FEWEST_ENTRIES, _SHORTEST_ROWS * n_pairs):
        return NO_SHARING
    # If each row occurs m times, k of n pairs hold about k^2 (m - 1) / 2n repeats.
    sample = _scattered(n_pairs, min(n_pairs, _SAMPLE * math.isqrt(n_pairs)))
    twins = np.empty(n_pairs, np.uint32)
    _match(0, len(sample), rows, sample, twins)
    repeats = twins[sample][twins[sample] != sample]
    # One row that is common, but not a large part of all, should not count many times.
    if 3 * len(repeats) < len(sample) and len(set(repeats.tolist())) < _FEWEST_REPEATS:
        return NO_SHARING
    firsts = np.concatenate(in_threads(_match, n_pairs, entries, rows, NO_SHARING.row_of, twins))
    # Each thread found its own first pairs, which may repeat another's.
    sources = _match(0, len(firsts), rows, firsts, earlier := twins.copy())
    earlier[firsts] = np.searchsorted(sources, earlier[firsts])
    in_threads(_look_up, n_pairs, n_pairs, earlier, twins)
    # Side by side, the distinct rows are read several times faster than where they stand.
    offsets = offsets_of(rows.offsets[sources + 1] - rows.offsets[sources])
    column, chance = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
    copied = rows, sources.view(np.int32), _NONE.view(np.int32), offsets, column, chance
    in_threads(copy_rows, len(sources), len(chance), *copied)
    return Sharing(
        twins, offsets.view(np.uint32), column.view(np.uint32), chance, np.empty(len(sources))
    )


@allocating_kernel
def _scattered(count: int, size: int) -> Ints:
    """Return one number from each of `size` equal stretches of 0 to `count`, as if at random."""
    found, draw = np.empty(size, np.uint32), 1
    for at in range(size):
        draw = draw * 48271 % 2147483647
        found[at] = at * (count // size) + draw % (count // size)
    return found


@kernel
def _look_up(first: int, stop: int, table: Ints, items: Ints) -> None:
    for at in range(np.uint32(first), np.uint32(stop)):
        items[at] = table[items[at]]


@inlined
def _hash(rows: PairRows, pair: Index) -> Index:
    """Mix a few of a row's entries. Rows that this cannot tell apart only go unshared."""
    first, last = rows.offsets[pair], np.uint32(rows.offsets[pair + np.uint32(1)] - 1)
    middle, columns, chances = np.uint32((first + last) // 2), rows.next_state, rows.probability
    blend = chances[first] * 0.618 + chances[middle] * 0.382 + chances[last] * 0.207
    mixed = np.uint64(blend * 2.0**61) + np.uint64(last - first)
    for column in (columns[first], columns[middle], columns[last]):
        mixed = (mixed + np.uint64(column)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed >> np.uint64(32)


@inlined
def _same(rows: PairRows, pair: Index, other: Index) -> bool:
    first, twin = rows.offsets[pair], rows.offsets[other]
    count = np.uint32(rows.offsets[pair + np.uint32(1)] - first)
    if count != rows.offsets[other + np.uint32(1)] - twin:
        return False
    differs = False
    for at in range(count):
        differs |= rows.next_state[first + at] != rows.next_state[twin + at]
        differs |= rows.probability[first + at] != rows.probability[twin + at]
    return not differs


@allocating_kernel
def _match(first: int, stop: int, rows: PairRows, pairs: Ints, twins: Ints) -> Ints:
    """Give each of `pairs[first:stop]` the first with the same row; return those first ones.

    With no `pairs`, the range is of all pairs.
    """
    size = 1 << (int(math.log2(stop - first + 1)) + 2)
    table, found, count = np.zeros(size, np.uint32), np.empty(stop - first, np.uint32), 0
    for at in range(first, stop):
        pair = pairs[at] if len(pairs) else np.uint32(at)
        twin, slot = pair, _hash(rows, pair)
        for _ in range(_PROBES):
            slot = (slot + np.uint64(1)) & np.uint64(size - 1)
            if table[slot] == 0:
                table[slot] = pair + 1
                break
            if _same(rows, pair, np.uint32(table[slot] - 1)):
                twin = np.uint32(table[slot] - 1)
                break
        twins[pair], found[count] = twin, pair
        count += twin == pair
    return found[:count]
