"""Asking about the columns of a log whose roles are doubtful, and could change the answer."""

import dataclasses
import shlex

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.offline.histories import RowOrder, is_step_counter, number_units
from bellmap.parsing.headers import is_stage
from bellmap.parsing.names import cell_text, is_duration, plain_name
from bellmap.parsing.times import time_readings
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.header import Header

# The name of a unit, such as "North yard 2", has at most this many spaces. More suggest a remark.
_MAX_SPACES_IN_NAME = 2
# In fewer rows than this, true counts may well be consecutive numbers by chance.
_MIN_ROWS_OF_INDEX = 4


def with_timing_settled(
    table: InputTable, options: ColumnOptions, is_time_named: bool
) -> InputTable:
    """Settle the spare columns that are headed as a duration or as a stage.

    Either kind is ignored if it is the same in every row. Otherwise a duration is refused, and so
    is a stage that does more than number each history's steps. One that does only that becomes a
    time, or is ignored if the user has named the time.
    """
    header = table.header
    _refuse_simulated_timing(header)
    positions = dict(header.positions)
    ignored = set(header.ignored)
    # Only `reward` excuses a column. One that is merely kept among the totals is still asked about.
    reward_options = dataclasses.replace(options, totals=())
    for position in header.spare:
        name = header.name(position)
        if reward_options.mentions(name) or not (is_duration(name) or is_stage(name)):
            continue
        is_constant = len(table.body.columns[position].compacted().cells) == 1
        if is_constant:
            ignored.add(position)
        elif is_duration(name):
            raise _duration_error(name)
        elif not _only_numbers_steps(table, position):
            raise _stage_error(header, position)
        elif is_time_named:
            ignored.add(position)
        else:
            positions["time"] = (*positions.get("time", ()), position)
    header = dataclasses.replace(header, positions=positions, ignored=frozenset(ignored))
    return InputTable(table.body, header, table.to_label)


def _refuse_simulated_timing(header: Header) -> None:
    """Refuse the log that `simulate` writes of a model with stages or with time."""
    times = {header.name(position) for position in header.positions.get("time", ())}
    spare = set(map(header.name, header.spare))
    has_simulated_columns = {"episode", "next_state", "terminated"} <= header.positions.keys()
    if "step" not in times or not has_simulated_columns:
        return
    if "stage" in spare:
        raise ModelError(
            "the log has a stage beside its step, as that of a model that varies by stage does, "
            "and a fitted model would pool all stages. To pool them, say --ignore stage"
        )
    if "time" in times and "duration" in spare:
        raise _duration_error("duration")


def _only_numbers_steps(table: InputTable, position: int) -> bool:
    """Whether no unit has a stage twice; or, without units, whether it counts up and restarts."""
    column = table.body.columns[position]
    first_reading = next(iter(time_readings(column.cells).values()))
    stage = first_reading[column.codes]
    if np.isnan(stage).any():
        return False
    if "episode" not in table.header.positions and is_step_counter(stage):
        return True
    return not RowOrder.of(number_units(table), {position: stage}).has_ties


def _duration_error(name: str) -> ModelError:
    return ModelError(
        f"the column {name!r} gives steps different lengths, which could change the "
        "answer, but the steps of a log are taken to last equally long. Write a row for each "
        f"unit of time, or leave the column out with --ignore {shlex.quote(name)}"
    )


def _stage_error(header: Header, position: int) -> ModelError:
    name = header.name(position)
    state_headings = ",".join(map(header.name, (*header.positions["state"], position)))
    advice = f"Make it part of the state with --state {shlex.quote(state_headings)}"
    if "next_state" in header.positions:
        advice += f", beside a column 'next {name}'"
    return ModelError(
        f"the column {name!r} does not just number the steps of each history, so it could "
        f"change the answer. {advice}; or leave it out with --ignore {shlex.quote(name)}"
    )


def refuse_unnamed_roles(table: InputTable, order: RowOrder, states: Labels) -> None:
    """Refuse a spare column of text that may be the next state or the unit.

    Without a column of next states, each row is taken to lead to the one after it. Overlooking
    either role would then link the wrong rows.
    """
    header = table.header
    if "next_state" in header.positions:
        return
    for position in header.spare:
        column = table.body.columns[position]
        if column.is_numeric or position in order.time_positions or column.blank.any():
            continue
        # States and units vary, and they also recur: on average in two rows or more.
        cells = column.compacted().cells
        max_distinct_cells = max(len(table) / 2, 2)
        if not 2 <= len(cells) <= max_distinct_cells:
            continue
        if not order.time_positions and _are_mostly_states(cells, states):
            raise _unnamed_role_error(header.name(position), "next_state", "holds states")
        if "episode" not in header.positions and all(map(_may_be_name, cells)):
            raise _unnamed_role_error(header.name(position), "episode", "may tell units apart")


def _are_mostly_states(cells: list[object], states: Labels) -> bool:
    state_cells = [cell for cell in cells if states.match(cell) is not None]
    return len(state_cells) > len(cells) / 2


def _may_be_name(cell: object) -> bool:
    return cell_text(cell).count(" ") <= _MAX_SPACES_IN_NAME


def _unnamed_role_error(heading: str, role: str, doubt: str) -> ModelError:
    name = shlex.quote(heading)
    return ModelError(
        f"the column {name} {doubt}, but is not used. If so, say --columns {role}={name}; "
        f"or make it part of the state with --state, or leave it out with --ignore {name}"
    )


def refuse_doubtful_count(table: InputTable, count: Floats) -> None:
    """Refuse a column of counts that is headed n, where it may number the rows or the steps."""
    positions = table.header.positions
    name = table.header.name(positions["count"][0])
    if plain_name(name) != "n":
        return
    is_index = len(count) >= _MIN_ROWS_OF_INDEX and (np.diff(np.sort(count)) == 1).all()
    if is_index or "episode" in positions or "time" in positions:
        raise ModelError(
            f"does the column {name} count how often a row occurred, or number the rows? Say "
            f"--columns count={name} or --columns time={name}, or leave it out with --ignore {name}"
        )
