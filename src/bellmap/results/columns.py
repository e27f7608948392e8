"""A value table as named columns, for data frames and exported files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    import pandas

Columns = dict[str, list[Any]]

TIE_SEPARATOR = " | "
# With more actions than this, a column of Q for each would be mostly empty.
MAX_Q_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class ExportRows:
    """The rows of an export: one for each stage, each state, and each action that it mixes."""

    table: ValueTable
    stage: Ints
    state: Ints
    pair: Ints
    weight: Floats | None = None
    """For a policy that plays at random: the chance of each row's action."""

    @classmethod
    def of(cls, table: ValueTable) -> "ExportRows":
        """Return the rows that hold the policy of `table`, whole."""
        space, count = table.space, 1 if table.stages is None else len(table.stages.chosen)
        state = np.arange(len(space.states))
        pair = table.chosen if table.stages is None else table.stages.chosen.ravel()
        if not table.is_random:
            return cls(table, np.repeat(np.arange(count), len(state)), np.tile(state, count), pair)
        ended, found = np.flatnonzero(space.terminal), []
        for stage in range(count):
            played = np.flatnonzero(weights := table.weights_at(stage))
            state = np.append(space.pair_state[played], ended)
            order = np.argsort(state, kind="stable")
            pair = np.append(played, np.full(len(ended), -1))[order]
            found.append((0 * order + stage, state[order], pair, np.append(weights, 1)[pair]))
        return cls(table, *map(np.concatenate, zip(*found, strict=True)))

    def policy_columns(self) -> Columns:
        """Return the columns from which `read_policy` gets the policy back."""
        table = self.table
        columns = {} if table.stages is None else {"stage": self.stage.tolist()}
        columns["state"] = _picked(list(table.space.states), self.state)
        columns["action"] = _actions(table, self.pair)
        if self.weight is not None:
            columns["probability"] = self.weight.tolist()
        return columns

    def further_columns(self, occupancy: Occupancy | None) -> Columns:
        """Return each row's share of the time, and its state's variables if they have names."""
        columns, space = {}, self.table.space
        if occupancy and occupancy.stages is not None:
            columns["time_share"] = self.shared_out(occupancy.stages[self.stage, self.state])
        elif occupancy:
            columns["time_share"] = self.shared_out(occupancy.by_state(space)[self.state])
        for variable in space.variables if space.variable_names else ():
            columns[f"[{variable.name}]"] = _picked(
                [*variable.values, None], variable.codes[self.state]
            )
        return columns

    def shared_out(self, amounts: Floats) -> list[float]:
        """Split each state's amount among the rows of the actions that it mixes."""
        return list((amounts if self.weight is None else amounts * self.weight).tolist())

    def actions_in(self, table: ValueTable) -> list[Label]:
        """Return what another table over the same states plays in each row."""
        stages = table.stages
        chosen = (
            table.chosen[self.state] if stages is None else stages.chosen[self.stage, self.state]
        )
        return _actions(table, chosen)

    def worth_in(self, table: ValueTable, *, gain: bool = True) -> list[float]:
        """Return each row's value in `table`, or with `gain` its gain if it has one."""
        values = table.gain if gain and table.gain is not None else table.V
        found = (
            values[self.state]
            if table.stages is None
            else table.stages.values[self.stage, self.state]
        )
        return list(found.tolist())


def table_columns(table: ValueTable, occupancy: Occupancy | None = None) -> Columns:
    """Return the policy and the values; and for the first stage, the ties and Q-values."""
    rows = ExportRows.of(table)
    columns = rows.policy_columns() | {"value": rows.worth_in(table, gain=False)}
    first = np.where(rows.stage == 0, rows.state, -1)
    columns |= {name: _picked([*each, None], first) for name, each in _details(table).items()}
    return columns | rows.further_columns(occupancy)


def _picked(items: list[Any], positions: Ints) -> list[Any]:
    return list(map(items.__getitem__, positions.tolist()))


def as_frame(columns: Columns) -> "pandas.DataFrame":
    """Return named columns as a DataFrame."""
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
    if table.is_random:
        columns = {}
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
