"""Reads a list of units, and writes it again, without changing or dropping any cell."""

import datetime
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.parsing.names import cell_text
from bellmap.parsing.sheets import Sheet, is_blank, read_sheets
from bellmap.storage.export import write_csv, write_workbook

# These numbers lose nothing as floats. 007, 1e5 and a card's 16 digits may be codes, and stay text.
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+|)(?:[eE][-+][0-9][0-9]|)"
# One search of a whole column is several times faster than a match for each cell.
_LINE_OF_OTHER_TEXT = re.compile(rf"\n(?!{_PLAIN_NUMBER}\n|\n|\Z)")
_ENDINGS = ".xlsx", ".csv", ".tsv"


@dataclass(frozen=True)
class Units:
    """A table with a row for each unit."""

    frame: pandas.DataFrame
    separator: str | None = None
    """If the table is from a text file: what separated its cells, which are then all text."""

    def with_numbers(self) -> pandas.DataFrame:
        """Return the table with numbers in the columns that hold nothing else."""
        if self.separator is None:
            return self.frame
        frame = self.frame.copy(deep=False)
        for position in range(frame.shape[1]):
            frame.isetitem(position, _as_numbers_if_plain(frame.iloc[:, position]))
        return frame


def _as_numbers_if_plain(texts: "pandas.Series[Any]") -> Any:
    cells = texts.to_numpy()
    # The first rows rule out most columns of text, without a pass over all of them.
    if not (_are_plain_numbers(cells[:100]) and _are_plain_numbers(cells) and any(cells)):
        return texts
    try:
        return cells.astype(np.int64)
    except ValueError:
        return np.where(cells == "", np.nan, cells).astype(float)


def _are_plain_numbers(cells: Any) -> bool:
    """Whether every cell is the text of a plain number, or is empty."""
    if pandas.api.types.infer_dtype(cells, skipna=False) != "string":
        return False
    lines = "\n".join(["", *cells.tolist(), ""])
    has_one_line_each = lines.count("\n") == len(cells) + 1
    return has_one_line_each and not _LINE_OF_OTHER_TEXT.search(lines)


def read_units(
    path: PathLike,
    names_state: Callable[[Sequence[Any]], bool],
    sheet_title: str | None,
    encoding: str | None,
) -> Units:
    """Read the rows below a file's header.

    The header is the first row that `names_state`, or else the first that is as wide as any.
    """
    sheets = [sheet for sheet in read_sheets(path, sheet_title, encoding) if sheet.top]
    if not sheets:
        raise BellmapError("the file is empty")
    sheet, header_row = _find_header(sheets, names_state)
    if sheet.separator is None:
        header = sheet.top[header_row][1]
        rows = (cells for _, cells in sheet.rows(header_row + 1, keep_comments=True))
        frame = pandas.DataFrame([header, *rows], dtype=object)
    else:
        frame = _text_frame(sheet, header_row)

    headings = [cell_text(cell) for cell in frame.iloc[0]]
    frame = frame.iloc[1:].reset_index(drop=True)
    is_used = [
        bool(heading) or not all(map(is_blank, frame.iloc[:, position].unique()))
        for position, heading in enumerate(headings)
    ]
    frame = frame.set_axis(headings, axis="columns").loc[:, is_used]
    return Units(_without_empty_rows(frame), sheet.separator)


def _find_header(
    sheets: list[Sheet], names_state: Callable[[Sequence[Any]], bool]
) -> tuple[Sheet, int]:
    """Return the sheet to read, and the position of its header among its first rows."""
    if sheets[0].separator is not None:
        sheets = [_best_cut(sheets)]
    found = []
    for sheet in sheets:
        # A title has one cell, and may well be the name of the state's column.
        least_width = min(2, _usual_width(sheet))
        rows = [
            row
            for row, (_, cells) in enumerate(sheet.top)
            if _n_filled(cells) >= least_width and names_state(cells)
        ]
        if rows:
            found.append((sheet, rows[0]))
    if len(found) > 1 or (not found and len(sheets) > 1):
        titles = [sheet.title for sheet, _ in found] or [sheet.title for sheet in sheets]
        raise BellmapError(
            f"the units may be on any of the sheets {', '.join(map(str, titles))}; "
            "choose one with --sheet (in Python, sheet=)"
        )
    if found:
        return found[0]
    (sheet,) = sheets
    widths = [_n_filled(cells) for _, cells in sheet.top]
    # The column of a DataFrame's index has no heading.
    least_width = max(min(2, max(widths)), max(widths) - 1)
    return sheet, next(row for row, width in enumerate(widths) if width >= least_width)


def _best_cut(sheets: list[Sheet]) -> Sheet:
    """Return the text file as cut by the first separator that most of its first rows have."""
    # Spaces are common within cells, so they never separate a list of units.
    cuts = [sheet for sheet in sheets if sheet.separator != " "]
    return next((sheet for sheet in cuts if _usual_width(sheet) > 1), cuts[-1])


def _usual_width(sheet: Sheet) -> int:
    """Return the number of cells that at least half of a sheet's first rows have."""
    count = len if sheet.separator else _n_filled
    widths = sorted(count(cells) for _, cells in sheet.top)
    return widths[len(widths) // 2]


def _n_filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _text_frame(sheet: Sheet, header_row: int) -> pandas.DataFrame:
    """Return a text file's header and the rows below it, with every cell as text."""
    n_lines_above = sheet.top[header_row - 1][0] if header_row else 0
    try:
        frame = pandas.read_csv(
            io.BytesIO(sheet.text_after(n_lines_above)),
            sep=sheet.separator,
            names=range(max(len(cells) for _, cells in sheet.top[header_row:])),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    except pandas.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise BellmapError(
            f"its rows do not fit its header ({cause}); "
            f"a cell with {sheet.separator!r} in it needs quotes"
        ) from None
    # Rows of nothing but separators may stand between a title and the header.
    first_filled = next(row for row in range(len(frame)) if _n_filled(frame.iloc[row].tolist()))
    frame = frame.iloc[first_filled:]
    _refuse_cells_beyond_header(frame, len(sheet.top[header_row][1]), sheet)
    return frame


def _refuse_cells_beyond_header(frame: pandas.DataFrame, width: int, sheet: Sheet) -> None:
    """Refuse a row that is too long, since its cells would stand under the wrong headings."""
    long_rows = frame[(frame.iloc[:, width:] != "").any(axis="columns")]
    if len(long_rows) > 0:
        raise BellmapError(
            f"the row that begins {long_rows.iloc[0, 0]!r} has more cells than the header's "
            f"{width}; a cell with {sheet.separator!r} in it needs quotes"
        )


def _without_empty_rows(frame: pandas.DataFrame) -> pandas.DataFrame:
    empty_rows = frame
    for position in range(frame.shape[1]):
        cells = empty_rows.iloc[:, position]
        empty_rows = empty_rows[cells.isna() | (cells == "")]
    if len(empty_rows) == 0:
        return frame
    return frame.drop(empty_rows.index).reset_index(drop=True)


def check_output_name(path: Path) -> None:
    """Refuse a file that a table cannot be written as."""
    if path.suffix.lower() not in _ENDINGS:
        raise BellmapError(f"cannot write {path}: end the name in .xlsx, .csv or .tsv")


def write_units(units: Units, path: Path, keep: Sequence[PathLike]) -> None:
    """Write the table in the format that the file's name gives, but never over a file in `keep`."""
    suffix = path.suffix.lower()
    with replacing(path, keep=keep) as scratch:
        if suffix == ".xlsx":
            columns = _columns_of(units.with_numbers())
            write_workbook({"decisions": columns}, scratch, {}, labels_as_text=False)
        else:
            # Where a semicolon separates cells, a comma is likely the decimal mark.
            separator = ";" if units.separator == ";" else ","
            if suffix == ".tsv":
                separator = "\t"
            columns = _columns_of(units.frame, dates_as_text=True)
            write_csv(columns, scratch, separator)


def _columns_of(frame: pandas.DataFrame, dates_as_text: bool = False) -> dict[str, list[Any]]:
    """Return the cells by heading. A heading that is taken already gets a space after it."""
    columns: dict[str, list[Any]] = {}
    for position, heading in enumerate(map(str, frame.columns)):
        while heading in columns:
            heading += " "
        cells = frame.iloc[:, position].tolist()
        types = set(map(type, cells))
        has_dates = any(issubclass(kind, datetime.date) for kind in types)
        # A workbook's column has one format, so a number among dates would be shown as a date.
        if has_dates and (dates_as_text or types & {int, float}):
            cells = [cell_text(cell) if isinstance(cell, datetime.date) else cell for cell in cells]
        columns[heading] = cells
    return columns
