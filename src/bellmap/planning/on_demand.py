"""The functions that a result calls only if it is asked for its occupancy, totals or coarse grid.

They put off their imports until then, since those include all the readers of policies.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bellmap.model.points import grid_axes
from bellmap.results.coarse_grid import CoarseGrid
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.results.occupancy import Occupancy


def occupancy_on_demand(table: ValueTable) -> "Occupancy | None":
    """Return where a table's policy spends its time, if that can be known."""
    from bellmap.planning.following import occupancy_if_cheap

    return occupancy_if_cheap(table)


def totals_on_demand(table: ValueTable) -> dict[str, float]:
    """Return the total of each named reward under a table's policy, if those can be known."""
    if table.model is None or not table.model.rewards:
        return {}
    from bellmap.planning.following import totals_if_known

    return totals_if_known(table)


def with_totals_and_occupancy(solution: Solution) -> Solution:
    """Have a solution find those when they are asked for."""
    return dataclasses.replace(
        solution, known_occupancy=occupancy_on_demand, known_totals=totals_on_demand
    )


def with_coarse_grid(solution: Solution, planner: Callable[..., Solution]) -> Solution:
    """If a solution is on a grid, have `planner` find its `coarse_grid` when that is asked for."""
    if not solution.converged or not grid_axes(solution.states):
        return solution
    return dataclasses.replace(solution, known_coarse_grid=partial(_coarse_grid_on_demand, planner))


def _coarse_grid_on_demand(planner: Callable[..., Solution], solution: Solution) -> CoarseGrid:
    from bellmap.planning.coarse_grid import compare_with_coarse_grid

    return compare_with_coarse_grid(planner, solution)
