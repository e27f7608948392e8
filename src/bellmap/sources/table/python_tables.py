"""Finding the headings and the rows of a table that is a Python object."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.parsing.sheets import TOP_ROWS, Row, Sheet
from bellmap.sources.table.cells import label_in_python
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.finding import OUTCOMES_SCORE, LocatedTable, header_score
from bellmap.sources.table.roles import LABEL_ROLES


def is_data_frame(table: object) -> bool:
    """Whether a table is a DataFrame, without importing pandas."""
    return hasattr(table, "itertuples")


def locate_python_table(
    table: Any,
    options: ColumnOptions,
    roles: Collection[str],
    usual_order: Sequence[str],
    min_score: int = OUTCOMES_SCORE,
) -> LocatedTable:
    """Return a Python object as a table, whose score is `min_score`.

    Args:
        table: A DataFrame; a mapping from headings to columns; or rows, which may be mappings,
            named tuples, NumPy records, or sequences with or without a header.
        options: What the user says about the columns.
        roles: The roles that the table may have, apart from amounts.
        usual_order: The headings of bare rows, unless the user gives another order.
        min_score: How many roles a first row, or the names of fields, must name to be a header.
    """

    def is_header(cells: Any) -> bool:
        return isinstance(cells, list | tuple) and header_score(cells, options, roles) >= min_score

    def located(rows: Iterable[Row], headings: Sequence[object]) -> LocatedTable:
        return LocatedTable(
            Sheet.of(rows), skip=0, headings=headings, score=min_score, to_label=label_in_python
        )

    default_headings = list(options.order or usual_order)
    if is_data_frame(table):
        frame = _with_headings(table, default_headings)
        top_rows = frame.head(TOP_ROWS).itertuples(index=False, name=None)
        located_top = located(enumerate(top_rows, start=1), list(frame.columns))
        return dataclasses.replace(located_top, frame=frame)
    if isinstance(table, Mapping) and is_header(list(table)):
        table = [list(table), *itertools.zip_longest(*table.values())]

    rows = _as_rows(table)
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        rows_of_values = ([row.get(key) for key in keys] for row in rows)
        return located(enumerate(rows_of_values, start=1), keys)
    field_names = _field_names(rows[0])
    if is_header(field_names):
        return located(enumerate(map(tuple, rows), start=1), field_names)
    if is_header(rows[0]):
        return located(enumerate(map(tuple, rows[1:]), start=2), rows[0])
    bare_table = located(_bare_rows(rows, default_headings), default_headings)
    return dataclasses.replace(bare_table, has_headings=bool(options.order))


def _with_headings(frame: Any, default_headings: Sequence[str]) -> Any:
    """Return a DataFrame with its named index as columns, and headings in place of 0, 1, 2..."""
    index_names = [name for name in frame.index.names if name is not None and name not in frame]
    if index_names:
        frame = frame.reset_index(index_names)
    width = frame.shape[1]
    if list(frame.columns) != list(range(width)):
        return frame
    if width not in _allowed_lengths(default_headings):
        raise _row_length_error(1, range(width), default_headings)
    return frame.set_axis(default_headings[:width], axis=1)


def _as_rows(table: Any) -> list[Any]:
    """Return a table's rows, refusing an object that has none."""
    if not isinstance(table, Iterable) or isinstance(table, Mapping):
        raise ModelError(
            f"a table must be rows, a DataFrame or a path, not a {type(table).__name__}"
        )
    rows = list(table)
    if not rows:
        raise ModelError("the table has no rows")
    return rows


def _field_names(row: Any) -> Any:
    """Return the fields of a named tuple or a NumPy record, and None for any other row."""
    if getattr(row, "_fields", None):
        return row._fields
    dtype = getattr(row, "dtype", None)
    return getattr(dtype, "names", None)


def _bare_rows(rows: Iterable[Any], headings: Sequence[str]) -> Iterator[Row]:
    """Yield rows that have no header, refusing one whose length does not fit `headings`."""
    allowed_lengths = _allowed_lengths(headings)
    for line, row in enumerate(rows, start=1):
        is_sequence = isinstance(row, Iterable) and not isinstance(row, str)
        cells = tuple(row) if is_sequence else ()
        if len(cells) not in allowed_lengths:
            raise _row_length_error(line, row, headings)
        yield line, cells


def _required_headings(headings: Sequence[str]) -> list[str]:
    return [heading for heading in headings if heading != "terminated"]


def _allowed_lengths(headings: Sequence[str]) -> tuple[int, int]:
    """Return the lengths that a bare row may have. If there are no headings, none can be read."""
    if not headings:
        raise ModelError(
            f"the rows have no header; say which of {', '.join(LABEL_ROLES)} they hold"
        )
    return len(_required_headings(headings)), len(headings)


def _row_length_error(line: int, row: Any, headings: Sequence[str]) -> ModelError:
    message = f"row {line} is {row!r}; a row is ({', '.join(_required_headings(headings))})"
    if "terminated" in headings:
        message += ", with terminated as an optional last"
    return ModelError(message)
