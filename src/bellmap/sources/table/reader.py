"""`from_table`: a model from rows of (state, action, next state, probability, reward)."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from bellmap.core.builder import Transitions, build
from bellmap.core.errors import ModelError, naming_file
from bellmap.core.files import PathLike
from bellmap.core.model import MDP
from bellmap.core.objective import Objective, ObjectiveOptions
from bellmap.core.reading.headers import recognised
from bellmap.core.reading.sheets import Row, Sheet, sheets_of
from bellmap.core.start import Start, States, flags_of
from bellmap.sources.table.columns import label_in_file, label_in_python, read_transitions
from bellmap.sources.table.header import COLUMNS, Header, find_table
from bellmap.sources.table.spelling import ignoring_case, in_natural_order, refuse_commented_rows


def from_table(
    table: Any,
    *,
    start: Start = None,
    terminal: States = (),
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
        sheet: The worksheet to read, if several hold a table.
        objective: `gamma`, `horizon` or `average`, and `minimize`.
    """
    Objective.of(**objective)

    def model(rows: Transitions, header: Header, path: PathLike | None = None) -> MDP:
        options: ObjectiveOptions = {"minimize": header.is_cost, **objective}
        rows = in_natural_order(rows)
        ends = flags_of(rows.states, terminal)
        return build(
            rows, Objective.of(**options), start=start, terminal=ends, name="table", path=path
        )

    if not isinstance(table, str | os.PathLike):
        found, header = _python_rows(table)
        rows = read_transitions(found, 0, header, label_in_python)
        # A data frame usually comes from a file that somebody typed.
        return model(
            ignoring_case(rows, terminal) if hasattr(table, "itertuples") else rows, header
        )
    with naming_file(table):
        found, position = find_table(sheets_of(table, sheet))
        header = Header.of(found.heading(found.top[position][1]))
        rows = read_transitions(found, position + 1, header, label_in_file)
        refuse_commented_rows(rows)
        return model(ignoring_case(rows, terminal), header, table)


def _python_rows(table: Any) -> tuple[Sheet, Header]:
    if hasattr(table, "itertuples"):
        names = [
            name for name in table.index.names if name is not None and name not in table.columns
        ]
        frame = (table.reset_index(names) if names else table).dropna(how="all")
        table = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
        if list(frame.columns) != list(range(frame.shape[1])):
            return Sheet.of(enumerate(table, 1)), Header.of(list(frame.columns))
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
        return Sheet.of(enumerate(cells, 1)), Header.of(keys)
    fields = getattr(rows[0], "_fields", None) or getattr(
        getattr(rows[0], "dtype", None), "names", None
    )
    if len(recognised(fields or (), COLUMNS)) >= 4:
        return Sheet.of(enumerate(map(tuple, rows), 1)), Header.of(fields or ())
    if isinstance(rows[0], list | tuple) and len(recognised(rows[0], COLUMNS)) >= 4:
        return Sheet.of(enumerate(map(tuple, rows[1:]), 2)), Header.of(rows[0])
    return Sheet.of(itertools.starmap(_in_order, enumerate(rows, 1))), Header.of(COLUMNS[:6])


def _in_order(line: int, row: Any) -> Row:
    cells = tuple(row) if isinstance(row, Iterable) and not isinstance(row, str) else ()
    if len(cells) not in (5, 6):
        raise ModelError(
            f"row {line} is {row!r}; a row is (state, action, next_state, probability, reward), "
            "with terminated as an optional sixth"
        )
    return line, cells
