"""Lay out the tilings that a `Tiles` asks for, over the ranges of some dimensions.

"Linear features" in docs/benchmarks.md measures the defaults. Run benchmarks/features.py after
changing any of them.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.features import Tiles
from bellmap.results.features import Tilings

# In more dimensions than this, a few dozen tilings miss too many of the combinations that matter.
MAX_DIMENSIONS = 16
_DEFAULT_TILINGS = 32
# The default tilings look at these numbers of dimensions in turn, as in Sutton's (1996) Acrobot.
# A tiling over a few dimensions generalises over the rest, and one over more tells states apart.
_GROUP_SIZES = (2, 3, 4, 5)
# A middling tiling over one dimension has this many tiles. Over k, it has k^0.5 times fewer a side.
_TILES_IN_ONE_DIMENSION = 13
# The finest tilings have about this many times as many tiles a side as the coarsest. Coarse ones
# learn quickly and fine ones exactly, so the mixture forgives a range that is misjudged.
_FINEST_TO_COARSEST = 3
# In picking a group, a dimension's uses count for this much beside its meetings with the others.
_WEIGHT_OF_USES = 0.3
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
    """Return the tiles that span each range, as an array of tilings x dimensions.

    A count of 0 means that the tiling ignores the dimension.
    """
    counts = np.zeros((n_tilings, n_dims))
    meetings = np.zeros((n_dims, n_dims))
    for tiling in range(n_tilings):
        size = min(_GROUP_SIZES[tiling % len(_GROUP_SIZES)], n_dims)
        if n_tilings < _DEFAULT_TILINGS:
            # So few tilings might leave out a dimension, or a combination that matters.
            size = n_dims
        group = _rarest_group(meetings, size)
        meetings[np.ix_(group, group)] += 1
        fineness = _FINEST_TO_COARSEST ** ((tiling + 0.5) / n_tilings - 0.5)
        counts[tiling, group] = fineness * _TILES_IN_ONE_DIMENSION / np.sqrt(size)
    return counts


def _rarest_group(meetings: Floats, size: int) -> list[int]:
    """Pick dimensions one by one, each the one that has least often been with those before it.

    `meetings[i, j]` counts the tilings so far that look at both dimension i and dimension j.
    """
    group: list[int] = []
    for _ in range(size):
        familiarity = _WEIGHT_OF_USES * meetings.diagonal() + meetings[group].sum(axis=0)
        familiarity[group] = np.inf
        group.append(int(familiarity.argmin()))
    return group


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
