"""Asking about columns of a log that may have another role than the one they were given."""

import dataclasses
import shlex

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.offline.histories import Order, units_of
from bellmap.parsing.headers import is_duration, is_stage
from bellmap.parsing.sheets import cell_text, plain_name
from bellmap.parsing.times import time_readings
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions


def with_timing_settled(
    table: InputTable, naming: ColumnOptions, is_time_named: bool
) -> InputTable:
    """Read a stage that numbers each history's steps as a time, and refuse any other.

    Refuse durations too. Either column may be passed over if it is the same in every row.
    """
    header = table.header
    places = dict(header.positions)
    ignored = set(header.ignored)
    for place in header.spare:
        name = header.name(place)
        is_in_reward = dataclasses.replace(naming, totals=()).mentions(name)
        if is_in_reward or not (is_duration(name) or is_stage(name)):
            continue
        if len(table.body.columns[place].compacted().cells) == 1:
            ignored.add(place)
        elif is_duration(name):
            raise ModelError(
                f"the column {name!r} gives steps different lengths, which could change the "
                "answer, but bellmap takes every step to last equally long. Write a row for each "
                f"unit of time, or leave the column out with --ignore {shlex.quote(name)}"
            )
        elif not _numbers_steps(table, place):
            state = ",".join(map(header.name, (*places["state"], place)))
            with_next = f", beside a column 'next {name}'" if "next_state" in places else ""
            raise ModelError(
                f"the column {name!r} does not just number the steps of each history, so it could "
                f"change the answer. Make it part of the state with --state {shlex.quote(state)}"
                f"{with_next}; or leave it out with --ignore {shlex.quote(name)}"
            )
        elif is_time_named:
            ignored.add(place)
        else:
            places["time"] = (*places.get("time", ()), place)
    header = dataclasses.replace(header, positions=places, ignored=frozenset(ignored))
    return InputTable(table.body, header, table.to_label)


def _numbers_steps(table: InputTable, place: int) -> bool:
    """Whether no unit has a stage twice; or, without units, whether it counts up and restarts."""
    column = table.body.columns[place]
    stage = next(iter(time_readings(column.cells).values()))[column.codes]
    if np.isnan(stage).any():
        return False
    is_counter = (np.diff(stage) == 1) | (stage[1:] == stage.min())
    if "episode" not in table.header.positions and is_counter.all():
        return True
    return Order.of(units_of(table), {place: stage}).tied is None


def refuse_unnamed_roles(table: InputTable, order: Order, states: Labels) -> None:
    """Refuse text that may be the unit or the next state, where the rows' order would stand in."""
    places = table.header.positions
    for place in table.header.spare if "next_state" not in places else ():
        column = table.body.columns[place]
        if column.is_numeric or place in order.by or column.blank.any():
            continue
        cells = column.compacted().cells
        if not 2 <= len(cells) <= max(len(table) / 2, 2):
            continue
        if not order.by and np.mean([states.match(each) is not None for each in cells]) > 0.5:
            role, doubt = "next_state", "holds states"
        elif "episode" not in places and all(cell_text(each).count(" ") < 3 for each in cells):
            role, doubt = "episode", "may tell units apart"
        else:
            continue
        name = shlex.quote(table.header.name(place))
        raise ModelError(
            f"the column {name} {doubt}, but is not used. If so, say --columns {role}={name}; "
            f"or make it part of the state with --state, or leave it out with --ignore {name}"
        )


def refuse_doubtful_count(table: InputTable, count: Floats) -> None:
    """Refuse a column headed n, where it may number the rows or the steps instead."""
    places = table.header.positions
    name = table.header.name(places["count"][0])
    is_index = len(count) > 3 and (np.diff(np.sort(count)) == 1).all()
    if plain_name(name) == "n" and (is_index or {"episode", "time"} & places.keys()):
        raise ModelError(
            f"does the column {name} count how often a row occurred, or number the rows? Say "
            f"--columns count={name} or --columns time={name}, or leave it out with --ignore {name}"
        )
