"""Numbering the members of a Gymnasium space."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv

from bellmap._util.arrays import as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.learning.learner import BinsLike
from bellmap.model.labels import Labels
from bellmap.model.limits import check_size
from bellmap.model.product import Bins, Product
from bellmap.sources.gym.environment import Env, stock_base

Range = tuple[float, float]

# For each dimension: the range that play really covers, and a number of bins that works.
_KNOWN: dict[type, list[tuple[Range, int]]] = {
    CartPoleEnv: [((-2.4, 2.4), 3), ((-2.0, 2.0), 6), ((-0.21, 0.21), 12), ((-2.0, 2.0), 12)],
    MountainCarEnv: [((-1.2, 0.6), 30), ((-0.07, 0.07), 30)],
}
# Environments write the largest float, or the like, where they mean no bound.
_UNBOUNDED = 1e30


def is_whole(space: spaces.Box) -> bool:
    """Whether a Box holds whole numbers."""
    return np.dtype(space.dtype).kind in "biu"


def size_of(space: spaces.Space[Any]) -> float:
    """Return how many members `finite_labels` would list; infinity where it would refuse."""
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    if isinstance(space, spaces.Tuple):
        return math.prod(float(size_of(part)) for part in space.spaces)
    axes = _axes_of(space)
    return math.inf if axes is None else math.prod(float(len(axis)) for axis in axes)


def _axes_of(space: spaces.Space[Any]) -> list[range] | None:
    if isinstance(space, spaces.MultiDiscrete):
        return list(map(range, space.start.ravel(), (space.start + space.nvec).ravel()))
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Box) and is_whole(space):
        ends = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [range(low, min(high + 1, low + 2**31)) for low, high in ends]
    return None


def finite_labels(space: spaces.Space[Any], what: str) -> Labels:
    """Number the members of a finite space; `what` names them in a refusal."""
    if isinstance(space, spaces.Discrete):
        check_size(states=int(space.n))
        return Labels(range(int(space.start), int(space.start + space.n)))
    axes: Sequence[Sequence[Any]] | None = _axes_of(space)
    if isinstance(space, spaces.Tuple):
        axes = [finite_labels(part, what) for part in space.spaces]
    if axes is None:
        raise BellmapError(
            f"cannot learn with {what} from {space}; they must be Discrete, MultiDiscrete, "
            "MultiBinary or Tuples of them"
        )
    check_size(states=math.prod(map(len, axes)))
    return Product(axes)


def as_sent(space: spaces.Space[Any], label: Any) -> Any:
    """Return an action's label in the form that `step` expects."""
    if isinstance(space, spaces.Tuple):
        return tuple(map(as_sent, space.spaces, label))
    if isinstance(space, spaces.Discrete):
        return label
    return np.array(label, space.dtype).reshape(space.shape or ())


def _ranges_of(env: Env) -> list[Range]:
    """Return the range of each dimension of Box observations; it may be infinite."""
    if known := _KNOWN.get(type(stock_base(env))):
        return [limits for limits, _ in known]
    space = env.observation_space
    assert isinstance(space, spaces.Box)
    ends = np.stack([space.low.ravel(), space.high.ravel()], axis=1).astype(np.float64)
    ends = np.where(np.abs(ends) < _UNBOUNDED, ends, [-np.inf, np.inf])
    return [(low, high) for low, high in ends.tolist()]


def binned(env: Env, bins: BinsLike) -> Bins:
    """Cut Box observations into bins."""
    ranges = _ranges_of(env)
    if bins is None:
        bins = [count for _, count in _KNOWN.get(type(stock_base(env)), [])]
        if not bins:
            raise BellmapError(
                "the observations are continuous: give bins, such as 10, or a state function, "
                "or use the DQN learner"
            )
    if isinstance(bins, numbers.Real):
        bins = [bins] * len(ranges)
    if not isinstance(bins, Sequence | np.ndarray) or len(bins) != len(ranges):
        raise BellmapError(
            f"bins must be one count, or one entry for each of {len(ranges)} dimensions"
        )
    counts = [len(each) - 1 if np.ndim(each) else require_count("bins", each) for each in bins]
    check_size(states=math.prod(counts))
    return Bins([_edges(*each) for each in zip(range(len(bins)), bins, ranges, strict=True)])


def _edges(dimension: int, bins: Any, limits: Range) -> list[float]:
    if np.ndim(bins):
        edges = as_floats("bin edges", bins)
        if (
            edges.ndim > 1
            or len(edges) < 2
            or not (np.isfinite(edges).all() and (np.diff(edges) > 0).all())
        ):
            raise BellmapError(f"the edges of dimension {dimension} must be rising finite numbers")
        return list(edges)
    if not all(map(math.isfinite, limits)):
        raise BellmapError(
            f"dimension {dimension} of the observations is unbounded, so it cannot be cut into "
            "equal bins; give its edges instead, such as numpy.linspace(-2, 2, 11) "
            "(on the command line, -2:2:10)"
        )
    low, high = limits
    return list(np.linspace(low, high if high > low else low + 1, int(bins) + 1))
