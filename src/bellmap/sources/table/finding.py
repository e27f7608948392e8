"""Finding where a table starts: in a file, a worksheet, a DataFrame or rows."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bellmap._util.errors import ModelError
from bellmap._util.files import PathLike
from bellmap.model.direction import direction_of
from bellmap.parsing.columns import Body
from bellmap.parsing.formats import foreign_format, head_of, unsupported_format_error
from bellmap.parsing.headers import later_column, recognised
from bellmap.parsing.numbers import NumberForm, read_number
from bellmap.parsing.sheets import Row, Sheet, cell_text, is_blank, plain_name, read_sheets
from bellmap.parsing.text import checked_input
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS
from bellmap.sources.table.cells import Clean, InputTable, label_in_file, label_in_python
from bellmap.sources.table.header import (
    AMOUNT_ROLES,
    LABEL_ROLES,
    OUTCOME_ROLES,
    ColumnOptions,
    Header,
)

HOW_TO_CONVERT = (
    "Write its outcomes to a CSV file with the columns state, action, next_state, probability "
    "and reward, or read it in Python and pass it to from_table or from_arrays"
)
_TOP_ROWS, _MOST_PAIRED = 60, 50
_OTHER_SEPARATOR = re.compile(r"[,;|\t]")
_BRACKETED = re.compile(r"\([^)]*\)")
_NUMBERS = "probability", "count", *AMOUNT_ROLES


@dataclass(frozen=True)
class LocatedTable:
    """A table that has not been read yet."""

    sheet: Sheet
    skip: int
    """How many of the sheet's first rows come before the table's."""
    headings: Sequence[object]
    score: int = 0
    """How many of the wanted columns the headings name."""
    frame: Any = None
    clean: Clean = label_in_file
    has_headings: bool = True
    """False for bare rows in Python, whose headings are only the usual order."""

    @property
    def rows(self) -> list[Sequence[Any]]:
        """The first rows below the header."""
        return [cells for _, cells in self.sheet.top[self.skip :]]

    def read(self, header: Header) -> InputTable:
        """Read the rows, which can be done only once."""
        if self.frame is not None:
            body = Body.of_frame(self.frame)
        else:
            places = header.positions.items()
            labels = [place for role, each in places if role not in _NUMBERS for place in each]
            body = Body.of(
                self.sheet, self.skip, header.cells, labels=labels, ignored=header.ignored
            )
        if len(body.lines) == 0:
            where = f"the sheet {self.sheet.title}" if self.sheet.title else "the table"
            raise ModelError(f"{where} has no rows below its header")
        return InputTable(body, header, self.clean)


def score_of(cells: Sequence[object], naming: ColumnOptions, roles: Collection[str]) -> int:
    """Count the wanted columns that a row names. A reward and a cost count as one."""
    found, names = recognised(cells, [*roles, *AMOUNT_ROLES]), set(map(plain_name, cells))
    found |= {role for role, each in naming.role_headings.items() if plain_name(each[0]) in names}
    words = [cell for cell in cells[:_MOST_PAIRED] if isinstance(cell, str)]
    if "action" in found and any(later_column(words, at) for at in range(len(words))):
        found |= {"state", "next_state"}
    if any(len(word) > 1 and (naming.mentions(word) or direction_of(word)) for word in words):
        found.add("reward")
    return len(found - {*AMOUNT_ROLES}) + bool(found & {*AMOUNT_ROLES})


def locate_table(sheet: Sheet, naming: ColumnOptions, roles: Collection[str]) -> LocatedTable:
    """Return the table below the row that names the most columns, or as `naming` orders them."""
    if naming.order:
        return _without_header(sheet, naming, roles)
    if sheet.separator == " ":
        sheet = _with_whole_headings(sheet, roles)
    scores = [score_of(cells, naming, roles) for _, cells in sheet.top]
    if not scores:
        return LocatedTable(sheet, 0, [])
    at = scores.index(max(scores))
    headings = sheet.heading(sheet.top[at][1])
    merged = [one for one, other in itertools.pairwise(headings) if one == other]
    if sheet.title and recognised(merged, [*roles, *AMOUNT_ROLES]) and at + 1 < len(sheet.top):
        # One heading spans several columns, which the next row tells apart.
        pairs = itertools.zip_longest(headings, sheet.top[at := at + 1][1])
        headings = [above if is_blank(below) else below for above, below in pairs]
    return LocatedTable(sheet, at + 1, headings, max(scores))


def _with_whole_headings(sheet: Sheet, roles: Collection[str]) -> Sheet:
    """Mend the rows of a text that was cut at its spaces, where that cuts a heading in two.

    A line that has another separator is not cut at all. In a line that is longer than the next,
    words such as "next state" are joined again, and so is a unit in brackets.
    """
    top = list(sheet.top)
    for position, (line, cells) in enumerate(sheet.top):
        text = " ".join(cells)
        if any(read_number(cell)[1] < NumberForm.BLANK for cell in cells):
            continue
        if _OTHER_SEPARATOR.search(_BRACKETED.sub("", text)):
            top[position] = line, [text]
        elif position + 1 < len(top) and len(cells) > len(top[position + 1][1]):
            top[position] = line, _joined_words(cells, [*roles, *AMOUNT_ROLES])
    return dataclasses.replace(sheet, top=top)


def _joined_words(words: Sequence[str], roles: Collection[str]) -> list[str]:
    headings = [words[0]]
    for word in words[1:]:
        longer = f"{headings[-1]} {word}"
        if word and recognised([longer], roles):
            headings[-1] = longer
        else:
            headings.append(word)
    return headings


def _without_header(sheet: Sheet, naming: ColumnOptions, roles: Collection[str]) -> LocatedTable:
    """Start at the first row that has the columns, and is no header in other words."""
    order, score = naming.order, score_of(naming.order, naming, roles)
    numbers = [
        at for at, name in enumerate(order) if recognised([name], _NUMBERS) or naming.mentions(name)
    ]
    rows = [(at, cells) for at, (_, cells) in enumerate(sheet.top) if not sheet.is_comment(cells)]
    for at, cells in rows:
        texts = list(map(cell_text, cells))
        if sum(map(bool, texts)) < max(2, len(order) - 1):
            continue
        has_number = any(
            read_number(cells[n])[1] < NumberForm.BLANK for n in numbers if n < len(cells)
        )
        recurs = any(texts[0] in map(cell_text, other) for place, other in rows if place > at)
        if (has_number or recurs) and texts != list(map(str, range(max(len(texts), 5)))):
            return LocatedTable(sheet, at, order, score + (len(texts) == len(order)))
    return LocatedTable(sheet, 0, order)


def open_table_file(
    path: PathLike, title: str | None = None, encoding: str | None = None
) -> list[Sheet]:
    """Return each way to read a file, refusing a format that bellmap lacks."""
    file = checked_input(path)
    if not holds_table(file) and (name := foreign_format(file)):
        raise unsupported_format_error(file, name, HOW_TO_CONVERT)
    return list(read_sheets(file, title, encoding))


def holds_table(path: Path) -> bool:
    """Whether a file is a workbook, or starts with a line that names a table's columns."""
    if path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS):
        return True
    lines = (line for line in head_of(path).decode("latin-1").splitlines() if "{" not in line)
    rows = itertools.islice((re.split(r'[\s,;|"]+', line) for line in lines), _TOP_ROWS)
    return any(
        score_of(cells, ColumnOptions(), OUTCOME_ROLES) >= 4
        or ({"state", "action"} <= set(map(str.lower, cells)) and len(cells) > 3)
        for cells in rows
    )


def locate_python_table(
    table: Any,
    naming: ColumnOptions,
    roles: Collection[str],
    usual: Sequence[str],
    min_score: int = 4,
) -> LocatedTable:
    """Take a DataFrame, columns or rows by name, or rows with the columns `usual`.

    A first row is a header if it names `min_score` columns.
    """

    def is_header(cells: Any) -> bool:
        return isinstance(cells, list | tuple) and score_of(cells, naming, roles) >= min_score

    def found(rows: Iterable[Row], headings: Sequence[object], frame: Any = None) -> LocatedTable:
        return LocatedTable(Sheet.of(rows), 0, headings, min_score, frame, label_in_python)

    if hasattr(table, "itertuples"):
        names = [each for each in table.index.names if each is not None and each not in table]
        frame = table.reset_index(names) if names else table
        headings = list(frame.columns)
        if headings == list(range(len(headings))):
            frame = frame.set_axis(headings := _in_order(frame.shape[1], naming, usual), axis=1)
        top = frame.head(_TOP_ROWS).itertuples(index=False, name=None)
        return found(enumerate(top, 1), headings, frame)
    if isinstance(table, Mapping) and is_header(list(table)):
        table = [list(table), *itertools.zip_longest(*table.values())]
    if not isinstance(table, Iterable) or isinstance(table, Mapping):
        raise ModelError(
            f"a table must be rows, a DataFrame or a path, not a {type(table).__name__}"
        )
    if not (rows := list(table)):
        raise ModelError("the table has no rows")
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return found(enumerate(([row.get(key) for key in keys] for row in rows), 1), keys)
    first = rows[0]
    fields = getattr(first, "_fields", None) or getattr(getattr(first, "dtype", 0), "names", None)
    if is_header(fields):
        return found(enumerate(map(tuple, rows), 1), fields or ())
    if is_header(first):
        return found(enumerate(map(tuple, rows[1:]), 2), first)
    headings = list(naming.order or usual)
    bare = found((_checked(line, row, headings) for line, row in enumerate(rows, 1)), headings)
    return dataclasses.replace(bare, has_headings=bool(naming.order))


def _in_order(width: int, naming: ColumnOptions, usual: Sequence[str]) -> list[str]:
    _checked(1, range(width), headings := naming.order or usual)
    return list(headings[:width])


def _checked(line: int, row: Any, headings: Sequence[str]) -> Row:
    cells = tuple(row) if isinstance(row, Iterable) and not isinstance(row, str) else ()
    needed = [each for each in headings if each != "terminated"]
    if not headings:
        raise ModelError(
            f"the rows have no header; say which of {', '.join(LABEL_ROLES)} they hold"
        )
    if len(cells) not in (len(needed), len(headings)):
        optional = ", with terminated as an optional last" * (len(needed) < len(headings))
        raise ModelError(f"row {line} is {row!r}; a row is ({', '.join(needed)}){optional}")
    return line, cells
