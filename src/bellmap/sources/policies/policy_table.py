"""A policy from a table: states beside their actions, a list of actions, or probabilities."""

from collections import defaultdict
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, listing
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.headers import find_columns, recognised
from bellmap.parsing.numbers import NumberForm, read_number
from bellmap.parsing.sheets import cell_text, plain_name
from bellmap.sources.policies.matrix import StateActionMatrix, action_columns, read_matrix
from bellmap.sources.policies.misplaced import refuse_stray_keys
from bellmap.sources.policies.observed import find_state, possible_row_counts
from bellmap.sources.policies.state_columns import (
    is_variables_header,
    variable_columns,
    with_actions_filled,
    with_state_first,
)


def is_policy_header(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row heads a policy: it names states and actions, or every action."""
    words = [cell for cell in cells if read_number(cell)[1] == NumberForm.UNREADABLE]
    named = len(words) > 1 and recognised(cells, ["state"]) and not is_choices(mdp, cells)
    return (
        bool(named)
        or len(recognised(cells, ["state", "action"])) == 2
        or bool(words and action_columns(mdp, cells))
        or is_variables_header(mdp, cells)
    )


def is_policy_row(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row ends in an action or a number, or has an action first and a state last."""
    if is_choices(mdp, cells):
        return True
    has_action = mdp.space.find_action(cell_text(cells[0])) is not None
    return has_action and mdp.states.match(cell_text(cells[-1])) is not None


def is_choices(mdp: MDP, cells: RowCells) -> bool:
    """Whether a row ends in an action or a number, as a policy's rows do."""
    last = cell_text(cells[-1])
    return mdp.space.find_action(last) is not None or read_number(last)[1] < NumberForm.BLANK


def policies_by_stage(mdp: MDP, grid: CellGrid) -> list[Any]:
    """Return a mapping or an array for each stage; most policies have just one."""
    grid = grid.without_pandas_numbering(
        [*possible_row_counts(mdp), *(mdp.layout.shape[:1] if mdp.layout else ())]
    )
    if grid.header is None:
        return _without_header(mdp, grid)
    variables = variable_columns(mdp, grid.header)
    others = [cell for at, cell in enumerate(grid.header) if at not in variables]
    if not recognised(others, ["action"]) and action_columns(mdp, grid.header):
        matrix = read_matrix(mdp, grid, "probability")
        return [StateActionMatrix(np.nan_to_num(matrix.values), matrix.order)]
    table = with_state_first(mdp, grid)
    if table is None or table.header is None:
        raise BellmapError("no column holds the states; head one with the word state")
    at = find_columns(table.header, ["probability", "stage"]) | {"state": 0}
    at["action"] = _action_column(mdp, table, at)
    return _by_name(mdp, with_actions_filled(table, at["action"], grid), at)


def _action_column(mdp: MDP, grid: CellGrid, taken: dict[str, int]) -> int:
    """Return the column named action, or else the only one that holds actions."""
    header = grid.header or ()
    others = [place for place in range(len(header)) if place not in taken.values()]
    found = (
        [place for place in others if plain_name(header[place]) == "action"]
        or [
            place
            for place in others
            if (names := set(grid.column(place)) - {""})
            and None not in map(mdp.space.find_action, names)
        ]
        or [
            place for place in others if recognised([header[place]], ["action"]) or len(others) == 1
        ]
    )
    if len(found) != 1:
        headings = " and ".join(repr(cell_text(header[place])) for place in found)
        cause = f"{headings} both hold actions" if found else "no column holds the actions"
        raise BellmapError(f"{cause}; head the one to use with just the word action")
    return found[0]


def _without_header(mdp: MDP, grid: CellGrid) -> list[Any]:
    shape = grid.shape
    firsts = set(map(mdp.states.match, grid.column(0)))
    if shape[1] == 2 and None not in firsts and len(firsts) == shape[0]:
        return _by_name(mdp, grid, {"state": 0, "action": 1})
    lasts = set(map(mdp.states.match, grid.column(-1)))
    is_map = mdp.layout is not None and shape == mdp.layout.shape
    is_worded = not any(read_number(row[0])[1] < NumberForm.BLANK for row in grid.rows)
    if shape[1] == 2 and is_worded and None not in lasts and not is_map:
        return _by_name(mdp, grid, {"state": 1, "action": 0})
    if 1 in shape or is_map:
        listed = np.array([[_action(cell) for cell in row] for row in grid.rows], object)
        return [listed.ravel() if 1 in shape else listed]
    if shape[0] in possible_row_counts(mdp) and shape[1] == mdp.n_actions:
        return [grid.numbers(range(shape[1]), "probability")]
    if shape[1] == 2:
        return _by_name(mdp, grid, {"state": 0, "action": 1})
    raise BellmapError(
        f"it has {shape[0]:,} rows of {shape[1]} cells; give a policy the columns state and action"
    )


def _action(cell: object) -> Any:
    value, form = read_number(cell)
    return int(value) if form < NumberForm.BLANK and value.is_integer() else cell_text(cell) or None


def _by_name(mdp: MDP, grid: CellGrid, at: dict[str, int]) -> list[Any]:
    def numbers(column: str, usual: float) -> list[float]:
        if column not in at:
            return [usual] * len(grid.rows)
        table = grid.filled_down(at[column]) if column == "stage" else grid
        return list(table.numbers([at[column]], column)[:, 0].tolist())

    stages: dict[float, dict[Label, dict[Label, float]]] = defaultdict(dict)
    problems = []
    stray_keys: dict[str, None] = {}
    names = grid.column(at["state"]), grid.column(at["action"])
    for place, name, action, chance, stage in zip(
        grid.places, *names, numbers("probability", 1), numbers("stage", 0), strict=True
    ):
        try:
            state = find_state(mdp, name)
            if state is None:
                stray_keys[name] = None
            if state is None or mdp.space.terminal[state] or not action:
                continue
            played = mdp.actions[mdp.space.pair_action[mdp.space.locate_pair(state, action)]]
            choices = stages[stage].setdefault(mdp.states[state], {})
            choices[played] = chance + choices.get(played, 0) * ("probability" in at)
            if len(choices) > 1 and "probability" not in at:
                raise BellmapError(
                    f"state {in_prose(mdp.states[state])} already has another action"
                )
        except BellmapError as problem:
            problems.append(f"{place}: {problem}")
    if problems:
        raise BellmapError(listing(problems))
    refuse_stray_keys(mdp, list(stray_keys), len(set(names[0])) - len(stray_keys))
    return [_plainly(stages[stage]) for stage in sorted(stages)] or [{}]


def _plainly(choices: dict[Label, dict[Label, float]]) -> dict[Label, Any]:
    """Give a certain action without its chance, so that it is read in bulk."""
    return {
        state: next(iter(chances)) if list(chances.values()) == [1] else chances
        for state, chances in choices.items()
    }
