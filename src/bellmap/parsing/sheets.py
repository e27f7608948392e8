"""Rows of cells from a text file or a workbook, each with its line number."""

import csv
import datetime
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap._util.spelling import printed
from bellmap.parsing.text import checked_input, read_text
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS, Uncalculated, worksheets

Row = tuple[int, Sequence[Any]]

# A comma comes late, since it may be a decimal mark between the others.
_SEPARATORS = "\t", ";", "|", ",", " "
_TOP_ROWS = 60
_SAVED_WHOLE = re.compile(r"-?\d\.\d{18}e\+\d\d")


@dataclass(frozen=True)
class Sheet:
    """A file's rows that are not empty: of one worksheet, or as one separator cuts them."""

    top: list[Row]
    """The first rows, in which to look for a header."""
    rest: Iterator[Row]
    separator: str | None = None
    title: str | None = None
    text: bytes = b""
    """All of a text file, as UTF-8."""

    @classmethod
    def of(cls, rows: Iterable[Row], *origin: Any, **named: Any) -> "Sheet":
        """Take the first rows, and leave the rest to be read later."""
        remaining = iter(rows)
        return cls(list(itertools.islice(remaining, _TOP_ROWS)), remaining, *origin, **named)

    def place(self, line: int, column: int | None = None) -> str:
        """Say where a row is, or in a workbook a cell."""
        if not self.title:
            return f"{'line' if self.separator else 'row'} {line}"
        from openpyxl.utils import get_column_letter

        where = f"row {line}" if column is None else f"cell {get_column_letter(column + 1)}{line}"
        return f"sheet {self.title}, {where}"

    def rows(
        self, skip: int = 0, comments: list[Row] | None = None, ignored: Collection[int] = ()
    ) -> Iterator[Row]:
        """Yield the rows after the first `skip`. Comments go to `comments` instead.

        A formula that was never calculated is refused, unless its column is `ignored`.
        """
        is_file = self.separator or self.title
        for row in itertools.chain(self.top[skip:], self.rest):
            cells = row[1]
            if is_file and str(cells[0])[:1] == "#" and self.is_comment(cells):
                if comments is not None:
                    comments.append(row)
                continue
            for place, cell in enumerate(cells) if self.title else ():
                if isinstance(cell, Uncalculated) and place not in ignored:
                    raise BellmapError(
                        f"cell {cell.coordinate} of the sheet {self.title} holds a formula that "
                        "was never calculated; open the workbook in Excel, and save it again"
                    )
            yield row

    def is_comment(self, cells: Sequence[Any]) -> bool:
        """A label such as #1 is data, unless it stands alone."""
        first = cells[0]
        if not isinstance(first, str) or first[:1] != "#":
            return False
        return (
            first[:2] == "# "
            or (first, self.separator) == ("#", " ")
            or all(map(is_blank, cells[1:]))
        )

    def heading(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Return a row as a header, which NumPy writes as a comment."""
        if not self.is_comment(cells):
            return cells
        return cells[1:] if cells[0] == "#" else [cells[0][1:].strip(), *cells[1:]]


def read_sheets(
    path: PathLike, title: str | None = None, encoding: str | None = None
) -> Iterator[Sheet]:
    """Yield each way to read a file, for the caller to pick the one that makes sense."""
    path = checked_input(path)
    if path.suffix.lower() in WORKBOOKS:
        for name, rows in worksheets(path, title):
            filled = (row for row in enumerate(rows, start=1) if not all(map(is_blank, row[1])))
            yield Sheet.of(filled, title=name)
        return
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise BellmapError(f"cannot read {path.name}; save it as .xlsx or .csv")
    if title is not None:
        raise BellmapError(f"{path.name} is not a workbook, so it has no sheet {title!r}")
    data = read_text(path, encoding).lstrip("\ufeff").encode(errors="replace")
    for separator in _SEPARATORS:
        yield Sheet.of(_text_rows(data, separator), separator, text=data)


def is_blank(cell: object) -> bool:
    """Whether a cell holds nothing but spaces."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_remark(cells: Sequence[Any]) -> bool:
    """Whether a row of a wider table is just a few words, such as its source."""
    filled = list(itertools.islice(itertools.filterfalse(is_blank, cells), 2))
    return (
        len(filled) == 1
        and isinstance(filled[0], str)
        and bool(re.search(r"\w[ :]", filled[0].strip()))
    )


def cell_text(cell: object) -> str:
    """Return a cell's text without stray spaces; a workbook's number 3 is "3"."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    text = "" if cell is None else printed(cell).strip()
    # numpy.savetxt writes whole numbers so.
    return (
        str(round(float(text)))
        if _SAVED_WHOLE.fullmatch(text) and float(text).is_integer()
        else text
    )


def plain_name(cell: object) -> str:
    """Reduce a heading to its letters: "Next state (s')" is "nextstate"."""
    text = cell_text(cell).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"(?<=\S)\s*[(\[].*[)\]]$", "", text)
    return re.sub(r"[\W_]", "", text.replace("'", "prime"))


def _text_rows(data: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if cells and ("!" <= cells[0] <= "~" or "".join(cells).strip()):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BellmapError(f"line {reader.line_num}: {error}; is a quote left open?") from None
