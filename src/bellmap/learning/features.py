"""Describe the features that a learner's values are linear in: tiles, or a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.mdp import MDP
from bellmap.results.features import FARTHEST_TILE, FunctionFeatures
from bellmap.results.linear import LinearRun

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# A step costs in proportion to the tilings. Over a few dozen, more of them gain little.
_MAX_TILINGS = 1024
_MAX_TILES = int(FARTHEST_TILE) // 2


@dataclass(frozen=True)
class Tiles:
    """Tile coding, which makes features of states that are numbers or tuples of numbers.

    A tiling is a grid of equal tiles, and each tiling is shifted a little from the others. A state
    lies in one tile of each, and its value is the sum of those tiles' weights. So what is learned
    about a state also teaches its neighbours. See Sutton and Barto, section 9.5.4.

    Give it to a learner as `features`. The learner's `alpha` is divided by the number of tilings,
    so that it is the share of an error that an update corrects, as in a table.

    Args:
        tilings: The number of tilings, which is 32 by default.
        tiles: How many tiles span the range of a dimension: one count, or one for each dimension.
            By default some tilings are coarse and some fine, and if there are at least 32, each
            looks at 2 to 5 of the dimensions.
        low: Where the range of each dimension begins. By default it comes from a model's states,
            or from an environment's bounds together with some random play.
        high: Where each range ends. The tiles go on beyond the range, which only sets their size.

    Raises:
        BellmapError: If a count is not a whole number of at least 1, or if `low` and `high` are not
            given together, with each low below its high.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.Sarsa(features=bm.Tiles(tilings=4, tiles=2))
        >>> bm.learn(bm.lineworld(9, gamma=0.9), learner, steps=20_000).action(4)
        1
    """

    tilings: int | None = None
    tiles: int | Sequence[int] | None = None
    low: float | Sequence[float] | None = None
    high: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        """Check the settings, and store any sequence as a tuple."""
        if self.tilings is not None:
            self._set("tilings", require_count("tilings", self.tilings, 1, _MAX_TILINGS))
        if self.tiles is not None:
            counts = np.ravel(np.array(self.tiles, object)).tolist()
            counts = [require_count("tiles", count, 1, _MAX_TILES) for count in counts]
            self._set("tiles", counts[0] if np.ndim(self.tiles) == 0 else tuple(counts))
        if (self.low is None) != (self.high is None):
            raise BellmapError("give Tiles both low and high, or neither")
        if self.low is not None:
            self._check_range()

    def _check_range(self) -> None:
        low = as_floats("low", self.low).ravel()
        high = as_floats("high", self.high).ravel()
        if len(low) != len(high):
            raise BellmapError(f"low has {len(low)} numbers, but high has {len(high)}")
        if not (np.isfinite(low) & np.isfinite(high) & (low < high)).all():
            raise BellmapError("low and high must be finite, with each low below its high")
        self._set("low", tuple(low.tolist()))
        self._set("high", tuple(high.tolist()))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def __str__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [f"{name}={value}" for name, value in values.items() if value is not None]
        if not given:
            return "tiles"
        return f"tiles({','.join(given)})".replace(" ", "")


FeatureSet = Tiles | FunctionFeatures
# What a user may give as `features`.
FeaturesLike = FeatureSet | Callable[[Any], Any] | str


def gets_tiles(source: "MDP | Env", bins: object, state: object, start_from: object) -> bool:
    """Return whether the observations are continuous, and no argument of `learn` makes a table."""
    if isinstance(source, MDP) or bins is not None or state is not None:
        return False
    if start_from is not None and not isinstance(start_from, LinearRun):
        return False
    from bellmap.learning.envs.observations import is_continuous  # This loads Gymnasium.

    return is_continuous(source.observation_space)


def checked_features(features: object) -> FeatureSet:
    """Return the setting `features` in its standard form."""
    if isinstance(features, Tiles | FunctionFeatures):
        return features
    if features is Tiles or (isinstance(features, str) and features.casefold() == "tiles"):
        return Tiles()
    if callable(features):
        name = getattr(features, "__name__", type(features).__name__)
        return FunctionFeatures(name, features)
    raise BellmapError(
        f"features must be Tiles(), or a function from a state to a vector, not {features!r:.60}"
    )
