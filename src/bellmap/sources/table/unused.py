"""Refusing to pass over any column or row of a table that could change the answer."""

import re
import shlex
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import ModelError, list_problems, suggestion
from bellmap.model.outcomes import Transitions
from bellmap.parsing.columns import first_rows
from bellmap.parsing.flags import read_flag
from bellmap.parsing.headers import counts_time, is_stage, next_value_column, recognised_roles
from bellmap.parsing.names import cell_text, is_duration, plain_name, words_of
from bellmap.parsing.numbers import NumberColumn, NumberForm, is_number
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.roles import AMOUNT_ROLES

# The plain name of a row index: none at all, or that of "Unnamed: 0", "ID", "S.No" or "row_number".
_INDEX_NAME = re.compile(
    r"|unnamed\d*|level\d|index|idx|id|no|nr|num|number|s[lr]?no|x1?"
    r"|(row|line|record|entry|transition|outcome)(id|index|no|nr|num|number)?"
)
# An amount that cannot be read as a number: "12 kg", "EUR 40", "Rs. 5" or "np.float64(0.5)".
_AMOUNT_WITH_UNIT = re.compile(
    r"(?![A-Z]{1,2}-\d+$)"  # It is not a code, such as R-015.
    r"(?:[\w.]+\(\[?"  # It may start with a call, such as np.float64(,
    r"|[A-Z]{0,3}\W{1,2} ?|[A-Z]{3} ?|(?i:rs|kr|zł|rp|rm|ft)\.? ?|R )?"  # or with a currency.
    r"[-+(]?\d[\d.,:' ]*"  # Then comes the number,
    r"(?!\d|st\b|nd\b|rd\b|th\b)"  # which is not an ordinal, such as 2nd.
    r"(?:[^\s\-\d][^\s]*)?(?: \S+){0,2}"  # A unit and up to two more words may follow.
)
# The start of a date such as "31/1/24" or "31 Jan 2024", which would pass for an amount.
_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}\b")
# A whole word such as "done", "ended", "isfinal", "gameover" or "absorbing".
_ENDING_WORD = re.compile(
    r"(is|has)?(done|end(s|ed|ing)?|termin\w*|final|last|(game)?over|stop\w*|absorb\w*)"
)
# Any digit.
_DIGIT = re.compile(r"\d")
# What follows the comma in 1,500 or 1,200.50.
_AFTER_THOUSANDS_COMMA = re.compile(r"\d{3}(\.\d+)?")
# Found in headings such as "Fuel cost" and "revenue_eur".
_MONEY_WORD = re.compile("(?i)revenue|cost")
_MISSING_VALUES = {"", "-", "na", "n/a", "nan", "none", "null", "?"}

_AMOUNT_ADVICE = 'Name it in --reward, as in "a - b", keep it with --total, work it into the state'
_DURATION_ADVICE = (
    "Durations are read from one column beside the probabilities, and not from a table of rewards "
    "or a log. If the column is only an amount to add up, give it another heading"
)
_STAGE_ADVICE = (
    "Stages are read from one column beside the probabilities, and not from a table of rewards "
    "or a log. Put amounts that vary by stage beside the probabilities too"
)
_ENDING_ADVICE = "If it marks endings, head it terminated and write true or false in it"
_SPLIT_NUMBER_ADVICE = "With the cell before, that could be one number or two cells; use quotes"


class SpareColumn:
    """A column without a role. It may be passed over only if it is a row index or free text.

    It is not free text, but data, in any of these cases:

    1. Any cell is a number, or a word for true or false.
    2. At least half of its distinct cells are amounts with units, or marks such as x.
    3. It varies, but has at most two values, and they or its heading speak of an ending.
    """

    def __init__(self, table: InputTable, position: int) -> None:
        self.name = table.header.name(position)
        self._table = table
        self._position = position
        self._heading = cell_text(table.header.cells[position])
        self._column = table.body.columns[position]

    @cached_property
    def data_example(self) -> str | None:
        """The text of a cell that shows the column to be data, or None if it may be passed over."""
        if self._is_row_index():
            return None
        texts = [text for text in self._first_row_of_text if text.casefold() not in _MISSING_VALUES]

        marks_and_amounts = []
        for text in texts:
            is_flag = read_flag(text) is not None
            if is_number(text) or (is_flag and len(text) > 1):
                return text
            if is_flag or self._is_amount_with_unit(text):
                marks_and_amounts.append(text)
        if marks_and_amounts and 2 * len(marks_and_amounts) >= len(texts):
            return marks_and_amounts[0]

        if len(texts) in (1, 2) and len(self._first_row_of_text) > 1:
            single_words = [text for text in texts if " " not in text]
            if any(map(_may_mark_endings, [self.name, *single_words])):
                return texts[0]
        return None

    @property
    def is_amount(self) -> bool:
        """Whether it has a heading and only numbers, and is neither an index nor about endings."""
        if not self._heading or _may_mark_endings(self._heading):
            return False
        forms = NumberColumn("", self._column.cells).forms[self._column.codes]
        return bool((forms < NumberForm.BLANK).all()) and self.data_example is not None

    def fault(self, usual_advice: str) -> str | None:
        """Say why the column cannot be passed over, or return None if it can.

        The message gives the `usual_advice`, unless the column suggests something more exact.
        """
        example = self.data_example
        if example is None:
            return None
        place = self._table.body.place(self._first_row_of_text[example], self._position)
        advice = self._advice(example) or usual_advice
        if advice == _AMOUNT_ADVICE and counts_time(self.name):
            advice = _time_advice(self.name)
        return (
            f"the column {self.name!r} holds {_kind_of_data(example)} ({place}: {example}) and "
            f"could change the answer, but is not used. {advice}, or leave it out with "
            f"--ignore {shlex.quote(self.name)} (in Python, ignore=[{self.name!r}])"
        )

    def _is_amount_with_unit(self, text: str) -> bool:
        if is_duration(self.name):
            # A length of time has many forms, such as "0 days 02:00:00" and "PT2H".
            return bool(_DIGIT.search(text))
        return bool(_AMOUNT_WITH_UNIT.fullmatch(text)) and not _DATE.match(text)

    def _advice(self, example: str) -> str | None:
        """Return the advice that the heading or a cell calls for, if any does."""
        if is_duration(self.name):
            return _DURATION_ADVICE
        if is_stage(self.name):
            return _STAGE_ADVICE
        if not _DIGIT.search(example):
            return _ENDING_ADVICE
        if self._may_be_half_a_number(example):
            return _SPLIT_NUMBER_ADVICE
        return None

    def _may_be_half_a_number(self, text: str) -> bool:
        """Whether an unquoted 1,500 in the column before would have left `text` in this one."""
        if self._table.body.sheet.separator != "," or self._position == 0:
            return False
        heading_before = self._table.header.cells[self._position - 1]
        if not recognised_roles([heading_before], AMOUNT_ROLES):
            return False
        if recognised_roles([self.name], AMOUNT_ROLES) or _MONEY_WORD.search(self.name):
            return False
        return bool(_AFTER_THOUSANDS_COMMA.fullmatch(text))

    @cached_property
    def _first_row_of_text(self) -> dict[str, int]:
        """The first row of each distinct text. Of a numeric column, one number is enough."""
        if self._column.is_numeric:
            rows = np.flatnonzero(~self._column.blank)[:1].tolist()
            return {cell_text(self._column.cell(row)): row for row in rows}
        column = self._column.compacted()
        rows = first_rows(column.codes, len(column.cells)).tolist()
        first_row_of_text: dict[str, int] = {}
        for cell, row in zip(column.cells, rows, strict=True):
            first_row_of_text.setdefault(cell_text(cell), row)
        return first_row_of_text

    def _is_row_index(self) -> bool:
        """Whether it is headed like a row index, and its whole numbers could be one."""
        name = plain_name(self._heading)
        if not _INDEX_NAME.fullmatch(name):
            return False
        if not self._column.is_numeric and not all(map(str.isdecimal, self._first_row_of_text)):
            return False
        values, _ = NumberColumn("", self._column.cells).resolve(None)
        numbers = values[self._column.codes]
        if not ((numbers >= 0) & (numbers % 1 == 0)).all():
            return False

        is_increasing = bool((np.diff(numbers) > 0).all())
        is_distinct = is_increasing or len(np.unique(numbers)) == len(numbers)
        if self._position == 0:
            # pandas and R write their index first and unnamed, and it may repeat after a merge.
            return is_distinct or name in ("", "unnamed0")
        # Further right, more is asked: these vague names may as well head a quantity.
        if name in ("x", "number", "num"):
            return False
        has_no_gaps = bool(np.ptp(numbers) < len(numbers))
        return is_increasing or (is_distinct and has_no_gaps)


def _time_advice(name: str) -> str:
    """Return the advice for a column such as year or days, which could have either of two roles."""
    heading = shlex.quote(name)
    return (
        f"If it numbers the stages, add --columns stage={heading}; if it says how long each step "
        f"takes, add --columns duration={heading}. {_AMOUNT_ADVICE}"
    )


def _kind_of_data(example: str) -> str:
    """Say what a column holds, for a message."""
    if _DIGIT.search(example):
        return "numbers" if is_number(example) else "codes or amounts"
    return "marks" if read_flag(example) is None else "true and false"


def _may_mark_endings(text: str) -> bool:
    """Whether a heading or a cell speaks of an ending, is a star, or asks for a yes or a no."""
    words = words_of(text)
    if text == "*" or text.endswith("?") or words[:1] in (["is"], ["has"]):
        return True
    return any(map(_ENDING_WORD.fullmatch, words))


def refuse_unused(
    table: InputTable, options: ColumnOptions, used: Collection[int], advice: str = _AMOUNT_ADVICE
) -> None:
    """Refuse the spare columns that hold data, unless their positions are among the `used`."""
    columns = [SpareColumn(table, index) for index in table.header.spare if index not in used]
    faults = [column.fault(advice) for column in columns]
    problems = [fault for fault in faults if fault is not None]
    if not problems:
        return
    # If the user tried to ignore such a column and misspelt it, that is the better message.
    spare_names = list(map(table.header.name, table.header.spare))
    if any(suggestion(str(name), spare_names) for name in options.unmatched_ignores):
        options.check_ignored(spare_names)
    raise ModelError(list_problems(problems))


def refuse_hidden_variables(table: InputTable, used: Collection[int], state: Ints) -> None:
    """Refuse a column of text that is laid out as part of the state, and tells its rows apart.

    It is laid out so if it stands before the action in a table with state variables, or has a
    spare column of next values, as weather has next_weather. `state` has each row's state.
    """
    header = table.header
    for position in header.spare:
        if position in used:
            continue
        is_beside_variables = bool(header.variables) and position < header.positions["action"][0]
        has_next_values = next_value_column(header.cells, position) in header.spare
        if (is_beside_variables or has_next_values) and _splits_a_state(table, position, state):
            name = header.name(position)
            variables = [*map(header.name, header.positions["state"]), name]
            raise ModelError(
                f"the column {name!r} differs between the rows of one state, but is not used. "
                f"Make it part of the state with --state {shlex.quote(','.join(variables))}, "
                f"or leave it out with --ignore {shlex.quote(name)}"
            )


def _splits_a_state(table: InputTable, position: int, state: Ints) -> bool:
    """Whether a column holds categories, and not the same one in all the rows of each state."""
    codes = table.body.columns[position].compacted().codes
    n_values = codes.max() + 1
    # Notes mostly differ from row to row, while a category recurs.
    if n_values > len(codes) / 2 + 1:
        return False
    first_row_of_state = first_rows(state, state.max() + 1)
    return bool((codes != codes[first_row_of_state[state]]).any())


def refuse_skipped_rows(
    table: InputTable, number_positions: Sequence[int], labels: Collection[object]
) -> None:
    """Refuse a skipped title or comment that has a number in every column of numbers.

    Such a line could be a row of the table. "# worn,..." is allowed as a comment only if "worn" is
    among the table's `labels` and "# worn" is not.
    """
    if not number_positions:
        return
    sheet = table.body.sheet
    for line, cells in table.body.skipped:
        if len(cells) <= max(number_positions):
            continue
        if not all(is_number(cells[position]) for position in number_positions):
            continue
        place = sheet.place(line)
        if not sheet.is_comment(cells):
            raise ModelError(f"{place} looks like an outcome, but stands above the header")
        first_cell = cell_text(cells[0])
        is_commented_out = first_cell[1:].strip() in labels and first_cell not in labels
        if not is_commented_out:
            raise ModelError(
                f"{place}: is {first_cell!r} a label, or is the row a comment? "
                "Take the # out, or delete the row"
            )


def refuse_commented_rows(transitions: Transitions) -> None:
    """Refuse a row such as "#worn,...", which could be a comment or a state that starts with #.

    It is taken for a state if some outcome leads to it, or if there is no state "worn".
    """
    states = transitions.states
    with_hash = [state for state, label in enumerate(states) if label[:1] == "#"]
    if not with_hash or transitions.line is None:
        return
    for state in np.setdiff1d(with_hash, transitions.next_state).tolist():
        if states[state].lstrip("#") in states:
            first_outcome = np.argmax(transitions.state == state)
            place = transitions.place(transitions.line[first_outcome])
            raise ModelError(
                f"{place}: is {states[state]!r} a state, "
                "or is the row a comment? A comment needs a space after the #"
            )
