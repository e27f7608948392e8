"""A policy from a table: states beside their actions, a list of actions, or probabilities.

The header says which of these a table is. If there is none, its shape and its cells must.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError, list_problems
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised_roles
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.numbers import NumberForm, is_number, read_number
from bellmap.parsing.sheets import is_blank
from bellmap.sources.policies.matrix import StateActionMatrix, action_columns, read_matrix
from bellmap.sources.policies.misplaced import refuse_stray_keys
from bellmap.sources.policies.observed import find_state, possible_row_counts
from bellmap.sources.policies.state_columns import (
    is_variables_header,
    variable_columns,
    with_actions_filled,
    with_state_first,
)

# For each state, the probability of each action that is listed for it.
_Probabilities = dict[Label, dict[Label, float]]


class _PolicyColumns(NamedTuple):
    """The positions of the columns of a table that lists states beside their actions."""

    state: int
    action: int
    probability: int | None = None
    stage: int | None = None


def is_policy_header(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row heads a policy: it names the states, their variables, or every action."""
    n_words = sum(1 for cell in cells if not is_blank(cell) and not is_number(cell))
    roles = recognised_roles(cells, ["state", "action"])
    if roles == {"state", "action"}:
        return True
    # A state may be called "origin", say, so a row that ends in a choice is taken for data.
    if "state" in roles and n_words > 1 and not _ends_in_choice(mdp, cells):
        return True
    if n_words > 0 and action_columns(mdp, cells):
        return True
    return is_variables_header(mdp, cells)


def is_policy_row(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row ends in an action or a number, or has an action first and a state last."""
    if _ends_in_choice(mdp, cells):
        return True
    starts_with_action = mdp.space.find_action(cell_text(cells[0])) is not None
    return starts_with_action and mdp.states.match(cell_text(cells[-1])) is not None


def _ends_in_choice(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row ends in an action or a number, as a policy's rows do."""
    last_cell = cell_text(cells[-1])
    return mdp.space.find_action(last_cell) is not None or is_number(last_cell)


def policies_by_stage(mdp: MDP, grid: CellGrid) -> list[Any]:
    """Return a mapping, an array or a matrix for each stage. Most tables have just one stage."""
    row_counts = possible_row_counts(mdp)
    if mdp.layout:
        # The actions may be laid out as the map is.
        row_counts.append(mdp.layout.shape[0])
    grid = grid.without_pandas_numbering(row_counts)
    if grid.header is None:
        return _read_without_header(mdp, grid)

    if _has_column_per_action(mdp, grid.header):
        matrix = read_matrix(mdp, grid, "probability")
        # An empty cell is a probability of 0.
        return [StateActionMatrix(np.nan_to_num(matrix.values), matrix.order)]

    table = with_state_first(mdp, grid)
    if table is None or table.header is None:
        raise BellmapError("no column holds the states; head one with the word state")
    optional_columns = find_columns(table.header, ["probability", "stage"])
    columns = _PolicyColumns(
        state=0,
        action=_find_action_column(mdp, table, taken=[0, *optional_columns.values()]),
        probability=optional_columns.get("probability"),
        stage=optional_columns.get("stage"),
    )
    return _read_rows(mdp, with_actions_filled(table, columns.action, grid), columns)


def _has_column_per_action(mdp: MDP, header: RowCells) -> bool:
    """Whether a header names every action, and has no one column for the action to play."""
    variables = variable_columns(mdp, header)
    other_headings = [cell for column, cell in enumerate(header) if column not in variables]
    if recognised_roles(other_headings, ["action"]):
        return False
    return bool(action_columns(mdp, header))


def _find_action_column(mdp: MDP, grid: CellGrid, taken: Collection[int]) -> int:
    """Find the column of actions among those that are not `taken`, by the surest sign there is."""
    header = grid.header or ()
    free_columns = [column for column in range(len(header)) if column not in taken]
    if len(free_columns) == 1:
        return free_columns[0]

    candidates = [column for column in free_columns if plain_name(header[column]) == "action"]
    if not candidates:
        candidates = [column for column in free_columns if _holds_actions(mdp, grid, column)]
    if not candidates:
        # A heading such as "decision" or "choice" will do.
        candidates = [
            column for column in free_columns if recognised_roles([header[column]], ["action"])
        ]
    if len(candidates) == 1:
        return candidates[0]

    if candidates:
        headings = " and ".join(repr(cell_text(header[column])) for column in candidates)
        cause = f"{headings} both hold actions"
    else:
        cause = "no column holds the actions"
    raise BellmapError(f"{cause}; head the one to use with just the word action")


def _holds_actions(mdp: MDP, grid: CellGrid, column: int) -> bool:
    names = set(grid.column(column)) - {""}
    return bool(names) and None not in map(mdp.space.find_action, names)


def _read_without_header(mdp: MDP, grid: CellGrid) -> list[Any]:
    """Read a table by the first layout that its shape and its cells fit."""
    n_rows, n_columns = grid.shape
    is_map = mdp.layout is not None and grid.shape == mdp.layout.shape
    if n_columns == 2:
        if _starts_with_distinct_states(mdp, grid):
            return _read_rows(mdp, grid, _PolicyColumns(state=0, action=1))
        if not is_map and _has_words_then_states(mdp, grid):
            return _read_rows(mdp, grid, _PolicyColumns(state=1, action=0))

    is_list = n_rows == 1 or n_columns == 1
    if is_list or is_map:
        actions = np.array([list(map(_read_action, row)) for row in grid.rows], object)
        return [actions.ravel() if is_list else actions]
    if n_rows in possible_row_counts(mdp) and n_columns == mdp.n_actions:
        return [grid.numbers(range(n_columns), "probability")]
    if n_columns == 2:
        # Some states are repeated, stray or unknown, and reading the rows will tell which.
        return _read_rows(mdp, grid, _PolicyColumns(state=0, action=1))
    raise BellmapError(
        f"it has {n_rows:,} rows of {n_columns} cells; give a policy the columns state and action"
    )


def _starts_with_distinct_states(mdp: MDP, grid: CellGrid) -> bool:
    states = set(map(mdp.states.match, grid.column(0)))
    return None not in states and len(states) == len(grid.rows)


def _has_words_then_states(mdp: MDP, grid: CellGrid) -> bool:
    if any(is_number(row[0]) for row in grid.rows):
        return False
    return None not in map(mdp.states.match, grid.column(-1))


def _read_action(cell: object) -> int | str | None:
    """Return a cell as a whole number if it is one, or else as text, or None if it is empty."""
    value, form = read_number(cell)
    if form < NumberForm.BLANK and value.is_integer():
        return int(value)
    return cell_text(cell) or None


def _read_rows(mdp: MDP, grid: CellGrid, columns: _PolicyColumns) -> list[dict[Label, Any]]:
    """Read rows of a state and an action, and return the states' choices at each stage.

    The faulty rows are refused together. A row for a terminal state, or without an action, is
    passed over.
    """
    space = mdp.space
    keys = grid.column(columns.state)
    rows = zip(
        grid.places,
        keys,
        grid.column(columns.action),
        _probability_of_rows(grid, columns.probability),
        stage_of_rows(grid, columns.stage),
        strict=True,
    )

    policy_of_stage: dict[float, _Probabilities] = defaultdict(dict)
    # A dictionary keeps each key once, and in order.
    stray_keys: dict[str, None] = {}
    problems = []
    for place, key, action_name, probability, stage in rows:
        try:
            if not math.isfinite(stage):
                raise BellmapError(f"the stage {stage} is not a finite number")
            position = find_state(mdp, key)
            if position is None:
                stray_keys[key] = None
                continue
            if space.terminal[position] or not action_name:
                continue
            state = mdp.states[position]
            pair = space.locate_pair(position, action_name)
            action = mdp.actions[space.pair_action[pair]]
            choice = policy_of_stage[stage].setdefault(state, {})
            if columns.probability is not None:
                choice[action] = probability + choice.get(action, 0)
            else:
                choice[action] = probability
                if len(choice) > 1:
                    raise BellmapError(f"state {in_prose(state)} already has another action")
        except BellmapError as problem:
            problems.append(f"{place}: {problem}")
    if problems:
        raise BellmapError(list_problems(problems))
    refuse_stray_keys(mdp, list(stray_keys), n_listed=len(set(keys)) - len(stray_keys))

    if not policy_of_stage:
        return [{}]
    stages = sorted(policy_of_stage)
    if columns.stage is not None and mdp.staging is not None:
        stages = _stages_over_horizon(mdp, stages)
    return [_as_choices(policy_of_stage[stage]) for stage in stages]


def _stages_over_horizon(mdp: MDP, listed: list[float]) -> list[float]:
    """Return the table's number for each stage of a model that varies by stage.

    A stage in which no state acts needs no rows. If all have rows, they may count from any number.
    """
    assert mdp.horizon is not None
    first = listed[0] if len(listed) == mdp.horizon else 0.0
    stages = [first + stage for stage in range(mdp.horizon)]
    if not set(listed) <= set(stages):
        raise BellmapError(
            f"the policy's stages run from {listed[0]:g} to {listed[-1]:g}, but the model's are "
            f"0, 1, 2 and so on, for a horizon of {mdp.horizon:,}"
        )
    return stages


def _probability_of_rows(grid: CellGrid, column: int | None) -> list[float]:
    if column is None:
        return [1] * len(grid.rows)
    return list(grid.numbers([column], "probability")[:, 0].tolist())


def stage_of_rows(grid: CellGrid, column: int | None) -> list[float]:
    """Return each row's stage, which may be written once for a group of rows."""
    if column is None:
        return [0] * len(grid.rows)
    return list(grid.filled_down(column).numbers([column], "stage")[:, 0].tolist())


def _as_choices(policy: _Probabilities) -> dict[Label, Any]:
    """Give each action that is certain without its probability, so that it is read in bulk."""
    choices = {}
    for state, probabilities in policy.items():
        is_certain = list(probabilities.values()) == [1]
        choices[state] = next(iter(probabilities)) if is_certain else probabilities
    return choices
