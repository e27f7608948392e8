"""A user's Q-values, as an array with a row for each of a model's states.

Reading takes two steps. `QTable.of` settles the rows. `QTable.greedy` then settles the columns, so
that a table that does not name its actions can be tried in several orders.
"""

import contextlib
import dataclasses
import numbers
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, as_floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, is_labelled
from bellmap.parsing.cell_grid import CellGrid
from bellmap.results.scope import Domain
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.matrix import StateActionMatrix, read_matrix
from bellmap.sources.policies.misplaced import StrayRow, SwappedTableError, refuse_misplaced_q
from bellmap.sources.policies.observed import find_state, in_state_order
from bellmap.sources.policies.order import Order, order_of
from bellmap.sources.policies.places import Places
from bellmap.sources.policies.q_stages import q_by_stage
from bellmap.sources.policies.state_columns import grid_of_frame


@dataclass(frozen=True, eq=False)
class QTable:
    """Q-values with a row for each state, and their columns as the user keeps them."""

    mdp: Domain
    values: Floats
    order: Order | None
    """The action of each column, if the table names them."""
    visited: Flags | None = None
    """If the table is a mapping: for each state, whether it is listed or is terminal."""
    by_cell: Floats | None = None
    """If the table has rows for a map's walls too: a row for each cell, in reading order."""
    seems_swapped: bool = False
    """Whether it has values where no episode acts, and would not with rows swapped for columns."""
    by_stage: Floats | None = None
    """If the values differ by stage: stages x states x actions. `values` are then the first's."""

    @classmethod
    def of(cls, mdp: Domain, q: Any, allow_swapped: bool = False) -> "QTable":
        """Read a states x actions array, a DataFrame, a mapping or the cells of a file.

        A table whose rows seem to be swapped for its columns is refused, unless `allow_swapped`.
        """
        if isinstance(q, Mapping):
            return _from_mapping(mdp, q, allow_swapped)
        if is_labelled(q):
            q = grid_of_frame(mdp, _as_frame(q))
        stages = q_by_stage(mdp, q)
        if stages is not None:
            return _from_stages(mdp, stages)
        matrix = _as_matrix(mdp, q)
        array = as_floats("q", matrix.values)
        values = in_state_order(mdp, array)
        _check_shape(mdp, values)
        # This takes the whole array, since its rows for walls and bust hands are evidence too.
        seems_swapped = _check_places(mdp, array, matrix.strays, matrix.is_listed, allow_swapped)
        by_cell = _by_cell(mdp, array, matrix.strays)
        return cls(mdp, values, matrix.order, by_cell=by_cell, seems_swapped=seems_swapped)

    def at_stage(self, model: Domain, stage: int) -> "QTable":
        """Return the values of one stage, as a table for the ordinary `model` of that stage."""
        values = self.values if self.by_stage is None else self.by_stage[stage]
        return dataclasses.replace(self, mdp=model, values=values, by_stage=None)

    def stored(self, default_order: Order) -> Floats:
        """Return a copy of all rows, by cell or else by state, with the actions in model order."""
        rows = self.values if self.by_cell is None else self.by_cell
        rows = rows[:, np.argsort(self.order or default_order)]
        if self.by_cell is None:
            self._fill_unobserved_states(rows)
        return rows

    def greedy(self, default_order: Order) -> ValueTable:
        """Return the values with their greedy policy. Unnamed columns are in `default_order`.

        A tie goes to the first of the user's own columns, as it would in the user's argmax.
        """
        space = self.mdp.space
        column_of_action = np.argsort(self.order or default_order)
        values = self.values[:, column_of_action]
        self._fill_unobserved_states(values)
        pair_values = values[space.pair_state, space.pair_action]

        missing_pairs = np.flatnonzero(np.isnan(pair_values))
        if len(missing_pairs):
            state = space.states[space.pair_state[missing_pairs[0]]]
            action_name = space.action_name(space.pair_action[missing_pairs[0]])
            raise BellmapError(
                f"the Q-table has NaN or nothing for state {in_prose(state)}, action {action_name}"
            )
        table = ValueTable.greedy(self.mdp, pair_values, self.visited)
        rank = np.where(table.is_best, -column_of_action[space.pair_action], -np.inf)
        return table.preferring(rank)

    def _fill_unobserved_states(self, values: Floats) -> None:
        """Give a state that is observed as another that one's row, if it has none of its own."""
        states = self.mdp.states
        for state, observation in self.mdp.space.observed_as.items():
            row = states.index(state)
            observed_row = states.index(observation)
            is_unlisted = self.visited is not None and not self.visited[row]
            if is_unlisted or np.isnan(values[row]).all():
                values[row] = values[observed_row]


def _check_places(
    mdp: Domain,
    values: Floats,
    strays: Sequence[StrayRow],
    is_listed: Flags | None,
    allow_swapped: bool,
) -> bool:
    """Refuse misplaced rows, and return whether the table was let through as a swapped one."""
    try:
        refuse_misplaced_q(mdp, values, strays, is_listed)
    except SwappedTableError:
        if not allow_swapped:
            raise
        return True
    return False


def _by_cell(mdp: Domain, array: Floats, strays: Sequence[StrayRow]) -> Floats | None:
    """Return a row for each cell of a map, if the table has rows for its walls."""
    layout = mdp.layout
    if layout is None or layout.marks.size == mdp.n_states:
        return None
    rows = array.reshape(-1, mdp.n_actions)
    if len(rows) == layout.marks.size:
        return rows
    if not strays:
        return None
    cells = np.zeros((*layout.shape, mdp.n_actions))
    cells[tuple(layout.cell_of.T)] = rows
    walls = Places.of(mdp).coordinates_of_keys([stray.key for stray in strays])
    cells[tuple(walls.T)] = [stray.values for stray in strays]
    return cells.reshape(-1, mdp.n_actions)


def _as_matrix(mdp: Domain, q: Any) -> StateActionMatrix:
    """Read the labels of a table's cells. Anything else is taken for an array."""
    if isinstance(q, CellGrid):
        return read_matrix(mdp, q, "Q-value")
    return StateActionMatrix(q)


def _from_stages(mdp: Domain, stages: list[Any]) -> QTable:
    """Read each stage's table or array. What a stage leaves out is NaN."""
    by_stage = np.full((len(stages), mdp.n_states, mdp.n_actions), np.nan)
    order = None
    for stage, q in enumerate(stages):
        if q is None:
            continue
        matrix = _as_matrix(mdp, q)
        array = as_floats("q", matrix.values)
        values = in_state_order(mdp, array)
        _check_shape(mdp, values)
        _check_places(mdp, array, matrix.strays, matrix.is_listed, allow_swapped=False)
        by_stage[stage] = values
        order = matrix.order
    # The first stage of a model need not have every pair, and 0 stands for a value not learned.
    first_values = np.where(np.isnan(by_stage[0]), 0.0, by_stage[0])
    return QTable(mdp, first_values, order, by_stage=by_stage)


def _check_shape(mdp: Domain, values: Floats) -> None:
    expected_shape = (mdp.n_states, mdp.n_actions)
    if values.shape == expected_shape:
        return
    message = (
        f"the Q-table has shape {values.shape}, but {mdp.name} has {mdp.n_states:,} states x "
        f"{mdp.n_actions:,} actions, so it must be {expected_shape}"
    )
    if values.shape[::-1] == expected_shape:
        message += "; is it transposed?"
    raise BellmapError(message)


def _as_frame(q: Any) -> Any:
    """Spread a Series over the level of its index that is named action, or else over the last."""
    if q.ndim == 2:
        return q
    if q.index.nlevels == 1:
        return q.to_frame()
    return q.unstack("action" if "action" in q.index.names else -1)


def _from_mapping(mdp: Domain, q: Mapping[Any, Any], allow_swapped: bool) -> QTable:
    """Read {state: row}, {state: {action: q}} or {(state, action): q}. What is missing is 0."""
    values = np.zeros((mdp.n_states, mdp.n_actions))
    is_listed = np.zeros(mdp.n_states, bool)
    spelling_of_state: dict[int, Label] = {}
    strays: dict[Label, StrayRow] = {}
    names_actions = False
    actions_are_words = all(isinstance(name, str) and not name.isdigit() for name in mdp.actions)
    for key, entry in q.items():
        is_pair = isinstance(entry, numbers.Real) and isinstance(key, tuple) and len(key) == 2
        if is_pair:
            state, action = key
            row = {action: entry}
        else:
            state = key
            row = entry

        position = find_state(mdp, state)
        if position is None:
            stray = strays.setdefault(state, StrayRow(state, np.zeros(mdp.n_actions)))
            # What a stray row holds matters only as a sign of where the table's values lie.
            with contextlib.suppress(BellmapError):
                _write_row(mdp, stray.values, key, row, actions_are_words)
            continue
        first_spelling = spelling_of_state.setdefault(position, state)
        if first_spelling != state:
            raise BellmapError(f"q lists one state twice, as {first_spelling!r} and {state!r}")

        is_listed[position] = True
        columns, row_names_actions = _write_row(mdp, values[position], key, row, actions_are_words)
        names_actions |= row_names_actions
        # A pair says nothing of its state's other actions, and a defaultdict means them to be 0.
        if 0 < len(columns) < mdp.n_actions and not is_pair and not isinstance(row, defaultdict):
            _refuse_omitted_best_action(mdp, position, values[position], columns)

    stray_rows = list(strays.values())
    seems_swapped = _check_places(mdp, values, stray_rows, is_listed, allow_swapped)
    order = order_of(mdp.space, None) if names_actions else None
    visited = is_listed | mdp.space.terminal
    return QTable(mdp, values, order, visited, _by_cell(mdp, values, stray_rows), seems_swapped)


def _write_row(
    mdp: Domain, destination: Floats, key: Label, row: Any, actions_are_words: bool
) -> tuple[list[int], bool]:
    """Write one state's Q-values, which are a sequence or a mapping, into `destination`.

    Returns:
        The columns that were written, and whether the row gave them by the actions' names.
    """
    # A Series is a mapping, unless its index holds whole numbers.
    if is_labelled(row) and row.index.dtype.kind not in "iu":
        row = row.to_dict()
    if not isinstance(row, Mapping):
        row = as_floats("a row of q", row)
        if row.shape != (mdp.n_actions,):
            raise BellmapError(f"q[{key!r}] must hold {mdp.n_actions} numbers, one for each action")
        destination[:] = row
        return list(range(mdp.n_actions)), False

    # Where actions are words, a number can only be the position of a column.
    by_position = actions_are_words and set(row) <= set(range(mdp.n_actions))
    find_column = int if by_position else mdp.space.locate_action
    columns = list(map(find_column, row))
    destination[columns] = as_floats("q", list(row.values()))
    return columns, not by_position


def _refuse_omitted_best_action(mdp: Domain, state: int, row: Floats, columns: list[int]) -> None:
    """Refuse an action that is not in `columns`, if counting it as 0 would make it the best."""
    pairs = mdp.space.pairs_of(state)
    available_actions = mdp.space.pair_action[pairs.start : pairs.stop].tolist()
    omitted_actions = set(available_actions) - set(columns)
    if not omitted_actions:
        return
    best_listed_value = (mdp.objective.sign * row[columns]).max()
    if best_listed_value < 0:
        example = next(iter(omitted_actions))
        raise BellmapError(
            f"q has nothing for state {in_prose(mdp.states[state])}, action "
            f"{mdp.space.action_name(example)}, which would be played if that means 0; "
            "give it a value"
        )
