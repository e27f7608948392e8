"""Reading a table's columns as labels, flags and numbers, and noting every fault."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, ModelError, listing
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.parsing.columns import Body, Column, Unhashable
from bellmap.parsing.flags import read_flag
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark
from bellmap.parsing.settings import as_value
from bellmap.parsing.sheets import cell_text
from bellmap.sources.table.header import Header

BLANK = -1
_ON_EVERY_ROW = "Write each label on every row, or only on the first row of every group"
_IF_EMPTY = (
    "If an empty amount means 0, add --default-reward 0; if it repeats the one above, fill it in"
)
Clean = Callable[[Any], Label]


def label_in_file(cell: object) -> Label:
    """Return a cell as a label, which in a file is text; None if it is blank."""
    plain = type(cell) is str and len(cell) < 20
    return (cell.strip() if plain else cell_text(cell)) or None  # type: ignore[attr-defined]


def label_in_python(cell: object) -> Label:
    """Return a cell as a label of its own type; None if it is blank."""
    if type(cell) is int:
        return cell
    if isinstance(cell, Unhashable):
        raise ModelError(f"the label {cell} is not hashable; use a tuple for a list")
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, str):
        return cell.strip() or None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


class LabelNumbering(dict[Label, int]):
    """Gives labels their positions in the order in which they are met."""

    def codes(self, labels: Column) -> Ints:
        """Return the position of each row's label, or BLANK."""
        found = [
            BLANK if each is None else self.setdefault(each, len(self)) for each in labels.cells
        ]
        check_size(states=len(self))
        return np.array(found, np.int32)[labels.codes]

    @property
    def labels(self) -> Labels:
        """The labels so far."""
        return Labels(self)


class InputTable:
    """The cells below a header. Faults are gathered, so that one message lists them all."""

    def __init__(self, body: Body, header: Header, clean: Clean) -> None:
        self.body, self.header, self.to_label = body, header, clean
        self.bracketed: set[str] = set()
        """The names of the amounts read so far of which some stand in accounting brackets."""
        self._faults: list[tuple[int, str]] = []
        self._count, self._remedies = 0, dict[str, None]()

    def __len__(self) -> int:
        return len(self.body.lines)

    def labels(self, role: str) -> Column:
        """Return a role's labels, with None for a blank. Several columns make tuples."""
        columns = [self.body.columns[place].compacted() for place in self.header.positions[role]]
        cleaned = [Column(list(map(self.to_label, each.cells)), each.codes) for each in columns]
        return cleaned[0] if len(cleaned) == 1 else _joined(cleaned, self.to_label is label_in_file)

    def flags(self, role: str) -> Flags:
        """Return which rows say true. An empty cell says false, and so does a missing column."""
        if role not in self.header.positions:
            return np.zeros(len(self), bool)
        column = self.body.columns[place := self.header.positions[role][0]].listed()
        empty = [cell_text(cell).casefold() in ("", "nan") for cell in column.cells]
        read = [
            False if no else read_flag(cell) for no, cell in zip(empty, column.cells, strict=True)
        ]
        unread = np.array([each is None for each in read])[column.codes]
        self.note_fault(unread, place, lambda _: f"the {role} cell must be true or false")
        return np.array(read, bool)[column.codes]

    def numbers(
        self,
        amounts: Mapping[int, str],
        chances: Iterable[int] = (),
        may_be_empty: Mapping[int, Flags | bool] | None = None,
    ) -> dict[int, Floats]:
        """Return some columns of named amounts and of probabilities, with NaN for an empty cell."""
        names = {**amounts, **dict.fromkeys(chances, "probability")}
        columns = {place: self.body.columns[place] for place in names}
        read = {
            place: NumberColumn(names[place], _as_numbers(column), place in amounts)
            for place, column in columns.items()
        }
        self.bracketed.update(name for place, name in amounts.items() if read[place].has_brackets)
        shown = [*read.values(), *[NumberColumn("", ["0.5"])] * self.body.has_points]
        mark, found = decimal_mark(shown, self.body.sheet.separator), {}
        for place, column in columns.items():
            values, faulty = read[place].resolve(mark)
            found[place] = values[column.codes]
            if len(faulty):
                self._number_faults(place, read[place], faulty, (may_be_empty or {}).get(place))
        return found

    def _number_faults(
        self, place: int, read: NumberColumn, cells: Ints, may_be_empty: Flags | bool | None
    ) -> None:
        codes = self.body.columns[place].codes
        rows = np.isin(codes, cells)
        if may_be_empty is not None:
            rows &= ~((read.forms[codes] == NumberForm.BLANK) & may_be_empty)
        self.note_fault(rows, place, lambda row: read.fault(codes[row]))
        if read.name != "probability" and (read.forms[codes[rows]] == NumberForm.BLANK).any():
            self._remedies[_IF_EMPTY] = None

    def require_filled(self, role: str, codes: Ints) -> None:
        """Note the rows that have no label."""
        place = self.header.positions[role][0]
        self.note_fault(codes == BLANK, place, lambda _: f"the {role} cell is empty")
        if (codes == BLANK).any():
            self._remedies[_ON_EVERY_ROW] = None

    def note_fault(self, rows: Flags, place: int | None, cause: Callable[[int], str]) -> None:
        """Note a fault in a column's `rows`."""
        for row in np.flatnonzero(rows)[:PROBLEMS_LISTED].tolist():
            self._faults.append((row, f"{self.body.place(row, place)}: {cause(row)}"))
        self._count += int(np.count_nonzero(rows))

    def refuse_faults(self) -> None:
        """Refuse the table if any fault was noted."""
        if self._faults:
            problems = listing((text for _, text in sorted(self._faults)), self._count)
            raise ModelError("\n".join([problems, *self._remedies]))


def _as_numbers(column: Column) -> Any:
    """Return the cells, with true and false as 1 and 0 if the column holds nothing else."""
    if column.is_numeric or len(column.cells) > 6:
        return column.cells
    flags = {cell: read_flag(cell) for cell in column.cells if cell_text(cell)}
    if None in flags.values() or all(len(cell_text(cell)) == 1 for cell in flags):
        return column.cells
    return [float(bool(flags[cell])) if cell in flags else None for cell in column.cells]


def _joined(parts: Sequence[Column], is_text: bool) -> Column:
    """Make a tuple of each row's parts, which is blank if any of them is."""
    codes = np.zeros(len(parts[0].codes), np.int64)
    for part in parts:
        _, first, codes = np.unique(
            codes * len(part.cells) + part.codes, return_index=True, return_inverse=True
        )
    values = [[_variable(cell, is_text) for cell in part.cells] for part in parts]
    picked = (
        map(each.__getitem__, part.codes[first].tolist())
        for each, part in zip(values, parts, strict=True)
    )
    labels = [None if None in each else each for each in zip(*picked, strict=True)]
    return Column(labels, codes).compacted()


def _variable(label: Label, is_text: bool) -> Label:
    """Return a state variable's value: a number if its text is just how one prints."""
    value = as_value(label) if is_text and label not in (None, "None") else label
    return int(value) if isinstance(value, float) and value.is_integer() else value
