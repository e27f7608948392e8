"""States that have no map, or too large a one: by name, or summed up."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from bellmap._util.arrays import Ints
from bellmap._util.spelling import visible
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import TextTable, ViewData
from bellmap.views.presenters.wording import (
    LABEL_WIDTH,
    counted,
    number,
    numbers,
    percent,
    play_of,
    shortened,
    state_names,
)

_MOST_Q_COLUMNS = 12


def state_list(title: str, table: ValueTable, states: Ints, with_q: bool) -> TextTable:
    """List some states with their actions and values, and their ties or `with_q` their Q-values."""
    space = table.space
    seen = table.visited[states]
    cells: dict[str, Sequence[str]] = {
        "state": state_names(table, states),
        "action": [
            name if known else "?"
            for name, known in zip(_action_names(table, states), seen, strict=True)
        ],
        (noun := table.objective.value_noun): np.where(
            seen, numbers(table.V[states], 6), "?"
        ).tolist(),
    }
    if table.gain is not None:
        cells["bias"], cells["gain"] = cells.pop(noun), numbers(table.gain[states], 6)
    if with_q:
        pairs = np.flatnonzero(np.isin(space.pair_state, states[seen]))
        keys = zip(space.pair_state[pairs].tolist(), space.pair_action[pairs].tolist(), strict=True)
        texts = dict(zip(keys, numbers(table.pair_values[pairs]), strict=True))
        for action in range(min(len(space.actions), _MOST_Q_COLUMNS)):
            name = f"Q({visible(space.action_name(action))})"
            cells[name] = [texts.get((state, action), "") for state in states.tolist()]
    elif table.weights is None and any(ties := [_ties(table, state) for state in states]):
        cells["as good"] = ties
    left_out = len(table.V) - len(states)
    more = f"and {left_out:,} more states: plot them, or export them as a table" if left_out else ""
    return TextTable(title, cells, ("state", "action", "as good"), more)


def overview(view: ViewData) -> list[Text]:
    """Sum up a table that is too long to list."""
    table, space = view.table, view.table.space
    acting = table.visited & ~space.terminal
    unvisited = np.count_nonzero(~table.visited)
    size = counted(len(table.V), "state") + (f", {unvisited:,} never visited" if unvisited else "")
    if not acting.any():
        return [Text(f"  {size}")]
    low, high = table.V[acting].min(), table.V[acting].max()
    counts = np.bincount(table.chosen_action[acting]).astype(np.float64)
    if table.weights is not None:
        counts = np.bincount(space.pair_action, table.weights).astype(np.float64)
    what = "actions chosen in most states"
    if (occupancy := view.occupancy()) and occupancy.steps:
        counts, what = occupancy.by_action(space), "actions played most"
    shares = (
        f"{shortened(space.action_name(action), 20)} {percent(counts[action] / counts.sum())}"
        for action in np.argsort(-counts, kind="stable")[
            : min(8, np.count_nonzero(counts))
        ].tolist()
    )
    return [
        Text(f"  {size}; {table.objective.value_noun}s from {number(low)} to {number(high)}"),
        Text(f"  {what}: {', '.join(shares)}"),
    ]


def _action_names(table: ValueTable, states: Ints, stage: int = 0) -> list[str]:
    return [play_of(table, state, stage, LABEL_WIDTH) for state in states.tolist()]


def _ties(table: ValueTable, state: int) -> str:
    space = table.space
    tied = [p for p in space.pairs_of(state) if table.is_best[p] and p != table.chosen[state]]
    names = ", ".join(space.action_name(space.pair_action[pair]) for pair in tied)
    return shortened(names, LABEL_WIDTH) if table.visited[state] else ""
