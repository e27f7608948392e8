"""Refusing to pass over any part of a table that could change the answer."""

import datetime
import math
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.parsing.flags import read_flag
from bellmap.parsing.numbers import Form, read_number
from bellmap.parsing.sheets import Row, Sheet, as_typed, plain_name
from bellmap.sources.table.header import Header, column_name

_INDEX_NAME = re.compile(r"|unnamed\d*|level\d|index|idx|id|#|no|nr|num|number|s[lr]?no|x1?")
_COUNTED_NAME = re.compile(
    r"(row|line|record|entry|transition|outcome)(id|index|no|nr|num|number)?"
)
# A number with its unit, such as "5 days" or "USD 100".
_QUANTITY = re.compile(r"([A-Z]{3} )?[-+(]?\W?\d[\d.,:' ]*\)? ?[^\d\s]{0,10}")


class UnusedColumn:
    """A column that the model does not read. Only free text and a row index may be left so."""

    def __init__(self, header: Header, place: int) -> None:
        self._header, self.place = header, place
        self._telling: tuple[int, str] | None = None
        """The first line and cell that give a number, or true or false in a whole word."""
        self._first: tuple[int, str] | None = None
        self._has_prose = False
        name = plain_name(header.cells[place])
        # pandas and R write their index first and unnamed, and it may repeat after a merge.
        self._may_repeat = place == 0 and re.fullmatch(r"|unnamed0", name)
        self._is_index = bool(_INDEX_NAME.fullmatch(name) or _COUNTED_NAME.fullmatch(name))
        self._seen: set[str] = set()

    def extend(self, lines: Sequence[int], cells: Sequence[Any]) -> None:
        """Look at some more of the column's cells."""
        if self._telling and not self._is_index:
            return
        for line, cell in zip(lines, cells, strict=True):
            text = as_typed(cell)
            if self._is_index:
                self._is_index = text.isdigit() and bool(self._may_repeat or text not in self._seen)
            if text and text not in self._seen:
                self._seen.add(text)
                self._classify(line, cell, text)

    def _classify(self, line: int, cell: object, text: str) -> None:
        value, form = read_number(cell)
        if form < Form.BLANK and math.isnan(value):
            return
        is_flag = read_flag(cell) is not None
        self._first = self._first or (line, text)
        # One letter, or a number with a word, may be prose; the column's other cells decide.
        if form < Form.BLANK or isinstance(cell, datetime.timedelta) or (is_flag and len(text) > 1):
            self._telling = self._telling or (line, text)
        elif not is_flag and not _QUANTITY.fullmatch(text) and text not in ("-", "NA", "N/A"):
            self._has_prose = True

    def fault(self, sheet: Sheet) -> str | None:
        """Say why the column cannot be passed over, if it cannot."""
        only_data = not self._has_prose and self._seen - {"-", "NA", "N/A"}
        found = self._telling or (self._first if only_data else None)
        if found is None or self._is_index:
            return None
        (line, text), name = found, column_name(self._header.cells, self.place)
        if read_flag(text) is not None and read_number(text)[1] > Form.BLANK:
            holds, advice = "true and false", "If it marks endings, head it terminated"
        elif self._may_have_spilled(sheet, text):
            holds = "numbers"
            advice = "With the cell before, that could be one number or two cells; use quotes"
        else:
            holds, advice = "numbers", "Work it into the reward, the state or the terminated column"
        return (
            f"the column {name!r} holds {holds} ({sheet.line_noun} {line}: {text}) and could "
            f"change the answer, but is not used. {advice}, or leave it out with "
            f"--ignore {shlex.quote(name)} (in Python, ignore=[{name!r}])"
        )

    def _may_have_spilled(self, sheet: Sheet, text: str) -> bool:
        """Whether an unquoted 1,500 would have left its second half in this column."""
        follows = self.place == self._header.places["reward"] + 1 and sheet.separator == ","
        only_cell = len(self._seen) == 1 and re.fullmatch(r"\d{3}(\.\d+)?", text)
        return follows and bool(self._has_prose or only_cell)


def unused_columns(header: Header) -> list[UnusedColumn]:
    """Return the columns that are neither read nor ignored."""
    taken = {*header.places.values(), *header.ignored}
    return [UnusedColumn(header, place) for place in range(header.width) if place not in taken]


def refuse_skipped_outcomes(
    sheet: Sheet, header: Header, skipped: Iterable[Row], labels: Collection[object]
) -> None:
    """Refuse a title or a comment that would do as an outcome.

    A row such as "# worn,..." is plainly commented out if the table has a label "worn".
    """
    numbers = header.places["probability"], header.places["reward"]
    for line, cells in skipped:
        if len(cells) <= max(numbers) or any(
            read_number(cells[place])[1] >= Form.BLANK for place in numbers
        ):
            continue
        first, where = as_typed(cells[0]), f"{sheet.line_noun} {line}"
        if not sheet.is_comment(cells):
            raise ModelError(f"{where} looks like an outcome, but stands above the header")
        if 0 in header.places.values() and (first in labels or first[1:].strip() not in labels):
            raise ModelError(
                f"{where}: is {first!r} a label, or is the row a comment? "
                "Take the # out of the label, or delete the row"
            )
