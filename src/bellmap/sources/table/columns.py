"""Turning a table's rows into arrays, a few thousand at a time, noting every fault."""

import itertools
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats, Ints
from bellmap.core.builder import Transitions
from bellmap.core.errors import PROBLEMS_LISTED, ModelError, listing
from bellmap.core.labels import Label, Labels
from bellmap.core.limits import check_size
from bellmap.core.reading.numbers import NumberColumn, decimal_mark
from bellmap.core.reading.sheets import Row, Sheet, as_typed, is_blank, is_remark, plain_name
from bellmap.sources.table.header import Header

# Few enough that rows are freed before the garbage collector looks at them.
_ROWS_AT_ONCE = 256
_FLAGS = dict.fromkeys(
    ("true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai"), 1
) | dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "", "nan", "falsch", "faux"), 0)
_BLANK = -1
_NOTES = re.compile("note|comment|remark|descr")
_EMPTY_IN_A_WORKBOOK = (
    "\nMerged cells count as empty, and so do formulas that were never calculated."
)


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
        self[cell] = _FLAGS.get(as_typed(cell).casefold(), _BLANK)
        return self[cell]


def label_in_file(cell: object) -> Label:
    return as_typed(cell) or None


def label_in_python(cell: object) -> Label:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, str):
        return cell.strip() or None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def read_transitions(
    sheet: Sheet, skip: int, header: Header, clean: Callable[[Any], Label]
) -> Transitions:
    """Read the rows of `sheet` after the first `skip`, refusing all unreadable cells at once."""
    _refuse_unnamed_endings(sheet, skip, header)
    states, actions = _Numbering(clean), _Numbering(clean)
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
    for chunk_lines, columns in _chunks(sheet.rows(skip), header, faults):
        lines.extend(chunk_lines)
        if sheet.separator == ",":
            faults += _spilled(header, chunk_lines, columns)
        check_size(states=len(states.labels), outcomes=len(lines))
        for column, coder in coders.items():
            try:
                codes[column].extend(map(coder.__getitem__, columns[header.places[column]]))
            except TypeError:
                raise ModelError(f"a {column} is not hashable; use a tuple for a list") from None
        for column, values in numbers.items():
            values.extend(columns[header.places[column]])

    if not lines and not faults:
        raise ModelError("the table has no rows below its header")
    coded = {column: np.frombuffer(each, np.int32) for column, each in codes.items()}
    mark = decimal_mark(numbers.values(), sheet.separator)
    settled: dict[str, Floats] = {}
    total = len(faults)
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
        hint = _EMPTY_IN_A_WORKBOOK if sheet.title and "is empty" in str(faults) else ""
        raise ModelError(listing(messages, total) + hint)
    if "%" in as_typed(header.cells[header.places["probability"]]):
        settled["probability"] /= 100 if settled["probability"].max() > 1 else 1
    ended: Ints = coded.get("terminated", np.zeros(len(lines), bool))
    return Transitions(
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


def _refuse_unnamed_endings(sheet: Sheet, skip: int, header: Header) -> None:
    """Refuse to ignore a column of true and false, which may well mark the endings."""
    for place in set(range(len(header.cells))).difference(header.places.values()):
        words = {
            as_typed(cells[place]).casefold() for _, cells in sheet.top[skip:] if len(cells) > place
        }
        if "terminated" not in header.places and words - {""} and words <= {"true", "false", ""}:
            raise ModelError(
                f"the column {as_typed(header.cells[place])!r} holds true and false; "
                "head it terminated if it marks endings, or else remove it"
            )


def _spilled(
    header: Header, lines: Sequence[int], columns: Sequence[Sequence[Any]]
) -> list[tuple[int, str]]:
    """Find an unquoted 1,500 whose second half has landed in a column of notes."""
    place = header.places["reward"]
    if place + 1 >= len(columns) or not _NOTES.match(plain_name(header.cells[place + 1])):
        return []
    joined = (f"{reward},{note}" for reward, note in zip(*columns[place : place + 2], strict=True))
    return [
        (line, f"{text} could be one number or two cells; put it in quotes, or reword the note")
        for line, text in zip(lines, joined, strict=True)
        if re.fullmatch(r"[-+$]*\d+,\d+(\.\d+)?", text)
    ]


def _chunks(
    rows: Iterator[Row], header: Header, faults: list[tuple[int, str]]
) -> Iterator[tuple[Sequence[int], list[Sequence[Any]]]]:
    """Yield line numbers and columns, leaving out repeated headers and rows that are too long."""
    width = len(header.cells)
    while width and is_blank(header.cells[width - 1]):
        width -= 1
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
