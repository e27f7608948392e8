"""Writing named columns as CSV or xlsx, so that every label stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import infinity, portable, printed
from bellmap.results.columns import Columns

MAX_WORKBOOK_ROWS = 1_048_575
_LABEL_COLUMNS = "state", "action", "optimal_action", "before", "after"
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")


def check_workbook_rows(rows: int) -> None:
    """Refuse a table that is too long for a worksheet."""
    if rows > MAX_WORKBOOK_ROWS:
        raise BellmapError(f"{rows:,} rows do not fit in a worksheet; write a .csv file instead")


def write_csv(columns: Columns, path: Path, separator: str = ",") -> None:
    """Write the columns as text that a spreadsheet opens correctly."""
    texts = (cell for row in _rows(columns) for cell in row if isinstance(cell, str))
    # Excel needs a byte-order mark to read accents, and other programs are better off without.
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    with path.open("w", newline="", encoding=encoding, errors="backslashreplace") as file:
        rows = (map(_defused, row) for row in _rows(columns))
        csv.writer(file, delimiter=separator).writerows(rows)


def write_workbook(columns: Columns, path: Path, about: dict[str, Any]) -> None:
    """Write the columns to a first sheet, and `about` to a second."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    check_workbook_rows(len(next(iter(columns.values()))))
    book = openpyxl.Workbook(write_only=True)
    sheet, notes = book.create_sheet("result"), book.create_sheet("about")

    def cell(value: Any, bold: bool = False) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda c: repr(c[0])[1:-1], value))
        text.data_type, text.quotePrefix = "s", value.startswith(("=", "+", "-", "@"))
        if bold:
            text.font = Font(bold=True)
        return text

    sheet.freeze_panes = "A2"
    for position, (name, column) in enumerate(columns.items(), start=1):
        longest = max(len(each) for each in (name, *column[:200]) if isinstance(each, str))
        sheet.column_dimensions[get_column_letter(position)].width = min(max(longest + 3, 12), 40)
    for number, row in enumerate(_rows(columns)):
        sheet.append([cell(value, bold=number == 0) for value in row])
    notes.column_dimensions["A"].width, notes.column_dimensions["B"].width = 14, 80
    for name, value in about.items():
        notes.append([cell(name, bold=True), cell(portable(value))])
    book.save(path)


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    yield tuple(columns)
    yield from zip(
        *(
            map(_label if name in _LABEL_COLUMNS else portable, column)
            for name, column in columns.items()
        ),
        strict=True,
    )


def _label(label: object) -> str | None:
    return None if label is None else printed(label)


def _defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky and not _NUMBER.fullmatch(cell) and cell != infinity(-1) else cell
