"""List the members of a Gymnasium space as labels, cutting a continuous space into bins first."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv

from bellmap._util.arrays import Floats, as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.learning.learner import BinsLike
from bellmap.model.labels import Labels
from bellmap.model.limits import check_size
from bellmap.model.product import Bins, Product
from bellmap.sources.gym.environment import Env, base_if_not_relabelled, variable_names


class BinPreset(NamedTuple):
    """For one dimension, the range that play really covers, and a number of bins that works."""

    low: float
    high: float
    n_bins: int


# "Default settings" in docs/benchmarks.md reports what Q-learning earns with these bins.
_BIN_PRESETS: dict[type, list[BinPreset]] = {
    CartPoleEnv: [
        BinPreset(low=-2.4, high=2.4, n_bins=3),  # The cart's position.
        BinPreset(low=-2.0, high=2.0, n_bins=6),  # The cart's velocity.
        BinPreset(low=-0.21, high=0.21, n_bins=12),  # The pole's angle.
        BinPreset(low=-2.0, high=2.0, n_bins=12),  # The pole's angular velocity.
    ],
    MountainCarEnv: [
        BinPreset(low=-1.2, high=0.6, n_bins=30),  # The car's position.
        BinPreset(low=-0.07, high=0.07, n_bins=30),  # The car's velocity.
    ],
}
# A bound of this size or more counts as none. Environments often write the largest single-precision
# float, about 3e38, where they mean no bound.
_UNBOUNDED = 1e30
# The range of an integer dimension is cut to this length, which is still far too large to list,
# because `len` fails on the whole range of a 64-bit integer.
_MAX_AXIS_LENGTH = 2**31


def is_integer_box(space: spaces.Box) -> bool:
    """Return whether a Box holds integers or booleans, and so has finitely many members."""
    return np.dtype(space.dtype).kind in "biu"


def size_of(space: spaces.Space[Any]) -> float:
    """Return how many members a space has, or infinity if `finite_labels` cannot list its kind."""
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    if isinstance(space, spaces.Tuple):
        return math.prod(float(size_of(part)) for part in space.spaces)
    axes = _integer_axes(space)
    if axes is None:
        return math.inf
    return math.prod(float(len(axis)) for axis in axes)


def finite_labels(space: spaces.Space[Any], role: str) -> Labels:
    """List the members of a finite space. A refusal calls them `role`, such as "actions"."""
    if isinstance(space, spaces.Discrete):
        check_size(states=int(space.n))
        return Labels(range(int(space.start), int(space.start + space.n)))

    axes: Sequence[Sequence[Any]] | None
    if isinstance(space, spaces.Tuple):
        axes = [finite_labels(part, role) for part in space.spaces]
    else:
        axes = _integer_axes(space)
    if axes is None:
        raise BellmapError(
            f"cannot learn with {role} from {space}; they must be Discrete, MultiDiscrete, "
            "MultiBinary or Tuples of them"
        )
    check_size(states=math.prod(len(axis) for axis in axes))
    return Product(axes)


def _integer_axes(space: spaces.Space[Any]) -> list[range] | None:
    """Return the values of each entry in a space of integer arrays, or None for another space."""
    if isinstance(space, spaces.MultiDiscrete):
        starts = space.start.ravel()
        stops = (space.start + space.nvec).ravel()
        return [range(start, stop) for start, stop in zip(starts, stops, strict=True)]
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Box) and is_integer_box(space):
        bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [range(low, min(high + 1, low + _MAX_AXIS_LENGTH)) for low, high in bounds]
    return None


def to_env_action(space: spaces.Space[Any], label: Any) -> Any:
    """Return an action's label in the form that the environment's `step` expects."""
    if isinstance(space, spaces.Tuple):
        return tuple(map(to_env_action, space.spaces, label))
    if isinstance(space, spaces.Discrete):
        return label
    return np.array(label, space.dtype).reshape(space.shape or ())


def bins_of(env: Env, bins: BinsLike) -> Bins:
    """Cut an environment's Box observations into bins.

    `bins` is one count for all dimensions, or else a count or a list of edges for each of them.
    If it is None, the environment must be one that has presets.
    """
    presets = _BIN_PRESETS.get(type(base_if_not_relabelled(env)))
    if presets is None:
        bounds = bounds_of(env.observation_space).tolist()
    else:
        bounds = [(preset.low, preset.high) for preset in presets]
    n_dims = len(bounds)

    if bins is None:
        if presets is None:
            raise BellmapError(
                "the observations are continuous: give bins, such as 10, or a state function, "
                "or use a learner that takes features, such as sarsa-lambda, or DQN"
            )
        bins = [preset.n_bins for preset in presets]
    elif isinstance(bins, numbers.Real):
        bins = [bins] * n_dims
    if not isinstance(bins, Sequence | np.ndarray) or len(bins) != n_dims:
        raise BellmapError(f"bins must be one count, or one entry for each of {n_dims} dimensions")

    # The size is checked first, because a huge count would allocate a huge list of edges.
    check_size(states=math.prod(_count_bins(entry) for entry in bins))
    edges = []
    for dim, entry in enumerate(bins):
        if np.ndim(entry) == 0:
            low, high = bounds[dim]
            edges.append(_equal_edges(dim, int(entry), low, high))
        else:
            edges.append(_checked_edges(dim, entry))
    return Bins(edges)


def bounds_of(space: spaces.Space[Any]) -> Floats:
    """Return a row for each number in an observation, with its low and its high end.

    Either may be infinite. The rows are in the order of `point_of`.
    """
    if isinstance(space, spaces.Box):
        bounds = np.stack([space.low.ravel(), space.high.ravel()], axis=1).astype(np.float64)
        return np.where(np.abs(bounds) < _UNBOUNDED, bounds, [-np.inf, np.inf])
    if isinstance(space, spaces.Discrete):
        return np.array([[space.start, space.start + space.n - 1]], np.float64)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.concatenate([bounds_of(part) for part in _parts_of(space)])
    axes = _integer_axes(space)
    if axes is None:
        raise BellmapError(f"features need observations that are made of numbers, unlike {space}")
    return np.array([[axis[0], axis[-1]] for axis in axes], np.float64)


def dimension_names(env: Env) -> tuple[str, ...] | None:
    """Return a name for each number in an observation, if the environment or its keys give any."""
    space = env.observation_space
    if not isinstance(space, spaces.Dict):
        return variable_names(env)
    names = []
    for key in sorted(space.keys()):
        size = len(bounds_of(space[key]))
        names += [str(key)] if size == 1 else [f"{key}[{position}]" for position in range(size)]
    return tuple(names)


def is_continuous(space: spaces.Space[Any]) -> bool:
    """Return whether a space, or any part of it, is a Box of real numbers."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return any(is_continuous(part) for part in _parts_of(space))
    return isinstance(space, spaces.Box) and not is_integer_box(space)


def _parts_of(space: Any) -> list[spaces.Space[Any]]:
    """Return the parts of a Tuple, or those of a Dict in the order of their keys."""
    if isinstance(space, spaces.Dict):
        return [space[key] for key in sorted(space.keys())]
    return list(space.spaces)


def _count_bins(count_or_edges: Any) -> int:
    if np.ndim(count_or_edges) == 0:
        return require_count("bins", count_or_edges)
    return len(count_or_edges) - 1


def _equal_edges(dim: int, n_bins: int, low: float, high: float) -> list[float]:
    """Return the edges of `n_bins` equal bins from `low` to `high`."""
    if not (math.isfinite(low) and math.isfinite(high)):
        raise BellmapError(
            f"dimension {dim} of the observations is unbounded, so it cannot be cut into "
            "equal bins; give its edges instead, such as numpy.linspace(-2, 2, 11) "
            "(on the command line, -2:2:10)"
        )
    if high <= low:
        # Edges must rise, even in a dimension that has only one value.
        high = low + 1
    return list(np.linspace(low, high, n_bins + 1))


def _checked_edges(dim: int, raw_edges: Any) -> list[float]:
    """Return the user's edges as floats, refusing any that do not mark out bins."""
    edges = as_floats("bin edges", raw_edges)
    is_list = edges.ndim == 1 and len(edges) >= 2
    if not (is_list and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise BellmapError(f"the edges of dimension {dim} must be rising finite numbers")
    return list(edges)
