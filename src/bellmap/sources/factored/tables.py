"""Arithmetic on tables, and the boxes of states that they cover.

A table has an axis for each variable, one for the action, and then the *random axes*: one for each
independent event, and one for each continuous variable, on which a value is rounded down or up. A
table has the length 1 on every axis that it does not depend on.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints

Table = Any
Axes = frozenset[int]
Shape = tuple[int, ...]
# A range of positions for each variable.
Box = tuple[range, ...]


def long_axes(table: Table) -> Axes:
    """Return the axes that a table depends on."""
    return frozenset(axis for axis, length in enumerate(table.shape) if length > 1)


def size_over(axes: Iterable[int], shape: Sequence[int]) -> int:
    """Return the size of a table that depends on some axes, given the lengths of all."""
    return math.prod(shape[axis] for axis in axes)


def joint_shape(tables: Iterable[Table]) -> Shape:
    """Return the shape that tables broadcast to. NumPy's own function takes only 32 axes."""
    return tuple(map(max, zip(*(table.shape for table in tables), strict=True)))


def along_axis(values: Any, axis: int, n_axes: int) -> Table:
    """Return the table that has some values along one axis."""
    shape = [1] * n_axes
    shape[axis] = len(values)
    return np.reshape(values, shape)


def entries_at(table: Table, positions: Sequence[Any]) -> Any:
    """Look up a table, given a position or an array of positions for each axis."""
    index = [
        position if length > 1 else 0
        for position, length in zip(positions, table.shape, strict=True)
    ]
    return table[tuple(index)]


def add_tables(tables: Sequence[Table]) -> Table:
    """Add tables up. Each is first added to the smallest that covers it, so few sums are large."""
    pending = sorted(tables, key=np.size)
    total = None
    for index in range(len(pending)):
        term = pending[index]
        for later in range(index + 1, len(pending)):
            if long_axes(term) <= long_axes(pending[later]):
                pending[later] = pending[later] + term
                break
        else:
            total = term if total is None else total + term
    return total


def multiply_tables(tables: Sequence[Table]) -> Table:
    """Multiply one or more tables."""
    product = tables[0]
    for table in tables[1:]:
        product = product * table
    return product


def sum_of_product(tables: Sequence[Table], n_kept_axes: int) -> Table:
    """Sum the product of tables over all but their first axes, without storing that product."""
    shape = joint_shape(tables)
    used_axes = [axis for axis, length in enumerate(shape) if length > 1]
    operands = []
    for table in tables:
        operands.append(table.squeeze())
        operands.append([used_axes.index(axis) for axis in sorted(long_axes(table))])
    kept = [index for index, axis in enumerate(used_axes) if axis < n_kept_axes]
    sums = np.einsum(*operands, kept, optimize=True)
    return np.reshape(sums, shape[:n_kept_axes] + (1,) * (len(shape) - n_kept_axes))


def join_tables(first: Table, second: Table, axis: int, lengths: tuple[int, int]) -> Table:
    """Put the tables of two neighbouring boxes together, given the boxes' lengths on `axis`."""
    if first.shape[axis] == 1 and np.array_equal(first, second):
        return first
    shape = list(joint_shape([first, second]))
    halves = []
    for table, length in zip((first, second), lengths, strict=True):
        shape[axis] = length
        halves.append(np.broadcast_to(table, shape))
    return np.concatenate(halves, axis)


def shape_of(box: Box) -> Shape:
    """Return the number of values that a box has of each variable."""
    return tuple(len(positions) for positions in box)


def states_of(box: Box, all_lengths: Shape) -> Ints:
    """Return the numbers of a box's states, in rising order."""
    states = np.zeros(1, np.int32)
    for positions, length in zip(box, all_lengths, strict=True):
        digits = np.arange(positions.start, positions.stop, dtype=np.int32)
        states = np.add.outer(states * length, digits).ravel()
    return states


def halves_of(box: Box, axis: int) -> tuple[Box, Box]:
    """Cut a box in two across one axis."""
    middle = (len(box[axis]) + 1) // 2
    first = (*box[:axis], box[axis][:middle], *box[axis + 1 :])
    second = (*box[:axis], box[axis][middle:], *box[axis + 1 :])
    return first, second
