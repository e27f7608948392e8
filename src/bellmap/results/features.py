"""The features of continuous observations as plain data, which needs only NumPy.

A *point* is an observation's numbers in one row. A linear function of its features x is
Q(s, a) = sum over i of x_i(s) x w(i, a), from Sutton and Barto's sections 9.4 and 10.1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, as_floats
from bellmap._util.errors import BellmapError

# A point that is more tiles than this from the origin counts as this far, so no key can overflow.
FARTHEST_TILE = 2.0**15
# The number of every tile that training never met. Its weights keep their first values.
UNSEEN_TILE = 0
# Its key is below that of any real tile.
UNSEEN_KEY = np.iinfo(np.int64).min


def point_of(observation: Any) -> Floats:
    """Return the numbers of an observation in one row. A mapping's parts go in key order."""
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list) and len(observation) > 0:
        return np.concatenate([point_of(part) for part in observation])
    return as_floats("an observation", observation).ravel()


def tile_along(distance: Any, tiles_per_unit: Any, offset: Any) -> Any:
    """Return the tile that lies at a distance from the origin, along one dimension.

    It takes numbers or arrays. The learning loop compiles it, so it keeps to what Numba supports.
    """
    position = distance * tiles_per_unit + offset
    position = np.minimum(np.maximum(position, -FARTHEST_TILE), FARTHEST_TILE)
    return np.int64(np.floor(position))


class Tilings(NamedTuple):
    """Endless grids of tiles, each shifted from the others (Sutton and Barto, section 9.5.4).

    A point lies in one tile of each tiling. That tile's *key* is the number of the tiling, plus the
    sum over the dimensions of its position times a large multiplier.

    Attributes:
        origin: For each dimension, where positions are measured from.
        tiles_per_unit: An array of tilings x dimensions. It is 0 where a tiling ignores one.
        offsets: An array of tilings x dimensions, with each shift as a share of a tile.
        multipliers: One for each dimension.
    """

    origin: Floats
    tiles_per_unit: Floats
    offsets: Floats
    multipliers: Ints

    def keys_of(self, points: Floats) -> Ints:
        """Return the key of the tile in each tiling, for one point or for each row of points."""
        distances = (points - self.origin)[..., np.newaxis, :]
        positions = tile_along(distances, self.tiles_per_unit, self.offsets)
        return np.asarray(positions @ self.multipliers + np.arange(len(self.offsets)))


@dataclass(frozen=True, eq=False, repr=False)
class TileFeatures:
    """Features that are 1 for the tiles in which a point lies, and 0 for all the others.

    Attributes:
        tilings: The tiles.
        keys: By number, `UNSEEN_KEY` and then the keys of the tiles that training met, rising.
    """

    tilings: Tilings
    keys: Ints

    def times(self, points: Floats, weights: Floats) -> Floats:
        """Return features x weights, for one point or for each row of points."""
        keys = self.tilings.keys_of(points)
        numbers = self.keys.searchsorted(keys, side="right") - 1
        is_seen = self.keys[numbers] == keys
        numbers = np.where(is_seen, numbers, UNSEEN_TILE)
        return np.asarray(weights.take(numbers, axis=0).sum(axis=-2))


@dataclass(frozen=True, repr=False)
class FunctionFeatures:
    """Features that a user's function gives.

    Attributes:
        name: The function's name.
        function: It takes a state or a point. It is None in a result that was opened from a file,
            since files hold no code.
    """

    name: str
    function: Callable[[Any], Any] | None = None

    def __str__(self) -> str:
        return self.name

    def vector(self, state: Any, length: int | None = None) -> Floats:
        """Call the function, and refuse anything but finite numbers, of which `length` are due."""
        if self.function is None:
            raise BellmapError(
                f"a saved run holds the weights but not the function {self.name}; "
                f"its Q-values are {self.name}(observation) @ run.weights"
            )
        vector = as_floats(f"the features that {self.name} gives", self.function(state)).ravel()
        if len(vector) == 0 or not np.isfinite(vector).all():
            raise BellmapError(f"the features of {state!r} must be finite numbers, not {vector}")
        if length is not None and len(vector) != length:
            raise BellmapError(
                f"{self.name} gives {len(vector):,} features for {state!r}, "
                f"but {length:,} for other states"
            )
        return vector

    def times(self, points: Floats, weights: Floats) -> Floats:
        """Return features x weights, for one point or for each row of points."""
        rows = np.reshape(points, (-1, points.shape[-1]))
        products = [self.vector(point, len(weights)) @ weights for point in rows]
        return np.reshape(products, (*points.shape[:-1], -1))
