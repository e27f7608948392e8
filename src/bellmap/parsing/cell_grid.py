"""A small table of numbers or labels, with or without a header, as a rectangle of cells."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, listing
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark
from bellmap.parsing.sheets import Sheet, cell_text, is_blank, is_remark

RowCells = Sequence[Any]
Test = Callable[[RowCells], bool]

_SEPARATED_WORDS = re.compile(r"[,;|\t](?![^(]*\))")


@dataclass(frozen=True)
class CellGrid:
    """Equally long rows of cells, under a header if there is one."""

    header: RowCells | None
    rows: list[RowCells]
    places: list[str]
    """Where each row stands, such as "line 3"."""
    separator: str | None = None

    @classmethod
    def of_frame(cls, frame: Any) -> "CellGrid":
        """Take a DataFrame, with its index as a first column unless that only counts the rows."""
        header, cells = list(frame.columns), frame.astype(object).where(frame.notna(), None)
        rows: list[RowCells] = [list(row) for row in cells.itertuples(index=False, name=None)]
        if list(frame.index) != list(range(len(rows))) or frame.index.name is not None:
            named = "state" not in map(cell_text, header)
            header = ["state" if named else "", *header]
            rows = [[label, *row] for label, row in zip(frame.index, rows, strict=True)]
        elif header == list(range(len(header))):
            return cls(None, rows, [f"row {number}" for number in range(len(rows))])
        return cls(header, rows, [f"row {number}" for number in range(len(rows))])

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.rows), len(self.rows[0]) if self.rows else 0

    def column(self, place: int) -> list[str]:
        """Return a column's cells as text."""
        return [cell_text(row[place]) for row in self.rows]

    def filled_down(self, place: int) -> "CellGrid":
        """Give each empty cell of a column the label above it, as for a group of rows."""
        rows = list(self.rows)
        for at in range(1, len(rows)):
            if is_blank(rows[at][place]):
                cells = list(rows[at])
                cells[place] = rows[at - 1][place]
                rows[at] = cells
        return dataclasses.replace(self, rows=rows)

    def numbers(self, columns: Sequence[int], name: str, blanks: bool = False) -> Floats:
        """Return rows x `columns` as numbers; with `blanks`, an empty cell is NaN."""
        numbers = NumberColumn(name, [row[column] for row in self.rows for column in columns])
        values, faulty = numbers.resolve(decimal_mark([numbers], self.separator))
        faulty = faulty[numbers.forms[faulty] != NumberForm.BLANK] if blanks else faulty
        if len(faulty):
            faults = (f"{self.places[at // len(columns)]}: {numbers.fault(at)}" for at in faulty)
            raise BellmapError(listing(faults, len(faulty)))
        return values.reshape(len(self.rows), len(columns))

    def without_pandas_numbering(self, heights: Collection[int]) -> "CellGrid":
        """Drop the 0, 1, 2 ... that pandas writes across the top and down the side.

        They could be data, so they go only if that leaves one of the expected `heights`.
        """
        rows = self.rows if self.header is None else [self.header, *self.rows]
        top = [cell_text(cell) for cell in rows[0]]
        indexed = top[0] == "" and _counts(cell_text(row[0]) for row in rows[1:])
        if not _counts(top[indexed:]):
            return self
        if len(rows) - 1 not in heights and len(rows) in heights:
            return dataclasses.replace(
                self, header=None, rows=rows, places=[self.places[0], *self.places][-len(rows) :]
            )
        return CellGrid(
            None, [row[indexed:] for row in rows[1:]], self.places[1 - len(rows) :], self.separator
        )


def find_grid(sheets: Iterable[Sheet], is_header: Test, is_data: Test) -> CellGrid:
    """Read what follows the first header, or else all from the first row of data on.

    Words above the data in every column are taken for a header too, for the caller to judge.
    """
    filled = [sheet for sheet in sheets if sheet.top]
    if not filled:
        raise BellmapError("the file is empty")
    for sheet in filled:
        for position, (_, cells) in enumerate(sheet.top):
            header = sheet.heading(cells)
            if is_header(header) and not _is_cut_within_headings(sheet, header):
                return _grid(sheet, position + 1, header)
    # A separator that cuts rows into several cells comes first, then the whole line as one.
    found = [(sheet, at) for sheet in filled for at in _first_data(sheet, is_data)]
    for sheet, position in sorted(found, key=lambda each: _width(each[0].top[each[1]][1]) < 2):
        width, above = _width(sheet.top[position][1]), sheet.heading(sheet.top[position - 1][1])
        is_heading = (
            position > 0 and width > 1 and _width(above) in (width, width - 1) and _width(above) > 1
        )
        return _grid(sheet, position, above if is_heading else None)
    raise BellmapError("it has neither a header that names states and actions, nor rows that fit")


def _is_cut_within_headings(sheet: Sheet, cells: RowCells) -> bool:
    """Whether spaces cut up a line that has other separators, as "State of pump,Best action"."""
    return sheet.separator == " " and any(_SEPARATED_WORDS.search(cell) for cell in cells)


def _first_data(sheet: Sheet, is_data: Test) -> list[int]:
    rows = enumerate(cells for _, cells in sheet.top)
    return [
        at for at, cells in rows if not sheet.is_comment(cells) and is_data(cells[: _width(cells)])
    ][:1]


def _counts(texts: Iterable[str]) -> bool:
    return all(text == str(number) for number, text in enumerate(texts))


def _width(cells: RowCells) -> int:
    width = len(cells)
    while width and is_blank(cells[width - 1]):
        width -= 1
    return width


def _grid(sheet: Sheet, skip: int, header: RowCells | None) -> CellGrid:
    body = [
        (line, cells)
        for line, cells in sheet.rows(skip)
        if cells != header or _counts(map(cell_text, cells))
    ]
    widths = [_width(cells) for _, cells in body]
    if max(widths, default=0) > 1:
        body = [(line, cells) for line, cells in body if not is_remark(cells)]
    if not body:
        raise BellmapError("it has no rows below the header")
    if header is not None and sheet.separator == " " and set(widths) == {_width(header) + 1}:
        # Text lined up with spaces has nothing above its first column.
        header = ["", *header]
    width = max(widths) if header is None else _width(header)
    for line, cells in body:
        if _width(cells) > width:
            raise BellmapError(f"{sheet.place(line)} has more cells than the header's {width}")
    return CellGrid(
        None if header is None else header[:width],
        [[*cells, *[None] * (width - len(cells))][:width] for _, cells in body],
        [sheet.place(line) for line, _ in body],
        sheet.separator,
    )
