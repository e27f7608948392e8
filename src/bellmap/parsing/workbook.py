"""The rows of an Excel workbook's sheets."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap.parsing.text import MAX_FILE_BYTES

WORKBOOKS = ".xlsx", ".xlsm"
OTHER_WORKBOOKS = ".xls", ".ods", ".numbers"
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


@dataclass(frozen=True)
class Uncalculated:
    """Stands for a formula whose value the file does not hold."""

    coordinate: str


def worksheets(path: Path, title: str | None) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    """Yield the name and the rows of each worksheet, or of the one called `title`."""
    import openpyxl

    with _reading(path):
        data = path.read_bytes()
        has_formulas, zero_is_unknown = _formulas_in(path)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        typed = openpyxl.load_workbook(io.BytesIO(data), read_only=True) if has_formulas else None
    names = [each.title for each in book.worksheets]
    wanted = [name for name in names if (title or name).lower() == name.lower()]
    if not wanted:
        raise BellmapError(f"{path.name} has no sheet {title!r}; it has {', '.join(names)}")
    for name in wanted:
        yield name, _rows(path, book[name], typed[name] if typed else None, zero_is_unknown)


def _formulas_in(path: Path) -> tuple[bool, bool]:
    """Return whether there are formulas, and whether the file asks to be calculated on opening."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise BellmapError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        sheets = (archive.read(name) for name in names if "sheets/" in name)
        settings = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))
        pending = re.search(rb'fullCalcOnLoad="(1|true)"', settings)
        return any(map(_FORMULA.search, sheets)), bool(pending)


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
    sheet.reset_dimensions()
    with _reading(path):
        if typed is None:
            yield from sheet.iter_rows(values_only=True)
            return
        typed.reset_dimensions()
        for cells, sources in zip(sheet.iter_rows(), typed.iter_rows(), strict=True):
            yield tuple(map(value, cells, sources))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        yield
    except BellmapError:
        raise
    except Exception as error:  # A damaged archive or its XML can fail in many ways.
        raise BellmapError(
            f"{path.name} is damaged, or is not an Excel workbook: {error}"
        ) from None
