"""Lay out the tilings that a `Tiles` asks for, over the ranges of some dimensions.

"Linear features" in docs/benchmarks.md measures the defaults. Run benchmarks/features.py after
changing any of them.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.features import Tiles
from bellmap.results.features import Tilings

# In more dimensions than this, tiles generalise too little to learn in any usual budget.
MAX_DIMENSIONS = 16
_DEFAULT_TILINGS = 16
# The default tiles along each side, for 1, 2, 3 ... dimensions. Any more get the last number.
_DEFAULT_TILES = (16, 8, 6, 6, 4)
# Multipliers are random numbers below this, so two tiles hardly ever share a key. A position takes
# 16 bits and the sum over the dimensions 4, so a key fits 64.
_MULTIPLIER_LIMIT = 2**42


def check_dimensions(n_dims: int) -> None:
    """Refuse states that have too many numbers for tiles."""
    if n_dims > MAX_DIMENSIONS:
        raise BellmapError(
            f"a state has {n_dims:,} numbers, and tiles can take {MAX_DIMENSIONS}; use the learner "
            "DQN, or give features, a function from a state to a vector"
        )


def lay_out(tiles: Tiles, low: Floats, high: Floats) -> Tilings:
    """Return the tilings for the ranges from `low` to `high`, unless `tiles` has its own."""
    n_dims = len(low)
    check_dimensions(n_dims)
    if tiles.low is not None:
        low = _for_each_dimension("low", tiles.low, n_dims)
        high = _for_each_dimension("high", tiles.high, n_dims)
    n_tilings = tiles.tilings or _DEFAULT_TILINGS
    if tiles.tiles is None:
        counts = _default_counts(n_tilings, n_dims)
    else:
        counts = np.tile(_for_each_dimension("tiles", tiles.tiles, n_dims), (n_tilings, 1))

    # A dimension that never varied has no scale of its own.
    spans = np.where(high > low, high - low, 1.0)
    return Tilings(
        origin=low,
        tiles_per_unit=counts / spans,
        offsets=_offsets(n_tilings, n_dims),
        multipliers=_multipliers(n_dims),
    )


def _default_counts(n_tilings: int, n_dims: int) -> Floats:
    """Return the tiles that span each range, as an array of tilings x dimensions."""
    count = _DEFAULT_TILES[min(n_dims, len(_DEFAULT_TILES)) - 1]
    return np.full((n_tilings, n_dims), float(count))


def _offsets(n_tilings: int, n_dims: int) -> Floats:
    """Shift each tiling by (1, 3, 5, ...) / tilings from the last, as Miller and Glanz (1996) do.

    Equal shifts in every dimension would make values spread along the diagonal.
    """
    odd_numbers = 2 * np.arange(n_dims) + 1
    return np.outer(np.arange(n_tilings), odd_numbers) % n_tilings / n_tilings


def _multipliers(n_dims: int) -> Ints:
    generator = np.random.default_rng(0)
    return generator.integers(_MULTIPLIER_LIMIT // 2, _MULTIPLIER_LIMIT, n_dims)


def _for_each_dimension(name: str, numbers: object, n_dims: int) -> Floats:
    """Return a setting of `Tiles`, which is one number or one for each dimension, as the latter."""
    values = np.ravel(np.array(numbers, np.float64))
    if len(values) not in (1, n_dims):
        raise BellmapError(f"{name} has {len(values)} numbers, but a state has {n_dims}")
    return np.broadcast_to(values, n_dims).copy()
