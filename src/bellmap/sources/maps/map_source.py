"""Getting a map's text from a string, a list of rows, a text file or a workbook."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bellmap.parsing.names import cell_text
from bellmap.parsing.sheets import read_sheets
from bellmap.parsing.text import read_text
from bellmap.parsing.workbook import WORKBOOKS


def text_of_map(source: str | Sequence[str] | os.PathLike[str], encoding: str | None) -> str:
    """Return a map as one text. A string is the map itself, and never the name of a file."""
    if isinstance(source, os.PathLike):
        if Path(source).suffix.lower() in WORKBOOKS:
            return _text_of_workbook(source)
        return read_text(source, encoding)
    if isinstance(source, str):
        return source
    return "\n".join(map(_row_as_line, source))


def _text_of_workbook(path: os.PathLike[str]) -> str:
    """Return the first sheet, with a line for each row from the first filled one to the last."""
    first_sheet = next(read_sheets(path))
    cells_by_row = dict(first_sheet.rows())
    first_row = min(cells_by_row, default=0)
    last_row = max(cells_by_row, default=0)
    width = max(map(len, cells_by_row.values()), default=0)
    lines = []
    for row_number in range(first_row, last_row + 1):
        cells = cells_by_row.get(row_number, ())
        empty_cells = [None] * (width - len(cells))
        lines.append(_row_as_line([*cells, *empty_cells]))
    return "\n".join(lines)


def _row_as_line(row: Any) -> str:
    """Return a row, which is text or a sequence of cells, as a line with tabs between cells."""
    if isinstance(row, str):
        return row
    return "\t".join(map(cell_text, row))
