"""Writes named columns as CSV or xlsx, so that every label stays text in a spreadsheet.

A spreadsheet would run a label such as "=1+1" as a formula, so such texts are marked as text.
A table may have a million rows but few distinct texts, so texts are examined once each, in a set.
"""

import csv
import datetime
import io
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import escape_controls, infinity, label_text, portable
from bellmap.results.columns import Columns

# Excel has 2**20 rows in a worksheet, of which the header takes one.
MAX_WORKBOOK_ROWS = 1_048_575
# This is Excel's limit on the characters in a cell.
_MAX_CELL_CHARACTERS = 32_767
# XML cannot hold most control characters, nor half of a surrogate pair.
_UNSTORABLE_CHARACTER = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff]")

# These columns hold labels, which are written as text even if they are numbers.
_LABEL_COLUMNS = ("state", "action", "next_state", "optimal_action", "before", "after")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LINE_WITH_FORMULA_START = re.compile(f"\n *[{re.escape(''.join(_FORMULA_STARTS))}]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")

# These are upper bounds on a sheet's XML: a cell's tags with a number, and an escaped character.
_BYTES_PER_CELL = 120
_BYTES_PER_CHARACTER = 6

# Widths are in characters, and were chosen by judgement: a column should show a number or a usual
# label whole, and one long text should not push the other columns off the screen.
_MIN_COLUMN_WIDTH = 12
_MAX_COLUMN_WIDTH = 40
_COLUMN_PADDING = 3
_NOTE_NAME_WIDTH = 14
_NOTE_VALUE_WIDTH = 80
# A column's width is set by its first rows, since those are the ones that a reader sees.
_ROWS_MEASURED_FOR_WIDTH = 200


def write_csv(
    columns: Columns, path: Path, separator: str = ",", comments: Sequence[str] = ()
) -> None:
    """Write the columns as text that a spreadsheet opens correctly, below any comment lines."""
    is_ascii = all(comment.isascii() for comment in comments)
    cells_by_column = []
    for name, column in columns.items():
        cells = [name, *_as_cells(column, name in _LABEL_COLUMNS)]
        texts = [cell for cell in cells if isinstance(cell, str)]
        # One search of a whole column is much faster than a test of each cell.
        lines = "\n" + "\n".join(texts)
        is_ascii = is_ascii and lines.isascii()
        if _LINE_WITH_FORMULA_START.search(lines):
            formulas = [text for text in set(texts) if _looks_like_formula(text, separator)]
            escaped = {text: f"'{text}" for text in formulas}
            cells = [escaped.get(cell, cell) for cell in cells]
        cells_by_column.append(cells)

    # Excel needs a byte-order mark to read accents, and other programs are better off without.
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with path.open("w", newline="", encoding=encoding, errors="backslashreplace") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([comment] for comment in comments)
        writer.writerows(zip(*cells_by_column, strict=True))


def _as_cells(column: list[Any], are_labels: bool = False) -> list[Any]:
    """Return a column's values as numbers, booleans, texts, and None for an empty cell."""
    if are_labels:
        return [
            label if label is None or type(label) is str else label_text(label) for label in column
        ]

    # Most columns need no change, which is quicker to see than to go through their values.
    types = set(map(type, column)) - {type(None)}
    if types <= {bool, int, str}:
        return column
    if types == {float} and math.isfinite(sum(filter(None, column))):
        return column
    return [label_text(value) if isinstance(value, tuple) else portable(value) for value in column]


def _looks_like_formula(text: str, separator: str = ",") -> bool:
    """Whether a spreadsheet would run the text as a formula, unless an apostrophe comes first."""
    if not text.lstrip(" ").startswith(_FORMULA_STARTS):
        return False
    if separator == ";":
        # Such a file has decimal commas, so -1,5 is a number there.
        text = text.replace(",", ".")
    is_number = _NUMBER.fullmatch(text) is not None or text == infinity(-1)
    return not is_number


class _PreparedSheet(NamedTuple):
    """A table that is ready to be written as a worksheet."""

    cells: Columns
    formula_like_columns: list[str]
    """The names of the columns in which some text looks like a formula."""
    max_xml_bytes: int
    """An upper bound on the size of the sheet before it is compressed."""
    dates: dict[str, str]
    """For each column that has dates, Excel's code for their format."""


def check_workbook_rows(rows: int) -> None:
    """Refuse a table that is too long for a worksheet."""
    if rows > MAX_WORKBOOK_ROWS:
        raise BellmapError(f"{rows:,} rows do not fit in a worksheet; write a .csv file instead")


def write_workbook(
    tables: Mapping[str, Columns],
    path: Path,
    notes: Mapping[str, Mapping[str, Any]],
    labels_as_text: bool = True,
) -> None:
    """Write an xlsx file.

    Args:
        tables: The first sheets, by title.
        path: The file to write.
        notes: The last sheets, by title. Each has a row for each name and its value.
        labels_as_text: Whether states and actions are written as text even if they are numbers.

    Raises:
        BellmapError: If a table or a text is too long for a worksheet.
        OSError: If the file, or a temporary one, cannot be written.
    """
    from rustpy_xlsxwriter import FastExcel, Format

    sheets = {title: _prepare_sheet(columns, labels_as_text) for title, columns in tables.items()}
    # The library streams rows to a temporary file, and panics if that fails. `dedupe_strings`
    # keeps them in memory instead, which takes twice as long and about 1 kB a row.
    max_xml_bytes = sum(sheet.max_xml_bytes for sheet in sheets.values())
    keep_in_memory = not _has_temporary_room(max_xml_bytes)

    # The library writes to a buffer and Python to the file, so that a failure is a plain OSError.
    buffer = io.BytesIO()
    book = FastExcel(buffer, autofit=False)
    bold = Format().set_bold()
    for title, sheet in sheets.items():
        # Text is stored as text. The quote prefix keeps it so when somebody edits the cell.
        formats = {name: Format().set_quote_prefix() for name in sheet.formula_like_columns}
        formats.update({name: Format().set_num_format(code) for name, code in sheet.dates.items()})
        book.sheet(
            title,
            data=_rows_of(sheet.cells),
            column_widths=[_column_width(name, cells) for name, cells in sheet.cells.items()],
            column_formats=formats,
            header_format=bold,
            dedupe_strings=keep_in_memory,
        )
        book.freeze(row=1, sheet=title)
    for title, facts in notes.items():
        _add_note_sheet(book, title, facts, name_format=bold)

    with _panics_as_os_errors():
        book.save()
    path.write_bytes(buffer.getbuffer())


def _prepare_sheet(columns: Columns, labels_as_text: bool) -> _PreparedSheet:
    """Turn a table's values into cells that a worksheet can hold, and size up the sheet."""
    first_column = next(iter(columns.values()))
    check_workbook_rows(len(first_column))
    cells_by_name = {
        _storable_text(name): _storable_cells(
            _as_cells(column, labels_as_text and name in _LABEL_COLUMNS)
        )
        for name, column in columns.items()
    }

    formula_like_columns = []
    max_xml_bytes = 0
    dates = {}
    for name, cells in cells_by_name.items():
        distinct_cells = set(cells)
        times = {cell.time() for cell in distinct_cells if type(cell) is datetime.datetime}
        if times:
            dates[name] = "yyyy-mm-dd" if times == {datetime.time()} else "yyyy-mm-dd hh:mm:ss"
        texts = [cell for cell in distinct_cells if type(cell) is str]
        if any(map(_looks_like_formula, texts)):
            formula_like_columns.append(name)
        longest_text = max(map(len, [name, *texts]))
        n_rows_with_header = len(cells) + 1
        max_cell_bytes = _BYTES_PER_CELL + _BYTES_PER_CHARACTER * longest_text
        max_xml_bytes += n_rows_with_header * max_cell_bytes
    return _PreparedSheet(cells_by_name, formula_like_columns, max_xml_bytes, dates)


def _add_note_sheet(book: Any, title: str, facts: Mapping[str, Any], name_format: Any) -> None:
    """Add a sheet with two columns, of names and of values, and no header."""
    values = _storable_cells(_as_cells(list(facts.values())))
    first_fact, *other_facts = zip(facts, values, strict=True)

    # The library always writes a header, so the first fact serves as one. Its cells must differ.
    name_heading, first_value = first_fact
    value_heading = str(first_value)
    if first_value == name_heading:
        value_heading += " "
    rows = [{name_heading: name, value_heading: value} for name, value in other_facts]
    book.sheet(
        title,
        rows,
        column_widths=[_NOTE_NAME_WIDTH, _NOTE_VALUE_WIDTH],
        column_formats={name_heading: name_format},
        dedupe_strings=True,
    )


def _storable_cells(cells: list[Any]) -> list[Any]:
    """Return the cells with `_storable_text` applied to each text."""
    texts = [cell for cell in set(cells) if type(cell) is str]
    unstorable = {text for text in texts if _storable_text(text) != text}
    if not unstorable:
        return cells
    return [_storable_text(cell) if cell in unstorable else cell for cell in cells]


def _storable_text(text: str) -> str:
    """Spell out the characters that a worksheet cannot hold, and refuse a text that is too long."""
    if len(text) > _MAX_CELL_CHARACTERS:
        raise BellmapError(
            f"a worksheet's cell holds up to {_MAX_CELL_CHARACTERS:,} characters; use .csv"
        )
    if _UNSTORABLE_CHARACTER.search(text):
        return escape_controls(text, keep="\n\t")
    return text


def _rows_of(cells: Columns) -> Iterator[dict[str, Any]]:
    """Yield the rows. A table without any gets a blank one, or it would have no header."""
    names = list(cells)
    if not cells[names[0]]:
        yield dict.fromkeys(names)
    for row in zip(*cells.values(), strict=True):
        yield dict(zip(names, row, strict=True))


def _column_width(name: str, cells: list[Any]) -> float:
    first_cells = [name, *cells[:_ROWS_MEASURED_FOR_WIDTH]]
    longest_text = max(len(cell) for cell in first_cells if type(cell) is str)
    width = max(longest_text + _COLUMN_PADDING, _MIN_COLUMN_WIDTH)
    return min(width, _MAX_COLUMN_WIDTH)


def _has_temporary_room(size: int) -> bool:
    """Whether a file of `size` bytes can be made where the library puts its temporary files."""
    try:
        folder = _rust_temporary_folder()
        if shutil.disk_usage(folder).free < size:
            return False
        with tempfile.TemporaryFile(dir=folder) as file:
            file.truncate(size)  # This fails if there is a lower limit on the size of a file.
    except OSError:
        return False
    return True


def _rust_temporary_folder() -> str:
    """Return the folder that Rust's `std::env::temp_dir` gives."""
    if os.name == "posix":
        # Unlike Python, Rust does not look for another folder if TMPDIR cannot be written.
        return os.environ.get("TMPDIR", "/tmp")
    return tempfile.gettempdir()


@contextmanager
def _panics_as_os_errors() -> Iterator[None]:
    """Turn the library's panic into an OSError. It panics if its temporary file fills the disk."""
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
