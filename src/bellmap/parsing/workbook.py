"""The rows of an Excel workbook's sheets."""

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
from bellmap.parsing.text import MAX_FILE_BYTES

WORKBOOKS = ".xlsx", ".xlsm"
OTHER_WORKBOOKS = ".xls", ".ods", ".numbers"
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_MERGED = re.compile(rb"""mergeCell [^>]*ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_MOST_MERGED_CELLS = 2_000_000
_ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class Uncalculated:
    """Stands for a formula whose value the file does not hold."""

    coordinate: str


def worksheets(path: Path, title: str | None) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    """Yield the name and the rows of each worksheet, or of the one called `title`."""
    import openpyxl

    with _reading(path):
        data = path.read_bytes()
        has_formulas, zero_is_unknown, has_merges = _features_of(path)
        # openpyxl tells which cells are merged only if it loads the whole workbook.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=not has_merges, data_only=True)
        typed = openpyxl.load_workbook(io.BytesIO(data), read_only=True) if has_formulas else None
    names = [each.title for each in book.worksheets]
    wanted = [name for name in names if (title or name).lower() == name.lower()]
    if not wanted:
        raise BellmapError(f"{path.name} has no sheet {title!r}; it has {', '.join(names)}")
    for name in wanted:
        rows = _rows(path, book[name], typed[name] if typed else None, zero_is_unknown)
        yield name, _unmerged(rows, book[name].merged_cells.ranges) if has_merges else rows


def _features_of(path: Path) -> tuple[bool, bool, bool]:
    """Return whether there are formulas, if they await calculation, and if cells are merged."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise BellmapError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        sheets = [archive.read(name) for name in names if "sheets/" in name]
        settings = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))
    pending = re.search(rb'fullCalcOnLoad="(1|true)"', settings)
    sizes = [CellRange(ref.decode()).size for each in sheets for ref in _MERGED.findall(each)]
    if (merged := sum(each["rows"] * each["columns"] for each in sizes)) > _MOST_MERGED_CELLS:
        raise BellmapError(
            f"{path} has {merged:,} merged cells; the limit is {_MOST_MERGED_CELLS:,}"
        )
    return any(map(_FORMULA.search, sheets)), bool(pending), bool(merged)


def _unmerged(rows: Iterator[Sequence[Any]], merges: Any) -> Iterator[Sequence[Any]]:
    """Give every cell of a merged range its value, unless it is a title or a note on its own."""
    cells = [list(row) for row in rows]
    alone = [sum(cell is not None for cell in row) == 1 for row in cells]
    for merge in merges:
        left, top, right, bottom = merge.bounds
        if left == right or not alone[top - 1]:
            for row in cells[top - 1 : bottom]:
                row[left - 1 : right] = [cells[top - 1][left - 1]] * (right - left + 1)
    return iter(cells)


def _rows(path: Path, sheet: Any, typed: Any, zero_is_unknown: bool) -> Iterator[Sequence[Any]]:
    def value(cell: Any, source: Any) -> Any:
        # A formula that gave "" has the type "str". XlsxWriter stores 0 for every formula.
        unknown = (
            cell.data_type != "str" if cell.value is None else zero_is_unknown and not cell.value
        )
        return (
            Uncalculated(source.coordinate) if source.data_type == "f" and unknown else cell.value
        )

    # Some programs declare a wrong extent, which would cut rows off.
    for each in (sheet, typed):
        if each is not None and each.parent.read_only:
            each.reset_dimensions()

    def paired_rows() -> Iterator[Sequence[Any]]:
        for cells, sources in zip_longest(sheet.iter_rows(), typed.iter_rows(), fillvalue=()):
            yield (*map(value, cells, sources), *(cell.value for cell in cells[len(sources) :]))

    rows = sheet.iter_rows(values_only=True) if typed is None else paired_rows()
    while True:
        # To yield inside this block would leave the warnings silenced while the caller runs.
        with _reading(path):
            batch = list(islice(rows, _ROWS_AT_ONCE))
        if not batch:
            return
        yield from batch


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        # openpyxl warns of styles and extensions that it drops, which do not affect the values.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except BellmapError:
        raise
    except Exception as error:  # A damaged archive or its XML can fail in many ways.
        raise BellmapError(
            f"{path.name} is damaged, or is not an Excel workbook: {error}"
        ) from None
