"""Turn the observations of a live environment into features, while the loop runs.

The task puts each observation's numbers into `point`, and gives it a row of the `Features`. Tiles
are then found in compiled code. A user's function is called in Python.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled, inlined
from bellmap.learning import approximation
from bellmap.learning.approximation import Approximation, check_entries
from bellmap.learning.engine.callback import FAILED, Channel
from bellmap.learning.engine.optimism import RecentRewards, add_reward
from bellmap.learning.engine.samplers import LIVE_FUNCTIONS, WorldFunctions, reset_live, step_live
from bellmap.learning.engine.tile_index import (
    TileIndex,
    add_keys,
    add_up_weights,
    find_keys,
    number_of,
)
from bellmap.learning.feature_defaults import UpdateDefaults
from bellmap.learning.features import Tiles
from bellmap.learning.rules.linear import Features, RewardRange
from bellmap.results.features import UNSEEN_TILE, FunctionFeatures, TileFeatures, Tilings

# These bound the memory of a run: an array over the weights takes at most 64 MB.
MAX_TILES = 1 << 20
_MAX_WEIGHTS = 1 << 23


class Shape(NamedTuple):
    """The sizes that the features of a run must have."""

    n_rows: int
    """How many observations the loop needs at once."""
    n_actions: int
    n_columns: int


class Encoder(ABC):
    """Fills in the features of observations, and gives them to a result at the end."""

    approximation: Approximation
    world_functions: WorldFunctions
    encode_in_python: Callable[[int], None] | None = None
    """Puts the features of `point` into a row. It is None if compiled code does that."""

    def __init__(self, n_dims: int) -> None:
        self.point = np.zeros(n_dims)

    @abstractmethod
    def world(self, channel: Channel) -> Any:
        """Return what the loop passes to `world_functions`."""

    @abstractmethod
    def multiplier(self, weights: Floats) -> Callable[[Any], Floats]:
        """Return a function from a point to its features x `weights`, which is quick to call.

        `weights` is an array of features x columns, in the loop's numbering.
        """

    @abstractmethod
    def start_at(self, value: float) -> None:
        """Set the weights so that every Q-value is as near to `value` as the features allow."""

    @abstractmethod
    def learned_features(self) -> tuple[TileFeatures | FunctionFeatures, Ints]:
        """Return the features as a result keeps them, and the loop's number for each."""

    @property
    def note(self) -> str | None:
        """What a reader of the run should know about its features."""
        return None


def _empty_features(shape: Shape, n_active: int, is_binary: bool) -> Features:
    check_entries("steps of an episode x features", shape.n_rows * n_active)
    pairs = np.arange(shape.n_rows * shape.n_actions, dtype=np.int32)
    return Features(
        number=np.zeros((shape.n_rows, n_active), np.int64),
        value=np.zeros((shape.n_rows, n_active)),
        pair_state=pairs // shape.n_actions,
        pair_column=pairs % shape.n_columns,
        n_columns=shape.n_columns,
        is_binary=is_binary,
        rewards=RewardRange.zeros(),
    )


class FunctionEncoder(Encoder):
    """Calls a user's function. Some points of random play show the size of its features."""

    world_functions = LIVE_FUNCTIONS

    def __init__(self, function: FunctionFeatures, points: Floats, shape: Shape) -> None:
        super().__init__(points.shape[1])
        self._function = function
        self.encode_in_python = self._call_function
        self._n_features = len(function.vector(points[0].copy()))
        check_entries("steps of random play x features", len(points) * self._n_features)
        self._sample = np.array([function.vector(point, self._n_features) for point in points])
        is_binary = approximation.are_binary(self._sample)
        features = _empty_features(shape, self._n_features, is_binary)
        features.number[:] = np.arange(self._n_features)
        squared_norm = approximation.largest_squared_norm(self._sample)
        check_entries("features x actions", self._n_features * shape.n_columns)
        weights = np.zeros(self._n_features * shape.n_columns)
        self.approximation = Approximation(function, features, weights, squared_norm)

    def world(self, channel: Channel) -> Channel:
        return channel

    def _call_function(self, row: int) -> None:
        vector = self._function.vector(self.point.copy(), self._n_features)
        self.approximation.features.value[row] = vector

    def multiplier(self, weights: Floats) -> Callable[[Any], Floats]:
        return lambda point: self._function.times(np.array(point, np.float64), weights)

    def start_at(self, value: float) -> None:
        targets = np.full((len(self._sample), 1), value)
        weights = self.approximation.by_feature(self.approximation.weights)
        weights[:] = np.linalg.lstsq(self._sample, targets)[0]

    def learned_features(self) -> tuple[FunctionFeatures, Ints]:
        return self._function, np.arange(self._n_features)


class TiledWorld(NamedTuple):
    """A live environment, with what compiled code needs to find the tiles of its observations."""

    channel: Channel
    point: Floats
    tilings: Tilings
    tiles: TileIndex
    number: Ints
    value: Floats
    recent_rewards: RecentRewards


@inlined
def _find_tiles(world: TiledWorld, row: int) -> int:
    """Put the tiles of the point into a row of the features, and return it, or else `FAILED`."""
    for dim in range(len(world.point)):
        if not np.isfinite(world.point[dim]):
            return FAILED
    # The row holds each tile's key until its number takes that place.
    numbers = world.number[row]
    find_keys(world.tilings, world.point, numbers)
    for tiling in range(len(numbers)):
        number = number_of(world.tiles, numbers[tiling])
        numbers[tiling] = number
        # A tile for which there was no room is left out.
        world.value[row, tiling] = 0.0 if number == UNSEEN_TILE else 1.0
    return row


@inlined
def reset_tiled(world: TiledWorld) -> int:
    """Have Python reset the environment, and find the tiles of its observation."""
    row = reset_live(world.channel)
    if row >= 0:
        row = _find_tiles(world, row)
    return row


@inlined
def step_tiled(world: TiledWorld, pair: int) -> tuple[int, float, bool, bool]:
    """Have Python step the environment, and find the tiles of its observation if it goes on."""
    row, reward, terminated, truncated = step_live(world.channel, pair)
    add_reward(world.recent_rewards, reward, terminated)
    if row >= 0 and not terminated:
        row = _find_tiles(world, row)
    return row, reward, terminated, truncated


class TileEncoder(Encoder):
    """Numbers the tiles as they are met, up to a limit."""

    world_functions = WorldFunctions(reset_tiled, step_tiled)

    def __init__(
        self, tiles: Tiles, tilings: Tilings, shape: Shape, defaults: UpdateDefaults
    ) -> None:
        n_tilings, n_dims = tilings.offsets.shape
        super().__init__(n_dims)
        # Arrays that were opened from a file are read-only, which is another type to Numba. In
        # Fortran's order, the processor can work on several tilings at once.
        self._tilings = Tilings(*(np.array(array, order="F") for array in tilings))
        self.recent_rewards = RecentRewards.zeros()
        self._capacity = min(MAX_TILES, _MAX_WEIGHTS // shape.n_columns)
        self._tiles = TileIndex.empty(self._capacity)
        features = _empty_features(shape, n_tilings, is_binary=True)
        weights = np.zeros((self._capacity + 1) * shape.n_columns)
        self.approximation = Approximation(tiles, features, weights, n_tilings, defaults)

    def expect(self, keys: Ints) -> None:
        """Number the tiles of an earlier run as that run did."""
        compiled(add_keys)(self._tiles, keys)

    def world(self, channel: Channel) -> TiledWorld:
        features = self.approximation.features
        return TiledWorld(
            channel=channel,
            point=self.point,
            tilings=self._tilings,
            tiles=self._tiles,
            number=features.number,
            value=features.value,
            recent_rewards=self.recent_rewards,
        )

    def multiplier(self, weights: Floats) -> Callable[[Any], Floats]:
        point = np.zeros(len(self.point))
        keys = np.zeros(len(self._tilings.offsets), np.int64)
        totals = np.zeros(weights.shape[1])
        arguments = (self._tilings, self._tiles, weights, point, keys, totals)
        kernel = compiled(add_up_weights, allocates=False)
        if hasattr(kernel, "compile"):  # NUMBA_DISABLE_JIT leaves a plain function.
            # Working out the types at every call would take longer than a step.
            kernel = kernel.compile(tuple(map(numba.typeof, arguments)))
        add_up = partial(kernel, *arguments)

        def multiply(new_point: Any) -> Floats:
            point[...] = new_point
            add_up()
            return totals

        return multiply

    def start_at(self, value: float) -> None:
        self.approximation.weights[:] = value / self.approximation.squared_norm

    def learned_features(self) -> tuple[TileFeatures, Ints]:
        keys = self._tiles.keys[: self._tiles.n_tiles.value + 1]
        order = np.argsort(keys)
        tilings = Tilings(*map(np.ascontiguousarray, self._tilings))
        return TileFeatures(tilings, keys[order]), order

    @property
    def note(self) -> str | None:
        if self._tiles.n_tiles.value < self._capacity:
            return None
        return (
            f"it met more than the {self._capacity:,} tiles that there is room for, and left out "
            "the later ones; give fewer tiles, or use the learner DQN"
        )
