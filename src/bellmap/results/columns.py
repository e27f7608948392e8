"""A value table as named columns, for data frames and exported files.

`ExportRows` says which stage, state and pair each row stands for. A column is then made by indexing
an array of the result with those positions.

The position -1 means "none", as for the pair of a terminal state. Since it reads the last item of a
list or an array, the code here appends the item that such rows should get.
"""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.results.occupancy import Occupancy
from bellmap.results.staged_table import table_at_stage, without_absent_pairs
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    import pandas

# A table, as a dictionary from each heading to the cells below it.
Columns = dict[str, list[Any]]

TIE_SEPARATOR = " | "
# With more actions than this, a column of Q for each would be mostly empty.
MAX_Q_COLUMNS = 1000
_ACTION_HEADINGS = ("action", "optimal_action")


@dataclass(frozen=True, eq=False)
class ExportRows:
    """The rows of an export: one for each stage, each state, and each action that is played there.

    A state has no row at a stage that lacks it.

    Attributes:
        table: The table whose policy the rows hold.
        stage: Each row's stage, which is 0 if there is no horizon.
        state: The position of each row's state.
        pair: Each row's pair, or -1 in a terminal state.
        weight: For a policy that plays at random, the probability of each row's action.
    """

    table: ValueTable
    stage: Ints
    state: Ints
    pair: Ints
    weight: Floats | None = None

    @classmethod
    def of(cls, table: ValueTable) -> "ExportRows":
        """Return the rows that hold the whole policy of `table`, sorted by stage and state."""
        n_stages = 1 if table.stages is None else len(table.stages.chosen)
        if table.is_random:
            return cls._of_random_policy(table, n_stages)._without_absent_states()
        n_states = len(table.space.states)
        chosen = table.chosen if table.stages is None else table.stages.chosen
        rows = cls(
            table,
            stage=np.repeat(np.arange(n_stages), n_states),
            state=np.tile(np.arange(n_states), n_stages),
            pair=chosen.ravel(),
        )
        return rows._without_absent_states()

    def _without_absent_states(self) -> "ExportRows":
        stages = self.table.stages
        if stages is None:
            return self
        is_kept = (self.pair >= 0) | ~np.isnan(stages.values[self.stage, self.state])
        weight = None if self.weight is None else self.weight[is_kept]
        return ExportRows(
            self.table, self.stage[is_kept], self.state[is_kept], self.pair[is_kept], weight
        )

    @classmethod
    def _of_random_policy(cls, table: ValueTable, n_stages: int) -> "ExportRows":
        """Return a row for each pair that can be played, and one for each terminal state."""
        space = table.space
        terminal_states = np.flatnonzero(space.terminal)
        terminal_pairs = np.full(len(terminal_states), -1)
        stages = []
        states = []
        pairs = []
        weights = []
        for stage in range(n_stages):
            pair_weights = table.weights_at(stage)
            played_pairs = np.flatnonzero(pair_weights)
            unsorted_states = np.append(space.pair_state[played_pairs], terminal_states)
            order = np.argsort(unsorted_states, kind="stable")
            sorted_pairs = np.append(played_pairs, terminal_pairs)[order]
            stages.append(np.full(len(order), stage))
            states.append(unsorted_states[order])
            pairs.append(sorted_pairs)
            # A terminal state's one row has the weight 1.
            weights.append(np.append(pair_weights, 1)[sorted_pairs])
        return cls(
            table,
            stage=np.concatenate(stages),
            state=np.concatenate(states),
            pair=np.concatenate(pairs),
            weight=np.concatenate(weights),
        )

    def policy_columns(self) -> Columns:
        """Return the columns from which `read_policy` gets the policy back."""
        columns: Columns = {}
        if self.table.stages is not None:
            columns["stage"] = self.stage.tolist()
        columns["state"] = _take(list(self.table.space.states), self.state)
        columns["action"] = _action_labels(self.table, self.pair)
        if self.weight is not None:
            columns["probability"] = self.weight.tolist()
        return columns

    def learned_stage_columns(self) -> Columns:
        """Return whether each row was visited, if the table is a run's under a horizon."""
        stages = self.table.stages
        if stages is None or stages.visited is None or stages.visited.all():
            return {}
        return {"visited": stages.visited[self.stage, self.state].tolist()}

    def time_share_column(self, occupancy: Occupancy | None) -> Columns:
        """Return the column of each row's share of the time, or nothing if that is not known."""
        if occupancy is None:
            return {}
        if occupancy.stages is None:
            shares = occupancy.by_state(self.table.space)[self.state]
        else:
            shares = occupancy.stages[self.stage, self.state]
        return {"time_share": self.split_among_actions(shares)}

    def variable_columns(self) -> Columns:
        """Return a column for each variable of the states, if the variables have names."""
        space = self.table.space
        if not space.variable_names:
            return {}
        columns = {}
        for variable in space.variables:
            codes = variable.codes[self.state]
            columns[f"[{variable.name}]"] = _take([*variable.values, None], codes)
        return columns

    def split_among_actions(self, state_amounts: Floats) -> list[float]:
        """Given the amount of each row's state, return the part that falls to the row's action."""
        if self.weight is not None:
            state_amounts = state_amounts * self.weight
        return list(state_amounts.tolist())

    def actions_in(self, table: ValueTable) -> list[Label]:
        """Return the action that a table over the same states plays in each row."""
        if table.stages is None:
            pairs = table.chosen[self.state]
        else:
            pairs = table.stages.chosen[self.stage, self.state]
        return _action_labels(table, pairs)

    def values_in(self, table: ValueTable) -> list[float]:
        """Return the value V that a table over the same states has in each row."""
        if table.stages is None:
            return list(table.V[self.state].tolist())
        return list(table.stages.values[self.stage, self.state].tolist())

    def worth_in(self, table: ValueTable) -> list[float]:
        """Like `values_in`, but under average reward return the gain, which is what counts."""
        if table.gain is None:
            return self.values_in(table)
        return list(table.gain[self.state].tolist())


def table_columns(table: ValueTable, occupancy: Occupancy | None = None) -> Columns:
    """Return the columns of a table's export, as `Result.columns` describes them."""
    rows = ExportRows.of(table)
    columns = rows.policy_columns()
    columns["value"] = rows.values_in(table)
    columns |= _state_columns_in_rows(rows)
    columns |= rows.learned_stage_columns()
    columns |= rows.time_share_column(occupancy)
    columns |= rows.variable_columns()
    return columns


def estimate_columns(
    table: ValueTable, true_values: Floats | None, occupancy: Occupancy | None
) -> Columns:
    """Return the columns of estimated values, which have a row for each state and no action."""
    rows = ExportRows.of(table)
    columns: Columns = {"state": list(table.space.states), "value": table.V.tolist()}
    if true_values is not None:
        columns["true_value"] = true_values.tolist()
    if not table.visited.all():
        columns["visited"] = table.visited.tolist()
    return columns | rows.time_share_column(occupancy) | rows.variable_columns()


def as_frame(columns: Columns) -> "pandas.DataFrame":
    """Return named columns as a DataFrame."""
    import pandas

    series = {}
    for heading, cells in columns.items():
        # Pandas would turn whole-number actions into floats, because of a terminal state's None.
        dtype = object if heading in _ACTION_HEADINGS else None
        series[heading] = pandas.Series(cells, dtype=dtype)
    return pandas.DataFrame(series)


def _state_columns_in_rows(rows: ExportRows) -> Columns:
    """Return the `_state_columns` of each row's stage, with one cell for each row."""
    table = rows.table
    lists_visits = not table.visited.all()
    if table.stages is None:
        by_state = _state_columns(table, lists_visits)
        return {name: _take(cells, rows.state) for name, cells in by_state.items()}

    columns: Columns = {}
    first_rows = np.searchsorted(rows.stage, np.arange(len(table.stages.chosen) + 1))
    for stage, (first, stop) in enumerate(itertools.pairwise(first_rows.tolist())):
        stage_table = table_at_stage(table, stage)
        if stage > 0 and np.isnan(stage_table.pair_values).all():
            # A large saved result knows its ties and Q-values only for the first stage.
            break
        for name, cells in _state_columns(stage_table, lists_visits).items():
            columns.setdefault(name, []).extend(_take(cells, rows.state[first:stop]))
    for cells in columns.values():
        cells.extend([None] * (len(rows.state) - len(cells)))
    return columns


def _state_columns(table: ValueTable, lists_visits: bool) -> Columns:
    """Return the ties, gains, visits and Q-values that apply, with one cell for each state."""
    space = table.space
    action_names = space.exported_action_names()
    columns: Columns = {}
    if not table.is_random and not table.has_only_played_pairs:
        columns["best_actions"] = _best_actions_as_text(table, action_names)
    if table.gain is not None:
        columns["gain"] = table.gain.tolist()
    if lists_visits:
        columns["visited"] = table.visited.tolist()
    if len(action_names) <= MAX_Q_COLUMNS and not table.has_only_played_pairs:
        drawn = without_absent_pairs(table)
        q_values = drawn.space.spread(drawn.pair_values, np.nan)
        for name, cells in zip(action_names, q_values.T.tolist(), strict=True):
            columns[f"Q({name})"] = cells
    return columns


def _best_actions_as_text(table: ValueTable, action_names: list[str]) -> list[str]:
    """Return each state's best actions as one text, such as "down | right"."""
    space = table.space
    best_pairs = np.flatnonzero(table.is_best)
    states = space.pair_state[best_pairs].tolist()
    actions = space.pair_action[best_pairs].tolist()
    names_by_state: list[list[str]] = [[] for _ in range(len(space.states))]
    for state, action in zip(states, actions, strict=True):
        names_by_state[state].append(action_names[action])
    return [TIE_SEPARATOR.join(names) for names in names_by_state]


def _action_labels(table: ValueTable, pairs: Ints) -> list[Label]:
    """Return the action of each pair, and None for the pair -1."""
    actions = np.append(table.space.pair_action, -1)[pairs]
    return _take([*table.space.actions, None], actions)


def _take(items: list[Any], positions: Ints) -> list[Any]:
    """Return the items at some positions. They stay Python objects, as NumPy would not let them."""
    return list(map(items.__getitem__, positions.tolist()))
