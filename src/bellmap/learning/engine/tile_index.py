"""Number the tiles in the order in which the loop meets them, so that only those take memory.

It is a hash table with linear probing, from a tile's key to its number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount
from bellmap.results import features
from bellmap.results.features import UNSEEN_KEY, UNSEEN_TILE, Tilings

# Fibonacci hashing multiplies a key by 2^64 / the golden ratio, and keeps the highest bits.
_GOLDEN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_KEY_BITS = 64

_tile_along = inlined(features.tile_along)


class TileIndex(NamedTuple):
    """The tiles that have been met."""

    keys: Ints
    """By number, the key of each tile. The first is `UNSEEN_KEY`."""
    n_tiles: MutableCount
    """The highest number so far."""
    buckets: NDArray[np.uint32]
    """The hash table: a tile's number, or `UNSEEN_TILE`. It is never more than half full."""
    shift: np.uint64
    """How many of a hash's low bits to drop, to leave the position of a bucket."""

    @staticmethod
    def empty(capacity: int) -> "TileIndex":
        """Return an index with room for `capacity` tiles."""
        bucket_bits = (2 * capacity - 1).bit_length()
        keys = np.zeros(capacity + 1, np.int64)
        keys[UNSEEN_TILE] = UNSEEN_KEY
        return TileIndex(
            keys=keys,
            n_tiles=MutableCount.zeros(),
            buckets=np.zeros(1 << bucket_bits, np.uint32),
            shift=np.uint64(_KEY_BITS - bucket_bits),
        )


@inlined
def _bucket_of(index: TileIndex, key: int) -> np.uint64:
    """Return the bucket that holds a tile's number, or else the empty one where it belongs."""
    # Unsigned numbers spare Numba its check for negative indices.
    bucket = (np.uint64(key) * _GOLDEN_MULTIPLIER) >> index.shift
    last_bucket = np.uint64(len(index.buckets) - 1)
    while index.buckets[bucket] != UNSEEN_TILE and index.keys[index.buckets[bucket]] != key:
        bucket = (bucket + np.uint64(1)) & last_bucket
    return bucket


@inlined
def number_of(index: TileIndex, key: int) -> int:
    """Return a tile's number. A new one gets the next, or `UNSEEN_TILE` if there is no room."""
    bucket = _bucket_of(index, key)
    has_room = index.n_tiles.value + 1 < len(index.keys)
    if index.buckets[bucket] == UNSEEN_TILE and has_room:
        index.n_tiles.value += 1
        index.keys[index.n_tiles.value] = key
        index.buckets[bucket] = index.n_tiles.value
    return int(index.buckets[bucket])


@inlined
def find_keys(tilings: Tilings, point: Floats, keys: Ints) -> None:
    """Set `keys` to those of the tiles in which a point lies, as `Tilings.keys_of` gives them."""
    for tiling in range(len(keys)):
        keys[tiling] = tiling
    for dim in range(len(point)):
        distance = point[dim] - tilings.origin[dim]
        multiplier = tilings.multipliers[dim]
        for tiling in range(len(keys)):
            tiles_per_unit = tilings.tiles_per_unit[tiling, dim]
            position = _tile_along(distance, tiles_per_unit, tilings.offsets[tiling, dim])
            keys[tiling] += position * multiplier


def add_up_weights(
    tilings: Tilings, index: TileIndex, weights: Floats, point: Floats, keys: Ints, totals: Floats
) -> None:
    """Set `totals` to the sum of the rows of `weights` for a point's tiles, by way of `keys`."""
    find_keys(tilings, point, keys)
    totals[:] = 0
    for key in keys:
        number = index.buckets[_bucket_of(index, key)]
        for column in range(len(totals)):
            totals[column] += weights[number, column]


def add_keys(index: TileIndex, keys: Ints) -> None:
    """Number the tiles of an earlier run, in the order of their `keys`."""
    for key in keys[1:]:
        number_of(index, key)
