"""Tables laid out for reading: labels written once for each group of rows, and rows of totals.

    state   action   next_state   probability
    new     run      new          0.9
                     worn         0.1           <- filled in as new, run
            repair   new          1             <- filled in as new
    Total                         2             <- left out

Nothing is refused here. A label that cannot be filled in safely stays empty, for `cells` to refuse.
"""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.model.labels import Labels
from bellmap.parsing.columns import Column
from bellmap.parsing.names import cell_text
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.roles import LABEL_ROLES

# A label with a word for a sum: "Total", "Sum:", "Grand total" or "Sub-total for worn".
_TOTAL_LABEL = re.compile(r"(?i)(.*\s)?((sub-?)?totals?|sum)(\s.*)?:?")
_NO_LABELS = Labels(())


def without_totals(table: InputTable, known: Labels = _NO_LABELS) -> InputTable:
    """Leave out the rows of sums: those with a label such as Total, and not all of the others.

    A label that is among the `known` ones, or that heads an ordinary row too, is no such label.
    """
    columns = [table.body.columns[position] for position in _label_positions(table, LABEL_ROLES)]
    if len(columns) > 1:
        may_be_total = np.any([column.blank for column in columns], axis=0)
    else:
        # With one column of labels, no other can be missing. Then only the last row may be a sum.
        may_be_total = np.arange(len(table)) == len(table) - 1
    if not may_be_total.any():
        return table

    is_total = np.zeros(len(table), bool)
    for column in columns:
        says_total = column.where(lambda cell: _says_total(cell, known))
        if says_total.any():
            codes = column.with_distinct_cells().codes
            heads_ordinary_row = np.isin(codes, codes[~may_be_total])
            is_total |= says_total & ~heads_ordinary_row
    # A terminated row may rightly lack labels.
    is_total &= ~table.flags("terminated")
    if is_total.all():
        return table.with_body(table.body)
    return table.with_body(table.body.take(~is_total))


def _says_total(cell: object, known: Labels) -> bool:
    if not isinstance(cell, str) or not _TOTAL_LABEL.fullmatch(cell.strip()):
        return False
    return not _is_among(cell, known)


def _is_among(cell: object, labels: Labels) -> bool:
    return labels.match(cell_text(cell)) is not None


def with_groups_filled(table: InputTable, terminal: Labels = _NO_LABELS) -> InputTable:
    """Repeat the stage, the state and the action on the rows that continue their group.

    Groups nest from left to right, or else have the state outermost. A column is filled only if
    every empty cell continues the group above it, and the label is never repeated within a group.
    One other empty cell leaves the whole column unfilled, so that a forgotten label is refused.
    """
    state_outermost = _label_positions(table, ("stage", "state", "action"))
    if not any(table.body.columns[position].blank.any() for position in state_outermost):
        return table
    is_ordinary = ~_declares_terminal(table, terminal) & ~gives_only_final_value(table)
    nestings = sorted(state_outermost), state_outermost
    attempts = [_fill_nested(table, positions, is_ordinary) for positions in nestings]
    filled_columns = max(attempts, key=len)

    columns = list(table.body.columns)
    for position, column in filled_columns.items():
        columns[position] = column
    filled = table.with_body(dataclasses.replace(table.body, columns=columns))
    for position in table.header.positions.get("stage", ()):
        is_filled_in = table.body.columns[position].blank & ~columns[position].blank
        if not recur_at_other_stages(filled, position, is_filled_in):
            # An empty stage may then as well mean that the row holds at every stage.
            columns[position] = table.body.columns[position]
    return table.with_body(dataclasses.replace(table.body, columns=columns))


def recur_at_other_stages(table: InputTable, stage_position: int, rows: Flags) -> bool:
    """Whether two of the flagged rows have the same labels, but different stages."""

    def count_distinct(positions: Sequence[int]) -> int:
        columns = [table.body.columns[position] for position in positions]
        codes = [column.with_distinct_cells().codes[rows] for column in columns]
        return len(np.unique(np.stack(codes, axis=1), axis=0))

    label_positions = _label_positions(table, LABEL_ROLES)
    return count_distinct([stage_position, *label_positions]) > count_distinct(label_positions)


def gives_only_final_value(table: InputTable) -> Flags:
    """Flag the rows of a table with stages that have a final value, but no action or probability.

    A state that is reached only as the horizon runs out has no other row on which to write it.
    """
    positions = table.header.positions
    if not {"stage", "action", "probability", "final_value"} <= positions.keys():
        return np.zeros(len(table), bool)
    columns = table.body.columns
    has_no_outcome = columns[positions["action"][0]].blank
    has_no_outcome = has_no_outcome & columns[positions["probability"][0]].blank
    has_final_value = ~columns[positions["final_value"][0]].blank
    return np.asarray(has_no_outcome & has_final_value & ~table.flags("terminated"))


def _fill_nested(
    table: InputTable, positions: Sequence[int], is_ordinary: Flags
) -> dict[int, Column]:
    """Return, by position, the columns that can be filled if their groups nest in this order.

    The outermost column has the level 0. Only the rows flagged `is_ordinary` count or are filled.
    """
    columns = [table.body.columns[position] for position in positions]
    source_rows = [last_written_rows(column) for column in columns]
    group_level = _level_of_new_group(columns, source_rows)
    filled_columns = {}
    for level, column in enumerate(columns):
        is_empty = column.blank & is_ordinary
        is_written = ~column.blank & is_ordinary
        if not is_empty.any() or not is_written.any():
            continue
        # Where the label is left out, only columns further in may change. Where it is written, one
        # further out than any of those must change.
        if group_level[is_empty].min() > max(level, group_level[is_written].max()):
            rows = np.where(is_empty, source_rows[level], np.arange(len(table)))
            filled_columns[positions[level]] = column.take(rows)
    return filled_columns


def _label_positions(table: InputTable, roles: Sequence[str]) -> list[int]:
    """Return the columns of `roles`, once each, since two roles may share a constant variable."""
    positions = [position for role in roles for position in table.header.positions.get(role, ())]
    return list(dict.fromkeys(positions))


def last_written_rows(column: Column) -> Ints:
    """Return, for each row, the nearest at or above it whose cell is not empty."""
    rows = np.arange(len(column.codes))
    return np.maximum.accumulate(np.where(column.blank, 0, rows))


def _level_of_new_group(columns: Sequence[Column], source_rows: Sequence[Ints]) -> Ints:
    """Return, for each row, the first column whose label differs from that of the row above.

    Each column's labels are taken from its `source_rows`. A row in which no label changes gets the
    number of columns.
    """
    group_level = np.full(len(source_rows[0]), len(columns))
    for level in reversed(range(len(columns))):
        codes = columns[level].with_distinct_cells().codes[source_rows[level]]
        label_changes = np.diff(codes, prepend=-1) != 0
        group_level[label_changes] = level
    return group_level


def _declares_terminal(table: InputTable, terminal: Labels) -> Flags:
    """Flag the rows that start a state and give it no action, since the episode ends there."""
    positions = table.header.positions
    if "state" not in positions or "action" not in positions:
        return np.zeros(len(table), bool)
    state_columns = [table.body.columns[position] for position in positions["state"]]
    source_rows = [last_written_rows(column) for column in state_columns]
    starts_state = _level_of_new_group(state_columns, source_rows) < len(state_columns)
    is_named_terminal = table.labels("state").where(lambda label: _is_among(label, terminal))
    has_no_action = table.body.columns[positions["action"][0]].blank
    ends_episode = table.flags("terminated") | is_named_terminal
    return np.asarray(starts_state & has_no_action & ends_episode & _stays_in_state(table))


def _stays_in_state(table: InputTable) -> Flags:
    """Flag the rows whose next state is empty, or is their own state."""
    if "next_state" not in table.header.positions:
        return np.ones(len(table), bool)
    numbering = LabelNumbering()
    state = numbering.codes(table.labels("state"))
    next_state = numbering.codes(table.labels("next_state"))
    return np.asarray((next_state == BLANK) | (next_state == state))
