"""Reads the variables and the events that `from_variables` is given."""

import itertools
import math
import re
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap.model.limits import check_size
from bellmap.model.product import Product
from bellmap.model.short_floats import with_short_floats
from bellmap.model.start import SUM_TOLERANCE
from bellmap.sources.axis import Axis
from bellmap.sources.grid import Grid
from bellmap.sources.grid_axis import GridAxis

Events = Mapping[Any, float] | Mapping[str, Mapping[Any, float]] | Iterable[Any]


class StateVariables:
    """The variables, every combination of whose values is a state.

    Attributes:
        axes: The values of each variable.
        states: The labels of the states. The last variable changes fastest.
        n_grids: How many of the variables are continuous.
    """

    def __init__(self, variables: Mapping[str, Iterable[Any]]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise ModelError('variables must map names to values, as {"stock": range(60)}')
        self.axes = [_axis_of(str(name), values) for name, values in variables.items()]
        self.n_grids = sum(isinstance(axis, GridAxis) for axis in self.axes)
        self.shorten_labels(*self.axes)
        check_size(states=math.prod(len(axis.labels) for axis in self.axes))
        self.states = Product([axis.labels for axis in self.axes])
        self._state_type = _named_tuple_type(axis.name for axis in self.axes)

    def shorten_labels(self, *axes: Axis) -> None:
        """In a model with a continuous variable, make some axes print floats to sensible digits."""
        if self.n_grids > 0:
            for axis in axes:
                axis.labels = with_short_floats(axis.labels)

    def values_at(self, states: Ints) -> Any:
        """Return the states with these numbers, as a named tuple with an array per variable."""
        positions_per_axis = np.unravel_index(states, self.states.shape)
        return self._state_type._make(map(Axis.values_at, self.axes, positions_per_axis))

    def unpack(self, next_state: Any) -> Sequence[Any]:
        """Return the value of each variable, in order, from a next state that `step` gave.

        That may be a tuple, a list, a named tuple, a mapping, or the value of the only variable.
        """
        names = [axis.name for axis in self.axes]
        if hasattr(next_state, "_asdict"):
            next_state = next_state._asdict()
        if isinstance(next_state, Mapping):
            # The keys may be the variables' names, or the identifiers that were made of those.
            for keys in (names, self._state_type._fields):
                if next_state.keys() == set(keys):
                    return [next_state[key] for key in keys]
        elif isinstance(next_state, tuple | list):
            if len(next_state) == len(names):
                return next_state
        elif len(names) == 1:
            return [next_state]
        raise ModelError(f"step must give the next state as a tuple of {', '.join(names)}")


def _axis_of(name: str, values: Iterable[Any]) -> Axis:
    return GridAxis(name, values) if isinstance(values, Grid) else Axis(name, values)


def read_events(events: Events, has_probability_function: bool) -> tuple[Axis, Floats | None]:
    """Return the events and the probability of each, which is None if a function gives it."""
    if isinstance(events, Mapping) == has_probability_function:
        raise ModelError(
            "events must map each event to its chance, or be a list beside probability="
        )
    if not isinstance(events, Mapping):
        return Axis("events", events), None
    possible_events, probabilities = _possible_events(events)
    return Axis("events", possible_events), probabilities


def _possible_events(events: Mapping[Any, Any]) -> tuple[list[Any], Floats]:
    """List the events whose probability is not 0, and those probabilities.

    If `events` maps names to independent distributions, an event is a named tuple with one value
    from each, and its probability is the product of theirs.
    """
    has_names = bool(events) and all(isinstance(value, Mapping) for value in events.values())
    distributions = events if has_names else {"events": events}
    check_size(outcomes=math.prod(map(len, distributions.values())))
    probabilities = np.ones(1)
    for name, distribution in distributions.items():
        probabilities = np.outer(probabilities, _probabilities_of(name, distribution)).ravel()

    all_events: Iterable[Any] = events
    if has_names:
        event_type = _named_tuple_type(distributions)
        all_events = map(event_type._make, itertools.product(*distributions.values()))
    is_possible = probabilities > 0
    probabilities = probabilities[is_possible]
    return list(itertools.compress(all_events, is_possible)), probabilities


def _probabilities_of(name: str, distribution: Mapping[Any, Any]) -> Floats:
    """Return a distribution's probabilities, scaled to remove any rounding from their sum."""
    chances = as_floats(f"the chances of {name}", list(distribution.values()))
    total = chances.sum()
    is_distribution = abs(total - 1) <= SUM_TOLERANCE and chances.min() >= 0
    if not is_distribution:
        raise ModelError(
            f"the chances of {name} must be at least 0 and sum to 1; the least is "
            f"{chances.min(initial=1):g}, and the sum {total:.8g}"
        )
    probabilities: Floats = chances / total
    return probabilities


def _named_tuple_type(names: Iterable[str]) -> Any:
    """Return a class of named tuples, whose fields are the names made into identifiers."""
    fields = [re.sub(r"\W", "_", name) for name in names]
    return namedtuple("State", fields, rename=True)
