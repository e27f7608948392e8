"""Reading a table's columns as labels, flags and numbers, and noting every faulty cell."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, ModelError, list_problems
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.parsing.body import Body
from bellmap.parsing.columns import Column, Unhashable
from bellmap.parsing.flags import read_flag
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark
from bellmap.parsing.settings import as_value
from bellmap.sources.table.header import Header

# The code of a row that has no label.
BLANK = -1
# Turns a cell into a label, or into None if it is blank.
LabelReader = Callable[[Any], Label]

_EMPTY_LABEL_ADVICE = "Write each label on every row, or only on the first row of every group"
_EMPTY_AMOUNT_ADVICE = (
    "If an empty amount means 0, add --default-reward 0; if it repeats the one above, fill it in"
)
# Of all texts, `cell_text` rewrites only the numbers of numpy.savetxt, which are longer than this.
# Stripping the spaces of a shorter one gives the same result more quickly.
_SHORT_TEXT_LENGTH = 20
# A column of true and false has few distinct cells: a few spellings of each, and an empty one. A
# column with more is not searched for them.
_MAX_FLAG_SPELLINGS = 6


def label_in_file(cell: object) -> Label:
    """Return a cell as a label, which in a file is text; None if it is blank."""
    if type(cell) is str and len(cell) < _SHORT_TEXT_LENGTH:
        return cell.strip() or None
    return cell_text(cell) or None


def label_in_python(cell: object) -> Label:
    """Return a cell as a label of its own type; None if it is blank."""
    if type(cell) is int:
        return cell
    if isinstance(cell, Unhashable):
        raise ModelError(f"the label {cell} is not hashable; use a tuple for a list")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float) and math.isnan(cell):
        return None
    return cell


class LabelNumbering(dict[Label, int]):
    """Numbers labels from 0, in the order in which they first appear."""

    def codes(self, column: Column) -> Ints:
        """Return the number of each row's label, or BLANK. A new label gets the next number."""
        numbers = [
            BLANK if label is None else self.setdefault(label, len(self)) for label in column.cells
        ]
        check_size(states=len(self))
        return np.array(numbers, np.int32)[column.codes]

    @property
    def labels(self) -> Labels:
        """The labels so far."""
        return Labels(self)


class InputTable:
    """The cells below a header.

    Reading a faulty cell does not raise. The fault is noted, and the caller calls `refuse_faults`
    before it uses the values, so that one message lists all the faults.
    """

    def __init__(self, body: Body, header: Header, to_label: LabelReader) -> None:
        self.body = body
        self.header = header
        self.to_label = to_label
        self.bracketed: set[str] = set()
        """The names of the amounts read so far of which some stand in accounting brackets."""
        self._first_faults: list[tuple[int, str]] = []
        """The row and the message of the first few faults of each kind."""
        self._n_faults = 0
        self._advice: list[str] = []

    def __len__(self) -> int:
        return len(self.body.lines)

    def with_body(self, body: Body) -> "InputTable":
        """Return a table of other rows under the same header, with no faults noted."""
        return InputTable(body, self.header, self.to_label)

    def labels(self, role: str) -> Column:
        """Return a role's labels, with None for a blank. Several columns make tuples."""
        parts = []
        for position in self.header.positions[role]:
            column = self.body.columns[position].compacted()
            parts.append(Column(list(map(self.to_label, column.cells)), column.codes))
        if len(parts) == 1:
            return parts[0]
        return _column_of_tuples(parts, is_text=self.to_label is label_in_file)

    def flags(self, role: str) -> Flags:
        """Return which rows say true. An empty cell says false, and so does a missing column."""
        if role not in self.header.positions:
            return np.zeros(len(self), bool)
        position = self.header.positions[role][0]
        column = self.body.columns[position].with_distinct_cells()
        flags = [_flag_or_false(cell) for cell in column.cells]
        is_unreadable = np.array([flag is None for flag in flags])[column.codes]
        self.note_fault(is_unreadable, position, lambda _: f"the {role} cell must be true or false")
        return np.array(flags, bool)[column.codes]

    def numbers(
        self,
        amounts: Mapping[int, str],
        probabilities: Iterable[int] = (),
        may_be_empty: Mapping[int, Flags | bool] | None = None,
    ) -> dict[int, Floats]:
        """Return columns as numbers, by position, with NaN for an empty cell.

        They are read together, since any of them may show whether 1,500 is 1.5 or 1500.

        Args:
            amounts: The name of each column of amounts, by position.
            probabilities: The positions of the columns of probabilities.
            may_be_empty: By position, the rows in which an empty cell is no fault; True for all.
        """
        may_be_empty = may_be_empty or {}
        names = {**amounts, **dict.fromkeys(probabilities, "probability")}
        parsed = {}
        for position, name in names.items():
            cells = _with_flags_as_numbers(self.body.columns[position])
            parsed[position] = NumberColumn(name, cells, can_be_thousands=position in amounts)
        for position, name in amounts.items():
            if parsed[position].has_brackets:
                self.bracketed.add(name)

        mark = self._decimal_mark(parsed.values())
        numbers = {}
        for position, column in parsed.items():
            values, faulty_cells = column.resolve(mark)
            numbers[position] = values[self.body.columns[position].codes]
            if len(faulty_cells):
                empty_rows_allowed = may_be_empty.get(position, False)
                self._note_number_faults(position, column, faulty_cells, empty_rows_allowed)
        return numbers

    def _decimal_mark(self, columns: Iterable[NumberColumn]) -> NumberForm | None:
        evidence = list(columns)
        if self.body.has_decimal_points:
            # The columns that pandas converted have lost their text, so this stands for them.
            evidence.append(NumberColumn("", ["0.5"]))
        return decimal_mark(evidence, self.body.sheet.separator)

    def _note_number_faults(
        self, position: int, column: NumberColumn, faulty_cells: Ints, may_be_empty: Flags | bool
    ) -> None:
        """Note the rows that hold one of a column's distinct `faulty_cells`."""
        codes = self.body.columns[position].codes
        is_empty = column.forms[codes] == NumberForm.BLANK
        is_faulty = np.isin(codes, faulty_cells) & ~(is_empty & may_be_empty)
        self.note_fault(is_faulty, position, lambda row: column.fault(codes[row]))
        if column.name not in ("probability", "rate", "duration") and (is_faulty & is_empty).any():
            self._advice.append(_EMPTY_AMOUNT_ADVICE)

    def require_filled(self, role: str, codes: Ints) -> None:
        """Note a fault in each row whose code for `role` is BLANK."""
        position = self.header.positions[role][0]
        is_empty = codes == BLANK
        self.note_fault(is_empty, position, lambda _: f"the {role} cell is empty")
        if is_empty.any():
            self._advice.append(_EMPTY_LABEL_ADVICE)

    def note_fault(self, rows: Flags, position: int | None, cause: Callable[[int], str]) -> None:
        """Note a fault in the flagged `rows` of a column. `cause` describes it for one row."""
        for row in np.flatnonzero(rows)[:PROBLEMS_LISTED].tolist():
            self._first_faults.append((row, f"{self.body.place(row, position)}: {cause(row)}"))
        self._n_faults += int(np.count_nonzero(rows))

    def refuse_faults(self) -> None:
        """Refuse the table if any fault was noted, listing the faults from the top row down."""
        if self._first_faults:
            messages = (message for _, message in sorted(self._first_faults))
            distinct_advice = dict.fromkeys(self._advice)
            raise ModelError("\n".join([list_problems(messages, self._n_faults), *distinct_advice]))


def _flag_or_false(cell: object) -> bool | None:
    """Return what a cell says, with False if it is empty, and None if it is no flag."""
    if cell_text(cell).casefold() in ("", "nan"):
        return False
    return read_flag(cell)


def _with_flags_as_numbers(column: Column) -> Any:
    """Return the cells, with true and false as 1 and 0 if the column holds nothing else."""
    if column.is_numeric or len(column.cells) > _MAX_FLAG_SPELLINGS:
        return column.cells
    flag_of_cell = {cell: read_flag(cell) for cell in column.cells if cell_text(cell)}
    # Single characters such as x and n are too doubtful to count, and 0 and 1 need no help.
    has_a_word = any(len(cell_text(cell)) > 1 for cell in flag_of_cell)
    if None in flag_of_cell.values() or not has_a_word:
        return column.cells
    number_of_cell = {cell: 1.0 if flag else 0.0 for cell, flag in flag_of_cell.items()}
    return [number_of_cell.get(cell) for cell in column.cells]


def _column_of_tuples(parts: Sequence[Column], is_text: bool) -> Column:
    """Make a tuple of each row's parts, which is blank if any of them is."""
    # Number the distinct combinations, taking in one part at a time so that no code overflows.
    codes = np.zeros(len(parts[0].codes), np.int64)
    for part in parts:
        combined = codes * len(part.cells) + part.codes
        _, example_rows, codes = np.unique(combined, return_index=True, return_inverse=True)

    values_by_part = []
    for part in parts:
        values = [_variable_value(label, is_text) for label in part.cells]
        values_by_part.append(map(values.__getitem__, part.codes[example_rows].tolist()))
    tuples = [None if None in label else label for label in zip(*values_by_part, strict=True)]
    return Column(tuples, codes).compacted()


def _variable_value(label: Label, is_text: bool) -> Label:
    """Return a state variable's value, which is a number if its text is just how one prints."""
    if is_text and label not in (None, "None"):
        label = as_value(label)
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label
