"""A value table as named columns, for data frames and exported files."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap.core.arrays import Ints
from bellmap.core.labels import Label
from bellmap.core.table import ValueTable

if TYPE_CHECKING:
    import pandas

Columns = dict[str, list[Any]]

TIE_SEPARATOR = " | "
# With more actions than this, a column of Q for each would be mostly empty.
MAX_Q_COLUMNS = 1000


def table_columns(table: ValueTable, brief: bool = False) -> Columns:
    """Return a row for each state; unless `brief`, for each stage or each action that it mixes."""
    space = table.space
    states = list(space.states)
    if table.stages is not None and not brief:
        count = len(table.stages.chosen)
        first = _details(table)
        return {
            "stage": np.repeat(np.arange(count), len(states)).tolist(),
            "state": states * count,
            "action": _actions(table, table.stages.chosen.ravel()),
            "value": table.stages.values[:-1].ravel().tolist(),
        } | {name: column + [None] * len(states) * (count - 1) for name, column in first.items()}
    columns = {"state": states, "action": _actions(table, table.chosen), "value": table.V.tolist()}
    if brief:
        return columns | ({} if table.gain is None else {"value": table.gain.tolist()})
    columns |= _details(table)
    if table.weights is None:
        return columns
    pairs = np.flatnonzero(table.weights)
    rows = space.pair_state[pairs].tolist()
    mixed = {name: [column[row] for row in rows] for name, column in columns.items()}
    return mixed | {"action": _actions(table, pairs), "probability": table.weights[pairs].tolist()}


def as_frame(columns: Columns) -> "pandas.DataFrame":
    import pandas

    # Without this, a column of whole-number actions with a terminal None would become floats.
    labelled = "action", "optimal_action"
    return pandas.DataFrame(
        {
            name: pandas.Series(column, dtype=object if name in labelled else None)
            for name, column in columns.items()
        }
    )


def _actions(table: ValueTable, pairs: Ints) -> list[Label]:
    labels = [*table.space.actions, None]
    return [labels[action] for action in np.append(table.space.pair_action, -1)[pairs].tolist()]


def _details(table: ValueTable) -> Columns:
    space = table.space
    names = [space.action_name(action) for action in range(len(space.actions))]
    best: list[list[str]] = [[] for _ in range(len(space.states))]
    tied = np.flatnonzero(table.is_best)
    for state, action in zip(
        space.pair_state[tied].tolist(), space.pair_action[tied].tolist(), strict=True
    ):
        best[state].append(names[action])
    columns: Columns = {"best_actions": [TIE_SEPARATOR.join(each) for each in best]}
    if table.gain is not None:
        columns["gain"] = table.gain.tolist()
    if not table.visited.all():
        columns["visited"] = table.visited.tolist()
    if len(names) <= MAX_Q_COLUMNS:
        dense = space.spread(table.pair_values, np.nan)
        columns |= {
            f"Q({name})": column for name, column in zip(names, dense.T.tolist(), strict=True)
        }
    return columns
