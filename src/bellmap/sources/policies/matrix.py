"""A number for each state and action, from a table that may name either or both."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, BellmapError, listing
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised
from bellmap.parsing.numbers import NumberForm, read_number
from bellmap.parsing.sheets import cell_text
from bellmap.results.value_table import Domain
from bellmap.sources.policies.misplaced import StrayRow
from bellmap.sources.policies.observed import find_state, possible_row_counts
from bellmap.sources.policies.order import Order, order_of
from bellmap.sources.policies.state_columns import (
    is_variables_header,
    variable_columns,
    with_actions_filled,
    with_state_first,
)

_WRAPPED = re.compile(r"(?:q|p|action|a)[ _(\[]*(.+?)[)\]]?|(.+?)[ _]q", re.IGNORECASE)


def is_matrix_header(mdp: Domain, cells: RowCells) -> bool:
    """Whether a row names every action, the states' variables, or the columns action and q."""
    is_long = len(cells) > 2 and len(recognised(cells, ["action", "q"])) == 2
    return is_long or bool(action_columns(mdp, cells)) or is_variables_header(mdp, cells)


def is_matrix_row(cells: RowCells) -> bool:
    """Whether a row is numbers, but perhaps for a label at its start."""
    numeric = [read_number(cell)[1] <= NumberForm.BLANK for cell in cells]
    return all(numeric[1:]) and (len(cells) > 1 or numeric[0])


class StateActionMatrix(NamedTuple):
    """A row for each state, with NaN where the table has nothing, and its columns as they stood."""

    values: Floats
    order: Order | None = None
    """The action of each column, if the header names them."""
    strays: Sequence[StrayRow] = ()
    listed: Flags | None = None
    """Per state: whether a row names it, if the rows have labels."""


def read_matrix(mdp: Domain, grid: CellGrid, noun: str) -> StateActionMatrix:
    """Read a table of `noun`s; rows without labels stay as they stand."""
    grid = grid.without_pandas_numbering(possible_row_counts(mdp))
    width = grid.shape[1]
    if grid.header is None:
        if width != mdp.n_actions + 1:
            return StateActionMatrix(grid.numbers(range(width), noun))
        return _by_state(mdp, grid, grid.numbers(range(1, width), noun, blanks=True))
    columns = action_columns(mdp, grid.header)
    table = with_state_first(mdp, grid, taken=columns)
    if columns:
        values = grid.numbers(sorted(columns), noun, blanks=True)
        matrix = StateActionMatrix(values) if table is None else _by_state(mdp, table, values)
        digits = [re.sub(r"^\D*(\d+)\D*$", r"\1", cell_text(grid.header[at])) for at in columns]
        counted = columns == sorted(columns) and digits == list(map(str, range(len(columns))))
        return matrix._replace(order=None if counted else tuple(np.argsort(columns).tolist()))
    if table is not None:
        at = find_columns(table.header or (), ["action", "q"])
        if len(at) == 2:
            return _from_long(mdp, with_actions_filled(table, at["action"], grid), at, noun)
    names = ", ".join(mdp.space.action_name(action) for action in range(min(mdp.n_actions, 12)))
    found = ", ".join(map(cell_text, grid.header))
    raise BellmapError(
        f"the header ({found}) must name each action ({names}); mend it or remove it"
    )


def action_columns(mdp: Domain, header: RowCells) -> list[int]:
    """Return each action's column, or nothing unless the header names every action."""
    variables = variable_columns(mdp, header)
    texts = ["" if at in variables else cell_text(cell) for at, cell in enumerate(header)]
    if any(
        read_number(cell)[1] not in (NumberForm.NEUTRAL, NumberForm.BLANK, NumberForm.UNREADABLE)
        for cell in header
    ):
        return []
    inner = [
        (found[1] or found[2]) if (found := _WRAPPED.fullmatch(text)) else "" for text in texts
    ]
    for names in (inner, texts):
        named = [mdp.space.find_action(name) if name else None for name in names]
        if sorted(at for at in named if at is not None) == list(range(mdp.n_actions)):
            columns = [named.index(action) for action in range(mdp.n_actions)]
            if not all(
                isinstance(cell, str) and cell.isdigit() for cell in header
            ) or columns == sorted(columns):
                return columns
        if names[-mdp.n_actions :] == list(map(str, range(mdp.n_actions))) and len(
            names
        ) <= mdp.n_actions + max(len(variables), 1):
            return list(range(len(names) - mdp.n_actions, len(names)))
    return []


def _by_state(mdp: Domain, grid: CellGrid, values: Floats) -> StateActionMatrix:
    """Put each row of `values` with the state that the table's first column names."""
    keys = grid.column(0)
    if keys == list(map(str, range(len(values)))) and mdp.states.match("1") in (None, 1):
        return StateActionMatrix(values)
    states = _states(mdp, grid)
    _refuse_repeats(grid, states, "state")
    is_state = states >= 0
    dense = np.full((mdp.n_states, mdp.n_actions), np.nan)
    dense[states[is_state]] = values[is_state]
    strays = [StrayRow(keys[row], values[row]) for row in np.flatnonzero(~is_state)]
    return StateActionMatrix(dense, None, strays, np.isin(np.arange(mdp.n_states), states))


def _from_long(mdp: Domain, grid: CellGrid, at: dict[str, int], noun: str) -> StateActionMatrix:
    """Read rows of a state, an action and a number."""
    states = _states(mdp, grid)
    names = grid.column(at["action"])
    positions = [mdp.space.find_action(name) for name in names]
    if None in positions:
        row = positions.index(None)
        raise BellmapError(f"{grid.places[row]}: there is no action {names[row]!r}")
    actions = np.array(positions)
    is_state = states >= 0
    pairs = np.where(is_state, states * mdp.n_actions + actions, -1)
    _refuse_repeats(grid, pairs, "state and action")
    values = grid.numbers([at["q"]], noun)[:, 0]
    dense = np.full((mdp.n_states, mdp.n_actions), np.nan)
    dense[states[is_state], actions[is_state]] = values[is_state]
    strays: dict[str, StrayRow] = {}
    for row in np.flatnonzero(~is_state).tolist():
        key = cell_text(grid.rows[row][0])
        stray = strays.setdefault(key, StrayRow(key, np.full(mdp.n_actions, np.nan)))
        stray.values[actions[row]] = values[row]
    listed = np.isin(np.arange(mdp.n_states), states)
    return StateActionMatrix(dense, order_of(mdp.space, None), list(strays.values()), listed)


def _states(mdp: Domain, grid: CellGrid) -> Ints:
    """Return the state in each row's first cell, or -1 for a wall or a hand that is no state."""
    names = grid.column(0)
    found, problems = [], []
    for place, name in zip(grid.places, names, strict=True):
        try:
            found.append(-1 if (state := find_state(mdp, name)) is None else state)
        except BellmapError as problem:
            problems.append(f"{place}: {problem}")
        if len(problems) > PROBLEMS_LISTED:
            break
    if problems:
        raise BellmapError(listing(problems[:PROBLEMS_LISTED]))
    return np.array(found)


def _refuse_repeats(grid: CellGrid, keys: Ints, what: str) -> None:
    repeats = np.setdiff1d(np.flatnonzero(keys >= 0), np.unique(keys, return_index=True)[1])
    if len(repeats):
        raise BellmapError(f"{grid.places[repeats[0]]} repeats an earlier {what}")
