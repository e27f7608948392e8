"""Reading the rows below a header into columns, and leaving out what is not a row of the table."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import BellmapError, ModelError, list_problems
from bellmap.parsing.columns import Column, as_hashable
from bellmap.parsing.large_files import read_with_pandas
from bellmap.parsing.sheets import Row, Sheet, is_blank, is_remark

# A round limit, so that a runaway file is refused before it exhausts the memory.
MAX_ROWS = 100_000_000
# A smaller file is read row by row in less time than it takes to import pandas.
LARGE_FILE_BYTES = 1_000_000
# Chunks are small enough that their rows are freed before the garbage collector looks at them.
_ROWS_PER_CHUNK = 256


@dataclass(frozen=True, eq=False)
class Body:
    """The rows below a header, without empty ones, comments, remarks and repeats of the header."""

    sheet: Sheet
    columns: list[Column]
    lines: Ints
    """For each row, its line number in the file."""
    skipped: Sequence[Row] = ()
    """The titles above the header, and the comments."""
    has_decimal_points: bool = False
    """Whether pandas converted columns of text, which it does only if the mark is a point."""

    @classmethod
    def of_frame(cls, frame: Any) -> "Body":
        """Take the rows of a DataFrame, counted from 1."""
        columns = [Column.of_series(frame.iloc[:, position]) for position in range(frame.shape[1])]
        lines = np.arange(1, len(frame) + 1, dtype=np.int32)
        return _table_rows_only(cls(Sheet.of([]), columns, lines), list(frame.columns))

    @classmethod
    def of_sheet(
        cls,
        sheet: Sheet,
        skip: int,
        headings: Sequence[object],
        *,
        label_positions: Collection[int] = (),
        ignored: Collection[int] = (),
    ) -> "Body":
        """Read the rest of a sheet.

        Args:
            sheet: The sheet, whose rows can be read only once.
            skip: How many rows of `sheet.top` are titles or the header.
            headings: The header's cells. A row with more cells than these is refused.
            label_positions: The columns that are never made numeric, so that 007 stays 007.
            ignored: The columns in which a formula that was never calculated does no harm.
        """
        n_line_ends = sheet.text.count(b"\n")
        if n_line_ends > MAX_ROWS:
            raise BellmapError(f"it has {n_line_ends:,} lines; the limit is {MAX_ROWS:,}")
        body = None
        if len(sheet.text) > LARGE_FILE_BYTES and len(sheet.top) > skip:
            body = _read_large_file(sheet, skip, len(headings), label_positions, n_line_ends)
        if body is None:
            body = _read_row_by_row(sheet, skip, len(headings), ignored)
        return _table_rows_only(body, headings)

    def place(self, row: int, column: int | None = None) -> str:
        """Say where a row or a cell is, as "line 7" or "sheet Plan, cell C7"."""
        return self.sheet.place(int(self.lines[row]), column)

    def take(self, rows: Flags) -> "Body":
        """Return the flagged rows."""
        if rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return dataclasses.replace(self, columns=columns, lines=self.lines[rows])


def _read_large_file(
    sheet: Sheet, skip: int, width: int, label_positions: Collection[int], n_line_ends: int
) -> Body | None:
    """Read a text file with pandas. Return None if uneven rows or stray text prevent that."""
    try:
        columns, lines = read_with_pandas(sheet, skip, width, label_positions, n_line_ends)
    except ValueError:
        return None
    has_decimal_points = any(column.is_numeric for column in columns)
    return Body(sheet, columns, lines, sheet.rows_above_header(skip), has_decimal_points)


class _ColumnBuilder:
    """Builds a column from chunks of its cells."""

    def __init__(self) -> None:
        # Looking up a new cell gives it the next code, without running any Python code.
        self._code_of: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
        self._chunks: list[Ints] = [np.zeros(0, np.int32)]

    def extend(self, cells: Sequence[Any]) -> None:
        try:
            codes = np.fromiter(map(self._code_of.__getitem__, cells), np.int32, len(cells))
        except TypeError:
            codes = np.array([self._code_of[as_hashable(cell)] for cell in cells], np.int32)
        self._chunks.append(codes)

    def column(self) -> Column:
        return Column(list(self._code_of), np.concatenate(self._chunks))


def _read_row_by_row(sheet: Sheet, skip: int, width: int, ignored: Collection[int]) -> Body:
    """Read `width` columns, and one more that is filled where a row has too many cells."""
    skipped = sheet.rows_above_header(skip)
    rows = sheet.rows(skip, comments=skipped, ignored=ignored)
    builders = [_ColumnBuilder() for _ in range(width + 1)]
    lines = [np.zeros(0, np.int32)]
    while True:
        chunk = list(itertools.islice(rows, _ROWS_PER_CHUNK))
        if not chunk:
            break
        lines.append(np.array([line for line, _ in chunk], np.int32))
        for builder, cells in zip(builders, _transposed(chunk, width), strict=True):
            builder.extend(cells)
    columns = [builder.column() for builder in builders]
    return Body(sheet, columns, np.concatenate(lines), skipped)


def _transposed(rows: Sequence[Row], width: int) -> list[tuple[Any, ...]]:
    """Return `width` + 1 columns of cells. The last stands for all those beyond the header."""
    columns = list(itertools.zip_longest(*(cells for _, cells in rows)))
    while len(columns) < width + 1:
        columns.append((None,) * len(rows))
    if len(columns) > width + 1:
        extra_cells = zip(*columns[width:], strict=True)
        columns[width:] = [tuple(None if all(map(is_blank, row)) else True for row in extra_cells)]
    return columns


def _table_rows_only(body: Body, headings: Sequence[object]) -> Body:
    """Leave out empty rows, comments, remarks and repeated headers. Refuse a row that is too long.

    Whole columns are searched for the few rows that may have to go, and only those are looked at.
    """
    width = len(headings)
    is_kept, has_one_cell = _filled_rows(body)
    is_suspect = _starts_like_header_or_comment(body, headings)
    if width > 1:
        is_suspect |= has_one_cell

    skipped = list(body.skipped)
    for row in np.flatnonzero(is_suspect).tolist():
        cells = [column.cell(row) for column in body.columns]
        if body.sheet.is_from_file and body.sheet.is_comment(cells):
            skipped.append((int(body.lines[row]), cells))
            is_kept[row] = False
        elif cells[:width] == list(headings) or is_remark(cells):
            is_kept[row] = False

    _refuse_long_rows(body, width, is_kept)
    return dataclasses.replace(body, columns=body.columns[:width], skipped=skipped).take(is_kept)


def _filled_rows(body: Body) -> tuple[Flags, Flags]:
    """Flag the rows that have any filled cell, and those that have exactly one."""
    has_any = np.zeros(len(body.lines), bool)
    has_several = np.zeros(len(body.lines), bool)
    for column in body.columns:
        is_filled = ~column.blank
        has_several |= has_any & is_filled
        has_any |= is_filled
    return has_any, has_any & ~has_several


def _starts_like_header_or_comment(body: Body, headings: Sequence[object]) -> Flags:
    """Flag the rows that repeat the first heading, and a file's rows that start with #."""
    flags = np.zeros(len(body.lines), bool)
    headed = (position for position, heading in enumerate(headings) if not is_blank(heading))
    first_headed = next(headed, 0)
    column = body.columns[first_headed]
    if not column.is_numeric:
        flags |= column.where(lambda cell: cell is not None and cell == headings[first_headed])
    if body.sheet.is_from_file and not body.columns[0].is_numeric:
        flags |= body.columns[0].where(lambda cell: type(cell) is str and cell[:1] == "#")
    return flags


def _refuse_long_rows(body: Body, width: int, is_kept: Flags) -> None:
    """Refuse the kept rows that have a filled cell beyond the header's `width`."""
    is_long = np.any([~column.blank for column in body.columns[width:]], axis=0)
    long_rows = np.flatnonzero(is_kept & is_long)
    if len(long_rows):
        cause = (
            f"it has more cells than the header's {width}; "
            "a label or a number with a comma in it needs quotes"
        )
        problems = (f"{body.place(row)}: {cause}" for row in map(int, long_rows))
        raise ModelError(list_problems(problems, len(long_rows)))
