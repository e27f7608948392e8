"""Labels for every combination of a few coordinates, found by arithmetic instead of stored."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.model.labels import Label, Labels


class Product(Labels):
    """Tuples with one item from each axis, the last axis changing fastest."""

    def __init__(self, axes: Sequence[Sequence[Label]]) -> None:
        super().__init__(())
        self.axes = [axis if isinstance(axis, Labels) else Labels(axis) for axis in axes]
        self.shape = tuple(map(len, axes))

    def find(self, label: Label) -> int | None:
        label = label.ravel().tolist() if isinstance(label, np.ndarray) else label
        if not isinstance(label, tuple | list) or len(label) != len(self.axes):
            return None
        position = 0
        for axis, size, item in zip(self.axes, self.shape, label, strict=True):
            if (place := axis.find(item)) is None:
                return None
            position = position * size + place
        return position

    def at(self, positions: Ints) -> list[Label]:
        parts = map(Labels.at, self.axes, np.unravel_index(positions, self.shape))
        return list(zip(*parts, strict=True))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Label]:
        return itertools.product(*self.axes)

    def __getitem__(self, position: int | slice) -> Label:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        rest, parts = range(len(self))[position], []
        for axis, size in zip(self.axes[::-1], self.shape[::-1], strict=True):
            rest, place = divmod(rest, size)
            parts.append(axis[place])
        return tuple(parts[::-1])


class Bins(Product):
    """Boxes that tile a continuous space, each labelled by its centre.

    Any point finds its box, so results take raw observations. The outer boxes have no end.
    """

    def __init__(self, edges: Sequence[Sequence[float]]) -> None:
        self.edges = [list(map(float, axis)) for axis in edges]
        super().__init__([_centres(axis) for axis in self.edges])
        self._cuts = [(axis[1:-1], len(axis) - 1) for axis in self.edges]

    def find(self, label: Label) -> int | None:
        point = (
            np.ravel(label).tolist()
            if isinstance(label, np.ndarray | np.generic | float)
            else label
        )
        position = 0
        try:
            for (cuts, size), coordinate in zip(self._cuts, point, strict=True):
                if math.isnan(coordinate):
                    return None
                position = position * size + bisect_right(cuts, coordinate)
        except (TypeError, ValueError):
            return None
        return position


def _centres(edges: Sequence[float]) -> list[float]:
    return [
        round((low + high) / 2, 2 - math.floor(math.log10(high - low))) + 0.0
        for low, high in itertools.pairwise(edges)
    ]
