"""Finding the state in a table of a policy or of Q-values, where it may fill several columns.

`with_state_first` brings every table to one form, so that its readers need know only that:

    age   health   action           state        action
    1     good     wait       ->    (1, good)    wait
          ill      treat            (1, ill)     treat
"""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label, Labels
from bellmap.model.variables import Variable
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised_roles
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.sheets import is_blank
from bellmap.results.scope import Domain

_ROLES_OTHER_THAN_STATE = "action", "probability", "stage", "q"
_MAP_VARIABLES = "row", "col"
_DIGIT_OF_TRUTH_VALUE = {"false": "0", "no": "0", "true": "1", "yes": "1"}


def variable_columns(mdp: Domain, header: RowCells) -> list[int]:
    """Return the column of each of the states' variables, or nothing unless all have one."""
    column_of_variable = _columns_by_variable(mdp, header)
    if len(column_of_variable) != len(_variable_names(mdp)):
        return []
    return list(column_of_variable.values())


def is_variables_header(mdp: Domain, cells: RowCells) -> bool:
    """Whether a row names each of the states' variables, and something more."""
    columns = variable_columns(mdp, cells)
    if not columns:
        return False
    headings = [cell for cell in cells if not is_blank(cell)]
    return len(headings) > len(columns)


def grid_of_frame(mdp: Domain, frame: Any) -> CellGrid:
    """Take a DataFrame, whose state may be in its columns, in its index, or in both."""
    index_names = list(frame.index.names)
    if index_names == [None] and variable_columns(mdp, list(frame.columns)):
        # The columns give the state, so the index is only what sorting or filtering left behind.
        return CellGrid.of_frame(frame.reset_index(drop=True))

    headings = [*index_names, *frame.columns]
    names_state = "state" in map(plain_name, index_names) or variable_columns(mdp, headings)
    index_can_be_columns = None not in index_names and len(set(headings)) == len(headings)
    if names_state and index_can_be_columns:
        return CellGrid.of_frame(frame.reset_index())
    return CellGrid.of_frame(frame)


def with_state_first(mdp: Domain, grid: CellGrid, taken: Collection[int] = ()) -> CellGrid | None:
    """Return the table with one first column, headed state, in place of those that give the state.

    The columns `taken` hold something else. Labels that are written once for each group of rows
    are repeated. A table without a state column gives None.
    """
    header = grid.header or ()
    columns = _find_state_columns(mdp, grid, taken)
    if not columns:
        return None
    if len(columns) > 1 or columns == variable_columns(mdp, header):
        states = _states_from_variables(mdp, grid, columns)
    else:
        states = grid.filled_down(columns[0]).column(columns[0])

    other_columns = [column for column in range(len(header)) if column not in columns]
    rows: list[RowCells] = [
        [state, *(row[column] for column in other_columns)]
        for state, row in zip(states, grid.rows, strict=True)
    ]
    headings = ["state", *(header[column] for column in other_columns)]
    return dataclasses.replace(grid, header=headings, rows=rows)


def with_actions_filled(table: CellGrid, column: int, original: CellGrid) -> CellGrid:
    """Repeat the actions, in `column`, of a table that writes each once for a group of states.

    An empty cell may also mean that nothing is played. So the actions must have been the first
    column of the `original` table, and none may be written twice running.
    """
    if not table.header or not original.header:
        return table
    if table.header[column] != original.header[0]:
        return table
    neighbours = itertools.pairwise(table.column(column))
    if any(action and action == action_above for action_above, action in neighbours):
        return table
    return table.filled_down(column)


def _variable_names(mdp: Domain) -> tuple[str, ...]:
    """Return the names of the states' variables, or nothing if they have none."""
    if mdp.space.variable_names:
        return mdp.space.variable_names
    return _MAP_VARIABLES if mdp.layout else ()


def _columns_by_variable(mdp: Domain, header: RowCells) -> dict[str, int]:
    """Return the column of each variable that has one: by its exact name, or else its plain one."""
    headings = [cell_text(cell) for cell in header]
    # The words "column" and "col" count as the same, unless the header has both.
    plain_headings = [plain_name(cell) for cell in header]
    if "col" not in plain_headings:
        plain_headings = ["col" if heading == "column" else heading for heading in plain_headings]

    column_of_variable = {}
    for name in _variable_names(mdp):
        plain_variable = plain_name(name)
        if plain_variable == "column":
            plain_variable = "col"
        if name in headings:
            column_of_variable[name] = headings.index(name)
        elif plain_variable and plain_headings.count(plain_variable) == 1:
            column_of_variable[name] = plain_headings.index(plain_variable)
    return column_of_variable


def _find_state_columns(mdp: Domain, grid: CellGrid, taken: Collection[int]) -> list[int]:
    """Find the state by its variables' headings, by its own, or else by what a column holds."""
    header = ["" if column in taken else cell for column, cell in enumerate(grid.header or ())]
    # A column that is headed state wins over the variables, unless it is one of them.
    variables = variable_columns(mdp, header)
    headed_state = {column for column, cell in enumerate(header) if plain_name(cell) == "state"}
    if variables and headed_state <= set(variables):
        return variables
    column_of_role = find_columns(header, ["state"])
    if "state" in column_of_role:
        return [column_of_role["state"]]

    free_columns = [
        column
        for column, cell in enumerate(header)
        if column not in taken and not recognised_roles([cell], _ROLES_OTHER_THAN_STATE)
    ]
    for column in free_columns:
        labels = set(grid.column(column)) - {""}
        if labels and None not in map(mdp.states.match, labels):
            return [column]

    refuse_missing_variables(mdp, header)
    if not _variable_names(mdp) and len(free_columns) == len(mdp.space.variables):
        # Variables without names can only be given in their order.
        return free_columns
    # The first likely column is taken. Any of its labels that are no states are refused by row.
    if free_columns:
        return free_columns[:1]
    if 0 in taken or plain_name(header[0]) == "action":
        return []
    return [0]


def refuse_missing_variables(mdp: Domain, header: RowCells) -> None:
    """Refuse a header that names some of the states' variables, given that it lacks others."""
    column_of_variable = _columns_by_variable(mdp, header)
    if not column_of_variable:
        return
    names = _variable_names(mdp)
    missing_names = [name for name in names if name not in column_of_variable]
    raise BellmapError(
        f"a state is ({', '.join(names)}), but no column is headed {' or '.join(missing_names)}"
    )


def _states_from_variables(mdp: Domain, grid: CellGrid, columns: Sequence[int]) -> list[str]:
    """Return the state that each row's `columns` name, or else those cells joined by commas."""
    variables = variables_of(mdp)
    # A state such as "scrapped" has no variables, and is written alone in one of the columns.
    plain_states = Labels(mdp.states.at((variables[0].codes < 0).nonzero()[0]))

    states = []
    cells_of_row: dict[int, tuple[str, ...]] = {}
    cells_above = ("",) * len(columns)
    for row, cells in enumerate(zip(*map(grid.column, columns), strict=True)):
        has_one_cell = cells.count("") == len(cells) - 1
        if has_one_cell and plain_states.match("".join(cells)) is not None:
            states.append("".join(cells))
            continue
        # An empty cell continues the group of rows above it.
        cells = tuple(cell or above for cell, above in zip(cells, cells_above, strict=True))
        cells_of_row[row] = cells
        cells_above = cells
        states.append(",".join(cells))
    if len(variables) != len(columns) or not cells_of_row:
        return states

    # Matching each variable apart finds more states, since a cell may then say "yes" for 1.
    cells_by_variable = zip(*cells_of_row.values(), strict=True)
    codes_by_variable = [
        codes_of_cells(mdp, variable, cells)
        for variable, cells in zip(variables, cells_by_variable, strict=True)
    ]
    state_of_codes = _states_by_codes(mdp, variables)
    for row, codes in zip(cells_of_row, zip(*codes_by_variable, strict=True), strict=True):
        if codes in state_of_codes:
            states[row] = label_text(state_of_codes[codes])
    return states


def variables_of(mdp: Domain) -> Sequence[Variable]:
    """Return the states' variables. On a map, they are the row and the column unless named."""
    if mdp.layout is None or mdp.space.variable_names:
        return mdp.space.variables
    axes = zip(_MAP_VARIABLES, mdp.layout.shape, mdp.layout.cell_of.T, strict=True)
    return [Variable(name, range(size), codes) for name, size, codes in axes]


def _states_by_codes(mdp: Domain, variables: Sequence[Variable]) -> dict[tuple[int, ...], Label]:
    """Return each state under its variables' codes, but for one that is observed as another."""
    codes_of_states = zip(*(variable.codes.tolist() for variable in variables), strict=True)
    return {
        codes: state
        for codes, state in zip(codes_of_states, mdp.states, strict=True)
        if state not in mdp.space.observed_as
    }


def codes_of_cells(mdp: Domain, variable: Variable, cells: Sequence[str]) -> list[int | None]:
    """Return each cell's code, which is its position among a variable's values, or None."""
    values = Labels(variable.values)
    code_of_cell = {}
    for cell in set(cells):
        code = values.match(cell)
        digits = _DIGIT_OF_TRUTH_VALUE.get(cell.casefold(), cell)
        if code is None and digits.isdecimal():
            # Taxi's own `decode` gives a stand by its code, and not by its name.
            code = int(digits) if mdp.space.decoded else values.find(int(digits))
        code_of_cell[cell] = code
    return [code_of_cell[cell] for cell in cells]
