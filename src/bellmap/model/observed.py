"""The states that a learner met in an environment, which raw observations find too."""

import enum
import numbers
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label, Labels

_PLAIN = frozenset({int, str, bool})


def as_label(observation: Any) -> Label:
    """Return an observation as nested tuples: arrays are flattened, and a dict is sorted by key."""
    if type(observation) in _PLAIN:
        return observation
    if isinstance(observation, np.ndarray | np.generic):
        items = observation.ravel().tolist()
        items = items if observation.dtype.kind in "biu" else list(map(as_label, items))
        return tuple(items) if observation.ndim else items[0]
    if isinstance(observation, Mapping):
        return tuple([as_label(observation[key]) for key in sorted(observation, key=str)])
    if isinstance(observation, tuple | list):
        parts = map(as_label, observation)
        return getattr(observation, "_make", tuple)(parts)
    if isinstance(observation, set):
        return frozenset(observation)
    if observation != observation or type(observation).__hash__ is None:
        raise BellmapError(f"a state must be made of numbers, text and tuples, not {observation!r}")
    compares: Any = type(observation).__eq__
    if compares is object.__eq__ and not isinstance(observation, enum.Enum | None):
        raise BellmapError(
            f"a {type(observation).__name__} is equal only to itself, so it cannot be part of a "
            "state; use its numbers instead"
        )
    return observation


def form_of(label: Label) -> object:
    """Return what one environment's states have in common: their nesting, and where numbers are."""
    return (
        tuple(map(form_of, label)) if isinstance(label, tuple) else isinstance(label, numbers.Real)
    )


class ObservedLabels(Labels):
    """Labels of which there may be more. A state that is not here plays its first action."""

    def __init__(
        self,
        items: Iterable[Label],
        function: Callable[[Any], Label] | bool | None = None,
        is_observation: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        """`function` gives an observation's state. True stands for one that was not saved."""
        super().__init__(items)
        self.function, self._is_observation = function, is_observation

    def state_of(self, observation: Any) -> Label:
        if callable(self.function):
            return as_label(self.function(observation))
        if self.function:
            raise BellmapError(
                "the run knows its states by a function, which a saved file cannot hold; "
                "pass lambda observation: run.action(state(observation)) as the policy"
            )
        return as_label(observation)

    def _observes(self, item: Any) -> bool:
        try:
            return bool(self._is_observation(item))
        except (TypeError, ValueError, AttributeError):
            return False

    @cached_property
    def _looks_like_observations(self) -> bool:
        return any(map(self._observes, self[:1000]))

    def find(self, label: Label) -> int | None:
        """Find a state; or a raw observation, where one cannot be mistaken for the other."""
        if callable(self.function) and self._observes(label) and not self._looks_like_observations:
            return super().find(self.state_of(label))
        return super().find(as_label(label))

    def may_be_unmet(self, label: Label) -> bool:
        # An observation that is taken for a state must not quietly get the first action.
        if self.function is True or (self._observes(label) and self._looks_like_observations):
            return False
        return self._observes(label) or form_of(as_label(label)) in self._forms

    @cached_property
    def _forms(self) -> set[object]:
        return set(map(form_of, self))
