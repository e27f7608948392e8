"""Turning a table's rows into arrays, a few thousand at a time, noting every fault."""

import contextlib
import itertools
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, ModelError, listing
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.outcomes import Transitions
from bellmap.model.start import States, named_states
from bellmap.parsing.flags import read_flag
from bellmap.parsing.numbers import NumberColumn, decimal_mark
from bellmap.parsing.sheets import Row, Sheet, as_typed, is_blank, is_remark
from bellmap.sources.table.header import Header
from bellmap.sources.table.unused import refuse_skipped_outcomes, unused_columns

# Few enough that rows are freed before the garbage collector looks at them.
_ROWS_AT_ONCE = 256
_BLANK = -1
# The action of a row that only says that its state is terminal.
END_ACTION = "end"


class _Numbering(dict[Any, int]):
    """Maps a raw cell to the position of its label, which `clean` gives; None means blank."""

    def __init__(self, clean: Callable[[Any], Label]) -> None:
        self.labels: dict[Label, int] = {}
        self._clean = clean

    def __missing__(self, cell: Any) -> int:
        label = self._clean(cell)
        self[cell] = _BLANK if label is None else self.labels.setdefault(label, len(self.labels))
        return self[cell]


class _Flags(dict[Any, int]):
    def __missing__(self, cell: Any) -> int:
        flag = False if as_typed(cell).casefold() in ("", "nan") else read_flag(cell)
        self[cell] = _BLANK if flag is None else flag
        return self[cell]


def label_in_file(cell: object) -> Label:
    """Return a cell as a label, which in a file is text; None if it is blank."""
    return as_typed(cell) or None


def label_in_python(cell: object) -> Label:
    """Return a cell as a label of its own type; None if it is blank."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, str):
        return cell.strip() or None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def read_transitions(
    sheet: Sheet, skip: int, header: Header, clean: Callable[[Any], Label], terminal: States = ()
) -> tuple[Transitions, list[Label]]:
    """Read the rows of `sheet` after the first `skip`, refusing all unreadable cells at once.

    Also return the states that a row without an action declares terminal.
    """
    states, actions = _Numbering(clean), _Numbering(clean)
    unused, skipped = unused_columns(header), sheet.top[: max(skip - 1, 0)]
    endings = _Endings(header, clean, Labels(named_states(terminal)))
    coders: dict[str, dict[Any, int]] = {"state": states, "action": actions, "next_state": states}
    if "terminated" in header.places:
        coders["terminated"] = _Flags()
    codes = {column: array("i") for column in coders}
    numbers = {
        "probability": NumberColumn("probability", can_be_thousands=False),
        "reward": NumberColumn("cost" if header.is_cost else "reward"),
    }
    lines = array("i")
    faults: list[tuple[int, str]] = []
    rows = sheet.rows(skip, skipped, header.ignored)
    for chunk_lines, columns in _chunks(rows, header, faults):
        lines.extend(chunk_lines)
        endings.fill_in(columns)
        for each in unused:
            each.extend(chunk_lines, columns[each.place])
        check_size(states=len(states.labels), outcomes=len(lines))
        for column, coder in coders.items():
            try:
                codes[column].extend(map(coder.__getitem__, columns[header.places[column]]))
            except TypeError:
                raise ModelError(f"a {column} is not hashable; use a tuple for a list") from None
        for column, values in numbers.items():
            values.extend(columns[header.places[column]])

    refuse_skipped_outcomes(sheet, header, skipped, {*states.labels, *actions.labels})
    if not lines and not faults:
        raise ModelError("the table has no rows below its header")
    coded = {column: np.frombuffer(each, np.int32) for column, each in codes.items()}
    settled = _settled(sheet, lines, numbers, coded, faults)
    if problems := [fault for each in unused if (fault := each.fault(sheet))]:
        raise ModelError(listing(problems))
    if "%" in as_typed(header.cells[header.places["probability"]]):
        settled["probability"] /= 100 if settled["probability"].max() > 1 else 1
    ended: Ints = coded.get("terminated", np.zeros(len(lines), bool))
    transitions = Transitions(
        Labels(states.labels),
        Labels(actions.labels),
        coded["state"],
        coded["action"],
        coded["next_state"],
        settled["probability"],
        settled["reward"],
        ended.astype(bool),
        np.frombuffer(lines, np.int32),
        sheet.line_noun,
    )

    return transitions, [*endings.declared]


def _settled(
    sheet: Sheet,
    lines: Sequence[int],
    numbers: dict[str, NumberColumn],
    coded: dict[str, Ints],
    faults: list[tuple[int, str]],
) -> dict[str, Floats]:
    """Return the columns of numbers, or refuse `faults` and every cell that has no value."""
    mark = decimal_mark(numbers.values(), sheet.separator)
    settled, total = {}, len(faults)
    for column, values in numbers.items():
        settled[column], rows = values.settled(mark)
        faults += [(lines[row], values.fault(row)) for row in rows[:PROBLEMS_LISTED]]
        total += len(rows)
    for column, each in coded.items():
        rows = np.flatnonzero(each == _BLANK)
        cause = "must be true or false" if column == "terminated" else "is empty"
        faults += [(lines[row], f"the {column} cell {cause}") for row in rows[:PROBLEMS_LISTED]]
        total += len(rows)
    if faults:
        messages = (f"{sheet.line_noun} {line}: {fault}" for line, fault in sorted(faults))
        merged = sheet.title and "is empty" in str(faults)
        raise ModelError(listing(messages, total) + "\nMerged cells count as empty." * bool(merged))
    return settled


class _Endings:
    """Fills in the cells that people leave empty where an episode ends."""

    def __init__(self, header: Header, clean: Callable[[Any], Label], named: Labels) -> None:
        self._places, self._clean, self._named = header.places, clean, named
        self.declared: dict[Label, None] = {}

    def fill_in(self, columns: list[Sequence[Any]]) -> None:
        at, clean = self._places, self._clean
        labels = columns[at["action"]], columns[at["next_state"]]
        with contextlib.suppress(TypeError):  # The coders refuse a label that is not hashable.
            if all(clean(cell) is not None for cell in {*labels[0], *labels[1]}):
                return
        filled = columns[:] = [list(column) for column in columns]
        for row, (state, action) in enumerate(zip(columns[at["state"]], labels[0], strict=True)):
            ends = "terminated" in at and read_flag(columns[at["terminated"]][row])
            if not ends and self._named.match(clean(state)) is None:
                continue
            usual = {"next_state": state}
            if clean(action) is None and clean(state) is not None:
                self.declared[clean(state)] = None
                usual |= {"action": END_ACTION, "probability": "100%", "reward": "0"}
            for column, cell in usual.items():
                if clean(filled[at[column]][row]) is None:
                    filled[at[column]][row] = cell


def _chunks(
    rows: Iterator[Row], header: Header, faults: list[tuple[int, str]]
) -> Iterator[tuple[Sequence[int], list[Sequence[Any]]]]:
    """Yield line numbers and columns, leaving out repeated headers and rows that are too long."""
    width = header.width
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        lines, cell_rows = zip(*chunk, strict=True)
        if set(map(len, cell_rows)) == {width} and header.cells not in cell_rows:
            columns: list[Sequence[Any]] = list(zip(*cell_rows, strict=True))
            if "" not in columns[1] and None not in columns[1]:
                yield lines, columns
                continue
        kept = []
        for line, cells in chunk:
            if len(cells) > width and not all(map(is_blank, cells[width:])):
                hint = "; a label or a number with a comma in it needs quotes"
                faults.append((line, f"it has more cells than the header's {width}{hint}"))
            elif cells != header.cells and ((len(cells) > 1 and cells[1]) or not is_remark(cells)):
                kept.append((line, cells if len(cells) >= width else [*cells, *[None] * width]))
        if kept:
            lines, cell_rows = zip(*kept, strict=True)
            yield lines, list(zip(*cell_rows, strict=False))
