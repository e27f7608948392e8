"""A small file of numbers or labels, with or without a header, as a rectangle of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.errors import BellmapError, listing
from bellmap.core.files import PathLike
from bellmap.core.reading.numbers import Form, NumberColumn, decimal_mark
from bellmap.core.reading.sheets import Sheet, is_blank, sheets_of
from bellmap.core.reading.text import checked_input

Cells = Sequence[Any]


@dataclass(frozen=True)
class CellGrid:
    header: Cells | None
    rows: list[Cells]
    places: list[str]
    """Where each row stands, such as "line 3"."""
    separator: str | None

    def numbers(self, columns: Sequence[int], name: str, blanks: bool = False) -> Floats:
        """Return rows x `columns` as numbers; with `blanks`, an empty cell is NaN."""
        numbers = NumberColumn(name)
        numbers.extend([row[column] for row in self.rows for column in columns])
        values, faulty = numbers.settled(decimal_mark([numbers], self.separator))
        faulty = faulty[numbers.forms[faulty] != Form.BLANK] if blanks else faulty
        if len(faulty):
            faults = (f"{self.places[at // len(columns)]}: {numbers.fault(at)}" for at in faulty)
            raise BellmapError(listing(faults, len(faulty)))
        return values.reshape(len(self.rows), len(columns))


def read_grid(
    path: PathLike, is_header: Callable[[Cells], bool], is_data: Callable[[Cells], bool]
) -> CellGrid:
    """Read what follows the first header, or else all from the first row of data on."""
    sheets = [sheet for sheet in sheets_of(path) if sheet.top]
    if not sheets:
        raise BellmapError("the file is empty")
    for sheet in sheets:
        for position, (_, cells) in enumerate(sheet.top):
            if is_header(cells):
                return _grid(sheet, position + 1, cells)
    # The separator that cuts rows into several cells comes first, then the whole line as one.
    for sheet in sorted(sheets, key=lambda sheet: _width(sheet.top[-1][1]) < 2):
        for position, (_, cells) in enumerate(sheet.top):
            if is_data(cells[: _width(cells)]):
                return _grid(sheet, position, None)
    raise BellmapError("it has neither a header that names states and actions, nor rows that fit")


def read_npy(path: PathLike) -> Any:
    try:
        return np.array(np.lib.format.open_memmap(checked_input(path), mode="r"))
    except BellmapError:
        raise
    except Exception:  # NumPy raises several kinds, from the header's parser too.
        raise BellmapError(
            "it is not a plain array as numpy.save writes one; pickled objects are never opened"
        ) from None


def _width(cells: Cells) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if not is_blank(cell)), default=0)


def _grid(sheet: Sheet, skip: int, header: Cells | None) -> CellGrid:
    body = [(line, cells) for line, cells in sheet.rows(skip) if cells != header]
    if not body:
        raise BellmapError("it has no rows below the header")
    width = _width(header) if header else max(_width(cells) for _, cells in body)
    for line, cells in body:
        if _width(cells) > width:
            raise BellmapError(f"{sheet.line_noun} {line} has more cells than the header's {width}")
    return CellGrid(
        header and header[:width],
        [[*cells, *[None] * (width - len(cells))][:width] for _, cells in body],
        [f"{sheet.line_noun} {line}" for line, _ in body],
        sheet.separator,
    )
