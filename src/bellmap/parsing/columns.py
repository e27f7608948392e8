"""A column of a table. It holds each distinct cell once, so that each is interpreted once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.parsing.sheets import is_blank


@dataclass(frozen=True, eq=False)
class Column:
    """A column in which row i holds `cells[codes[i]]`.

    The rows "worn", "new", "worn" are the cells ["worn", "new"] with the codes [0, 1, 0]. A column
    that pandas has already converted to numbers is *numeric*: it keeps one cell for each row.
    """

    cells: Any
    """A list of the distinct cells; or, if numeric, an array with NaN for an empty cell."""
    codes: Ints

    @classmethod
    def of_series(cls, series: Any) -> "Column":
        """Take a column of a DataFrame."""
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return _numeric_column(series.to_numpy())
        try:
            return _factorized(series)
        except TypeError:
            return _factorized(series.map(as_hashable))

    @property
    def is_numeric(self) -> bool:
        """Whether the cells came as an array of numbers."""
        return isinstance(self.cells, np.ndarray)

    @cached_property
    def blank(self) -> Flags:
        """For each row, whether the cell is empty."""
        if self.is_numeric:
            return np.asarray(np.isnan(self.cells))
        return self.where(is_blank)

    def where(self, test: Callable[[Any], object]) -> Flags:
        """Return, for each row, whether `test` holds for the cell."""
        column = self.with_distinct_cells()
        passes = np.fromiter(map(test, column.cells), bool, len(column.cells))
        return passes.take(column.codes)

    def cell(self, row: int) -> Any:
        """Return the cell of a row, with None for NaN."""
        cell = self.cells[self.codes[row]]
        if not self.is_numeric:
            return cell
        return None if np.isnan(cell) else cell.item()

    def with_distinct_cells(self) -> "Column":
        """Return the column with a list of its distinct cells, even if it is numeric."""
        return _factorized(self.cells) if self.is_numeric else self

    def compacted(self) -> "Column":
        """Return the column with only the cells that occur, listed in order of their first row."""
        column = self.with_distinct_cells()
        first_row = first_rows(column.codes, len(column.cells))
        n_used = np.count_nonzero(first_row < len(column.codes))
        old_codes = np.argsort(first_row)[:n_used]
        new_code = np.zeros(len(column.cells), np.int32)
        new_code[old_codes] = np.arange(n_used)
        cells = [column.cells[code] for code in old_codes.tolist()]
        return Column(cells, new_code.take(column.codes))

    def take(self, rows: Ints | Flags) -> "Column":
        """Return a column of the chosen rows."""
        codes = self.codes[rows]
        if self.is_numeric:
            return _numeric_column(self.cells[codes])
        return Column(self.cells, codes).compacted()


def _numeric_column(numbers: Any) -> Column:
    return Column(numbers, np.arange(len(numbers), dtype=np.int32))


def _factorized(values: Any) -> Column:
    """Make a column of the distinct values in an array or a Series."""
    import pandas

    codes, cells = pandas.factorize(values)
    # pandas gives a missing value the code -1, so adding 1 points it at the None.
    return Column([None, *cells.tolist()], codes.astype(np.int32) + 1)


def first_rows(codes: Ints, count: int) -> Ints:
    """Return where each of `count` codes first occurs, or `len(codes)` for one that does not."""
    first_row = np.full(count, len(codes), np.int32)
    # The last assignment to an element wins, so the rows are assigned from the bottom up.
    first_row[codes[::-1]] = np.arange(len(codes) - 1, -1, -1, dtype=np.int32)
    return first_row


@dataclass(frozen=True)
class Unhashable:
    """Stands for a cell, such as a list, that cannot be a label or a number."""

    text: str

    def __repr__(self) -> str:
        return self.text


def as_hashable(cell: Any) -> Any:
    """Return the cell, or an `Unhashable` in its place, which is refused only if it is used."""
    try:
        hash(cell)
    except TypeError:
        return Unhashable(repr(cell))
    return cell
