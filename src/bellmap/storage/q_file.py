"""Reading a Q-table that somebody saved."""

import re
from pathlib import Path

import numpy as np

from bellmap.core.arrays import Floats, Ints
from bellmap.core.errors import BellmapError, listing, naming_file
from bellmap.core.files import PathLike
from bellmap.core.model import MDP
from bellmap.core.q_table import table_of_q
from bellmap.core.reading.headers import columns_of, recognised
from bellmap.core.reading.numbers import Form, read_number
from bellmap.core.reading.sheets import as_typed
from bellmap.storage.cell_grid import CellGrid, Cells, read_grid, read_npy

_LONG = "state", "action", "q"


def read_q(mdp: MDP, path: PathLike) -> Floats:
    """Return a states x actions array from a .npy, .csv, .tsv or .xlsx file, for `audit(q=...)`.

    A table has a row for each state and a column for each action: in the model's order, or
    named by a header and a first column. Rows of state, action and q also do.
    """
    with naming_file(path):
        if Path(path).suffix.lower() == ".npy":
            return table_of_q(mdp, read_npy(path)).Q
        grid = read_grid(path, lambda cells: _is_header(mdp, cells), _is_numbers)
        return table_of_q(mdp, _dense(mdp, grid)).Q


def _dense(mdp: MDP, grid: CellGrid) -> Floats:
    width = len(grid.rows[0])
    if grid.header is None:
        if width == mdp.n_actions + 1 and _counts_up(mdp, grid):
            return grid.numbers(range(1, width), "Q-value")
        return grid.numbers(range(width), "Q-value")
    dense = np.full((mdp.n_states, mdp.n_actions), np.nan)
    columns = _action_columns(mdp, grid.header)
    if not columns:
        at = columns_of(grid.header, _LONG)
        states = _states(mdp, grid, at["state"])
        for state, row, value in zip(
            states, grid.rows, grid.numbers([at["q"]], "Q-value"), strict=True
        ):
            if not mdp.space.terminal[state]:
                pair = mdp.space.locate_pair(state, as_typed(row[at["action"]]))
                dense[state, mdp.space.pair_action[pair]] = value[0]
        return dense
    values = grid.numbers(columns, "Q-value", blanks=True)
    unnamed_first = None if 0 in columns else 0
    state_column = columns_of(grid.header, ["state"]).get("state", unnamed_first)
    if (
        state_column is None
        or state_column in columns
        or (state_column == 0 and _counts_up(mdp, grid))
    ):
        return values
    states = _states(mdp, grid, state_column)
    if len(set(states.tolist())) < len(states):
        raise BellmapError("a state has more than one row")
    dense[states] = values
    return dense


def _is_header(mdp: MDP, cells: Cells) -> bool:
    return len(recognised(cells, _LONG)) == len(_LONG) or bool(_action_columns(mdp, cells))


def _is_numbers(cells: Cells) -> bool:
    numeric = [read_number(cell)[1] < Form.BLANK for cell in cells]
    return 2 * sum(numeric) > len(numeric)


def _action_columns(mdp: MDP, header: Cells) -> list[int]:
    """Return each action's column, or nothing unless the header names every action."""
    texts = [as_typed(cell) for cell in header]
    wrapped = [re.fullmatch(r"(?i)(?:q|action|a)[ _(\[]*(.+?)[)\]]?", text) for text in texts]
    in_order = [str(position) for position in range(mdp.n_actions)]
    for names in ([each[1] if each else "" for each in wrapped], texts):
        named = [mdp.space.find_action(name) if name else None for name in names]
        # "1.0" is a Q-value, even though it would match the action 1.
        named = [
            None if re.fullmatch(r"\d+\.0", name) else at
            for name, at in zip(names, named, strict=True)
        ]
        if sorted(at for at in named if at is not None) == list(range(mdp.n_actions)):
            columns = [named.index(action) for action in range(mdp.n_actions)]
            if not all(text.isdigit() for text in texts) or columns == sorted(columns):
                return columns
        if names[-mdp.n_actions :] == in_order and len(names) <= mdp.n_actions + 1:
            return list(range(len(names) - mdp.n_actions, len(names)))
    return []


def _counts_up(mdp: MDP, grid: CellGrid) -> bool:
    """Whether the first column only numbers the rows, as pandas' index does."""
    numbered = [as_typed(row[0]) for row in grid.rows] == [str(n) for n in range(len(grid.rows))]
    return numbered and mdp.states.match("1") in (None, 1)


def _states(mdp: MDP, grid: CellGrid, column: int) -> Ints:
    found = [mdp.states.match(as_typed(row[column])) for row in grid.rows]
    unknown = [
        f"{place}: there is no state {as_typed(row[column])!r}"
        for place, row, state in zip(grid.places, grid.rows, found, strict=True)
        if state is None
    ]
    if unknown:
        raise BellmapError(listing(unknown))
    return np.array(found)
