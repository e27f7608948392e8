"""What a policy gives up, judged in each state on that state's own scale."""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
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


def uniform_value_of(mdp: MDP) -> float | None:
    """Return what uniformly random play is worth from the start, to about four digits."""
    try:
        played = evaluate(mdp, "uniform", Tolerance(aim=1e-5))
    except ModelError:  # Its total may have no value.
        return None
    return played.start_value


def action_gaps(optimal: Solution) -> Floats:
    """Return V*(s) - Q*(s, a) for each pair. Summed over a run's steps, it is the expected regret.

    Under average reward, a step in a state of lower gain than the start's adds the difference.
    """
    table, sign = optimal.table, optimal.objective.sign
    best = table.V[table.space.pair_state]
    gaps = sign * np.subtract(
        best, table.pair_values, out=np.zeros(len(best)), where=~table.is_best
    )
    if table.gain is None:
        return np.nan_to_num(gaps, nan=0.0, posinf=np.inf)
    behind = sign * (optimal.start_value - table.gain[table.space.pair_state])
    return np.asarray(np.where(np.isfinite(gaps), gaps, 0) + behind)
