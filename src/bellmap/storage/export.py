"""Writing named columns as CSV or xlsx, so that every label stays text in a spreadsheet."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import infinity, portable, printed
from bellmap.results.columns import Columns

MAX_WORKBOOK_ROWS = 1_048_575
_LONGEST_TEXT = 32_767
_LABEL_COLUMNS = "state", "action", "next_state", "optimal_action", "before", "after"
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")
_FORMULA_STARTS = "=", "+", "-", "@"


def check_workbook_rows(rows: int) -> None:
    """Refuse a table that is too long for a worksheet."""
    if rows > MAX_WORKBOOK_ROWS:
        raise BellmapError(f"{rows:,} rows do not fit in a worksheet; write a .csv file instead")


def write_csv(
    columns: Columns, path: Path, separator: str = ",", comments: Sequence[str] = ()
) -> None:
    """Write the columns as text that a spreadsheet opens correctly."""
    cells = [[name, *_cells(name, column)] for name, column in columns.items()]
    texts = [{cell for cell in column if isinstance(cell, str)} for column in cells]
    for at, distinct in enumerate(texts):
        if risky := {text: f"'{text}" for text in distinct if _is_risky(text)}:
            cells[at] = [risky.get(cell, cell) for cell in cells[at]]
    # Excel needs a byte-order mark to read accents, and other programs are better off without.
    is_ascii = all(text.isascii() for distinct in (*texts, comments) for text in distinct)
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with path.open("w", newline="", encoding=encoding, errors="backslashreplace") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([comment] for comment in comments)
        writer.writerows(zip(*cells, strict=True))


def write_workbook(
    tables: Mapping[str, Columns], path: Path, notes: Mapping[str, Mapping[str, Any]]
) -> None:
    """Write a sheet for each table, and then one of names and values for each of the `notes`."""
    import xlsxwriter

    for columns in tables.values():
        check_workbook_rows(len(next(iter(columns.values()))))
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        bold, quoted = book.add_format({"bold": True}), book.add_format({"quote_prefix": True})

        def write(sheet: Any, rows: Any, first: int) -> None:
            # Each kind of cell has its own call, so that no text is taken for a formula or a link.
            for row, cells in enumerate(rows, first):
                for place, cell in enumerate(cells):
                    if isinstance(cell, str):
                        style = quoted if cell.startswith(_FORMULA_STARTS) else None
                        sheet.write_string(row, place, _storable(cell), style)
                    elif isinstance(cell, bool):
                        sheet.write_boolean(row, place, cell)
                    elif cell is not None:
                        sheet.write_number(row, place, cell)

        for title, columns in tables.items():
            (sheet := book.add_worksheet(title)).freeze_panes(1, 0)
            cells = [_cells(name, column) for name, column in columns.items()]
            for place, (name, column) in enumerate(zip(columns, cells, strict=True)):
                longest = max(len(each) for each in (name, *column[:200]) if isinstance(each, str))
                sheet.set_column(place, place, min(max(longest + 3, 12), 40))
                sheet.write_string(0, place, _storable(name), bold)
            write(sheet, zip(*cells, strict=True), 1)
        for title, facts in notes.items():
            (sheet := book.add_worksheet(title)).set_column(0, 0, 14, bold)
            sheet.set_column(1, 1, 80)
            write(sheet, ((name, portable(value)) for name, value in facts.items()), 0)


def _cells(name: str, column: list[Any]) -> list[Any]:
    if name in _LABEL_COLUMNS:
        return [each if each is None or type(each) is str else printed(each) for each in column]
    if set(map(type, column)) == {float} and math.isfinite(sum(column)):
        return column
    return [printed(each) if isinstance(each, tuple) else portable(each) for each in column]


def _storable(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise BellmapError(f"a worksheet's cell holds up to {_LONGEST_TEXT:,} characters; use .csv")
    # XlsxWriter takes text between <r> and </r> for markup of its own.
    text = f" {text}" if text.startswith("<r>") else text
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _is_risky(text: str) -> bool:
    """Whether a spreadsheet would run the text as a formula, unless an apostrophe comes first."""
    risky = text.lstrip(" ").startswith((*_FORMULA_STARTS, "\t", "\r"))
    return risky and not _NUMBER.fullmatch(text) and text != infinity(-1)
