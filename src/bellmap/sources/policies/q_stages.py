"""Q-values that differ by stage: a table with a column `stage`, or an array with one more axis."""

import dataclasses
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.parsing.cell_grid import CellGrid
from bellmap.parsing.headers import find_columns
from bellmap.results.scope import Domain
from bellmap.sources.policies.matrix import action_columns
from bellmap.sources.policies.policy_table import stage_of_rows
from bellmap.sources.policies.state_columns import variable_columns


def q_by_stage(mdp: Domain, q: Any) -> list[Any] | None:
    """Return the Q-values of each stage, or None unless `q` has stages.

    A stage for which a table has no rows gets None.
    """
    if isinstance(q, CellGrid):
        return _grids_by_stage(mdp, q)
    shape_with_stages = (mdp.objective.horizon, mdp.n_states, mdp.n_actions)
    if getattr(q, "shape", None) == shape_with_stages:
        return list(np.asarray(q))
    return None


def _grids_by_stage(mdp: Domain, grid: CellGrid) -> list[CellGrid | None] | None:
    if grid.header is None:
        return None
    # A variable or an action may be called stage too.
    taken = [*variable_columns(mdp, grid.header), *action_columns(mdp, grid.header)]
    header = ["" if column in taken else cell for column, cell in enumerate(grid.header)]
    column = find_columns(header, ["stage"]).get("stage")
    if column is None:
        return None

    stages = np.array(stage_of_rows(grid, column))
    listed = np.unique(stages)
    horizon = mdp.objective.horizon
    if len(listed) == 1 and horizon is None:
        return None
    if horizon is None:
        raise BellmapError(
            f"it has Q-values for {len(listed):,} stages, but {mdp.name} has no horizon; "
            f"give a horizon of {len(listed)}, or keep the rows of one stage"
        )
    # If all stages have rows, they may count from any number.
    first = listed[0] if len(listed) == horizon else 0
    expected = first + np.arange(horizon)
    if not np.isin(listed, expected).all():
        raise BellmapError(
            f"its stages run from {listed[0]:g} to {listed[-1]:g}, but the model's are "
            f"0, 1, 2 and so on, for a horizon of {horizon:,}"
        )
    return [_some_rows(grid, np.flatnonzero(stages == stage).tolist()) for stage in expected]


def _some_rows(grid: CellGrid, rows: list[int]) -> CellGrid | None:
    if not rows:
        return None
    return dataclasses.replace(
        grid, rows=[grid.rows[row] for row in rows], places=[grid.places[row] for row in rows]
    )
