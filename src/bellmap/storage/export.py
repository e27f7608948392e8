"""Writing named columns as CSV or xlsx, so that every label stays text in a spreadsheet."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import infinity, portable, printed, visible
from bellmap.results.columns import Columns

MAX_WORKBOOK_ROWS = 1_048_575
_LONGEST_TEXT = 32_767
_LABEL_COLUMNS = "state", "action", "next_state", "optimal_action", "before", "after"
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")
_UNSTORABLE = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff]")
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
    texts = [{cell for cell in set(column) if isinstance(cell, str)} for column in cells]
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
    from rustpy_xlsxwriter import FastExcel, Format

    book, bold = FastExcel(str(path), autofit=False), Format().set_bold()
    for title, columns in tables.items():
        check_workbook_rows(len(next(iter(columns.values()))))
        names = list(map(_storable, columns))
        cells = [_with_storable_texts(_cells(name, column)) for name, column in columns.items()]
        widths: list[float] = [
            min(
                max(12, *(len(each) + 3 for each in (name, *column[:200]) if type(each) is str)), 40
            )
            for name, column in zip(names, cells, strict=True)
        ]
        # Text is stored as text. The prefix keeps it so when somebody edits the cell.
        quoted = {
            name: Format().set_quote_prefix()
            for name, column in zip(names, cells, strict=True)
            if any(_is_risky(each) for each in set(column) if type(each) is str)
        }
        rows = zip(*cells, strict=True) if cells[0] else [[None] * len(names)]
        records = (dict(zip(names, row, strict=True)) for row in rows)
        book.sheet(title, records, column_widths=widths, column_formats=quoted, header_format=bold)
        book.freeze(row=1, sheet=title)
    for title, facts in notes.items():
        (name, value), *rest = zip(
            facts, _with_storable_texts(_cells("", [*facts.values()])), strict=True
        )
        # The first fact takes the place of a header, whose cells must differ.
        heads = name, f"{value} " if value == name else str(value)
        listed = [dict(zip(heads, fact, strict=True)) for fact in rest]
        book.sheet(title, listed, column_widths=[14, 80], column_formats={name: bold})
    book.save()


def _with_storable_texts(cells: list[Any]) -> list[Any]:
    odd = {each for each in set(cells) if type(each) is str and _storable(each) != each}
    return [_storable(each) if each in odd else each for each in cells] if odd else cells


def _cells(name: str, column: list[Any]) -> list[Any]:
    if name in _LABEL_COLUMNS:
        return [each if each is None or type(each) is str else printed(each) for each in column]
    kinds = set(map(type, column)) - {type(None)}
    if kinds <= {bool, int, str} or (kinds == {float} and math.isfinite(sum(filter(None, column)))):
        return column
    return [printed(each) if isinstance(each, tuple) else portable(each) for each in column]


def _storable(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise BellmapError(f"a worksheet's cell holds up to {_LONGEST_TEXT:,} characters; use .csv")
    return visible(text, keep="\n\t") if _UNSTORABLE.search(text) else text


def _is_risky(text: str) -> bool:
    """Whether a spreadsheet would run the text as a formula, unless an apostrophe comes first."""
    risky = text.lstrip(" ").startswith((*_FORMULA_STARTS, "\t", "\r"))
    return risky and not _NUMBER.fullmatch(text) and text != infinity(-1)
