"""The best value as a function of one budget, by the chord method (Aneja and Nair 1979).

That function is concave and piecewise linear. Between two of its points, the best policy at the
price which makes them equally good is either a further point, or shows that there is none.
"""

import heapq

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.pricing import Pricing
from bellmap.planning.objectives.total import NoTotalError
from bellmap.planning.tolerance import Tolerance
from bellmap.results.budgets import Budget

# The solves that may be made, times the outcomes of one; and the least and most of them.
_WORK, _FEWEST_SOLVES, _MOST_SOLVES = 10_000_000, 16, 200
Point = tuple[float, float]


def trade_off(mdp: MDP, budget: Budget, tol: Tolerance) -> Floats | None:
    """Return rows of a limit and the best value within it, from the tightest that can be met.

    They are every corner of the curve, or in a large model some of them. None if it has no end.
    """
    pricing = Pricing(mdp, [budget], tol)

    def best(weights: Floats) -> Point:
        column = pricing.best_for(weights / (weights * pricing.sizes).max() * pricing.sizes[0])
        if column.loop is not None:
            raise ArithmeticError
        return column.totals[0], column.totals[1]

    work = pricing.problem.n_entries * (mdp.horizon or 1)
    allowed = min(max(_WORK // work, _FEWEST_SOLVES), _MOST_SOLVES)
    try:
        with Progress("Tracing the trade-off") as progress:
            points = [best(np.array([0.0, 1.0])), best(np.array([1.0, 0.0]))]
            spans = np.abs(np.subtract(points[0], points[1])) + 1e-12 * np.abs(points).max(axis=0)
            chords = [(0.0, points[0], points[1])]
            while chords and pricing.count < allowed:
                _, tight, loose = heapq.heappop(chords)
                weights = np.array([tight[1] - loose[1], loose[0] - tight[0]])
                if (weights <= 1e-9 * spans[::-1]).any():
                    continue
                point = best(weights)
                if (rise := weights @ np.subtract(point, tight)) > 1e-9 * weights @ spans:
                    points.append(point)
                    heapq.heappush(chords, (-rise, tight, point))
                    heapq.heappush(chords, (-rise, point, loose))
                progress.update(pricing.count / allowed)
    except (ArithmeticError, NoTotalError):
        return None
    # A policy that is no better than a tighter one is not on the curve, nor is one as tight.
    values, totals = np.array(sorted(points, key=lambda point: (-point[1], point[0]))).T
    kept = np.append(True, values[1:] > np.maximum.accumulate(values)[:-1] + 1e-9 * spans[0])
    kept[:-1] &= ~kept[1:] | (totals[1:] < totals[:-1] - 1e-9 * spans[1])
    return np.stack([budget.sign * totals[kept] + 0.0, mdp.objective.sign * values[kept] + 0.0], 1)
