"""The master program, a small linear program that mixes the columns found so far.

Column j has the score v_j in the objective and the scores c_j in the budgets, whose floors are b.
The program chooses a share w_j >= 0 for each column:

    maximise    the sum of w_j v_j
    subject to  the sum of w_j c_j >= b
                the sum of w_j = 1, over the columns that are not loops

The share of a loop is the number of steps for which it is repeated, so it has no limit. The dual
variables of the floors are the prices at which the next column is sought.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.budgets.pricing import PolicyColumn

# Limits are met to about a billionth (docs/budgets.md), so the default of 1e-7 is too loose.
HIGHS_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
# This is the status with which `linprog` reports an unbounded program.
_UNBOUNDED = 3


class Mixture(NamedTuple):
    """A solution of the master program.

    Attributes:
        shares: For each column, its share of the mixture.
        prices: For each budget, how much the program gains if its floor is lowered by one unit.
        shortfalls: For each budget, how far the mixture's score is below its floor.
    """

    shares: Floats
    prices: Floats
    shortfalls: Floats


def best_mixture(columns: Sequence[PolicyColumn], floors: Floats, scales: Floats) -> Mixture | None:
    """Return the best mixture that meets the floors, or None if loops can gain without bound.

    Some mixture must meet them. `scales` gives the size of each criterion's scores.
    """
    scores, is_policy = _normalise_scores(columns, floors, scales)
    result = _minimise(costs=-scores[0], floor_rows=scores[1:], sum_row=is_policy)
    if result.status == _UNBOUNDED:
        return None
    _require_success(result)
    prices = _floor_prices(result, scales) * scales[0]
    return Mixture(np.maximum(result.x, 0), prices, shortfalls=np.zeros(len(floors)))


def nearest_mixture(columns: Sequence[PolicyColumn], floors: Floats, scales: Floats) -> Mixture:
    """Return the mixture that comes nearest to meeting the floors, whatever its objective.

    It minimises the sum of the shortfalls, each divided by its criterion's entry in `scales`.
    """
    scores, is_policy = _normalise_scores(columns, floors, scales)
    n_columns = len(columns)
    n_budgets = len(floors)
    # The variables are the columns' shares, followed by the budgets' shortfalls.
    result = _minimise(
        costs=np.append(np.zeros(n_columns), np.ones(n_budgets)),
        floor_rows=np.hstack([scores[1:], np.eye(n_budgets)]),
        sum_row=np.append(is_policy, np.zeros(n_budgets)),
    )
    _require_success(result)
    shares = np.maximum(result.x[:n_columns], 0)
    shortfalls = result.x[n_columns:] * scales[1:]
    return Mixture(shares, _floor_prices(result, scales), shortfalls)


def mixture_favouring_last(
    columns: Sequence[PolicyColumn], best: Mixture, floors: Floats, scales: Floats
) -> Mixture | None:
    """Return the mixture as good as `best` in which the last column has the largest share.

    `best` is a mixture of all the other columns. The result is None if HiGHS finds none.
    """
    best_scores = best.shares @ [column.scores for column in columns[:-1]]
    least_scores = np.minimum(best_scores, np.append(np.inf, floors))
    scores = np.array([column.scores for column in columns])
    costs = np.append(np.zeros(len(columns) - 1), -1)
    result = _minimise(costs, ((scores - least_scores) / scales).T, np.ones(len(columns)))
    return best._replace(shares=np.maximum(result.x, 0)) if result.success else None


def _normalise_scores(
    columns: Sequence[PolicyColumn], floors: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    """Return the scores as criteria x columns, and a row with 1 for a policy and 0 for a loop.

    A policy's scores are measured from the floors, and from the objective of the newest policy. So
    every floor becomes 0, and columns that are nearly alike differ in their first digits. All
    scores are then divided by their scales.
    """
    scores = np.array([column.scores for column in columns]).T
    is_policy = np.array([not column.is_loop for column in columns])
    newest_objective = scores[0][is_policy][-1]
    origin = np.append(newest_objective, floors)
    shifted_scores = np.where(is_policy, scores - origin[:, None], scores)
    return shifted_scores / scales[:, None], is_policy.astype(np.float64)


def _minimise(costs: Floats, floor_rows: Floats, sum_row: Floats) -> Any:
    """Minimise costs @ x subject to floor_rows @ x >= 0, sum_row @ x = 1 and x >= 0."""
    from scipy.optimize import linprog

    return linprog(
        costs,
        A_ub=-floor_rows,
        b_ub=np.zeros(len(floor_rows)),
        A_eq=sum_row[None],
        b_eq=[1],
        method="highs-ds",
        options=HIGHS_OPTIONS,  # type: ignore[call-overload]
    )


def _require_success(result: Any) -> None:
    if not result.success:
        raise ArithmeticError("the budgets are too close to what can be met")


def _floor_prices(result: Any, scales: Floats) -> Floats:
    """Return the dual variables of the floors, per unit of each budget's own score."""
    duals: Floats = np.maximum(-result.ineqlin.marginals, 0)
    # Adding 0 turns a negative zero into a plain one.
    return duals / scales[1:] + 0.0
