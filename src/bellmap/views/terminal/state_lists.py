"""States that have no map, or too large a one, listed by name or summed up."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import escape_controls
from bellmap.results.staged_table import present_states
from bellmap.results.unlisted_q import UnlistedQ
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import StatesView, TextTable
from bellmap.views.presenters.shortening import short_action_name
from bellmap.views.presenters.wording import (
    LABEL_WIDTH,
    aligned_numbers,
    counted,
    describe_play,
    largest_first,
    number,
    percent,
    shortened,
    state_names,
)

# The Q-values of only this many actions are listed, so that a row fits a wide terminal.
_MOST_Q_COLUMNS = 12
# The overview names its actions on one line.
_MOST_ACTIONS_IN_OVERVIEW = 8
_OVERVIEW_ACTION_WIDTH = 24


def state_list(title: str, table: ValueTable, states: Ints, with_q: bool) -> TextTable:
    """List some states with their actions and values, and either their Q-values or their ties.

    A state that was never visited has "?" for its action and its value.
    """
    is_visited = table.visited[states]
    actions = [describe_play(table, state) for state in states.tolist()]
    values = aligned_numbers(table.V[states], 6)
    for row in np.flatnonzero(~is_visited):
        actions[row] = "?"
        values[row] = "?"

    cells: dict[str, Sequence[str]] = {"state": state_names(table, states), "action": actions}
    if table.gain is None:
        cells[table.objective.value_noun] = values
    else:
        cells["bias"] = values
        cells["gain"] = aligned_numbers(table.gain[states], 6)
    if with_q and table.has_only_played_pairs:
        cells |= _asked_q_columns(table, states)
    elif with_q:
        cells |= _q_columns(table, states)
    elif table.weights is None:
        ties = [_tied_actions(table, state) for state in states]
        if any(ties):
            cells["as good"] = ties

    footer = _left_out_footer(table, states)
    return TextTable(title, cells, text_columns=("state", "action", "as good"), footer=footer)


def estimate_list(view: StatesView, states: Ints) -> TextTable:
    """List some states with their estimates, or "?" where there is none, and any true values."""
    table = view.table
    estimates = aligned_numbers(table.V[states])
    for row in np.flatnonzero(~table.visited[states]):
        estimates[row] = "?"
    cells: dict[str, Sequence[str]] = {"state": state_names(table, states), "estimate": estimates}
    if view.optimal is not None:
        true_values = view.optimal.table.V[states]
        cells[f"true {table.objective.value_noun}"] = aligned_numbers(true_values)
    footer = _left_out_footer(table, states)
    return TextTable(view.title, cells, text_columns=("state",), footer=footer)


def _left_out_footer(table: ValueTable, listed_states: Ints) -> str:
    n_present = len(present_states(table))
    n_left_out = n_present - len(listed_states)
    if n_left_out > 0:
        return f"and {n_left_out:,} more states: plot them, or export them as a table"
    if n_present < len(table.V):
        absent = counted(len(table.V) - n_present, "state")
        return f"and {absent} at other stages only; --at stage=N or stage=N shows a stage"
    return ""


def _q_columns(table: ValueTable, states: Ints) -> dict[str, Sequence[str]]:
    """Return a column for each action, blank where a state lacks it or was never visited."""
    space = table.space
    visited_states = states[table.visited[states]]
    is_known = ~np.isnan(table.pair_values)
    pairs = np.flatnonzero(np.isin(space.pair_state, visited_states) & is_known)
    keys = zip(space.pair_state[pairs].tolist(), space.pair_action[pairs].tolist(), strict=True)
    text_of_pair = dict(zip(keys, aligned_numbers(table.pair_values[pairs]), strict=True))

    columns: dict[str, Sequence[str]] = {}
    for action in range(min(len(space.actions), _MOST_Q_COLUMNS)):
        header = f"Q({escape_controls(space.action_name(action))})"
        columns[header] = [text_of_pair.get((state, action), "") for state in states.tolist()]
    return columns


def _asked_q_columns(table: ValueTable, states: Ints) -> dict[str, Sequence[str]]:
    """Do the same for a model that is too large to list, by asking it."""
    if table.model is None:
        raise BellmapError(
            "the model is too large to list, so Q-values are shown only for the first stage of a "
            "result that still has its model; for another stage, use q_value"
        )
    asked = UnlistedQ(table.model, table.V, table.gain, table.stages)
    q = np.array([asked.of_state(state, 0) for state in states.tolist()])
    texts = np.full(q.shape, "", object)
    texts[~np.isnan(q)] = aligned_numbers(q[~np.isnan(q)])
    return {
        f"Q({escape_controls(table.space.action_name(action))})": texts[:, action].tolist()
        for action in range(min(q.shape[1], _MOST_Q_COLUMNS))
    }


def _tied_actions(table: ValueTable, state: int) -> str:
    """Name the actions of a visited state that are as good as the chosen one."""
    if not table.visited[state]:
        return ""
    space = table.space
    chosen = table.chosen[state]
    tied_pairs = [pair for pair in space.pairs_of(state) if table.is_best[pair] and pair != chosen]
    names = ", ".join(space.action_name(space.pair_action[pair]) for pair in tied_pairs)
    return shortened(names, LABEL_WIDTH)


def overview(view: StatesView) -> list[Text]:
    """Sum up a table that is too long to list: its size, its range of values and its actions."""
    table = view.table
    size = counted(len(present_states(table)), "state")
    n_unvisited = np.count_nonzero(~table.visited)
    if n_unvisited:
        size += f", {n_unvisited:,} never visited"
    is_acted_in = table.visited & ~table.space.terminal
    if not is_acted_in.any():
        return [Text(f"  {size}")]

    lowest = number(table.V[is_acted_in].min())
    highest = number(table.V[is_acted_in].max())
    caption = "actions chosen in most states"
    occupancy = view.occupancy()
    if occupancy and occupancy.steps:
        caption = "actions played most"
        counts = occupancy.by_action(table.space)
    elif table.weights is not None:
        counts = np.bincount(table.space.pair_action, table.weights).astype(np.float64)
    else:
        counts = np.bincount(table.chosen_action[is_acted_in]).astype(np.float64)
    return [
        Text(f"  {size}; {table.objective.value_noun}s from {lowest} to {highest}"),
        Text(f"  {caption}: {_commonest_actions(table, counts)}"),
    ]


def _commonest_actions(table: ValueTable, counts: Floats) -> str:
    """Name the actions with the largest `counts`, each with its share of them."""
    total = counts.sum()
    entries = []
    for action in largest_first(counts)[:_MOST_ACTIONS_IN_OVERVIEW].tolist():
        name = short_action_name(table.space, action, _OVERVIEW_ACTION_WIDTH)
        entries.append(f"{name} {percent(counts[action] / total)}")
    return ", ".join(entries)
