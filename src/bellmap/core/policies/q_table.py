"""Somebody's Q-table, as a value table over a model."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmap.core.arrays import Flags, Floats, as_floats
from bellmap.core.errors import BellmapError
from bellmap.core.labels import in_prose
from bellmap.core.model import MDP
from bellmap.core.policies.matrix import matrix_of
from bellmap.core.reading.cell_grid import CellGrid
from bellmap.core.table import ValueTable


def table_of_q(mdp: MDP, q: Any) -> ValueTable:
    """Read a states x actions array, a DataFrame or a mapping; play each state's first best."""
    space, visited = mdp.space, None
    if isinstance(q, Mapping):
        dense, visited = _from_mapping(mdp, q)
    elif hasattr(q, "itertuples"):
        dense = _fitted(mdp, matrix_of(mdp, CellGrid.of_frame(q), "Q-value"))
    else:
        dense = _fitted(mdp, as_floats("q", q))
    for state, observation in space.observed_as.items():
        hidden, seen = mdp.states.index(state), mdp.states.index(observation)
        if np.isnan(dense[hidden]).all() or (visited is not None and not visited[hidden]):
            dense = dense.copy()
            dense[hidden] = dense[seen]
    pair_values = dense[space.pair_state, space.pair_action]
    if len(missing := np.flatnonzero(np.isnan(pair_values))):
        state, action = space.pair_state[missing[0]], space.pair_action[missing[0]]
        raise BellmapError(
            f"the Q-table has NaN or nothing for state {in_prose(space.states[state])}, "
            f"action {space.action_name(action)}"
        )
    return ValueTable.greedy(mdp, pair_values, visited)


def _fitted(mdp: MDP, dense: Floats) -> Floats:
    """Return states x actions, from that or from an array indexed by a state's coordinates."""
    shape = mdp.n_states, mdp.n_actions
    if mdp.space.observed_as and dense.ndim == len(mdp.states[0]) + 1:
        seen_as = np.array([mdp.space.observed_as.get(state, state) for state in mdp.states])
        if (seen_as.max(axis=0) < dense.shape[:-1]).all():
            dense = dense[tuple(seen_as.T)]
    if mdp.layout and dense.shape == (*mdp.layout.shape, shape[1]):
        dense = dense[tuple(mdp.layout.cell_of.T)]
    if dense.shape != shape:
        hint = "; is it transposed?" if dense.shape[::-1] == shape else ""
        raise BellmapError(
            f"the Q-table has shape {dense.shape}, but {mdp.name} has {shape[0]:,} states x "
            f"{shape[1]:,} actions, so it must be {shape}{hint}"
        )
    return dense


def _from_mapping(mdp: MDP, q: Mapping[Any, Any]) -> tuple[Floats, Flags]:
    """Read {state: row}, {state: {action: q}} or {(state, action): q}. What is missing is 0."""
    dense, visited = np.zeros((mdp.n_states, mdp.n_actions)), mdp.space.terminal.copy()
    for key, entry in q.items():
        is_pair = isinstance(entry, numbers.Real) and isinstance(key, tuple) and len(key) == 2
        state, row = (key[0], {key[1]: entry}) if is_pair else (key, entry)
        if mdp.space.observed_as and state not in mdp.states:
            continue
        position = mdp.states.locate(state, "state")
        visited[position] = True
        if isinstance(row, Mapping):
            for action, value in row.items():
                column = mdp.space.find_action(action)
                dense[
                    position, mdp.actions.locate(action, "action") if column is None else column
                ] = as_floats("q", value)
        elif (values := as_floats("a row of q", row)).shape == (mdp.n_actions,):
            dense[position] = values
        else:
            raise BellmapError(f"q[{key!r}] must hold {mdp.n_actions} numbers, one for each action")
    return dense, visited
