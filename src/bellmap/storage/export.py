"""Writing named columns as CSV or xlsx, so that every label stays text in a spreadsheet."""

import csv
import io
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
# Upper bounds on a sheet's XML: a cell's tags with a number, and a character when it is escaped.
_BYTES_PER_CELL = 120
_BYTES_PER_CHARACTER = 6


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

    bold = Format().set_bold()
    sheets: dict[str, dict[str, Any]] = {}
    xml_bytes = 0
    for title, columns in tables.items():
        check_workbook_rows(len(next(iter(columns.values()))))
        cells = {
            _storable(name): _with_storable_texts(_cells(name, column))
            for name, column in columns.items()
        }
        quoted = {}
        for name, column in cells.items():
            texts = [cell for cell in set(column) if type(cell) is str]
            xml_bytes += _most_xml_bytes(len(column) + 1, [name, *texts])
            # Text is stored as text. The prefix keeps it so when somebody edits the cell.
            if any(map(_is_risky, texts)):
                quoted[name] = Format().set_quote_prefix()
        sheets[title] = {
            "data": _records(cells),
            "column_widths": [_width(name, column) for name, column in cells.items()],
            "column_formats": quoted,
            "header_format": bold,
        }
    # Python writes the file, so that a failure is an OSError with its cause.
    packed = io.BytesIO()
    book = FastExcel(packed, autofit=False)
    # The library streams rows to a temporary file, and panics if that fails. `dedupe_strings`
    # keeps them in memory instead, which takes twice as long and about 1 kB a row.
    in_memory = not _has_temporary_room(xml_bytes)
    for title, sheet in sheets.items():
        book.sheet(title, **sheet, dedupe_strings=in_memory)
        book.freeze(row=1, sheet=title)
    for title, facts in notes.items():
        (name, value), *rest = zip(
            facts, _with_storable_texts(_cells("", [*facts.values()])), strict=True
        )
        # The first fact takes the place of a header, whose cells must differ.
        heads = name, f"{value} " if value == name else str(value)
        listed = [dict(zip(heads, fact, strict=True)) for fact in rest]
        book.sheet(
            title, listed, column_widths=[14, 80], column_formats={name: bold}, dedupe_strings=True
        )
    with _panics_as_os_errors():
        book.save()
    path.write_bytes(packed.getbuffer())


def _records(cells: Columns) -> Iterator[dict[str, Any]]:
    """Yield the rows. A table without any gets a blank one, or it would have no header."""
    names = list(cells)
    if not cells[names[0]]:
        yield dict.fromkeys(names)
    for row in zip(*cells.values(), strict=True):
        yield dict(zip(names, row, strict=True))


def _width(name: str, column: list[Any]) -> float:
    longest = max(len(cell) for cell in (name, *column[:200]) if type(cell) is str)
    return min(max(12, longest + 3), 40)


def _most_xml_bytes(rows: int, texts: list[str]) -> int:
    return rows * (_BYTES_PER_CELL + _BYTES_PER_CHARACTER * max(map(len, texts)))


def _has_temporary_room(size: int) -> bool:
    """Whether a file of `size` bytes can be made in Rust's `std::env::temp_dir`."""
    try:
        # Unlike Python, Rust does not look for another folder if TMPDIR cannot be written.
        folder = os.environ.get("TMPDIR", "/tmp") if os.name == "posix" else tempfile.gettempdir()
        if shutil.disk_usage(folder).free < size:
            return False
        with tempfile.TemporaryFile(dir=folder) as file:
            file.truncate(size)  # This meets any limit on the size of a file.
    except OSError:
        return False
    return True


@contextmanager
def _panics_as_os_errors() -> Iterator[None]:
    """The room for temporary files can still run out while the rows are written."""
    try:
        yield
    except BaseException as error:
        # PyO3's class cannot be imported, and it is not an Exception.
        if type(error).__name__ != "PanicException":
            raise
        cause = re.search(r'message: "(.*?)"', str(error))
        if cause is None:
            raise OSError(str(error)) from None
        raise OSError(f"{cause[1]} in the folder for temporary files") from None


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
