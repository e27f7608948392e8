"""A number for each state and action, from a table that may name either or both."""

import re
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, BellmapError, listing
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import columns_of, recognised
from bellmap.parsing.numbers import Form, read_number
from bellmap.parsing.sheets import as_typed
from bellmap.results.value_table import Domain
from bellmap.sources.policies.observed import row_counts, state_named
from bellmap.sources.policies.order import Order, order_of

_LONG = "state", "action", "q"
_WRAPPED = re.compile(r"(?:q|p|action|a)[ _(\[]*(.+?)[)\]]?|(.+?)[ _]q", re.IGNORECASE)


def is_matrix_header(mdp: Domain, cells: RowCells) -> bool:
    """Whether a row names every action, or else the columns state, action and q."""
    return len(recognised(cells, _LONG)) == len(_LONG) or bool(action_columns(mdp, cells))


def is_numbers(cells: RowCells) -> bool:
    """Whether a row is numbers, but perhaps for a label at its start."""
    numeric = [read_number(cell)[1] <= Form.BLANK for cell in cells]
    return all(numeric[1:]) and (len(cells) > 1 or numeric[0])


class Matrix(NamedTuple):
    """A row for each state, with NaN where the table has nothing, and its columns as they stood."""

    values: Floats
    order: Order | None = None
    """The action of each column, if the header names them."""


def matrix_of(mdp: Domain, grid: CellGrid, noun: str) -> Matrix:
    """Read a table of `noun`s; rows without labels stay as they stand."""
    grid = grid.unnumbered(row_counts(mdp))
    width = grid.shape[1]
    if grid.header is None:
        if width != mdp.n_actions + 1:
            return Matrix(grid.numbers(range(width), noun))
        return Matrix(_by_state(mdp, grid, [0], grid.numbers(range(1, width), noun, blanks=True)))
    if columns := action_columns(mdp, grid.header):
        values = grid.numbers(sorted(columns), noun, blanks=True)
        values = _by_state(mdp, grid, _state_columns(grid.header, columns), values)
        digits = [re.sub(r"^\D*(\d+)\D*$", r"\1", as_typed(grid.header[at])) for at in columns]
        counted = columns == sorted(columns) and digits == list(map(str, range(len(columns))))
        return Matrix(values, None if counted else tuple(np.argsort(columns).tolist()))
    if len(at := columns_of(grid.header, _LONG)) == len(_LONG):
        return Matrix(_from_long(mdp, grid, at, noun), order_of(mdp.space, None))
    names = ", ".join(mdp.space.action_name(action) for action in range(min(mdp.n_actions, 12)))
    found = ", ".join(map(as_typed, grid.header))
    raise BellmapError(
        f"the header ({found}) must name each action ({names}); mend it or remove it"
    )


def action_columns(mdp: Domain, header: RowCells) -> list[int]:
    """Return each action's column, or nothing unless the header names every action."""
    texts = [as_typed(cell) for cell in header]
    if any(
        read_number(cell)[1] not in (Form.NEUTRAL, Form.BLANK, Form.UNREADABLE) for cell in header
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
        if (
            names[-mdp.n_actions :] == list(map(str, range(mdp.n_actions)))
            and len(names) <= mdp.n_actions + 1
        ):
            return list(range(len(names) - mdp.n_actions, len(names)))
    return []


def _state_columns(header: RowCells, taken: list[int]) -> list[int]:
    at = columns_of(
        [cell if place not in taken else "" for place, cell in enumerate(header)],
        ["state", "row", "col"],
    )
    if "state" in at:
        return [at["state"]]
    return [at["row"], at["col"]] if len(at) == 2 else [0] * (0 not in taken)


def _by_state(mdp: Domain, grid: CellGrid, columns: list[int], values: Floats) -> Floats:
    counted = columns == [0] and grid.column(0) == list(map(str, range(len(values))))
    if not columns or (counted and mdp.states.match("1") in (None, 1)):
        return values
    states = _states(mdp, grid, columns)
    _refuse_repeats(grid, states, "state")
    dense = np.full((mdp.n_states + 1, mdp.n_actions), np.nan)
    dense[states] = values
    return dense[:-1]


def _from_long(mdp: Domain, grid: CellGrid, at: dict[str, int], noun: str) -> Floats:
    states = _states(mdp, grid, [at["state"]])
    names = grid.column(at["action"])
    actions = [mdp.space.find_action(name) for name in names]
    if None in actions:
        row = actions.index(None)
        raise BellmapError(f"{grid.places[row]}: there is no action {names[row]!r}")
    _refuse_repeats(
        grid,
        np.where(states < 0, -1, states * mdp.n_actions + np.array(actions)),
        "state and action",
    )
    dense = np.full((mdp.n_states + 1, mdp.n_actions), np.nan)
    dense[states, np.array(actions)] = grid.numbers([at["q"]], noun)[:, 0]
    return dense[:-1]


def _states(mdp: Domain, grid: CellGrid, columns: list[int]) -> Ints:
    """Return each row's state. Blackjack's tables may list hands that are none, which get -1."""
    names = [",".join(parts) for parts in zip(*map(grid.column, columns), strict=True)]
    found, problems = [], []
    for place, name in zip(grid.places, names, strict=True):
        try:
            found.append(-1 if (state := state_named(mdp, name)) is None else state)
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
