"""Reading a policy that somebody saved, or that bellmap exported."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from bellmap.core.drawn_policy import drawn_rows
from bellmap.core.errors import BellmapError, listing, naming_file
from bellmap.core.files import PathLike
from bellmap.core.labels import Label, in_prose
from bellmap.core.model import MDP
from bellmap.core.policy import Policy, policy_of
from bellmap.core.reading.headers import columns_of, recognised
from bellmap.core.reading.numbers import Form, read_number
from bellmap.core.reading.sheets import WORKBOOKS, as_typed, is_blank
from bellmap.core.reading.text import read_text
from bellmap.storage.archive import open_result
from bellmap.storage.cell_grid import CellGrid, Cells, read_grid, read_npy

_COLUMNS = "state", "action", "probability", "stage"


def read_policy(mdp: MDP, path: PathLike) -> Policy:
    """Return the policy in a file, for `evaluate`, `simulate` or `audit(policy=...)`.

    A table has the columns state and action, and may add probability or stage. Without a header,
    it is those two columns, actions in state order, or states x actions probabilities. A map's
    policy may be drawn with U, D, L and R. A .npy array and a saved result also do.
    """
    suffix = Path(path).suffix.lower()
    with naming_file(path):
        if suffix == ".npy":
            return policy_of(mdp, read_npy(path))
        if suffix == ".npz":
            saved = open_result(path)
            return policy_of(mdp, getattr(saved, "played", saved))
        if mdp.layout and suffix not in WORKBOOKS and drawn_rows(text := read_text(path)):
            return policy_of(mdp, text)
        grid = read_grid(path, _is_header, lambda cells: _is_data(mdp, cells))
        if grid.header is not None:
            return _by_name(mdp, grid, columns_of(grid.header, _COLUMNS))
        return _without_header(mdp, grid)


def _is_header(cells: Cells) -> bool:
    return len(recognised(cells, _COLUMNS[:2])) == 2


def _is_data(mdp: MDP, cells: Cells) -> bool:
    last = as_typed(cells[-1])
    return mdp.space.find_action(last) is not None or read_number(last)[1] < Form.BLANK


def _without_header(mdp: MDP, grid: CellGrid) -> Policy:
    shape = len(grid.rows), len(grid.rows[0])
    firsts = {mdp.states.match(as_typed(row[0])) for row in grid.rows}
    if shape[1] == 2 and None not in firsts and len(firsts) == shape[0]:
        return _by_name(mdp, grid, {"state": 0, "action": 1})
    if 1 in shape or (mdp.layout and shape == mdp.layout.shape):
        listed = np.array([[_action(cell) for cell in row] for row in grid.rows], object)
        return policy_of(mdp, listed.ravel() if 1 in shape else listed)
    if shape == (mdp.n_states, mdp.n_actions):
        return policy_of(mdp, grid.numbers(range(shape[1]), "probability"))
    if shape[1] == 2:
        return _by_name(mdp, grid, {"state": 0, "action": 1})
    raise BellmapError(
        f"it has {shape[0]:,} rows of {shape[1]} cells; give a policy the columns state and action"
    )


def _action(cell: object) -> Any:
    value, form = read_number(cell)
    return int(value) if form < Form.BLANK and value.is_integer() else as_typed(cell) or None


def _by_name(mdp: MDP, grid: CellGrid, at: dict[str, int]) -> Policy:
    def numbers(column: str, usual: float) -> list[float]:
        if column not in at:
            return [usual] * len(grid.rows)
        return list(grid.numbers([at[column]], column)[:, 0])

    stages: dict[float, dict[Label, dict[Label, float]]] = defaultdict(lambda: defaultdict(dict))
    problems = []
    rows = zip(grid.places, grid.rows, numbers("probability", 1), numbers("stage", 0), strict=True)
    for place, row, chance, stage in rows:
        try:
            state = mdp.states.locate(as_typed(row[at["state"]]), "state")
            if mdp.space.terminal[state] or is_blank(row[at["action"]]):
                continue
            pair = mdp.space.locate_pair(state, as_typed(row[at["action"]]))
            choices = stages[stage][mdp.states[state]]
            choices[mdp.actions[mdp.space.pair_action[pair]]] = chance
            if len(choices) > 1 and "probability" not in at:
                raise BellmapError(
                    f"state {in_prose(mdp.states[state])} already has another action"
                )
        except BellmapError as problem:
            problems.append(f"{place}: {problem}")
    if problems:
        raise BellmapError(listing(problems))
    policies = [policy_of(mdp, dict(stages[stage])) for stage in sorted(stages) or [0]]
    return policies[0] if len(policies) == 1 else _staged(mdp, policies)


def _staged(mdp: MDP, policies: list[Policy]) -> Policy:
    if len(policies) != mdp.horizon:
        raise BellmapError(f"the policy has {len(policies):,} stages, so it needs that horizon")
    chosen = np.full((len(policies), mdp.n_states), -1)
    for stage, policy in enumerate(policies):
        pairs = np.flatnonzero(policy.weights)
        if (policy.weights[pairs] < 1).any():
            raise BellmapError("a policy with stages must play one action in each state")
        chosen[stage, mdp.space.pair_state[pairs]] = pairs
    return Policy(policies[0].weights, stages=chosen)
