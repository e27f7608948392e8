"""A number for each state and action, from a table that may name either or both.

The numbers are Q-values or probabilities. A table is wide or long:

    state   run   repair            state   action   q
    new     9.1   7.5               new     run      9.1
    worn    4.0   6.2               new     repair   7.5

A wide table may lack its header, its column of states, or both.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, BellmapError, list_problems
from bellmap.model.space import MAX_ACTIONS_LISTED
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised_roles
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import NumberForm, is_number, read_number
from bellmap.parsing.sheets import is_blank
from bellmap.results.scope import Domain
from bellmap.sources.policies.misplaced import StrayRow
from bellmap.sources.policies.observed import find_state, possible_row_counts
from bellmap.sources.policies.order import Order, order_of
from bellmap.sources.policies.state_columns import (
    is_variables_header,
    variable_columns,
    with_actions_filled,
    with_state_first,
)

# A heading such as "Q(left)", "p_left", "action 2" or "left q". One of the groups is the action.
_WRAPPED_ACTION = re.compile(r"(?:q|p|action|a)[ _(\[]*(.+?)[)\]]?|(.+?)[ _]q", re.IGNORECASE)
# A text with one run of digits, such as "Q(2)". The group is the digits.
_TEXT_WITH_ONE_NUMBER = re.compile(r"^\D*(\d+)\D*$")


class StateActionMatrix(NamedTuple):
    """A table's numbers, with its columns as they stood."""

    values: Floats
    """A row for each state, with NaN where the table has nothing. If the table's rows have no
    labels, they are as they stood too."""
    order: Order | None = None
    """The action of each column, if the header names them."""
    strays: Sequence[StrayRow] = ()
    """The rows whose labels are no states."""
    is_listed: Flags | None = None
    """For each state, whether a row names it. This is None if the rows have no labels."""


def is_matrix_header(mdp: Domain, cells: RowCells) -> bool:
    """Whether a row names every action, the states' variables, or the columns action and q."""
    # Every top row of a file without a header is tried, so the plain cases are settled first.
    if len(cells) == 1 and mdp.n_actions > 1:
        return False
    if all(map(is_number, cells)) and any(map(_has_decimal_mark, cells)):
        return False
    is_long = len(cells) > 2 and recognised_roles(cells, ["action", "q"]) == {"action", "q"}
    return is_long or bool(action_columns(mdp, cells)) or is_variables_header(mdp, cells)


def is_matrix_row(cells: RowCells) -> bool:
    """Whether a row holds only numbers and empty cells, but perhaps for a label at its start."""
    value_cells = cells[1:] if len(cells) > 1 else cells
    return all(is_number(cell) or is_blank(cell) for cell in value_cells)


def read_matrix(mdp: Domain, grid: CellGrid, noun: str) -> StateActionMatrix:
    """Read a wide or a long table. `noun` is what a message calls its numbers, as "Q-value"."""
    grid = grid.without_pandas_numbering(possible_row_counts(mdp))
    if grid.header is None:
        return _read_without_header(mdp, grid, noun)

    columns = action_columns(mdp, grid.header)
    table = with_state_first(mdp, grid, taken=columns)
    if columns:
        values = grid.numbers(sorted(columns), noun, blanks=True)
        if table is None:
            matrix = StateActionMatrix(values)
        else:
            matrix = _match_rows_to_states(mdp, table, values)
        return matrix._replace(order=_order_named_by(grid.header, columns))

    if table is not None:
        column_of = find_columns(table.header or (), ["action", "q"])
        if "action" in column_of and "q" in column_of:
            table = with_actions_filled(table, column_of["action"], grid)
            return _read_long(mdp, table, column_of["action"], column_of["q"], noun)

    first_actions = range(min(mdp.n_actions, MAX_ACTIONS_LISTED))
    action_names = ", ".join(map(mdp.space.action_name, first_actions))
    headings = ", ".join(map(cell_text, grid.header))
    raise BellmapError(
        f"the header ({headings}) must name each action ({action_names}); mend it or remove it"
    )


def action_columns(mdp: Domain, header: RowCells) -> list[int]:
    """Return each action's column, or nothing unless the header names or numbers every action."""
    if any(map(_has_decimal_mark, header)):
        return []
    variables = variable_columns(mdp, header)
    headings = ["" if index in variables else cell_text(cell) for index, cell in enumerate(header)]
    is_all_digits = all(isinstance(cell, str) and cell.isdigit() for cell in header)
    action_numbers = list(map(str, range(mdp.n_actions)))
    max_state_columns = max(len(variables), 1)

    unwrapped_headings = list(map(_wrapped_action, headings))
    for names in unwrapped_headings, headings:
        columns = _columns_named(mdp, names)
        # Bare digits that are out of order, such as 1, 0, are a row of data.
        if columns and (columns == sorted(columns) or not is_all_digits):
            return columns
        # The last columns may be headed 0, 1, 2 ..., whatever the actions are called.
        first_column = len(names) - mdp.n_actions
        if names[-mdp.n_actions :] == action_numbers and first_column <= max_state_columns:
            return list(range(first_column, len(names)))
    return []


def _has_decimal_mark(cell: object) -> bool:
    """Whether a cell is a number that is written as 0.5 or 0,5 is, which shows a row of data."""
    _, form = read_number(cell)
    return form not in (NumberForm.NEUTRAL, NumberForm.BLANK, NumberForm.UNREADABLE)


def _wrapped_action(heading: str) -> str:
    """Return the "left" of a heading such as "Q(left)", or "" for a heading of another form."""
    match = _WRAPPED_ACTION.fullmatch(heading)
    if match is None:
        return ""
    return match[1] or match[2]


def _columns_named(mdp: Domain, names: Sequence[str]) -> list[int]:
    """Return where each action is among `names`, or nothing unless each is there just once."""
    action_of_column = [mdp.space.find_action(name) if name else None for name in names]
    actions_named = sorted(action for action in action_of_column if action is not None)
    if actions_named != list(range(mdp.n_actions)):
        return []
    return [action_of_column.index(action) for action in actions_named]


def _order_named_by(header: RowCells, columns: list[int]) -> Order | None:
    """Return the actions of `columns` from left to right, or None if the header only counts them.

    Headings such as Q0, Q1, Q2 do not say what the actions are, so their order stays in doubt.
    """
    numbers = [_TEXT_WITH_ONE_NUMBER.sub(r"\1", cell_text(header[column])) for column in columns]
    if columns == sorted(columns) and numbers == list(map(str, range(len(columns)))):
        return None
    return tuple(np.argsort(columns).tolist())


def _read_without_header(mdp: Domain, grid: CellGrid, noun: str) -> StateActionMatrix:
    """Read a wide table whose first column holds the states if it has one column to spare."""
    _, n_columns = grid.shape
    if n_columns != mdp.n_actions + 1:
        return StateActionMatrix(grid.numbers(range(n_columns), noun))
    values = grid.numbers(range(1, n_columns), noun, blanks=True)
    return _match_rows_to_states(mdp, grid, values)


def _match_rows_to_states(mdp: Domain, grid: CellGrid, values: Floats) -> StateActionMatrix:
    """Put each row of `values` with the state that the table's first column names."""
    keys = grid.column(0)
    # Keys 0, 1, 2 ... only count the rows, unless the state called 1 is not the second state.
    counts_rows = keys == list(map(str, range(len(values)))) and mdp.states.match("1") in (None, 1)
    roles = recognised_roles(grid.header or (), ["stage", "probability"])
    # One stage of a model may have only its first few states.
    is_part = "stage" in roles and len(values) < mdp.n_states
    if counts_rows and not is_part:
        return StateActionMatrix(values)

    states = _state_of_rows(mdp, grid)
    noun = "state"
    if "probability" in roles:
        noun = "state, as a random policy does; give the file as the policy"
    _refuse_repeats(grid, states, noun)
    is_state = states >= 0
    values_by_state = np.full((mdp.n_states, mdp.n_actions), np.nan)
    values_by_state[states[is_state]] = values[is_state]
    strays = [StrayRow(keys[row], values[row]) for row in np.flatnonzero(~is_state)]
    is_listed = np.isin(np.arange(mdp.n_states), states)
    return StateActionMatrix(values_by_state, strays=strays, is_listed=is_listed)


def _read_long(
    mdp: Domain, grid: CellGrid, action_column: int, value_column: int, noun: str
) -> StateActionMatrix:
    """Read rows of a state, which is in the first column, an action and a number."""
    states = _state_of_rows(mdp, grid)
    actions = _action_of_rows(mdp, grid, action_column)
    is_state = states >= 0
    pair_keys = np.where(is_state, states * mdp.n_actions + actions, -1)
    _refuse_repeats(grid, pair_keys, "state and action")

    values = grid.numbers([value_column], noun)[:, 0]
    values_by_state = np.full((mdp.n_states, mdp.n_actions), np.nan)
    values_by_state[states[is_state], actions[is_state]] = values[is_state]
    strays: dict[str, StrayRow] = {}
    for row in np.flatnonzero(~is_state).tolist():
        key = cell_text(grid.rows[row][0])
        if key not in strays:
            strays[key] = StrayRow(key, np.full(mdp.n_actions, np.nan))
        strays[key].values[actions[row]] = values[row]
    return StateActionMatrix(
        values_by_state,
        order=order_of(mdp.space, None),
        strays=list(strays.values()),
        is_listed=np.isin(np.arange(mdp.n_states), states),
    )


def _state_of_rows(mdp: Domain, grid: CellGrid) -> Ints:
    """Return the state in each row's first cell, or -1 for a wall or a hand that is no state."""
    states = []
    problems = []
    for place, key in zip(grid.places, grid.column(0), strict=True):
        try:
            state = find_state(mdp, key)
        except BellmapError as problem:
            problems.append(f"{place}: {problem}")
            # Each message searches the states for a suggestion, so only those to be shown are made.
            if len(problems) == PROBLEMS_LISTED:
                break
        else:
            states.append(-1 if state is None else state)
    if problems:
        raise BellmapError(list_problems(problems))
    return np.array(states)


def _action_of_rows(mdp: Domain, grid: CellGrid, column: int) -> Ints:
    """Return the position of the action in each row, refusing the first that is unknown."""
    names = grid.column(column)
    actions = [mdp.space.find_action(name) for name in names]
    if None in actions:
        row = actions.index(None)
        raise BellmapError(f"{grid.places[row]}: there is no action {names[row]!r}")
    return np.array(actions)


def _refuse_repeats(grid: CellGrid, keys: Ints, noun: str) -> None:
    """Refuse the first row that has the key of an earlier one. The key -1 may be repeated."""
    _, first_rows = np.unique(keys, return_index=True)
    repeated_rows = np.setdiff1d(np.flatnonzero(keys >= 0), first_rows)
    if len(repeated_rows):
        raise BellmapError(f"{grid.places[repeated_rows[0]]} repeats an earlier {noun}")
