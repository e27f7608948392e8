"""What a policy gives up, judged in each state on that state's own scale."""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.solve import solve
from bellmap.planning.tolerance import Tolerance
from bellmap.results.solution import Solution

# Tighter than a solve's default, so that a slightly worse action is not taken for a tie.
AUDIT_TOLERANCE = Tolerance(aim=1e-9)


def optimum_of(mdp: MDP) -> Solution:
    """Solve as closely as an audit needs."""
    return solve(mdp, tol=AUDIT_TOLERANCE)


def shortfalls(optimal: Solution, earned: Floats, errors: Floats | float = 0.0) -> Floats:
    """Return V*(s) - `earned`(s), or 0 where the bounds cannot tell the two apart."""
    best = optimal.worth
    lost = np.subtract(best, earned, out=np.zeros(len(best)), where=best != earned)
    lost *= optimal.objective.sign
    size = np.abs(np.nan_to_num(best, posinf=0, neginf=0))
    if optimal.error_bound is None and (lost < -1e-6 * size)[optimal.table.start > 0].any():
        raise ModelError(
            f"the optimum could not be found, since {optimal.note}; use a gamma below 1"
        )
    return np.where(lost > np.minimum(optimal.errors + errors, 1e-9 * size), lost, 0)


def loss_of(optimal: Solution, earned: Floats, errors: Floats | float = 0.0) -> float:
    """Return the mean of `shortfalls` over the start distribution."""
    start = optimal.table.start
    return float(start[start > 0] @ shortfalls(optimal, earned, errors)[start > 0])
