"""Linking each row of a log to the next one of its history, which shows its next state.

Not every log has histories. Its rows *stand alone* if they are counted, or if they have next states
but no unit or time, and do not follow on from one another. Each then has to give its next state.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.spelling import in_prose
from bellmap.offline.histories import RowOrder
from bellmap.offline.log_rows import LogRows
from bellmap.sources.table.cells import BLANK, InputTable
from bellmap.sources.table.header import Header

_NO_ROW = -1


@dataclass(frozen=True, eq=False)
class RowLinks:
    """How the rows of a log follow one another. Rows are those of the file."""

    has_histories: bool
    """False if the rows stand alone."""
    next_row: Ints
    """For each row, the next one of its history, or -1."""
    is_first: Flags
    """For each row, whether it starts a history. Every row that stands alone does."""
    notes: list[str]
    """What to tell the user about how the rows were linked."""


def link_rows(header: Header, rows: LogRows, order: RowOrder) -> RowLinks:
    """Link each row to its unit's next one, unless it is marked as last or rows are missing."""
    n_rows = len(rows.state)
    positions = header.positions
    if "count" in positions:
        return _unlinked(n_rows)

    spacing = order.spacing()
    is_linked = order.unit_continues & ~rows.is_marked_last[order.rows] & ~spacing.precedes_gap
    sorted_links = np.flatnonzero(is_linked)
    earlier_rows = order.rows[sorted_links]
    later_rows = order.rows[sorted_links + 1]

    notes = []
    if "episode" in positions or "time" in positions or "next_state" not in positions:
        notes.append(_describe_histories(header, order))
    else:
        # Bare transitions are a history only if each starts where the one before it led.
        follows_on = rows.next_state[earlier_rows] == rows.state[later_rows]
        if len(follows_on) == 0 or not follows_on.all():
            return _unlinked(n_rows)
    if spacing.note:
        notes.append(spacing.note)

    next_row = np.full(n_rows, _NO_ROW)
    next_row[earlier_rows] = later_rows
    is_first = np.ones(n_rows, bool)
    is_first[later_rows] = False
    # A row that comes after missing ones is no start, unless the history before it had ended.
    before_gaps = np.flatnonzero(spacing.precedes_gap & ~rows.terminated[order.rows])
    is_first[order.rows[before_gaps + 1]] = False
    return RowLinks(has_histories=True, next_row=next_row, is_first=is_first, notes=notes)


def _unlinked(n_rows: int) -> RowLinks:
    """Return the links of rows that stand alone."""
    return RowLinks(
        has_histories=False,
        next_row=np.full(n_rows, _NO_ROW),
        is_first=np.ones(n_rows, bool),
        notes=["the log has no histories, so values are from the state of a typical row"],
    )


def _describe_histories(header: Header, order: RowOrder) -> str:
    units = " and ".join(map(header.name, header.positions.get("episode", ())))
    times = " and ".join(map(header.name, order.time_positions))
    sorted_by = times if times else "the file"
    if units:
        return f"each {units} is a history, in the order of {sorted_by}"
    return f"the rows follow one another, in the order of {sorted_by}"


def with_next_states(table: InputTable, rows: LogRows, links: RowLinks) -> LogRows:
    """Fill in each next state that the next row shows, and refuse rows that do not make sense.

    A next state that is written must agree with the next row. A row that stands alone needs one,
    unless it ends or is no step. Outside terminal states, a row that pays or leads somewhere needs
    an action.
    """
    next_state = np.where(links.next_row != _NO_ROW, rows.state[links.next_row], BLANK)
    if "next_state" in table.header.positions:
        _note_contradictions(table, rows, links)
        if not links.has_histories:
            needs_next_state = rows.is_step & ~rows.terminated
            _require_where(table, "next_state", rows.next_state, needs_next_state)
        next_state = np.where(rows.next_state == BLANK, next_state, rows.next_state)

    needs_action = ~rows.in_terminal & (rows.pays | (next_state != BLANK))
    _require_where(table, "action", rows.action, needs_action)
    table.refuse_faults()
    return dataclasses.replace(rows, next_state=next_state)


def _require_where(table: InputTable, role: str, codes: Ints, is_needed: Flags) -> None:
    """Note a fault in each row that needs a label for `role` and has none."""
    # The other rows are given the code 0, which passes as filled.
    table.require_filled(role, np.where(is_needed, codes, 0))


def _note_contradictions(table: InputTable, rows: LogRows, links: RowLinks) -> None:
    """Note a fault in each row whose written next state is not the state of its next row."""

    def describe(row: int) -> str:
        next_row = links.next_row[row]
        written_state = in_prose(rows.states[rows.next_state[row]])
        shown_state = in_prose(rows.states[rows.state[next_row]])
        return (
            f"the next state is {written_state}, but the next row of its history, "
            f"{table.body.place(next_row)}, is in {shown_state}"
        )

    has_both = (links.next_row != _NO_ROW) & (rows.next_state != BLANK)
    is_contradicted = has_both & (rows.next_state != rows.state[links.next_row])
    table.note_fault(is_contradicted, table.header.positions["next_state"][0], describe)
