"""Labels for every combination of a few coordinates, which are computed instead of stored.

A label's position is a number in a mixed base, with one digit for each axis. With axes of 3 and 4
items, the label made of items i and j is at position 4 * i + j.
"""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.model.labels import Label, Labels

# A bin's centre is rounded this many decimal places past the first digit of the bin's width. That
# keeps its label short, and still within half a percent of the width of the true centre.
_EXTRA_CENTRE_DECIMALS = 2


class Product(Labels):
    """Tuples with one item from each axis, the last axis changing fastest."""

    def __init__(self, axes: Sequence[Sequence[Label]]) -> None:
        super().__init__(())
        self.axes = [axis if isinstance(axis, Labels) else Labels(axis) for axis in axes]
        self.shape = tuple(len(axis) for axis in axes)

    def find(self, label: Label) -> int | None:
        """Return the position of a tuple, list or array with an item from each axis, or None."""
        if isinstance(label, np.ndarray):
            label = label.ravel().tolist()
        if not isinstance(label, tuple | list) or len(label) != len(self.axes):
            return None
        position = 0
        for axis, size, item in zip(self.axes, self.shape, label, strict=True):
            position_on_axis = axis.find(item)
            if position_on_axis is None:
                return None
            position = position * size + position_on_axis
        return position

    def at(self, positions: Ints) -> list[Label]:
        positions_by_axis = np.unravel_index(positions, self.shape)
        items_by_axis = []
        for axis, positions_on_axis in zip(self.axes, positions_by_axis, strict=True):
            items_by_axis.append(axis.at(positions_on_axis))
        return list(zip(*items_by_axis, strict=True))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Label]:
        return itertools.product(*self.axes)

    def __getitem__(self, position: int | slice) -> Label:
        # Indexing a range deals with negative positions, and with those that are out of bounds.
        all_positions = range(len(self))
        if isinstance(position, slice):
            return [self[index] for index in all_positions[position]]
        remainder = all_positions[position]
        items = []
        for axis, size in zip(self.axes[::-1], self.shape[::-1], strict=True):
            remainder, position_on_axis = divmod(remainder, size)
            items.append(axis[position_on_axis])
        return tuple(items[::-1])


class Bins(Product):
    """Boxes that tile a continuous space, each labelled by its centre.

    Any point finds its box, so results take raw observations. A point beyond the outer edges
    belongs to the nearest box.
    """

    def __init__(self, edges: Sequence[Sequence[float]]) -> None:
        """`edges` has, for each axis, the rising edges of its bins, the outer two included."""
        self.edges = [list(map(float, axis)) for axis in edges]
        super().__init__([_centres(axis) for axis in self.edges])
        self._inner_edges_and_sizes = [(axis[1:-1], len(axis) - 1) for axis in self.edges]

    def find(self, label: Label) -> int | None:
        """Return the position of the box that holds a point, or None if it is no such point."""
        point = label
        if isinstance(label, np.ndarray | np.generic | float):
            point = np.ravel(label).tolist()
        axes = self._inner_edges_and_sizes
        position = 0
        try:
            for (inner_edges, size), coordinate in zip(axes, point, strict=True):
                if math.isnan(coordinate):
                    return None
                position = position * size + bisect_right(inner_edges, coordinate)
        except (TypeError, ValueError):  # It is not a sequence of as many numbers as axes.
            return None
        return position


def _centres(edges: Sequence[float]) -> list[float]:
    """Return the rounded centre of each bin on one axis."""
    centres = []
    for low, high in itertools.pairwise(edges):
        decimals = _EXTRA_CENTRE_DECIMALS - math.floor(math.log10(high - low))
        centre = round((low + high) / 2, decimals)
        centres.append(centre + 0.0)  # Adding 0.0 turns -0.0 into 0.0.
    return centres
