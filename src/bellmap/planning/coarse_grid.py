"""Solves or evaluates again on a grid half as fine, to show how much the grid matters.

A solution does this only when it is shown, saved or asked, so a plain solve costs nothing more.
"""

from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap.model.points import grid_axes
from bellmap.results.budgets import BudgetedSolution
from bellmap.results.coarse_grid import CoarseGrid
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable
from bellmap.sources.coarsening import Coarsening, coarsened
from bellmap.sources.policies.policy import Policy


def compare_with_coarse_grid(planner: Callable[..., Solution], solution: Solution) -> CoarseGrid:
    """Repeat a solution by `planner`, which is `solve` or `evaluate` with its options."""
    table = solution.table
    assert table.model is not None
    axes = grid_axes(solution.states)
    names = table.space.variable_names or ()
    too_short = [names[variable] for variable, points in axes.items() if len(points) == 2]
    note = None
    if too_short:
        note = f"the grid of {' and '.join(too_short)} has only 2 points, and cannot be halved"
    if len(too_short) == len(axes):
        return CoarseGrid(note=note)

    try:
        coarsening = coarsened(table.model)
        if solution.method == "evaluation":
            coarse = planner(coarsening.model, _policy_on(coarsening, table))
        else:
            coarse = planner(coarsening.model)
    except BellmapError as error:
        return CoarseGrid(note=f"a grid half as fine gives no answer ({error})")
    if not coarse.converged:
        return CoarseGrid(note=f"a grid half as fine gives no answer ({coarse.note})")

    largest_move = None
    if not isinstance(solution, BudgetedSolution):
        largest_move = _largest_difference(coarse.worth, solution.worth[coarsening.is_kept])
    move = _largest_difference(np.array([coarse.start_value]), np.array([solution.start_value]))
    return CoarseGrid(coarse.start_value, move, largest_move, coarse.totals, note)


def _policy_on(coarsening: Coarsening, table: ValueTable) -> Policy | ValueTable:
    """Return the policy that plays as `table` does in the states that are kept."""
    if table.has_only_played_pairs:
        return table
    space = coarsening.model.space
    is_kept_pair = coarsening.is_kept[table.space.pair_state]
    if table.stages is None:
        return Policy(table.weights_at()[is_kept_pair])
    horizon = len(table.stages.chosen)
    return Policy.by_stage(space, lambda stage: table.weights_at(stage)[is_kept_pair], horizon)


def _largest_difference(values: Floats, others: Floats) -> float:
    """Return the largest distance between two arrays' items. Equal infinities have none."""
    differs = values != others
    return float(np.abs(values[differs] - others[differs]).max(initial=0))
