"""Finding the state in a table of a policy or of Q-values, where it may fill several columns."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.model.labels import Labels
from bellmap.model.variables import Variable
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised
from bellmap.parsing.sheets import cell_text, is_blank, plain_name
from bellmap.results.value_table import Domain

_OTHER_ROLES = "action", "probability", "stage", "q"
_CELL_VARIABLES = "row", "col"
_TRUTH_VALUES = {"false": "0", "no": "0", "true": "1", "yes": "1"}


def variable_columns(mdp: Domain, header: RowCells) -> list[int]:
    """Return the column of each of the states' variables, or nothing unless all have one."""
    columns = _columns_by_variable(mdp, header)
    return list(columns.values()) if len(columns) == len(_variable_names(mdp)) else []


def is_variables_header(mdp: Domain, cells: RowCells) -> bool:
    """Whether a row names each of the states' variables, and something more."""
    columns = variable_columns(mdp, cells)
    return 0 < len(columns) < sum(not is_blank(cell) for cell in cells)


def grid_of_frame(mdp: Domain, frame: Any) -> CellGrid:
    """Take a DataFrame, whose state may be in its columns, in its index, or in both."""
    levels = list(frame.index.names)
    headings = [*levels, *frame.columns]
    if variable_columns(mdp, list(frame.columns)) and levels == [None]:
        return CellGrid.of_frame(frame.reset_index(drop=True))
    names_state = "state" in map(plain_name, levels) or variable_columns(mdp, headings)
    if names_state and None not in levels and len(set(headings)) == len(headings):
        return CellGrid.of_frame(frame.reset_index())
    return CellGrid.of_frame(frame)


def with_state_first(mdp: Domain, grid: CellGrid, taken: Collection[int] = ()) -> CellGrid | None:
    """Return the table with one first column, headed state, in place of those that give the state.

    The columns `taken` hold something else. Labels that are written once for each group of rows
    are repeated. A table without a state column gives None.
    """
    header = grid.header or ()
    columns = _state_columns(mdp, grid, taken)
    if not columns:
        return None
    if len(columns) > 1 or columns == variable_columns(mdp, header):
        states = _states_of_parts(mdp, list(zip(*map(grid.column, columns), strict=True)))
    else:
        states = grid.filled_down(columns[0]).column(columns[0])
    others = [column for column in range(len(header)) if column not in columns]
    rows: list[RowCells] = [
        [state, *(row[column] for column in others)]
        for state, row in zip(states, grid.rows, strict=True)
    ]
    headings = ["state", *(header[column] for column in others)]
    return dataclasses.replace(grid, header=headings, rows=rows)


def with_actions_filled(table: CellGrid, column: int, original: CellGrid) -> CellGrid:
    """Repeat the actions of a table that writes each once, for a group of states.

    An empty cell may also mean that nothing is played. So the actions must have been the first
    column of the `original` table, and none may be written twice running.
    """
    if not table.header or not original.header or table.header[column] != original.header[0]:
        return table
    pairs = itertools.pairwise(table.column(column))
    repeats = any(action and action == above for above, action in pairs)
    return table if repeats else table.filled_down(column)


def _variable_names(mdp: Domain) -> tuple[str, ...]:
    return mdp.space.variable_names or (_CELL_VARIABLES if mdp.layout else ())


def _columns_by_variable(mdp: Domain, header: RowCells) -> dict[str, int]:
    headings = [plain_name(cell) for cell in header]
    headings = ["col" if name == "column" and "col" not in headings else name for name in headings]
    texts = [cell_text(cell) for cell in header]
    columns = {}
    for name in _variable_names(mdp):
        plain = "col" if plain_name(name) == "column" else plain_name(name)
        if name in texts:
            columns[name] = texts.index(name)
        elif plain and headings.count(plain) == 1:
            columns[name] = headings.index(plain)
    return columns


def _state_columns(mdp: Domain, grid: CellGrid, taken: Collection[int]) -> list[int]:
    """Find the state by its heading, by its variables' headings, or else by what a column holds."""
    header = ["" if at in taken else cell for at, cell in enumerate(grid.header or ())]
    variables = variable_columns(mdp, header)
    whole = [at for at, cell in enumerate(header) if plain_name(cell) == "state"]
    if variables and set(whole) <= set(variables):
        return variables
    named = find_columns(header, ["state"])
    if named:
        return [named["state"]]
    others = [
        column
        for column, cell in enumerate(header)
        if column not in taken and not recognised([cell], _OTHER_ROLES)
    ]
    for column in others:
        labels = set(grid.column(column)) - {""}
        if labels and None not in map(mdp.states.match, labels):
            return [column]
    present = _columns_by_variable(mdp, header)
    if present:
        missing = [name for name in _variable_names(mdp) if name not in present]
        raise BellmapError(
            f"a state is ({', '.join(_variable_names(mdp))}), but no column is headed "
            f"{' or '.join(missing)}"
        )
    if not _variable_names(mdp) and len(others) == len(mdp.space.variables):
        # Variables without names can only be given in their order.
        return others
    if others or 0 in taken or plain_name(header[0]) == "action":
        return others[:1]
    return [0]


def _states_of_parts(mdp: Domain, rows: Sequence[tuple[str, ...]]) -> list[str]:
    """Return the state that each row of variables names, or else its cells joined by commas."""
    variables = _variables(mdp)
    # A state such as "scrapped" has no parts, and is written alone.
    wholes = Labels(mdp.states.at((variables[0].codes < 0).nonzero()[0]))
    states = []
    above = ("",) * len(rows[0])
    completed: dict[int, tuple[str, ...]] = {}
    for at, cells in enumerate(rows):
        states.append("".join(cells))
        if cells.count("") == len(cells) - 1 and wholes.match(states[-1]) is not None:
            continue
        above = tuple(cell or earlier for cell, earlier in zip(cells, above, strict=True))
        completed[at] = above
        states[-1] = ",".join(above)
    if len(variables) != len(above):
        return states
    columns = zip(*completed.values(), strict=True)
    codes = [_codes(mdp, *pair) for pair in zip(variables, columns, strict=False)]
    state_codes = zip(*(variable.codes.tolist() for variable in variables), strict=True)
    state_of = {
        parts: state
        for parts, state in zip(state_codes, mdp.states, strict=True)
        if state not in mdp.space.observed_as
    }
    for at, parts in zip(completed, zip(*codes, strict=True), strict=True):
        if parts in state_of:
            states[at] = printed(state_of[parts])
    return states


def _variables(mdp: Domain) -> Sequence[Variable]:
    if mdp.layout is None or mdp.space.variable_names:
        return mdp.space.variables
    sides = zip(_CELL_VARIABLES, mdp.layout.shape, mdp.layout.cell_of.T, strict=True)
    return [Variable(name, range(size), codes) for name, size, codes in sides]


def _codes(mdp: Domain, variable: Variable, cells: Sequence[str]) -> list[int | None]:
    """Return the position of each cell among a variable's values."""
    values = Labels(variable.values)
    code_of = {}
    for cell in set(cells):
        code = values.match(cell)
        digits = _TRUTH_VALUES.get(cell.casefold(), cell)
        if code is None and digits.isdecimal():
            # Taxi's own `decode` gives its stands by number.
            code = int(digits) if mdp.space.decoded else values.find(int(digits))
        code_of[cell] = code
    return [code_of[cell] for cell in cells]
