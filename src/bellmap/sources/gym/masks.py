"""Reading an environment's action masks, in Gymnasium's forms and in sb3-contrib's."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs import toy_text

from bellmap._util.arrays import Flags
from bellmap._util.errors import BellmapError
from bellmap.sources.gym.environment import Env

# In Gymnasium's mask of a MultiBinary space, 0 and 1 fix a switch, and this leaves it free.
_FREE = 2


class Masks:
    """Which actions an environment allows: by an `action_mask`, or else `action_masks()`."""

    def __init__(self, env: Env) -> None:
        # Taxi's mask is only advice.
        self._binding = not isinstance(env.unwrapped, toy_text.TaxiEnv)
        self._method = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
        self._space = env.action_space

    def now(self, observation: Any, info: dict[str, Any], last: bool = False) -> Flags | None:
        """Return the mask after a step or a reset, if any. That of the `last` step may be empty.

        It has a flag for each whole action, with the last of an action's parts changing fastest.
        """
        mask = info.get("action_mask")
        if mask is None and isinstance(observation, dict):
            mask = observation.get("action_mask")
        is_from_method = False
        if mask is None and callable(self._method):
            mask = self._method()
            is_from_method = True
        if mask is None or not self._binding:
            return None
        legal = _legal(self._space, mask, is_from_method)
        if np.count_nonzero(legal):
            return legal
        if last:
            return None
        raise BellmapError("the action mask allows no action, but the episode has not ended")


def _legal(space: spaces.Space[Any], mask: Any, is_from_method: bool) -> Flags:
    """`action_masks()` is sb3-contrib's method, so a flat mask from it follows that convention."""
    array = _as_array(mask)
    if isinstance(space, spaces.Discrete):
        if array is None or array.size != space.n:
            raise _misfit(space, mask, "one flag for each action")
        return _flags(array)
    sizes = _sizes_of(space, mask)
    if isinstance(space, spaces.MultiBinary) and array is not None and array.shape == space.shape:
        return _of_switches(array)
    if array is not None and array.shape == (sum(sizes),):
        if len(sizes) > 1 and sum(sizes) == math.prod(sizes) and not is_from_method:
            raise _ambiguous(space, mask)
        return _combined(np.split(_flags(array), np.cumsum(sizes[:-1])))
    if array is not None and array.shape == sizes and not isinstance(mask, tuple):
        if sizes == (2, 2):
            raise _ambiguous(space, mask)
        return _flags(array)
    parts = _parts_of(space)
    is_listed = isinstance(mask, tuple | list) or (isinstance(mask, np.ndarray) and mask.ndim > 0)
    if not is_listed or len(mask) != len(parts):
        needed = (
            f"a tuple with a mask for each of the {len(parts)} parts, their {sum(sizes)} flags in "
            f"one row, or an array of shape {sizes} with a flag for each combination"
        )
        raise _misfit(space, mask, needed)
    return _combined([_of_part(part, flags) for part, flags in zip(parts, mask, strict=True)])


def _of_part(part: spaces.Space[Any], mask: Any) -> Flags:
    if mask is None:
        return np.ones(math.prod(_sizes_of(part, mask)), bool)
    return _legal(part, mask, is_from_method=False)


def _parts_of(space: spaces.Space[Any]) -> Sequence[spaces.Space[Any]]:
    if isinstance(space, spaces.Tuple):
        return space.spaces
    if isinstance(space, spaces.MultiDiscrete):
        return [
            spaces.MultiDiscrete(row) if np.ndim(row) else spaces.Discrete(row)
            for row in space.nvec
        ]
    return [spaces.Discrete(2)] * math.prod(space.shape or ())


def _sizes_of(space: spaces.Space[Any], mask: Any) -> tuple[int, ...]:
    """Return the number of values of each choice that an action is made of."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        return (2,) * math.prod(space.shape)
    if isinstance(space, spaces.Tuple):
        return tuple(size for part in space.spaces for size in _sizes_of(part, mask))
    raise _misfit(space, mask, "Discrete, MultiDiscrete or MultiBinary actions, or Tuples of them")


def _of_switches(mask: Any) -> Flags:
    settings = mask.ravel().tolist()
    if not set(settings) <= {0, 1, _FREE} or (1 in settings and _FREE not in settings):
        raise BellmapError(
            f"in the action mask {mask!r}, a 1 could mean that a switch may be on, or that it must "
            "be; give a tuple with two flags for each switch: whether it may be off, and on"
        )
    return _combined([np.array([setting != 1, setting != 0]) for setting in settings])


def _combined(parts: Sequence[Flags]) -> Flags:
    """Allow each combination of choices that are all allowed."""
    return np.asarray(functools.reduce(np.logical_and.outer, parts)).ravel()


def _as_array(mask: Any) -> Any:
    """Return a mask as one array of numbers, or None if it is ragged or holds anything else."""
    try:
        array = np.asarray(mask)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def _flags(array: Any) -> Flags:
    flags = np.asarray(array, bool)
    # A list of the legal actions, or 0 and -inf to add to logits, must not pass for flags.
    if flags is not array and np.count_nonzero(flags != array):
        raise BellmapError(
            f"the action mask {array!r} holds numbers other than 0 and 1; give true or 1 for each "
            "action that is allowed, and false or 0 for the others"
        )
    return flags.ravel()


def _misfit(space: spaces.Space[Any], mask: Any, needed: str) -> BellmapError:
    return BellmapError(f"the action mask {mask!r} does not fit {space}; it needs {needed}")


def _ambiguous(space: spaces.Space[Any], mask: Any) -> BellmapError:
    return BellmapError(
        f"the action mask {mask!r} could flag the values of each part of {space}, or their "
        "combinations; give a tuple with a mask for each part, or use Discrete actions"
    )
