"""Somebody's Q-table, as a value table over a model."""

import contextlib
import numbers
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, as_floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, is_labelled
from bellmap.parsing.cell_grid import CellGrid
from bellmap.results.value_table import Domain, ValueTable
from bellmap.sources.policies.matrix import StateActionMatrix, read_matrix
from bellmap.sources.policies.misplaced import StrayRow, refuse_misplaced_q
from bellmap.sources.policies.observed import find_state, in_state_order
from bellmap.sources.policies.order import Order
from bellmap.sources.policies.state_columns import grid_of_frame


@dataclass(frozen=True, eq=False)
class QTable:
    """Q-values with a row for each state, and their columns as the user keeps them."""

    mdp: Domain
    values: Floats
    order: Order | None
    """The action of each column, if the table names them."""
    visited: Flags | None = None

    @classmethod
    def of(cls, mdp: Domain, q: Any) -> "QTable":
        """Read a states x actions array, a DataFrame, a mapping or the cells of a file."""
        if isinstance(q, Mapping):
            return _from_mapping(mdp, q)
        if is_labelled(q):
            q = grid_of_frame(mdp, _as_frame(q))
        matrix = read_matrix(mdp, q, "Q-value") if isinstance(q, CellGrid) else StateActionMatrix(q)
        array = as_floats("q", matrix.values)
        values = in_state_order(mdp, array)
        shape = mdp.n_states, mdp.n_actions
        if values.shape != shape:
            hint = "; is it transposed?" if values.shape[::-1] == shape else ""
            raise BellmapError(
                f"the Q-table has shape {values.shape}, but {mdp.name} has {shape[0]:,} states x "
                f"{shape[1]:,} actions, so it must be {shape}{hint}"
            )
        refuse_misplaced_q(mdp, array, matrix.strays, matrix.listed)
        return cls(mdp, values, matrix.order)

    def greedy(self, unnamed: Order) -> ValueTable:
        """Play each row's first best column. Columns without names are in the order `unnamed`."""
        mdp, space = self.mdp, self.mdp.space
        column_of = np.argsort(self.order or unnamed)
        dense = self.values[:, column_of]
        for state, observation in space.observed_as.items():
            hidden, seen = mdp.states.index(state), mdp.states.index(observation)
            if np.isnan(dense[hidden]).all() or not (self.visited is None or self.visited[hidden]):
                dense[hidden] = dense[seen]
        pair_values = dense[space.pair_state, space.pair_action]
        if len(missing := np.flatnonzero(np.isnan(pair_values))):
            state, action = space.pair_state[missing[0]], space.pair_action[missing[0]]
            raise BellmapError(
                f"the Q-table has NaN or nothing for state {in_prose(space.states[state])}, "
                f"action {space.action_name(action)}"
            )
        table = ValueTable.greedy(mdp, pair_values, self.visited)
        return table.preferring(np.where(table.is_best, -column_of[space.pair_action], -np.inf))


def _as_frame(q: Any) -> Any:
    """Spread a Series over the level of its index that is named action, or else over the last."""
    if q.ndim == 2:
        return q
    if q.index.nlevels == 1:
        return q.to_frame()
    return q.unstack("action" if "action" in q.index.names else -1)


def _from_mapping(mdp: Domain, q: Mapping[Any, Any]) -> QTable:
    """Read {state: row}, {state: {action: q}} or {(state, action): q}. What is missing is 0."""
    dense = np.zeros((mdp.n_states, mdp.n_actions))
    listed = np.zeros(mdp.n_states, bool)
    keys: dict[int, Label] = {}
    strays: dict[Label, StrayRow] = {}
    names_actions = False
    is_worded = all(isinstance(action, str) and not action.isdigit() for action in mdp.actions)
    for key, entry in q.items():
        is_pair = isinstance(entry, numbers.Real) and isinstance(key, tuple) and len(key) == 2
        row: Any
        state, row = (key[0], {key[1]: entry}) if is_pair else (key, entry)
        position = find_state(mdp, state)
        if position is None:
            values = strays.setdefault(state, StrayRow(state, np.zeros(mdp.n_actions))).values
            # What a spare row holds matters only as a sign of where the table's values lie.
            with contextlib.suppress(BellmapError):
                _fill(mdp, values, key, row, is_worded)
            continue
        if keys.setdefault(position, state) != state:
            raise BellmapError(f"q lists one state twice, as {keys[position]!r} and {state!r}")
        listed[position] = True
        columns, by_name = _fill(mdp, dense[position], key, row, is_worded)
        names_actions |= by_name
        if 0 < len(columns) < mdp.n_actions and not is_pair and not isinstance(row, defaultdict):
            _refuse_winning_gap(mdp, position, dense[position], columns)
    refuse_misplaced_q(mdp, dense, list(strays.values()), listed)
    order = tuple(range(mdp.n_actions)) if names_actions else None
    return QTable(mdp, dense, order, listed | mdp.space.terminal)


def _fill(
    mdp: Domain, values: Floats, key: Label, row: Any, is_worded: bool
) -> tuple[list[int], bool]:
    """Write a state's entry into `values`. Return its columns, and whether it names its actions."""
    if is_labelled(row) and row.index.dtype.kind not in "iu":
        row = row.to_dict()
    if not isinstance(row, Mapping):
        row = as_floats("a row of q", row)
        if row.shape != (mdp.n_actions,):
            raise BellmapError(f"q[{key!r}] must hold {mdp.n_actions} numbers, one for each action")
        values[:] = row
        return list(range(mdp.n_actions)), False
    # Where actions are words, a number can only be the position of a column.
    by_position = is_worded and {*row} <= {*range(mdp.n_actions)}
    columns = list(map(int if by_position else mdp.space.locate_action, row))
    values[columns] = as_floats("q", list(row.values()))
    return columns, not by_position


def _refuse_winning_gap(mdp: Domain, state: int, row: Floats, listed: list[int]) -> None:
    """Refuse an action that is left out, if counting it as 0 would make it the one played."""
    pairs, signed = mdp.space.pairs_of(state), mdp.objective.sign * row
    for action in set(mdp.space.pair_action[pairs.start : pairs.stop].tolist()) - set(listed):
        if signed[listed].max() < 0:
            raise BellmapError(
                f"q has nothing for state {in_prose(mdp.states[state])}, action "
                f"{mdp.space.action_name(action)}, which would be played if that means 0; "
                "give it a value"
            )
