"""The labels of the states that a learner visited in a live environment.

Without a model, the states are known only from observations. An observation is turned into a label
by `as_label`, after the user's own state function if there is one. Results then accept either a
state or a raw observation.
"""

import enum
import numbers
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label, Labels

# A value of these types is a label as it stands. A float is not among them, since it may be NaN.
_PLAIN_TYPES = frozenset({int, str, bool})
# This many states are tested for being valid observations. It is a round figure: one environment's
# states are much alike, and each test is a call to the environment's space.
_STATES_SAMPLED = 1000


def as_label(observation: Any) -> Label:
    """Return an observation as nested tuples: arrays are flattened, and a dict is sorted by key.

    Raises:
        BellmapError: If a part of it would not be recognised when it is observed again.
    """
    if type(observation) in _PLAIN_TYPES:
        return observation
    if isinstance(observation, np.ndarray | np.generic):
        items = observation.ravel().tolist()
        holds_whole_numbers = observation.dtype.kind in "biu"
        if not holds_whole_numbers:
            items = list(map(as_label, items))
        return tuple(items) if observation.ndim > 0 else items[0]
    if isinstance(observation, Mapping):
        keys = sorted(observation, key=str)
        return tuple([as_label(observation[key]) for key in keys])
    if isinstance(observation, tuple | list):
        # A named tuple keeps its class, since its fields name the state's variables.
        make_tuple = getattr(observation, "_make", tuple)
        return make_tuple(map(as_label, observation))
    if isinstance(observation, set):
        return frozenset(observation)

    is_nan = observation != observation
    if is_nan or type(observation).__hash__ is None:
        raise BellmapError(f"a state must be made of numbers, text and tuples, not {observation!r}")
    equality: Any = type(observation).__eq__
    if equality is object.__eq__ and not isinstance(observation, enum.Enum | None):
        raise BellmapError(
            f"a {type(observation).__name__} is equal only to itself, so it cannot be part of a "
            "state; use its numbers instead"
        )
    return observation


def form_of(label: Label) -> object:
    """Return what one environment's states have in common: their nesting, and where numbers are.

    >>> form_of((3, ("on", 0.5)))
    (True, (False, True))
    """
    if isinstance(label, tuple):
        return tuple(map(form_of, label))
    return isinstance(label, numbers.Real)


class ObservedLabels(Labels):
    """The states that were visited. There may be others, which play their first action.

    Args:
        items: The labels of the visited states.
        function: The user's function from an observation to its state. None or False says that
            there is none. True says that there was one, which a saved file could not hold.
        is_observation: Tells whether a value is in the environment's observation space.
    """

    def __init__(
        self,
        items: Iterable[Label],
        function: Callable[[Any], Label] | bool | None = None,
        is_observation: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        super().__init__(items)
        self.function = function
        self._is_in_observation_space = is_observation

    def state_of(self, observation: Any) -> Label:
        if callable(self.function):
            return as_label(self.function(observation))
        if self.function:
            raise BellmapError(
                "the run knows its states by a function, which a saved file cannot hold; "
                "pass lambda observation: run.action(state(observation)) as the policy"
            )
        return as_label(observation)

    def find(self, label: Label) -> int | None:
        """Find a state, or a raw observation if the two cannot be mistaken for each other."""
        if (
            callable(self.function)
            and self._is_observation(label)
            and not self._states_look_like_observations
        ):
            return super().find(self.state_of(label))
        return super().find(as_label(label))

    def may_be_unvisited(self, label: Label) -> bool:
        # An observation that is mistaken for an unvisited state would quietly get the first action.
        # So the answer is no wherever that mistake is possible.
        function_was_lost = self.function is True
        if function_was_lost:
            return False
        if self._is_observation(label):
            return not self._states_look_like_observations
        return form_of(as_label(label)) in self._state_forms

    def _is_observation(self, item: Any) -> bool:
        try:
            return bool(self._is_in_observation_space(item))
        except (TypeError, ValueError, AttributeError):  # A space may fail on a foreign type.
            return False

    @cached_property
    def _states_look_like_observations(self) -> bool:
        return any(map(self._is_observation, self[:_STATES_SAMPLED]))

    @cached_property
    def _state_forms(self) -> set[object]:
        return set(map(form_of, self))
