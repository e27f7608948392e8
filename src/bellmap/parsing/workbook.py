"""The rows of an Excel workbook's sheets, with the values of formulas and of merged cells.

openpyxl is fastest when it streams values alone. So the workbook's XML is searched first, and the
slower ways to load it are used only if it has formulas or merged cells.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap.parsing.text import check_unpacked_size

WORKBOOKS = ".xlsx", ".xlsm"
# The workbooks that are recognised only to be refused.
OTHER_WORKBOOKS = ".xls", ".ods", ".numbers"

# The opening tag of a formula in a sheet's XML: <f>, <f t="shared"/> or <x:f>.
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[ >/]")
# The range A1:C2 in <mergeCell ref="A1:C2"/>.
_MERGED_RANGE = re.compile(rb"""mergeCell [^>]*ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
# The setting by which a program that cannot calculate asks Excel to do so: fullCalcOnLoad="1".
_CALCULATE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(1|true)"')
# openpyxl makes an object for each merged cell, so a tiny file could exhaust the memory. This
# round limit still allows a whole column, of 2**20 cells, to be merged.
_MAX_MERGED_CELLS = 2_000_000
# Silencing warnings costs time for each batch, while a larger batch reads further ahead of need.
_ROWS_PER_BATCH = 100


@dataclass(frozen=True)
class Uncalculated:
    """Stands for a formula whose value the file does not hold."""

    coordinate: str


@dataclass(frozen=True)
class _WorkbookFeatures:
    """What a workbook's XML shows about the way to load it."""

    has_formulas: bool
    awaits_calculation: bool
    """Whether the values that are stored for formulas may be placeholders."""
    has_merged_cells: bool


def worksheets(path: Path, title: str | None) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    """Yield the name and the rows of each worksheet, or of the one called `title`."""
    import openpyxl

    with _refusing_damage(path):
        data = path.read_bytes()
        features = _inspect(path)
        # openpyxl tells which cells are merged only if it loads the whole workbook.
        read_only = not features.has_merged_cells
        value_book = openpyxl.load_workbook(io.BytesIO(data), read_only=read_only, data_only=True)
        # It gives either the values of formulas or their text, so seeing both takes two loads.
        formula_book = None
        if features.has_formulas:
            formula_book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)

    names = [sheet.title for sheet in value_book.worksheets]
    chosen_names = [name for name in names if not title or name.lower() == title.lower()]
    if not chosen_names:
        raise BellmapError(f"{path.name} has no sheet {title!r}; it has {', '.join(names)}")
    for name in chosen_names:
        formula_sheet = None if formula_book is None else formula_book[name]
        rows = _rows(path, value_book[name], formula_sheet, features.awaits_calculation)
        if features.has_merged_cells:
            rows = _with_merged_cells_filled(rows, value_book[name].merged_cells.ranges)
        yield name, rows


def _inspect(path: Path) -> _WorkbookFeatures:
    """Search a workbook's XML, refusing one that would take too much memory to load."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        sheets = [archive.read(name) for name in names if "sheets/" in name]
        settings = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))

    n_merged = 0
    for sheet in sheets:
        for cell_range in _MERGED_RANGE.findall(sheet):
            size = CellRange(cell_range.decode()).size
            n_merged += size["rows"] * size["columns"]
    if n_merged > _MAX_MERGED_CELLS:
        raise BellmapError(
            f"{path} has {n_merged:,} merged cells; the limit is {_MAX_MERGED_CELLS:,}"
        )
    return _WorkbookFeatures(
        has_formulas=any(map(_FORMULA_TAG.search, sheets)),
        awaits_calculation=bool(_CALCULATE_ON_LOAD.search(settings)),
        has_merged_cells=n_merged > 0,
    )


def _with_merged_cells_filled(
    rows: Iterator[Sequence[Any]], merged_ranges: Any
) -> Iterator[Sequence[Any]]:
    """Give every cell of a merged range its value, unless it is a title or a note on its own."""
    cells = [list(row) for row in rows]
    has_one_value = [len(row) - row.count(None) == 1 for row in cells]
    for merged_range in merged_ranges:
        # These bounds count from 1, and include the last row and column.
        first_column, first_row, last_column, last_row = merged_range.bounds
        width = last_column - first_column + 1
        if width > 1 and has_one_value[first_row - 1]:
            continue
        for row in cells[first_row - 1 : last_row]:
            value = cells[first_row - 1][first_column - 1]
            row[first_column - 1 : last_column] = [value] * width
    return iter(cells)


def _rows(
    path: Path, value_sheet: Any, formula_sheet: Any, awaits_calculation: bool
) -> Iterator[Sequence[Any]]:
    """Yield a worksheet's rows. `formula_sheet` is None if the workbook has no formulas."""
    # Some programs declare a wrong extent, which would cut rows off.
    for sheet in (value_sheet, formula_sheet):
        if sheet is not None and sheet.parent.read_only:
            sheet.reset_dimensions()

    if formula_sheet is None:
        rows = value_sheet.iter_rows(values_only=True)
    else:
        rows = _rows_with_formulas(value_sheet, formula_sheet, awaits_calculation)
    while True:
        # To yield inside this block would leave the warnings silenced while the caller runs.
        with _refusing_damage(path):
            batch = list(islice(rows, _ROWS_PER_BATCH))
        if not batch:
            return
        yield from batch


def _rows_with_formulas(
    value_sheet: Any, formula_sheet: Any, awaits_calculation: bool
) -> Iterator[Sequence[Any]]:
    """Yield the rows of values, with an `Uncalculated` for each formula that has none."""

    def value_of(value_cell: Any, formula_cell: Any) -> Any:
        if formula_cell.data_type != "f":
            return value_cell.value
        if value_cell.value is None:
            # A formula that gave "" has no value either, but has the type "str".
            is_unknown = value_cell.data_type != "str"
        else:
            # XlsxWriter stores 0 for every formula.
            is_unknown = awaits_calculation and not value_cell.value
        if is_unknown:
            return Uncalculated(formula_cell.coordinate)
        return value_cell.value

    row_pairs = zip_longest(value_sheet.iter_rows(), formula_sheet.iter_rows(), fillvalue=())
    for value_cells, formula_cells in row_pairs:
        values = list(map(value_of, value_cells, formula_cells))
        values.extend(cell.value for cell in value_cells[len(formula_cells) :])
        yield tuple(values)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    """Turn openpyxl's failures into a refusal, and silence its warnings."""
    try:
        # It warns of styles and extensions that it drops, which do not affect the values.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except BellmapError:
        raise
    except Exception as error:  # A damaged archive or its XML can fail in many ways.
        raise BellmapError(
            f"{path.name} is damaged, or is not an Excel workbook: {error}"
        ) from None
