"""The points of a continuous variable, and how a value between them is shared among them.

A value x between the neighbours a and b gives the weight (x - a) / (b - a) to b, and the rest to a,
so the mean is x. With several variables, the weight of each corner of the surrounding cell is the
product of such weights. That is multilinear interpolation, and read as probabilities it is the
Markov chain approximation (Kushner and Dupuis, 2001).
"""

import math
import numbers
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.product import Product
from bellmap.model.short_floats import short_floats

# A value may pass an end of the range by this share of the gap there. The share is far above
# rounding errors, and far below a real step.
_END_TOLERANCE = 1e-6
# A weight below this is what rounding left of 0. As a probability, it would open a path that the
# model does not have.
_LEAST_WEIGHT = 1e-9


class Neighbours(NamedTuple):
    """Where some values lie among the points of one variable."""

    lower: Ints
    """The position of the last point that is not above each value."""
    upper_weight: Floats
    """The weight of the next point. It is below 1, and is 0 for a value that is on a point."""
    is_outside: Flags | None
    """Flags for the values outside the range, whose other entries mean nothing. None if none is."""


class Split(NamedTuple):
    """How one variable shares some points between a state and its neighbour."""

    stride: int
    """What is added to a state's number when the variable moves up by one point."""
    upper_weight: Floats


class Corners(NamedTuple):
    """The states around some points. Both arrays have a last axis with an item for each corner."""

    state: Ints
    weight: Floats
    """A point's weights sum to 1. A corner whose weight is 0 repeats another's state."""


class Points(Labels):
    """The rising points at which a continuous variable is computed."""

    def __init__(self, values: Floats) -> None:
        self.values = freeze(values)
        super().__init__(short_floats(values))

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        """A point is found by its exact value, and by the shorter one that is printed."""
        positions: dict[Hashable, int] = {}
        for position, point in enumerate(self):
            positions[point.shown] = position
            positions[point] = position
        return positions

    def bracket(self, values: Any) -> Neighbours:
        """Find the neighbours of each of an array of numbers."""
        points = self.values
        lowest = points[0] - _END_TOLERANCE * (points[1] - points[0])
        highest = points[-1] + _END_TOLERANCE * (points[-1] - points[-2])
        is_outside = None
        # The comparisons are negated so that a NaN counts as outside.
        if values.size > 0 and not (values.min() >= lowest and values.max() <= highest):
            is_outside = ~((values >= lowest) & (values <= highest))
            values = np.where(is_outside, points[0], values)

        position = np.asarray(np.interp(values, points, np.arange(len(points), dtype=np.float64)))
        lower = (position + _LEAST_WEIGHT).astype(np.int64)
        weight = position - lower
        return Neighbours(lower, np.where(weight < _LEAST_WEIGHT, 0.0, weight), is_outside)

    def as_printed(self, values: Floats) -> Floats:
        """Take an end of the range that a user copied from the printed form for the end itself."""
        for end in (self[0], self[-1]):
            values = np.where(values == end.shown, float(end), values)
        return values

    def range_text(self) -> str:
        """Spell the range, as in "0.01 to 2.0"."""
        return f"{self[0]} to {self[-1]}"


def grid_axes(states: Labels) -> dict[int, Points]:
    """Return the points of each continuous variable of some states, by the variable's position."""
    if not isinstance(states, Product):
        return {}
    return {index: axis for index, axis in enumerate(states.axes) if isinstance(axis, Points)}


def stride_of(states: Product, variable: int) -> int:
    """Return what is added to a state's number when one variable moves up by one position."""
    return math.prod(states.shape[variable + 1 :])


def corners_of(lowest_state: Ints, splits: Sequence[Split]) -> Corners:
    """Return the corners of the cells whose lowest corners are the states `lowest_state`."""
    states = [np.asarray(lowest_state)]
    weights: list[Any] = [1.0]
    for stride, upper_weight in splits:
        step_up = stride * (upper_weight > 0)
        lower_weight = 1 - upper_weight
        states += [state + step_up for state in states]
        upper_weights = [weight * upper_weight for weight in weights]
        weights = [weight * lower_weight for weight in weights] + upper_weights
    arrays = np.broadcast_arrays(*states, *weights)
    n_corners = len(states)
    return Corners(np.stack(arrays[:n_corners], axis=-1), np.stack(arrays[n_corners:], axis=-1))


def corners_around(states: Labels, point: Label) -> Corners | None:
    """Return the states around one point, without those whose weight is 0.

    Returns:
        The corners, or None if the states have no continuous variable or `point` is no point.

    Raises:
        BellmapError: If the point is outside the range of a continuous variable.
    """
    if not isinstance(states, Product) or not grid_axes(states):
        return None
    if isinstance(point, np.ndarray):
        point = point.ravel().tolist()
    items = point if isinstance(point, tuple | list) else [point]
    if len(items) != len(states.axes):
        return None

    lowest_state = 0
    splits = []
    for variable, (axis, item) in enumerate(zip(states.axes, items, strict=True)):
        if isinstance(axis, Points) and isinstance(item, numbers.Real):
            bracket = axis.bracket(axis.as_printed(np.array(float(item))))
            if bracket.is_outside is not None:
                raise BellmapError(
                    f"there is no state {in_prose(point)}, since {item} is outside the grid's "
                    f"range of {axis.range_text()}"
                )
            position: int | None = int(bracket.lower)
            splits.append(Split(stride_of(states, variable), bracket.upper_weight))
        else:
            position = axis.match(item)
        if position is None:
            return None
        lowest_state = lowest_state * len(axis) + position
    state, weight = corners_of(np.array(lowest_state), splits)
    return Corners(state[weight > 0], weight[weight > 0])
