"""`from_table`: a model from rows of (state, action, next state, probability, reward)."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from bellmap._util.errors import ModelError, naming_file
from bellmap._util.files import PathLike
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.start import Start, States, flags_of
from bellmap.parsing.formats import foreign_format, lacking
from bellmap.parsing.headers import recognised
from bellmap.parsing.sheets import Row, Sheet, sheets_of
from bellmap.parsing.text import checked_input
from bellmap.sources.table.columns import label_in_file, label_in_python, read_transitions
from bellmap.sources.table.header import COLUMNS, Header, find_table, holds_table
from bellmap.sources.table.spelling import (
    in_natural_order,
    refuse_commented_rows,
    with_spellings_united,
)

CONVERTING = (
    "Write its outcomes to a CSV file with the columns state, action, next_state, probability "
    "and reward, or read it in Python and pass it to from_table or from_arrays"
)


def from_table(
    table: Any,
    *,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    ignore: str | Iterable[str] = (),
    sheet: str | None = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from a transition table, with one row for each outcome.

    Args:
        table: Rows of `(state, action, next_state, probability, reward[, terminated])`; or a
            DataFrame, dictionaries, or the path of a CSV, TSV or xlsx file with those columns.
            A column named cost instead of reward is minimised. A file's labels are text.
        start: A state, a list of states or a mapping to probabilities; by default any state.
        terminal: The states in which nothing more happens.
        terminal_rewards: If a terminal state's own rows pay something: "once" pays that as the
            last step, and "drop" leaves it out.
        ignore: Columns to leave out. Any other that holds numbers, or true and false, is refused.
        sheet: The worksheet to read, if several hold a table.
        objective: `gamma`, `horizon` or `average`, and `minimize`.
    """
    Objective.of(**objective)

    is_file = isinstance(table, str | os.PathLike)
    with naming_file(table) if is_file else contextlib.nullcontext():
        found, skip, headings = _file_rows(table, sheet) if is_file else _python_rows(table)
        header = Header.of(headings, [ignore] if isinstance(ignore, str) else ignore)
        clean = label_in_file if is_file else label_in_python
        rows, declared = read_transitions(found, skip, header, clean, terminal)
        if is_file:
            refuse_commented_rows(rows)
        # A data frame usually comes from a file that somebody typed.
        if is_file or hasattr(table, "itertuples"):
            rows = with_spellings_united(rows, terminal, start)
        rows = in_natural_order(rows)
        options: ObjectiveOptions = {"minimize": header.is_cost, **objective}
        return build(
            rows,
            Objective.of(**options),
            start=start,
            terminal=flags_of(rows.states, terminal) | flags_of(rows.states, declared),
            terminal_rewards=terminal_rewards,
            name="table",
            path=table if is_file else None,
        )


def _file_rows(path: PathLike, title: str | None) -> tuple[Sheet, int, Sequence[object]]:
    """Return the rows, how many of them come before the outcomes, and the headings."""
    file = checked_input(path)
    if not holds_table(file) and (name := foreign_format(file)):
        raise lacking(file, name, CONVERTING)
    found, position = find_table(sheets_of(file, title))
    return found, position + 1, found.heading(found.top[position][1])


def _python_rows(table: Any) -> tuple[Sheet, int, Sequence[object]]:
    if hasattr(table, "itertuples"):
        names = [
            name for name in table.index.names if name is not None and name not in table.columns
        ]
        frame = (table.reset_index(names) if names else table).dropna(how="all")
        table = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
        if list(frame.columns) != list(range(frame.shape[1])):
            return Sheet.of(enumerate(table, 1)), 0, list(frame.columns)
    if isinstance(table, Mapping) and len(recognised(list(table), COLUMNS)) >= 4:
        table = [list(table), *itertools.zip_longest(*table.values())]
    if not isinstance(table, Iterable) or isinstance(table, Mapping):
        raise ModelError(
            f"a table must be rows, a DataFrame or a path, not a {type(table).__name__}"
        )
    rows = list(table)
    if not rows:
        raise ModelError("the table has no rows")
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        cells = ([row.get(key) for key in keys] for row in rows)
        return Sheet.of(enumerate(cells, 1)), 0, keys
    fields = getattr(rows[0], "_fields", None) or getattr(
        getattr(rows[0], "dtype", None), "names", None
    )
    if len(recognised(fields or (), COLUMNS)) >= 4:
        return Sheet.of(enumerate(map(tuple, rows), 1)), 0, fields or ()
    if isinstance(rows[0], list | tuple) and len(recognised(rows[0], COLUMNS)) >= 4:
        return Sheet.of(enumerate(map(tuple, rows[1:]), 2)), 0, rows[0]
    return Sheet.of(itertools.starmap(_in_order, enumerate(rows, 1))), 0, COLUMNS[:6]


def _in_order(line: int, row: Any) -> Row:
    cells = tuple(row) if isinstance(row, Iterable) and not isinstance(row, str) else ()
    if len(cells) not in (5, 6):
        raise ModelError(
            f"row {line} is {row!r}; a row is (state, action, next_state, probability, reward), "
            "with terminated as an optional sixth"
        )
    return line, cells
