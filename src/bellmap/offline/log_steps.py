"""Turning the rows of a log into steps, each with its next state, its ending and its weight."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
from bellmap.offline.endings import LastStep, endings_of_histories, endings_of_lone_rows
from bellmap.offline.histories import RowOrder
from bellmap.offline.links import link_rows, with_next_states
from bellmap.offline.log_rows import LogRows
from bellmap.offline.step_weights import as_whole_steps, censoring_weights, discounted_weights
from bellmap.offline.steps import Steps
from bellmap.offline.stops import Stops
from bellmap.parsing.body import Body
from bellmap.sources.table.cells import BLANK, InputTable


@dataclass(frozen=True, eq=False)
class _Weighing:
    """How much each row of a log counts, and how it ends."""

    weights: Floats
    ended: Flags
    """For each row, whether its history ends with it, other than by reaching a terminal state."""
    notes: list[str]


def make_steps(
    table: InputTable, rows: LogRows, order: RowOrder, last_step: LastStep, gamma: float | None
) -> Steps:
    """Return every row as a step, with the weight 0 if its outcome is not known.

    The amounts are the parts of the payments, which are not yet added up. `last_step` is the
    user's option, and `gamma` is the discount, if the objective has one.
    """
    links = link_rows(table.header, rows, order)
    rows = with_next_states(table, rows, links)
    if not rows.is_step.any():
        raise ModelError("the log has no decision outside its terminal states")

    if links.has_histories:
        weighing = _weigh_histories(table.body, rows, order, last_step, gamma)
    else:
        ended = endings_of_lone_rows(rows, last_step)
        weighing = _Weighing(weights=rows.count.copy(), ended=ended, notes=[])
    # An idle row that pays nothing only shows the state that was reached.
    weighing.weights[rows.is_idle & ~rows.pays] = 0
    if not weighing.weights.any():
        raise ModelError(
            "no step shows what came next; give each unit several rows, or a next state"
        )

    start_counts = np.where(links.is_first & rows.is_step, rows.count, 0.0)
    starts = np.bincount(rows.state, weights=start_counts, minlength=len(rows.states))
    return Steps(
        rows=_as_transitions(table.body, rows, weighing),
        terminal=rows.terminal,
        starts=starts.astype(float),
        notes=[*links.notes, *weighing.notes],
        variables=table.header.variables,
    )


def _weigh_histories(
    body: Body, rows: LogRows, order: RowOrder, last_step: LastStep, gamma: float | None
) -> _Weighing:
    """Settle which histories end, and weigh the steps so that the cuts cause no bias."""
    stops = Stops.of(order, rows.is_marked_last, rows.is_step)
    endings = endings_of_histories(rows, stops, last_step)
    notes = []
    if endings.note:
        notes.append(endings.note)

    weights = censoring_weights(rows, stops, endings.ended)
    weights[endings.is_hidden_by_limit] = 0
    if (rows.is_step & (weights == 0)).any():
        notes.append(_describe_left_out(body, rows, weights, endings.ended))
    if endings.end_at_limit and gamma is not None:
        weights = discounted_weights(rows, stops.step_number, weights, gamma)
    weights = as_whole_steps(rows, endings.ended, weights)
    return _Weighing(weights=weights, ended=endings.ended, notes=notes)


def _describe_left_out(body: Body, rows: LogRows, weights: Floats, ended: Flags) -> str:
    """Say how many steps have the weight 0, and point out any whose amount is unusually large."""
    is_left_out = rows.is_step & (weights == 0)
    n_unknown = np.count_nonzero(is_left_out & ~ended)
    note = f"the log does not show what followed {n_unknown:,} of its steps, so they are left out"
    if (ended & (weights < 1)).any():
        note += ", and so is a like share of the endings"
    for name, amounts in rows.amounts.items():
        sizes = np.abs(amounts)
        largest_row = int(np.argmax(np.where(is_left_out, sizes, 0)))
        largest_kept_size = sizes[~is_left_out].max(initial=0)
        if sizes[largest_row] > 2 * largest_kept_size:
            place = body.place(largest_row)
            note += f"; {place} is one, and its {name} is over twice any that was kept"
    return note


def _as_transitions(body: Body, rows: LogRows, weighing: _Weighing) -> Transitions:
    """Return the rows in the form that the model's builder takes, which allows no blanks.

    An idle row gets the action that ends an episode. A row without a next state gets its own
    state, which is never used: the row either ends its history or has the weight 0.
    """
    actions = Labels(dict.fromkeys([*rows.actions, END_ACTION]))
    return Transitions(
        states=rows.states,
        actions=actions,
        state=rows.state,
        action=np.where(rows.is_idle, actions.index(END_ACTION), rows.action),
        next_state=np.where(rows.next_state == BLANK, rows.state, rows.next_state),
        probability=weighing.weights,
        payments=Payments(np.zeros(len(rows.state)), parts=rows.amounts),
        terminated=weighing.ended | rows.in_terminal,
        line=body.lines,
        place=body.sheet.place,
    )
