"""Reads the variables and the events that `from_variables` is given."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts
from bellmap.model.labels import Label
from bellmap.model.limits import check_size
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.product import Product
from bellmap.model.short_floats import with_short_floats
from bellmap.model.space import named_tuple_type
from bellmap.model.start import SUM_TOLERANCE, Start
from bellmap.model.weights import Reward
from bellmap.sources.axis import Axis
from bellmap.sources.grid import Grid
from bellmap.sources.grid_axis import GridAxis

Events = Mapping[Any, float] | Mapping[str, Mapping[Any, float]] | Iterable[Any]


class ModelOptions(NamedTuple):
    """The arguments of `from_variables` that do not describe its outcomes."""

    objective: ObjectiveOptions
    start: Start
    reward: Reward | None
    negative_costs: NegativeCosts
    name: str
    max_bytes: float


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
        self._state_type = named_tuple_type(tuple(axis.name for axis in self.axes))

    def shorten_labels(self, *axes: Axis) -> None:
        """In a model with a continuous variable, make some axes print floats to sensible digits."""
        if self.n_grids > 0:
            for axis in axes:
                axis.labels = with_short_floats(axis.labels)

    def values_at(self, states: Ints) -> Any:
        """Return the states with these numbers, as a named tuple with an array per variable."""
        # NumPy 2.4 unravels a column of over 8,192 numbers wrongly, so it is given a flat array.
        flat_positions = np.unravel_index(states.ravel(), self.states.shape)
        return self.values_of([positions.reshape(states.shape) for positions in flat_positions])

    def values_of(self, positions: Sequence[Ints]) -> Any:
        """Like `values_at`, given the positions on each variable's axis."""
        return self._state_type._make(map(Axis.values_at, self.axes, positions))

    def name_of(self, state: int) -> str:
        """Name a state for a message, as in "state (stock 3, due 0)"."""
        axes_and_values = zip(self.axes, self.states[state], strict=True)
        parts = ", ".join(f"{axis.name} {value}" for axis, value in axes_and_values)
        return f"state ({parts})"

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


class EventAxes:
    """What chance decides in a step: one event, or several independent ones that have names.

    An event of the model is a combination of one value from each axis, the last changing fastest.
    The combinations are numbered but never listed, since there may be billions.

    Attributes:
        axes: The values of each independent event, without those whose chance is 0.
        chances: The chances of those values, or None if the user's function gives them.
        shape: The length of each axis.
        count: The number of combinations.
    """

    def __init__(self, events: Events, has_probability_function: bool) -> None:
        if isinstance(events, Mapping) == has_probability_function:
            raise ModelError(
                "events must map each event to its chance, or be a list beside probability="
            )
        self.axes: list[Axis] = []
        self.chances: list[Floats] | None = None
        self._event_type = None
        if isinstance(events, Mapping):
            self._read_distributions(events)
        else:
            self.axes.append(Axis("events", events))
        self.shape = tuple(len(axis.labels) for axis in self.axes)
        self.count = math.prod(self.shape)

    def _read_distributions(self, events: Mapping[Any, Any]) -> None:
        distributions: Mapping[Any, Any] = {"events": events}
        if events and all(isinstance(value, Mapping) for value in events.values()):
            distributions = events
            self._event_type = named_tuple_type(tuple(events))
        self.chances = []
        for name, distribution in distributions.items():
            chances = _probabilities_of(name, distribution)
            is_possible = chances > 0
            self.axes.append(Axis("events", itertools.compress(distribution, is_possible)))
            self.chances.append(chances[is_possible])

    @cached_property
    def probabilities(self) -> Floats | None:
        """The probability of each combination, which is the product of its values' chances."""
        if self.chances is None:
            return None
        probabilities = np.ones(1)
        for chances in self.chances:
            probabilities = np.outer(probabilities, chances).ravel()
        return probabilities

    @cached_property
    def all_positions(self) -> tuple[Ints, ...]:
        """For each axis, a row with the position of every combination's value."""
        return np.unravel_index(np.arange(self.count)[np.newaxis], self.shape)

    def values_of(self, positions: Sequence[Ints]) -> Any:
        """Return events as the user's functions take them, given positions on each axis."""
        return self._combined(map(Axis.values_at, self.axes, positions))

    def label_of(self, positions: Sequence[int]) -> Label:
        """Return the event that has one position on each axis."""
        axes_and_positions = zip(self.axes, positions, strict=True)
        return self._combined(axis.labels[int(position)] for axis, position in axes_and_positions)

    def _combined(self, parts: Iterable[Any]) -> Any:
        if self._event_type is None:
            return next(iter(parts))
        return self._event_type._make(parts)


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
