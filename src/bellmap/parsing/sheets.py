"""Rows of cells from a text file or a workbook, each with its line number."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap.parsing.text import read_text, require_readable_file
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS, Uncalculated, worksheets

# A line number and the cells of that line. It is a plain tuple, since a file may have millions.
Row = tuple[int, Sequence[Any]]

# The header must be among this many rows. More would allow longer titles above it, but every one
# of them is scored as a header once for each separator.
TOP_ROWS = 60
# The first of equally good separators wins. A comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t", ";", "|", ",", " "

# A word that is followed by a space or a colon, as in "Source: plant A" or "draft only".
_PROSE = re.compile(r"\w[ :]")


@dataclass(frozen=True)
class Sheet:
    """The rows of a worksheet, of a text file as one separator cuts it, or of a table in Python.

    A file's empty rows are left out.
    """

    top: list[Row]
    """The first rows, in which to look for a header."""
    rest: Iterator[Row]
    """The other rows, which can be read only once."""
    separator: str | None = None
    """Only a text file has a separator."""
    title: str | None = None
    """Only a worksheet has a title."""
    text: bytes = b""
    """All of a text file, as UTF-8."""

    @classmethod
    def of(
        cls,
        rows: Iterable[Row],
        *,
        separator: str | None = None,
        title: str | None = None,
        text: bytes = b"",
    ) -> "Sheet":
        """Take the first rows, and leave the rest to be read later."""
        rest = iter(rows)
        top = list(itertools.islice(rest, TOP_ROWS))
        return cls(top, rest, separator, title, text)

    @property
    def is_from_file(self) -> bool:
        """Whether the rows come from a file. Only then can they be comments."""
        return bool(self.text or self.title)

    def place(self, line: int, column: int | None = None) -> str:
        """Say where a row is, or in a workbook a cell: "line 7" or "sheet Plan, cell C7"."""
        if not self.title:
            return f"line {line}" if self.separator else f"row {line}"
        if column is None:
            return f"sheet {self.title}, row {line}"
        from openpyxl.utils import get_column_letter

        return f"sheet {self.title}, cell {get_column_letter(column + 1)}{line}"

    def rows_above_header(self, skip: int) -> list[Row]:
        """Return the titles and comments above a header that is the last of `skip` rows."""
        return self.top[: max(skip - 1, 0)]

    def text_after(self, n_lines: int) -> bytes:
        """Return a text file without its first lines."""
        lines = io.TextIOWrapper(io.BytesIO(self.text), "utf-8", newline="")
        n_bytes = sum(len(line.encode()) for line in itertools.islice(lines, n_lines))
        return self.text[n_bytes:]

    def rows(
        self,
        skip: int = 0,
        comments: list[Row] | None = None,
        ignored: Collection[int] = (),
        keep_comments: bool = False,
    ) -> Iterator[Row]:
        """Yield the rows after the first `skip`. Comments are appended to `comments` instead.

        A formula that was never calculated is refused, unless its column is `ignored`.
        """
        drops_comments = self.is_from_file and not keep_comments
        for row in itertools.chain(self.top[skip:], self.rest):
            cells = row[1]
            # Looking at the first character spares most rows the call.
            if drops_comments and str(cells[0])[:1] == "#" and self.is_comment(cells):
                if comments is not None:
                    comments.append(row)
                continue
            if self.title:
                self._refuse_uncalculated(cells, ignored)
            yield row

    def _refuse_uncalculated(self, cells: Sequence[Any], ignored: Collection[int]) -> None:
        for position, cell in enumerate(cells):
            if isinstance(cell, Uncalculated) and position not in ignored:
                raise BellmapError(
                    f"cell {cell.coordinate} of the sheet {self.title} holds a formula that "
                    "was never calculated; open the workbook in Excel, and save it again"
                )

    def is_comment(self, cells: Sequence[Any]) -> bool:
        """Whether a row starts with "# ". A label such as #1 is data, unless it stands alone."""
        first_cell = cells[0]
        if not isinstance(first_cell, str) or not first_cell.startswith("#"):
            return False
        if first_cell.startswith("# "):
            return True
        # Cutting at spaces makes the # a cell of its own.
        if first_cell == "#" and self.separator == " ":
            return True
        return all(map(is_blank, cells[1:]))

    def as_header(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Return a row without the # that NumPy writes before a header."""
        if not self.is_comment(cells):
            return cells
        if cells[0] == "#":
            return cells[1:]
        return [cells[0][1:].strip(), *cells[1:]]


def read_sheets(
    path: PathLike, title: str | None = None, encoding: str | None = None
) -> Iterator[Sheet]:
    """Yield each way to read a file, for the caller to pick the one that makes sense.

    A workbook gives each of its worksheets, or the one called `title`. A text file is given once
    for each separator that it may have.
    """
    path = require_readable_file(path)
    if path.suffix.lower() in WORKBOOKS:
        for name, rows in worksheets(path, title):
            yield Sheet.of(_numbered_rows(rows), title=name)
        return
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise BellmapError(f"cannot read {path.name}; save it as .xlsx or .csv")
    if title is not None:
        raise BellmapError(f"{path.name} is not a workbook, so it has no sheet {title!r}")
    text = read_text(path, encoding).lstrip("\ufeff").encode(errors="replace")
    for separator in _SEPARATORS:
        yield Sheet.of(_text_rows(text, separator), separator=separator, text=text)


def _numbered_rows(rows: Iterable[Sequence[Any]]) -> Iterator[Row]:
    """Yield the rows of a worksheet that are not empty."""
    for line, cells in enumerate(rows, start=1):
        if not all(map(is_blank, cells)):
            yield line, cells


def _text_rows(text: bytes, separator: str) -> Iterator[Row]:
    """Yield the rows of a text file that are not empty."""
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            # Most rows start with a visible ASCII character, which spares joining their cells.
            if cells and ("!" <= cells[0] <= "~" or "".join(cells).strip()):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BellmapError(f"line {reader.line_num}: {error}; is a quote left open?") from None


def is_blank(cell: object) -> bool:
    """Whether a cell holds nothing but spaces."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_remark(cells: Sequence[Any]) -> bool:
    """Whether a row of a wider table is just one cell with a few words, such as its source."""
    filled_cells = itertools.filterfalse(is_blank, cells)
    first_two = list(itertools.islice(filled_cells, 2))
    if len(first_two) != 1 or not isinstance(first_two[0], str):
        return False
    return bool(_PROSE.search(first_two[0].strip()))
