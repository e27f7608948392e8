"""Reads an environment's action masks, in Gymnasium's forms and in sb3-contrib's.

An action may be made of several choices, as in a MultiDiscrete space. Whatever form its mask has,
the result here is one flag for each whole action, with the last choice changing fastest. A mask
that could be read in two ways is refused.
"""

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

# These are the settings of a switch in Gymnasium's mask of a MultiBinary space.
_FIXED_OFF = 0
_FIXED_ON = 1
_FREE = 2


class ActionMaskReader:
    """Tells which actions an environment allows.

    The mask is `info["action_mask"]`, or else `observation["action_mask"]`, or else the result of
    the environment's method `action_masks()`.
    """

    def __init__(self, env: Env) -> None:
        # Taxi's mask is only advice: the actions that it rules out can still be taken.
        self._is_binding = not isinstance(env.unwrapped, toy_text.TaxiEnv)
        self._mask_method = None
        if env.has_wrapper_attr("action_masks"):
            self._mask_method = env.get_wrapper_attr("action_masks")
        self.has_method = callable(self._mask_method)
        self._action_space = env.action_space

    def allowed_actions(
        self, observation: Any, info: dict[str, Any], last: bool = False
    ) -> Flags | None:
        """Return a flag for each action after a step or a reset, or None if there is no mask.

        Args:
            observation: The observation that the environment returned.
            info: The `info` that came with it.
            last: Whether the episode stops here. The mask may then allow nothing, which gives None.
        """
        mask = info.get("action_mask")
        if mask is None and isinstance(observation, dict):
            mask = observation.get("action_mask")
        is_from_method = False
        if mask is None and callable(self._mask_method):
            mask = self._mask_method()
            is_from_method = True
        if mask is None or not self._is_binding:
            return None
        is_allowed = _read_mask(self._action_space, mask, is_from_method)
        if np.count_nonzero(is_allowed) > 0:
            return is_allowed
        if last:
            return None
        raise BellmapError("the action mask allows no action, but the episode has not ended")


def _read_mask(space: spaces.Space[Any], mask: Any, is_from_method: bool) -> Flags:
    """Return a flag for each whole action of `space`.

    `is_from_method` says that the mask came from `action_masks()`. That is sb3-contrib's method,
    so a flat mask from it is known to hold the flags of each choice in turn.
    """
    array = _as_array(mask)
    if isinstance(space, spaces.Discrete):
        if array is None or array.size != space.n:
            raise _misfit_error(space, mask, "one flag for each action")
        return _as_flags(array)

    sizes = _choice_sizes(space, mask)
    shape = None if array is None else array.shape
    if isinstance(space, spaces.MultiBinary) and shape == space.shape:
        return _read_switch_settings(array)

    if shape == (sum(sizes),):
        # The flags of all choices stand in one row.
        could_flag_combinations = len(sizes) > 1 and sum(sizes) == math.prod(sizes)
        if could_flag_combinations and not is_from_method:
            raise _ambiguity_error(space, mask)
        flags_per_choice = np.split(_as_flags(array), np.cumsum(sizes[:-1]))
        return _allowed_combinations(flags_per_choice)

    if shape == sizes and not isinstance(mask, tuple):
        # There is an axis for each choice. But 2 x 2 could also be a row for each choice.
        if sizes == (2, 2):
            raise _ambiguity_error(space, mask)
        return _as_flags(array)

    # What remains is Gymnasium's form, with a mask for each part of the space.
    parts = _parts_of(space)
    is_sequence = isinstance(mask, tuple | list) or (isinstance(mask, np.ndarray) and mask.ndim > 0)
    if not is_sequence or len(mask) != len(parts):
        needed = (
            f"a tuple with a mask for each of the {len(parts)} parts, their {sum(sizes)} flags in "
            f"one row, or an array of shape {sizes} with a flag for each combination"
        )
        raise _misfit_error(space, mask, needed)
    return _allowed_combinations(list(map(_read_mask_of_part, parts, mask)))


def _read_mask_of_part(part: spaces.Space[Any], mask: Any) -> Flags:
    """Return a flag for each value of one part of a space. A mask of None allows them all."""
    if mask is None:
        return np.ones(math.prod(_choice_sizes(part, mask)), bool)
    return _read_mask(part, mask, is_from_method=False)


def _parts_of(space: spaces.Space[Any]) -> Sequence[spaces.Space[Any]]:
    """Return the spaces that a Tuple, MultiDiscrete or MultiBinary space is directly made of."""
    if isinstance(space, spaces.Tuple):
        return space.spaces
    if isinstance(space, spaces.MultiDiscrete):
        if space.nvec.ndim > 1:
            return [spaces.MultiDiscrete(sizes) for sizes in space.nvec]
        return [spaces.Discrete(size) for size in space.nvec]
    assert isinstance(space, spaces.MultiBinary)
    return [spaces.Discrete(2)] * math.prod(space.shape)


def _choice_sizes(space: spaces.Space[Any], mask: Any) -> tuple[int, ...]:
    """Return the number of values of each choice in an action. `mask` is only for the message."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        return (2,) * math.prod(space.shape)
    if isinstance(space, spaces.Tuple):
        return tuple(size for part in space.spaces for size in _choice_sizes(part, mask))
    needed = "Discrete, MultiDiscrete or MultiBinary actions, or Tuples of them"
    raise _misfit_error(space, mask, needed)


def _read_switch_settings(mask: Any) -> Flags:
    """Read Gymnasium's mask of a MultiBinary space, which fixes each switch or leaves it free."""
    settings = mask.ravel().tolist()
    are_settings = set(settings) <= {_FIXED_OFF, _FIXED_ON, _FREE}
    could_be_plain_flags = _FIXED_ON in settings and _FREE not in settings
    if not are_settings or could_be_plain_flags:
        raise BellmapError(
            f"in the action mask {mask!r}, a 1 could mean that a switch may be on, or that it must "
            "be; give a tuple with two flags for each switch: whether it may be off, and on"
        )
    flags_per_switch = []
    for setting in settings:
        may_be_off = setting != _FIXED_ON
        may_be_on = setting != _FIXED_OFF
        flags_per_switch.append(np.array([may_be_off, may_be_on]))
    return _allowed_combinations(flags_per_switch)


def _allowed_combinations(flags_per_choice: Sequence[Flags]) -> Flags:
    """Flag each combination of choices that are all allowed."""
    return np.asarray(functools.reduce(np.logical_and.outer, flags_per_choice)).ravel()


def _as_array(mask: Any) -> Any:
    """Return a mask as one array of numbers, or None if it is ragged or holds anything else."""
    try:
        array = np.asarray(mask)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def _as_flags(array: Any) -> Flags:
    """Return an array of 0s and 1s as one row of flags, refusing any other numbers."""
    flags = np.asarray(array, bool)
    # A list of the legal actions, or 0 and -inf to add to logits, must not pass for flags.
    if flags is not array and np.count_nonzero(flags != array) > 0:
        raise BellmapError(
            f"the action mask {array!r} holds numbers other than 0 and 1; give true or 1 for each "
            "action that is allowed, and false or 0 for the others"
        )
    return flags.ravel()


def _misfit_error(space: spaces.Space[Any], mask: Any, needed: str) -> BellmapError:
    return BellmapError(f"the action mask {mask!r} does not fit {space}; it needs {needed}")


def _ambiguity_error(space: spaces.Space[Any], mask: Any) -> BellmapError:
    return BellmapError(
        f"the action mask {mask!r} could flag the values of each part of {space}, or their "
        "combinations; give a tuple with a mask for each part, or use Discrete actions"
    )
