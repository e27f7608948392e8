"""A small table of numbers or labels, with or without a header, as a rectangle of cells.

Policies and Q-tables are read in this form. Transition tables and logs, which can be large and
always have headings, are read by `body` instead.
"""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, list_problems
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark
from bellmap.parsing.sheets import Sheet, is_blank, is_remark

RowCells = Sequence[Any]
RowTest = Callable[[RowCells], bool]

# A separator other than a space, outside brackets: the comma of "pump,Best", but not of "Q(s,a)".
_SEPARATOR_OUTSIDE_BRACKETS = re.compile(r"[,;|\t](?![^(]*\))")


@dataclass(frozen=True)
class CellGrid:
    """Equally long rows of cells, under a header if there is one."""

    header: RowCells | None
    rows: list[RowCells]
    places: list[str]
    """Where each row stands, such as "line 3"."""
    separator: str | None = None
    """What separated the cells, if they come from a text file."""

    @classmethod
    def of_frame(cls, frame: Any) -> "CellGrid":
        """Take a DataFrame, with its index as a first column unless that only counts the rows."""
        header = list(frame.columns)
        cells = frame.astype(object).where(frame.notna(), None)
        rows: list[RowCells] = [list(row) for row in cells.itertuples(index=False, name=None)]
        places = [f"row {number}" for number in range(len(rows))]

        index_has_labels = list(frame.index) != list(range(len(rows)))
        if index_has_labels or frame.index.name is not None:
            has_state_column = "state" in map(cell_text, header)
            index_heading = "" if has_state_column else "state"
            rows = [[label, *row] for label, row in zip(frame.index, rows, strict=True)]
            return cls([index_heading, *header], rows, places)
        if header == list(range(len(header))):
            return cls(None, rows, places)
        return cls(header, rows, places)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        if not self.rows:
            return 0, 0
        return len(self.rows), len(self.rows[0])

    def column(self, position: int) -> list[str]:
        """Return a column's cells as text."""
        return [cell_text(row[position]) for row in self.rows]

    def filled_down(self, position: int) -> "CellGrid":
        """Give each empty cell of a column the label above it, as for a group of rows."""
        rows = list(self.rows)
        for row in range(1, len(rows)):
            if is_blank(rows[row][position]):
                cells = list(rows[row])
                cells[position] = rows[row - 1][position]
                rows[row] = cells
        return dataclasses.replace(self, rows=rows)

    def numbers(self, columns: Sequence[int], name: str, blanks: bool = False) -> Floats:
        """Return rows x `columns` as numbers, refusing any other cell as a faulty `name`.

        With `blanks`, an empty cell is NaN and is not refused.
        """
        cells = [row[column] for row in self.rows for column in columns]
        numbers = NumberColumn(name, cells)
        values, faulty = numbers.resolve(decimal_mark([numbers], self.separator))
        if blanks:
            faulty = faulty[numbers.forms[faulty] != NumberForm.BLANK]

        def describe(cell: int) -> str:
            return f"{self.places[cell // len(columns)]}: {numbers.fault(cell)}"

        if len(faulty):
            raise BellmapError(list_problems(map(describe, faulty), len(faulty)))
        return values.reshape(len(self.rows), len(columns))

    def without_pandas_numbering(self, heights: Collection[int]) -> "CellGrid":
        """Drop the 0, 1, 2 ... that pandas writes across the top and down the side.

        They could be data. So the top row is kept, as data, if the grid has one of the expected
        numbers of rows, `heights`, only with it.
        """
        all_rows = self.rows if self.header is None else [self.header, *self.rows]
        top_row = [cell_text(cell) for cell in all_rows[0]]
        lower_rows = all_rows[1:]
        side = (cell_text(row[0]) for row in lower_rows)
        has_index = top_row[0] == "" and _counts_from_zero(side)
        first_column = 1 if has_index else 0
        if not _counts_from_zero(top_row[first_column:]):
            return self

        if len(all_rows) in heights and len(lower_rows) not in heights:
            # A header has no place of its own, so it borrows that of the row below.
            places = [self.places[0], *self.places][-len(all_rows) :]
            return CellGrid(None, all_rows, places, self.separator)
        rows = [row[first_column:] for row in lower_rows]
        return CellGrid(None, rows, self.places[-len(lower_rows) :], self.separator)


def find_grid(sheets: Iterable[Sheet], is_header: RowTest, is_data: RowTest) -> CellGrid:
    """Read what follows the first header, or else all from the first row of data on.

    Args:
        sheets: A workbook's sheets, or a text file as each separator cuts it.
        is_header: Says whether a row is a header.
        is_data: Says whether a row, without its trailing empty cells, is data.
    """
    sheets = [sheet for sheet in sheets if sheet.top]
    if not sheets:
        raise BellmapError("the file is empty")
    for sheet in sheets:
        for row, (_, cells) in enumerate(sheet.top):
            header = sheet.as_header(cells)
            if is_header(header) and not _is_cut_within_headings(sheet, header):
                return _read_grid(sheet, row + 1, header)

    starts = []
    for sheet in sheets:
        first_row = _first_data_row(sheet, is_data)
        if first_row is not None:
            starts.append((sheet, first_row))
    if not starts:
        raise BellmapError(
            "it has neither a header that names states and actions, nor rows that fit"
        )
    # A separator that cuts the row into several cells wins over one that leaves the line whole.
    wide_starts = [(sheet, row) for sheet, row in starts if _width(sheet.top[row][1]) > 1]
    sheet, first_row = wide_starts[0] if wide_starts else starts[0]
    return _read_grid(sheet, first_row, _header_above(sheet, first_row))


def _is_cut_within_headings(sheet: Sheet, cells: RowCells) -> bool:
    """Whether spaces cut up a line that has other separators, as "State of pump,Best action"."""
    return sheet.separator == " " and any(map(_SEPARATOR_OUTSIDE_BRACKETS.search, cells))


def _first_data_row(sheet: Sheet, is_data: RowTest) -> int | None:
    """Return the position in `sheet.top` of the first row of data, if there is one."""
    for row, (_, cells) in enumerate(sheet.top):
        if not sheet.is_comment(cells) and is_data(cells[: _width(cells)]):
            return row
    return None


def _header_above(sheet: Sheet, first_row: int) -> RowCells | None:
    """Return the row above the data if it is wide enough for a header, for the caller to judge.

    It may be one cell short, since the column of labels often has no heading.
    """
    if first_row == 0:
        return None
    data_width = _width(sheet.top[first_row][1])
    header = sheet.as_header(sheet.top[first_row - 1][1])
    if _width(header) > 1 and _width(header) in (data_width, data_width - 1):
        return header
    return None


def _counts_from_zero(texts: Iterable[str]) -> bool:
    return all(text == str(number) for number, text in enumerate(texts))


def _width(cells: RowCells) -> int:
    """Return the length of a row without its trailing empty cells."""
    width = len(cells)
    while width and is_blank(cells[width - 1]):
        width -= 1
    return width


def _read_grid(sheet: Sheet, skip: int, header: RowCells | None) -> CellGrid:
    """Read the rows after the first `skip`, leaving out remarks and repeats of the header."""
    body = []
    for line, cells in sheet.rows(skip):
        # Under the header 0, 1, 2, a row of the same numbers is data.
        if cells != header or _counts_from_zero(map(cell_text, cells)):
            body.append((line, cells))
    widths = {_width(cells) for _, cells in body}
    if max(widths, default=0) > 1:
        body = [(line, cells) for line, cells in body if not is_remark(cells)]
    if not body:
        raise BellmapError("it has no rows below the header")

    if header is None:
        width = max(widths)
    else:
        if sheet.separator == " " and widths == {_width(header) + 1}:
            # Text lined up with spaces has nothing above its first column.
            header = ["", *header]
        width = _width(header)
        header = header[:width]

    rows: list[RowCells] = []
    for line, cells in body:
        if _width(cells) > width:
            raise BellmapError(f"{sheet.place(line)} has more cells than the header's {width}")
        padding = [None] * (width - len(cells))
        rows.append([*cells[:width], *padding])
    places = [sheet.place(line) for line, _ in body]
    return CellGrid(header, rows, places, sheet.separator)
