"""A table by columns. Each holds its distinct cells once, so that each is interpreted once."""

import contextlib
import io
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import BellmapError, ModelError, listing
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark, read_number
from bellmap.parsing.sheets import Row, Sheet, is_blank, is_remark

MAX_ROWS = 100_000_000
# A smaller file is read in less time than it takes to import pandas.
LARGE_FILE_BYTES = 1_000_000
# Few enough that rows are freed before the garbage collector looks at them.
_ROWS_AT_ONCE = 256
_WORD_BYTES = 8


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `cells[codes[i]]`."""

    cells: Any
    """A list; or an array with each row's number, and NaN for an empty cell."""
    codes: Ints

    @classmethod
    def of_series(cls, series: Any) -> "Column":
        """Take a column of a DataFrame."""
        import pandas

        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return cls(series.to_numpy(), np.arange(len(series), dtype=np.int32))
        try:
            codes, cells = pandas.factorize(series)
        except TypeError:
            codes, cells = pandas.factorize(series.map(_hashable))
        return cls([None, *cells.tolist()], codes.astype(np.int32) + 1)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells came as an array of numbers."""
        return isinstance(self.cells, np.ndarray)

    @cached_property
    def blank(self) -> Flags:
        """Per row: whether the cell is empty."""
        if self.is_numeric:
            return np.asarray(np.isnan(self.cells))
        return self.where(is_blank)

    def where(self, test: Callable[[Any], object]) -> Flags:
        """Per row: whether `test` holds for the cell."""
        listed = self.listed()
        return np.fromiter(map(test, listed.cells), bool, len(listed.cells)).take(listed.codes)

    def cell(self, row: int) -> Any:
        """Return the cell of a row, with None for NaN."""
        cell = self.cells[self.codes[row]]
        return cell if not self.is_numeric else None if np.isnan(cell) else cell.item()

    def listed(self) -> "Column":
        """Return the column with its cells as a list."""
        if not self.is_numeric:
            return self
        import pandas

        codes, cells = pandas.factorize(self.cells)
        return Column([None, *cells.tolist()], codes.astype(np.int32) + 1)

    def compacted(self) -> "Column":
        """Return the column with only the cells that occur, listed as they first do."""
        listed = self.listed()
        first = first_rows(listed.codes, len(listed.cells))
        order = np.argsort(first)[: np.count_nonzero(first < len(listed.codes))]
        position = np.zeros(len(first), np.int32)
        position[order] = np.arange(len(order))
        return Column([listed.cells[at] for at in order.tolist()], position.take(listed.codes))

    def take(self, rows: Ints | Flags) -> "Column":
        """Return some of the rows."""
        picked = Column(self.cells, self.codes[rows])
        if not self.is_numeric:
            return picked.compacted()
        return Column(self.cells[picked.codes], np.arange(len(picked.codes), dtype=np.int32))


def first_rows(codes: Ints, count: int) -> Ints:
    """Return where each of `count` codes first occurs, or the length for one that does not."""
    first = np.full(count, len(codes), np.int32)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1, dtype=np.int32)
    return first


@dataclass(frozen=True, eq=False)
class Body:
    """The rows below a header, without empty ones, comments, notes and repeats of the header."""

    sheet: Sheet
    columns: list[Column]
    lines: Ints
    skipped: Sequence[Row] = ()
    """The titles above the header, and the comments."""
    has_points: bool = False
    """Whether the numeric columns were text with decimal points."""

    def place(self, row: int, column: int | None = None) -> str:
        """Say where a row or a cell is."""
        return self.sheet.place(int(self.lines[row]), column)

    def take(self, rows: Flags) -> "Body":
        """Return some of the rows."""
        if rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return Body(self.sheet, columns, self.lines[rows], self.skipped, self.has_points)

    @classmethod
    def of_frame(cls, frame: Any) -> "Body":
        """Take the rows of a DataFrame, counted from 1."""
        columns = [Column.of_series(frame.iloc[:, place]) for place in range(frame.shape[1])]
        body = cls(Sheet.of([]), columns, np.arange(1, len(frame) + 1, dtype=np.int32))
        return _without_asides(body, list(frame.columns))

    @classmethod
    def of(
        cls,
        sheet: Sheet,
        skip: int,
        headings: Sequence[object],
        *,
        labels: Collection[int] = (),
        ignored: Collection[int] = (),
    ) -> "Body":
        """Read the rows after the first `skip`. The columns `labels` are never made numeric."""
        if (count := sheet.text.count(b"\n")) > MAX_ROWS:
            raise BellmapError(f"it has {count:,} lines; the limit is {MAX_ROWS:,}")
        body = None
        if len(sheet.text) > LARGE_FILE_BYTES and len(sheet.top) > skip:
            # pandas gives up on a file with uneven rows or stray text, which has to go row by row.
            with contextlib.suppress(ValueError):
                body = _parsed(sheet, skip, len(headings), labels, count)
        body = body or _gathered(sheet, skip, len(headings), ignored)
        return _without_asides(body, headings)


def _gathered(sheet: Sheet, skip: int, width: int, ignored: Collection[int]) -> Body:
    """Go through the rows. Any cells past `width` make one more column."""
    skipped, lines = sheet.top[: max(skip - 1, 0)], []
    rows = sheet.rows(skip, skipped, ignored)
    coders = [defaultdict[Any, int](itertools.count().__next__) for _ in range(width + 1)]
    codes: list[list[Ints]] = [[np.zeros(0, np.int32)] for _ in coders]
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        lines.append(np.array([line for line, _ in chunk], np.int32))
        columns = [*itertools.zip_longest(*(cells for _, cells in chunk))]
        columns += [(None,) * len(chunk)] * (width + 1 - len(columns))
        if len(columns) > width + 1:
            spills = zip(*columns[width:], strict=True)
            columns[width:] = [tuple(not all(map(is_blank, each)) or None for each in spills)]
        for coder, coded, cells in zip(coders, codes, columns, strict=True):
            try:
                coded.append(np.fromiter(map(coder.__getitem__, cells), np.int32, len(cells)))
            except TypeError:
                coded.append(np.array([coder[_hashable(cell)] for cell in cells], np.int32))
    found = [
        Column([*coder], np.concatenate(each)) for coder, each in zip(coders, codes, strict=True)
    ]
    return Body(sheet, found, np.concatenate([np.zeros(0, np.int32), *lines]), skipped)


def _hashable(cell: Any) -> Any:
    """Stand in for a cell such as a list, which is refused only if it is used."""
    with contextlib.suppress(TypeError):
        hash(cell)
        return cell
    return Unhashable(repr(cell))


@dataclass(frozen=True)
class Unhashable:
    """A cell that cannot be a label or a number."""

    text: str

    def __repr__(self) -> str:
        return self.text


def _parsed(sheet: Sheet, skip: int, width: int, labels: Collection[int], count: int) -> Body:
    """Let pandas cut up the text, and convert the columns that start with plain numbers."""
    import pandas

    first = sheet.top[skip - 1][0] if skip else sheet.top[0][0] - 1
    above = itertools.islice(io.TextIOWrapper(io.BytesIO(sheet.text), "utf-8", newline=""), first)
    file, start = io.BytesIO(sheet.text), sum(len(line.encode()) for line in above)
    rows = [cells for _, cells in sheet.top[skip:]]
    tops = [*itertools.zip_longest(*rows, [""] * width, fillvalue="")]
    others = {place: cells for place, cells in enumerate(tops) if place not in labels}
    mark = decimal_mark([NumberColumn("", cells) for cells in others.values()], sheet.separator)
    numeric = [
        place for place, cells in others.items() if mark == NumberForm.POINT and _are_plain(cells)
    ]
    # Short texts are told apart as 64-bit words, without making a string of each.
    short = [at for at, cells in enumerate(tops) if max(map(len, cells)) < _WORD_BYTES - 1]
    for kinds in dict.fromkeys(short, f"S{_WORD_BYTES}"), {}:
        file.seek(start)
        frame = pandas.read_csv(
            file,
            sep=sheet.separator,
            names=range(len(tops)),
            dtype=dict.fromkeys(range(len(tops)), "O") | kinds | dict.fromkeys(numeric, "f8"),
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, ("",)),  # type: ignore[arg-type]
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            float_precision=_exact_precision(),
        )
        words = {at: np.asarray(frame[at], kinds[at]).view("<u8") for at in kinds.keys() - numeric}
        if not any(each.max(initial=0) >> 8 * (_WORD_BYTES - 1) for each in words.values()):
            break  # None fills its word, so none was cut short.
    if first + len(frame) != count + (not sheet.text.endswith(b"\n")):
        raise ValueError("a cell spans several lines, so rows would be numbered wrongly")
    columns = [
        _of_words(words[at]) if at in words else Column.of_series(frame[at])
        for at in range(len(tops))
    ]
    lines = np.arange(first + 1, first + 1 + len(frame), dtype=np.int32)
    return Body(sheet, columns, lines, sheet.top[: max(skip - 1, 0)], bool(numeric))


def _exact_precision() -> Literal["round_trip"] | None:
    """Return the `float_precision` with which pandas reads a number as Python's `float` does.

    Before pandas 3.1, the default converter keeps 17 digits, leading zeros included, and rounds
    more than once. From 3.1 on, the only converter is exact and the option is deprecated.
    """
    import pandas

    release = [int(part) for part in pandas.__version__.split(".")[:2]]
    return "round_trip" if release < [3, 1] else None


def _of_words(words: Ints) -> Column:
    import pandas

    codes, distinct = pandas.factorize(words)
    texts = distinct.view(f"S{_WORD_BYTES}").tolist()
    return Column(list(map(bytes.decode, texts)), codes.astype(np.int32))


def _are_plain(cells: Sequence[str]) -> bool:
    return any(cells) and all(
        not cell.strip("0123456789.eE+-") and read_number(cell)[1] <= NumberForm.BLANK
        for cell in cells
    )


def _without_asides(body: Body, headings: Sequence[object]) -> Body:
    """Leave out what is no row of the table, and refuse a row that is too long."""
    sheet, columns, width = body.sheet, body.columns, len(headings)
    filled = sum((~column.blank for column in columns), np.zeros(len(body.lines), np.int32))
    kept, skipped = filled > 0, [*body.skipped]
    suspect = (filled == 1) & (width > 1)
    is_file = bool(sheet.text or sheet.title)
    first = next((place for place, name in enumerate(headings) if not is_blank(name)), 0)
    if not columns[first].is_numeric:
        suspect |= columns[first].where(lambda cell: cell is not None and cell == headings[first])
    if is_file and not columns[0].is_numeric:
        suspect |= columns[0].where(lambda cell: type(cell) is str and cell[:1] == "#")
    for row in np.flatnonzero(suspect).tolist():
        cells = [column.cell(row) for column in columns]
        if is_file and sheet.is_comment(cells):
            skipped.append((int(body.lines[row]), cells))
        elif cells[:width] != list(headings) and not is_remark(cells):
            continue
        kept[row] = False
    spills = kept & np.any([~column.blank for column in columns[width:]], axis=0)
    if len(long := np.flatnonzero(spills)):
        cause = (
            f"it has more cells than the header's {width}; "
            "a label or a number with a comma in it needs quotes"
        )
        raise ModelError(
            listing((f"{body.place(row)}: {cause}" for row in map(int, long)), len(long))
        )
    return Body(sheet, columns[:width], body.lines, skipped, body.has_points).take(kept)
