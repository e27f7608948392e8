"""The dictionary from states to actions that a result gives as its `policy`."""

from functools import cached_property
from typing import Any

from bellmap.model.labels import Label, Labels


class PolicyDict(dict[Label, Label]):
    """A dictionary that also finds a state as a table spells it, such as 3 for the state "3".

    A file's states are text, while pandas reads the same column as numbers. `Series.map` asks such
    a dictionary for each key, so it finds them, and raises a KeyError where it would give NaN.
    """

    @cached_property
    def _states(self) -> Labels:
        return Labels(self)

    def __missing__(self, key: Label) -> Label:
        position = self._states.match(key)
        if position is None:
            # A model of one variable has states such as (3,).
            position = self._states.match((key,))
        if position is None or self._states[position] not in self:
            raise KeyError(key)
        return self[self._states[position]]

    def get(self, key: Label, default: Any = None) -> Label:
        """Return the action in a state, or `default` if there is no such state."""
        try:
            return self[key]
        except KeyError:
            return default
