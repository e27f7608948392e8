"""Refusing to pass over any part of a table that could change the answer."""

import re
import shlex
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import ModelError, listing, suggestion
from bellmap.model.direction import direction_of_title
from bellmap.model.weights import name_among
from bellmap.parsing.columns import first_rows
from bellmap.parsing.flags import read_flag
from bellmap.parsing.headers import is_duration, is_stage, later_column, recognised, words_of
from bellmap.parsing.numbers import NumberColumn, NumberForm, read_number
from bellmap.parsing.sheets import cell_text, plain_name
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.header import AMOUNT_ROLES, ColumnOptions

_INDEX_NAME = re.compile(
    r"|unnamed\d*|level\d|index|idx|id|no|nr|num|number|s[lr]?no|x1?"
    r"|(row|line|record|entry|transition|outcome)(id|index|no|nr|num|number)?"
)
# An amount: after a currency or inside np.float64(), and before a few words of its unit.
_AMOUNT = re.compile(
    r"(?![A-Z]{1,2}-\d+$)"  # R-015 is a code.
    r"(?:[\w.]+\(\[?|[A-Z]{0,3}\W{1,2} ?|[A-Z]{3} ?|(?i:rs|kr|zł|rp|rm|ft)\.? ?|R )?"
    r"[-+(]?\d[\d.,:' ]*(?!\d|st\b|nd\b|rd\b|th\b)(?:[^\s\-\d][^\s]*)?(?: \S+){0,2}"
)
_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}\b")
_ENDING_WORD = re.compile(
    r"(is|has)?(done|end(s|ed|ing)?|termin\w*|final|last|(game)?over|stop\w*|absorb\w*)"
)
_NOTHING = {"-", "na", "n/a", "nan", "none", "null", "?"}
_AS_REWARD = 'Name it in --reward, as in "a - b", keep it with --total, work it into the state'
_AS_DURATION = (
    "bellmap takes every step to last equally long. Rewrite the model in steps of one length; "
    "if the column is only an amount to add up, give it another heading"
)
_AS_STAGE = (
    "bellmap does not read rows that apply at one stage only. Make the stage part of the state, "
    "by adding a column of next stages and naming both in --state"
)


class SpareColumn:
    """A column without a role. Only free text and a row index may be passed over.

    It is data if any cell is a number, true or false; if half of its cells are amounts or marks
    such as x; or if it has one or two values, and they or its heading speak of an ending.
    """

    def __init__(self, table: InputTable, place: int) -> None:
        self._table, self.place, self.name = table, place, table.header.name(place)
        self._column = table.body.columns[place]

    @cached_property
    def _rows(self) -> dict[str, int]:
        """The first row of each distinct text; of a numeric column, just one."""
        if self._column.is_numeric:
            rows = np.flatnonzero(~self._column.blank)[:1].tolist()
            return {cell_text(self._column.cell(row)): row for row in rows}
        column, found = self._column.compacted(), dict[str, int]()
        rows = first_rows(column.codes, len(column.cells)).tolist()
        for cell, row in zip(column.cells, rows, strict=True):
            found.setdefault(cell_text(cell), row)
        return found

    def _is_index(self) -> bool:
        name, column = plain_name(self._table.header.cells[self.place]), self._column
        if not _INDEX_NAME.fullmatch(name):
            return False
        if not column.is_numeric and not all(text.isdecimal() for text in self._rows):
            return False
        numbers = NumberColumn("", column.cells).resolve(None)[0][column.codes]
        if not ((numbers >= 0) & (numbers % 1 == 0)).all():
            return False
        in_order = (np.diff(numbers) > 0).all()
        distinct = in_order or len(np.unique(numbers)) == len(numbers)
        if self.place == 0:
            # pandas and R write their index first and unnamed, and it may repeat after a merge.
            return bool(distinct or name in ("", "unnamed0"))
        in_order = in_order or np.ptp(numbers) < len(numbers)
        return bool(distinct and in_order and name not in ("x", "number", "num"))

    @cached_property
    def evidence(self) -> str | None:
        """A cell that shows the column to be data, if there is one."""
        if self._is_index():
            return None
        texts = [text for text in self._rows if text and text.casefold() not in _NOTHING]
        weak = []
        for text in texts:
            is_flag = read_flag(text) is not None
            if read_number(text)[1] < NumberForm.BLANK or (is_flag and len(text) > 1):
                return text
            weak += [text] if is_flag or (_AMOUNT.fullmatch(text) and not _DATE.match(text)) else []
        if weak and 2 * len(weak) >= len(texts):
            return weak[0]
        telling = self.name, *(text for text in texts if " " not in text)
        varies = 0 < len(texts) <= 2 and len(self._rows) > 1
        return texts[0] if varies and any(map(_may_mark_endings, telling)) else None

    @property
    def is_amount(self) -> bool:
        """Whether it has a heading and only numbers, and does not seem to mark endings."""
        heading = cell_text(self._table.header.cells[self.place])
        forms = NumberColumn("", self._column.cells).forms[self._column.codes]
        is_plain = (
            bool(heading) and not _may_mark_endings(heading) and (forms < NumberForm.BLANK).all()
        )
        return bool(is_plain and self.evidence)

    def fault(self, advice: str) -> str | None:
        """Say why the column cannot be passed over, if it cannot."""
        if (text := self.evidence) is None:
            return None
        holds, where = "numbers", self._table.body.place(self._rows[text], self.place)
        if not re.search(r"\d", text):
            holds = "marks" if read_flag(text) is None else "true and false"
            advice = "If it marks endings, head it terminated and write true or false in it"
        elif read_number(text)[1] >= NumberForm.BLANK:
            holds = "codes or amounts"
        elif self._may_have_spilled(text):
            advice = "With the cell before, that could be one number or two cells; use quotes"
        if is_duration(self.name):
            advice = _AS_DURATION
        elif is_stage(self.name):
            advice = _AS_STAGE
        return (
            f"the column {self.name!r} holds {holds} ({where}: {text}) and could "
            f"change the answer, but is not used. {advice}, or leave it out with "
            f"--ignore {shlex.quote(self.name)} (in Python, ignore=[{self.name!r}])"
        )

    def _may_have_spilled(self, text: str) -> bool:
        """Whether an unquoted 1,500 would have left its second half in this column."""
        before = self._table.header.cells[: self.place][-1:]
        follows = recognised(before, AMOUNT_ROLES) and self._table.body.sheet.separator == ","
        is_amount = recognised([self.name], AMOUNT_ROLES) or re.search(
            "(?i)revenue|cost", self.name
        )
        return bool(follows and not is_amount and re.fullmatch(r"\d{3}(\.\d+)?", text))


def _may_mark_endings(text: str) -> bool:
    """Whether a heading or a cell speaks of an ending, or asks a question of yes or no."""
    words = words_of(text)
    asks = text.endswith("?") or text == "*" or words[:1] in (["is"], ["has"])
    return asks or any(map(_ENDING_WORD.fullmatch, words))


def _is_timing(heading: str, naming: ColumnOptions) -> bool:
    """Whether a column is a duration or a stage, which counts only if the reward itself has it."""
    terms = re.split(r"[-+*]", naming.reward) if isinstance(naming.reward, str) else naming.reward
    if naming.is_saved or name_among(heading, [term.strip() for term in terms or ()]):
        return False
    return is_duration(heading) or is_stage(heading)


def amount_columns(
    table: InputTable, naming: ColumnOptions, taken: Collection[int] = ()
) -> dict[int, str]:
    """Return the columns of rewards, by name. If `reward` is given, all amounts are kept."""
    header = table.header
    found = {place: role for role in AMOUNT_ROLES for place in header.positions.get(role, ())}
    for column in (SpareColumn(table, place) for place in header.spare if place not in taken):
        if naming.reward is None:
            is_kept = naming.mentions(column.name) or bool(recognised([column.name], AMOUNT_ROLES))
        else:
            is_named = column.name in (*naming.totals, *re.split(r" ?[-+*] ?", str(naming.reward)))
            is_kept = (
                column.is_amount
                or is_named
                or bool(naming.mentions(column.name) and column.evidence)
            )
        if is_kept and not _is_timing(column.name, naming):
            found[column.place] = column.name
    if naming.reward is None and any(plain_name(name) in AMOUNT_ROLES for name in found.values()):
        # Beside a column under its proper name, one under another spelling is some other column.
        found = {
            place: name
            for place, name in found.items()
            if plain_name(name) in AMOUNT_ROLES or naming.mentions(name)
        }
    for name in {name for name in found.values() if [*found.values()].count(name) > 1}:
        raise ModelError(f"two columns are called {name!r}; keep one")
    return found


def amounts_or_titled(
    table: InputTable, naming: ColumnOptions, taken: Collection[int] = ()
) -> dict[int, str]:
    """Like `amount_columns`; but if no heading is a usual one, take those such as Net profit."""
    amounts = amount_columns(table, naming, taken)
    if naming.reward is not None or not all(map(naming.mentions, amounts.values())):
        return amounts
    spare = {place: table.header.name(place) for place in table.header.spare if place not in taken}
    return amounts | {place: name for place, name in spare.items() if direction_of_title(name)}


def refuse_unused(
    table: InputTable, naming: ColumnOptions, used: Collection[int], advice: str = _AS_REWARD
) -> None:
    """Refuse the spare columns that are not `used` but hold data."""
    columns = (SpareColumn(table, place) for place in table.header.spare if place not in used)
    if problems := [fault for column in columns if (fault := column.fault(advice))]:
        names = list(map(table.header.name, table.header.spare))
        if any(
            suggestion(str(each), names)
            for each in naming.ignore
            if each not in naming.ignored_so_far
        ):
            naming.check_ignored(names)
        raise ModelError(listing(problems))


def refuse_hidden_variables(table: InputTable, used: Collection[int], state: Ints) -> None:
    """Refuse a column of text that is laid out as part of the state, and tells its rows apart."""
    header = table.header
    for place in (each for each in header.spare if each not in used):
        is_beside = bool(header.variables) and place < header.positions["action"][0]
        if not is_beside and later_column(header.cells, place) not in header.spare:
            continue
        codes = table.body.columns[place].compacted().codes
        is_category = 2 * (codes.max() + 1) <= len(codes) + 2
        if is_category and (codes != codes[first_rows(state, state.max() + 1)[state]]).any():
            own = [header.name(each) for each in (*header.positions["state"], place)]
            raise ModelError(
                f"the column {own[-1]!r} differs between the rows of one state, but is not used. "
                f"Make it part of the state with --state {shlex.quote(','.join(own))}, "
                f"or leave it out with --ignore {shlex.quote(own[-1])}"
            )


def refuse_skipped_rows(
    table: InputTable, numbers: Iterable[int], labels: Collection[object]
) -> None:
    """Refuse a title or a comment that would do as a row, having the columns of `numbers`.

    A row such as "# worn,..." is plainly commented out if the table has a label "worn".
    """
    sheet, numbers = table.body.sheet, list(numbers)
    for line, cells in table.body.skipped if numbers else ():
        if len(cells) <= max(numbers) or any(
            read_number(cells[place])[1] >= NumberForm.BLANK for place in numbers
        ):
            continue
        first, where = cell_text(cells[0]), sheet.place(line)
        if not sheet.is_comment(cells):
            raise ModelError(f"{where} looks like an outcome, but stands above the header")
        if first in labels or first[1:].strip() not in labels:
            raise ModelError(
                f"{where}: is {first!r} a label, or is the row a comment? "
                "Take the # out, or delete the row"
            )
