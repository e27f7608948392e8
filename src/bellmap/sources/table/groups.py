"""Tables laid out for reading: labels written once for each group of rows, and rows of totals."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.model.labels import Labels
from bellmap.parsing.columns import Column
from bellmap.parsing.sheets import cell_text
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.header import LABEL_ROLES

_TOTAL = re.compile(r"(?i)(.*\s)?((sub-?)?totals?|sum)(\s.*)?:?")
_NO_LABELS = Labels(())


def without_totals(table: InputTable, known: Labels = _NO_LABELS) -> InputTable:
    """Leave out the rows of sums: those with a label such as Total, and not all of the others.

    A label that is among the `known` ones, or that heads an ordinary row too, is no such label.
    """
    columns = [table.body.columns[place] for place in _label_places(table, LABEL_ROLES)]
    if len(columns) > 1:
        is_incomplete = np.any([column.blank for column in columns], axis=0)
    else:
        is_incomplete = np.arange(len(table)) == len(table) - 1
    if not is_incomplete.any():
        return table
    is_sum = np.zeros(len(table), bool)
    for column in columns:
        says_total = column.where(lambda cell: _says_total(cell, known))
        if not says_total.any():
            continue
        codes = column.listed().codes
        is_sum |= says_total & ~np.isin(codes, codes[~is_incomplete])
    is_sum &= ~table.flags("terminated")
    if is_sum.all():
        is_sum[:] = False
    return InputTable(table.body.take(~is_sum), table.header, table.to_label)


def _says_total(cell: object, known: Labels) -> bool:
    return (
        isinstance(cell, str) and bool(_TOTAL.fullmatch(cell.strip())) and not _is_in(cell, known)
    )


def _is_in(cell: object, labels: Labels) -> bool:
    return labels.match(cell_text(cell)) is not None


def with_groups_filled(table: InputTable, terminal: Labels = _NO_LABELS) -> InputTable:
    """Repeat the state and the action on the rows that continue their group.

    Groups nest from left to right, or else have the state outermost. A column is filled only if it
    is left empty in the same way throughout, so that a forgotten label is still refused.
    """
    state_first = _label_places(table, ("state", "action"))
    if not any(table.body.columns[place].blank.any() for place in state_first):
        return table
    is_ordinary = ~_declares_terminal(table, terminal)
    readings = [
        _filled(table, places, is_ordinary) for places in (sorted(state_first), state_first)
    ]
    filled = max(readings, key=len)
    columns = [filled.get(place, column) for place, column in enumerate(table.body.columns)]
    return InputTable(
        dataclasses.replace(table.body, columns=columns), table.header, table.to_label
    )


def _filled(table: InputTable, places: Sequence[int], is_ordinary: Flags) -> dict[int, Column]:
    """Return, by place, the columns that can be filled if their groups nest in this order."""
    columns = [table.body.columns[place] for place in places]
    sources = [_last_written_row(column) for column in columns]
    depth = _depth_of_change(columns, sources)
    filled = {}
    for level, column in enumerate(columns):
        is_empty = column.blank & is_ordinary
        is_written = ~column.blank & is_ordinary
        if not is_empty.any() or not is_written.any():
            continue
        # Every row that leaves the label out must start a smaller group than any that writes it.
        if depth[is_empty].min() > max(level, depth[is_written].max()):
            rows = np.where(is_empty, sources[level], np.arange(len(table)))
            filled[places[level]] = column.take(rows)
    return filled


def _label_places(table: InputTable, roles: Sequence[str]) -> list[int]:
    return list({place: None for role in roles for place in table.header.positions.get(role, ())})


def _last_written_row(column: Column) -> Ints:
    """Return, for each row, the nearest at or above it whose cell is not empty."""
    rows = np.arange(len(column.codes))
    return np.maximum.accumulate(np.where(column.blank, 0, rows))


def _depth_of_change(columns: Sequence[Column], sources: Sequence[Ints]) -> Ints:
    """Return, for each row, the first column whose label differs from that of the row above.

    A row in which no label changes gets the number of columns.
    """
    depth = np.full(len(sources[0]), len(columns))
    for level in reversed(range(len(columns))):
        codes = columns[level].listed().codes[sources[level]]
        depth[np.diff(codes, prepend=-1) != 0] = level
    return depth


def _declares_terminal(table: InputTable, terminal: Labels) -> Flags:
    """Flag the rows that start a state and give it no action, since the episode ends there."""
    if not {"state", "action"} <= table.header.positions.keys():
        return np.zeros(len(table), bool)
    state_columns = [table.body.columns[place] for place in table.header.positions["state"]]
    sources = [_last_written_row(column) for column in state_columns]
    starts_state = _depth_of_change(state_columns, sources) < len(state_columns)
    is_named = table.labels("state").where(lambda label: _is_in(label, terminal))
    has_no_action = table.body.columns[table.header.positions["action"][0]].blank
    ends = table.flags("terminated") | is_named
    return np.asarray(starts_state & has_no_action & ends & _stays(table))


def _stays(table: InputTable) -> Flags:
    """Flag the rows that name no other next state than their own."""
    if "next_state" not in table.header.positions:
        return np.ones(len(table), bool)
    numbering = LabelNumbering()
    state = numbering.codes(table.labels("state"))
    next_state = numbering.codes(table.labels("next_state"))
    return np.asarray((next_state == BLANK) | (next_state == state))
