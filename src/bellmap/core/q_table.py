"""Somebody's Q-table, as a value table over a model."""

from collections.abc import Mapping

import numpy as np

from bellmap.core.arrays import as_floats
from bellmap.core.errors import BellmapError
from bellmap.core.labels import in_prose
from bellmap.core.model import MDP
from bellmap.core.table import ValueTable


def table_of_q(mdp: MDP, q: object) -> ValueTable:
    """Read a states x actions array, or a mapping from states to its rows; play the first best."""
    shape = mdp.n_states, mdp.n_actions
    visited = None
    if isinstance(q, Mapping):
        rows, q = q, np.zeros(shape)
        visited = mdp.space.terminal.copy()
        for state, row in rows.items():
            if mdp.space.observed_as and state not in mdp.states:
                continue
            position = mdp.states.locate(state, "state")
            numbers = as_floats("a row of q", row)
            if numbers.shape != shape[1:]:
                raise BellmapError(
                    f"q[{state!r}] must hold {shape[1]} numbers, one for each action"
                )
            q[position], visited[position] = numbers, True
        for state, observation in mdp.space.observed_as.items():
            if state not in rows:
                hidden, seen = mdp.states.index(state), mdp.states.index(observation)
                q[hidden], visited[hidden] = q[seen], visited[seen]
    dense = as_floats("q", q)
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
    space = mdp.space
    pair_values = dense[space.pair_state, space.pair_action]
    if len(missing := np.flatnonzero(np.isnan(pair_values))):
        state, action = space.pair_state[missing[0]], space.pair_action[missing[0]]
        raise BellmapError(
            f"the Q-table has NaN for state {in_prose(space.states[state])}, "
            f"action {space.action_name(action)}"
        )
    return ValueTable.greedy(mdp, pair_values, visited)
