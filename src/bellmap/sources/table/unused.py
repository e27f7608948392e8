"""Refusing to pass over any part of a table that could change the answer."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.parsing.flags import read_flag
from bellmap.parsing.numbers import Form, read_number
from bellmap.parsing.sheets import Row, Sheet, as_typed, plain_name
from bellmap.sources.table.header import Header, column_name

_INDEX_NAME = re.compile(
    r"|unnamed\d*|level\d|index|idx|id|no|nr|num|number|s[lr]?no|x1?"
    r"|(row|line|record|entry|transition|outcome)(id|index|no|nr|num|number)?"
)
# An amount: after a currency or inside np.float64(), and before a few words of its unit.
_AMOUNT = re.compile(
    r"(?:[\w.]+\(\[?|[A-Z]{0,3}\W{1,2} ?|[A-Z]{3} ?|(?i:rs|kr|zł|rp|rm|ft)\.? ?|R )?"
    r"[-+(]?\d[\d.,:' ]*(?!\d|st\b|nd\b|rd\b|th\b)(?:[^\s\-\d][^\s]*)?(?: \S+){0,2}"
)
_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}\b")
_ENDING = re.compile(
    r"^(is|has)(_|\b)|done|end(s|ed|ing)?\b|termin|final|last$|over$|stop|absorb|\?$|^\*$", re.I
)
_NOTHING = {"-", "na", "n/a", "nan", "none", "null", "?"}


class UnusedColumn:
    """A column that the model does not read. Only free text and a row index may be left so.

    It is data if any cell is a number, true or false; if half of its cells are amounts or marks
    such as x; or if it has one or two values, and they or its heading speak of an ending.
    """

    def __init__(self, header: Header, place: int) -> None:
        self._header, self.place = header, place
        self._lines: dict[str, int] = {}
        """Each distinct cell's first line."""
        self._count = 0

    def extend(self, lines: Sequence[int], cells: Sequence[Any]) -> None:
        """Look at some more of the column's cells."""
        self._count += len(cells)
        for line, cell in zip(lines, cells, strict=True):
            self._lines.setdefault(as_typed(cell), line)

    def _is_index(self) -> bool:
        name = plain_name(self._header.cells[self.place])
        if not _INDEX_NAME.fullmatch(name) or not all(text.isdecimal() for text in self._lines):
            return False
        numbers = list(map(int, self._lines))
        if self.place == 0:
            # pandas and R write their index first and unnamed, and it may repeat after a merge.
            return len(numbers) == self._count or name in ("", "unnamed0")
        in_order = numbers == sorted(numbers) or max(numbers) - min(numbers) < len(numbers)
        return len(numbers) == self._count and in_order and name not in ("x", "number", "num")

    def _evidence(self) -> str | None:
        """Return a cell that shows the column to be data, if there is one."""
        texts = [text for text in self._lines if text and text.casefold() not in _NOTHING]
        weak = []
        for text in texts:
            is_flag = read_flag(text) is not None
            if read_number(text)[1] < Form.BLANK or (is_flag and len(text) > 1):
                return text
            weak += [text] if is_flag or (_AMOUNT.fullmatch(text) and not _DATE.match(text)) else []
        if weak and 2 * len(weak) >= len(texts):
            return weak[0]
        telling = (
            as_typed(self._header.cells[self.place]),
            *(text for text in texts if " " not in text),
        )
        varies = 0 < len(texts) <= 2 and len(self._lines) > 1
        return texts[0] if varies and any(map(_ENDING.search, telling)) else None

    def fault(self, sheet: Sheet) -> str | None:
        """Say why the column cannot be passed over, if it cannot."""
        if self._is_index() or (text := self._evidence()) is None:
            return None
        line, name = self._lines[text], column_name(self._header.cells, self.place)
        if not re.search(r"\d", text):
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
        return follows and bool(re.fullmatch(r"\d{3}(\.\d+)?", text))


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
        if first in labels or first[1:].strip() not in labels:
            raise ModelError(
                f"{where}: is {first!r} a label, or is the row a comment? "
                "Take the # out, or delete the row"
            )
