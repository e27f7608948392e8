"""Somebody's Q-table, as a value table over a model."""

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
from bellmap.sources.policies.matrix import matrix_of
from bellmap.sources.policies.observed import by_state, state_named
from bellmap.sources.policies.order import Order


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
            q = CellGrid.of_frame(q.unstack() if q.ndim == 1 and q.index.nlevels == 2 else q)
        values, order = matrix_of(mdp, q, "Q-value") if isinstance(q, CellGrid) else (q, None)
        values, shape = by_state(mdp, as_floats("q", values)), (mdp.n_states, mdp.n_actions)
        if values.shape != shape:
            hint = "; is it transposed?" if values.shape[::-1] == shape else ""
            raise BellmapError(
                f"the Q-table has shape {values.shape}, but {mdp.name} has {shape[0]:,} states x "
                f"{shape[1]:,} actions, so it must be {shape}{hint}"
            )
        return cls(mdp, values, order)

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


def _from_mapping(mdp: Domain, q: Mapping[Any, Any]) -> QTable:
    """Read {state: row}, {state: {action: q}} or {(state, action): q}. What is missing is 0."""
    dense, visited = np.zeros((mdp.n_states, mdp.n_actions)), mdp.space.terminal.copy()
    keys: dict[int, Label] = {}
    kinds, is_worded = (
        set(),
        all(isinstance(each, str) and not each.isdigit() for each in mdp.actions),
    )
    for key, entry in q.items():
        is_pair = isinstance(entry, numbers.Real) and isinstance(key, tuple) and len(key) == 2
        row: Any
        state, row = (key[0], {key[1]: entry}) if is_pair else (key, entry)
        if (position := state_named(mdp, state)) is None:
            continue
        if keys.setdefault(position, state) != state:
            raise BellmapError(f"q lists one state twice, as {keys[position]!r} and {state!r}")
        visited[position] = True
        row = row.to_dict() if is_labelled(row) and row.index.dtype.kind not in "iu" else row
        # Where actions are words, a number can only be the position of a column.
        by_position = is_worded and isinstance(row, Mapping) and {*row} <= {*range(mdp.n_actions)}
        kinds.add(isinstance(row, Mapping) and not by_position)
        if isinstance(row, Mapping):
            columns = list(map(int if by_position else mdp.space.locate_action, row))
            dense[position, columns] = as_floats("q", list(row.values()))
            if row and not is_pair and not isinstance(row, defaultdict):
                _refuse_winning_gap(mdp, position, dense[position], columns)
        elif (values := as_floats("a row of q", row)).shape == (mdp.n_actions,):
            dense[position] = values
        else:
            raise BellmapError(f"q[{key!r}] must hold {mdp.n_actions} numbers, one for each action")
    return QTable(mdp, dense, tuple(range(mdp.n_actions)) if True in kinds else None, visited)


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
