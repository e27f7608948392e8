"""The loss of a policy: the value that it gives up against the optimum.

Each state is judged on its own scale, so a large value in one cannot hide a loss in another.
"""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_of_steps
from bellmap.planning.evaluate import evaluate, evaluate_warm_started
from bellmap.planning.methods.auto import FEW_ENTRIES
from bellmap.planning.problem import Problem
from bellmap.planning.solve import solve
from bellmap.planning.tolerance import Tolerance
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# This is tighter than a solve's default, so that a slightly worse action is not taken for a tie.
AUDIT_TOLERANCE = Tolerance(aim=1e-9)
# Random play is only a yardstick for losses, so a rough value is enough, and is quicker to find.
_UNIFORM_TOLERANCE = Tolerance(aim=1e-5)
# A shortfall above this share of a state's value counts, however loose the error bounds are. It
# equals the accuracy that an audit aims for.
_SIGNIFICANT_SHORTFALL = 1e-9
# A policy that beats an unproved optimum by this share of its value shows that it is no optimum.
# The margin is far above the accuracy aimed for, so that rounding cannot cause a refusal.
_DISPROVING_LEAD = 1e-6
# A policy is nearly optimal if no step of it gives up more than this share of the state's value.
# That covers the near ties which a solve at the default tolerance may break the other way.
_NEARLY_OPTIMAL_GAP = 1e-9


def optimum_of(mdp: MDP) -> Solution:
    """Solve a model as closely as an audit needs."""
    return solve(mdp, tol=AUDIT_TOLERANCE)


def problem_of_steps(mdp: MDP) -> Problem | None:
    """Return the problem of a model's steps without their times, or None if they vary by stage."""
    if mdp.staging is not None:
        return None
    return Problem.of(model_of_steps(mdp))


def evaluate_against(
    mdp: MDP, problem: Problem | None, optimal: Solution, policy: Policy
) -> Solution:
    """Evaluate a policy as closely as an audit needs, starting from the optimum if that helps."""
    if problem is None or mdp.timing is not None:
        return evaluate(mdp, policy, AUDIT_TOLERANCE)
    first = None
    # On a small model a guess would save little, and change the last digit from that of `evaluate`.
    if problem.n_entries > FEW_ENTRIES:
        first = values_if_nearly_optimal(problem, optimal, policy)
    return evaluate_warm_started(mdp, problem, policy, first, AUDIT_TOLERANCE)


def values_if_nearly_optimal(problem: Problem, optimal: Solution, policy: Policy) -> Floats | None:
    """Return the optimal values of `problem` if they are a close guess at the policy's, or None.

    Any other policy is evaluated from zero. Where it earns nothing its value then comes out as
    exactly 0, and not as a remainder of the guess that could hide a small loss.
    """
    if optimal.objective.kind not in ("discounted", "total"):
        return None
    table = optimal.table
    chosen = table.chosen[problem.acting]
    values = optimal.objective.sign * table.V
    if (policy.weights[chosen] == 1).all():
        return values
    if problem.gamma == 1:
        # Actions that tie at every step may still go round a loop, and lose everything.
        return None
    q_of_policy = optimal.objective.sign * problem.mean(policy.weights, table.pair_values)
    is_close = values - q_of_policy <= _NEARLY_OPTIMAL_GAP * np.abs(values)
    return values if is_close.all() else None


def shortfalls(optimal: Solution, earned: Floats, errors: Floats | float = 0.0) -> Floats:
    """Return V*(s) - V(s) for each state, or 0 where the error bounds cannot tell the two apart.

    `earned` is V, a policy's worth in each state, and `errors` bounds its error. For costs the sign
    is turned, so that a shortfall is never negative.
    """
    best = optimal.worth
    sign = optimal.objective.sign
    if optimal.error_bound is None:
        scale = np.abs(np.nan_to_num(best, posinf=0, neginf=0))
        beats_optimum = _signed_differences(best, earned, sign) < -_DISPROVING_LEAD * scale
        if beats_optimum[optimal.table.start > 0].any():
            raise ModelError(
                f"the optimum could not be found, since {optimal.note}; use a gamma below 1"
            )
    return proved_shortfalls(best, earned, optimal.errors + errors, sign)


def proved_shortfalls(best: Floats, earned: Floats, errors: Floats | float, sign: float) -> Floats:
    """Do as `shortfalls` does, for arrays of any shape. `errors` bounds both errors together."""
    shortfall = _signed_differences(best, earned, sign)
    scale = np.abs(np.nan_to_num(best, posinf=0, neginf=0))
    is_real = shortfall > np.minimum(errors, _SIGNIFICANT_SHORTFALL * scale)
    return np.where(is_real, shortfall, 0)


def _signed_differences(best: Floats, earned: Floats, sign: float) -> Floats:
    # Equal values are skipped, since two infinite ones would give NaN.
    differences = np.subtract(best, earned, out=np.zeros(best.shape), where=best != earned)
    return np.asarray(sign * differences)


def loss_of(optimal: Solution, earned: Floats, errors: Floats | float = 0.0) -> float:
    """Return the mean of `shortfalls` over the start distribution."""
    start = optimal.table.start
    is_start = start > 0
    return float(start[is_start] @ shortfalls(optimal, earned, errors)[is_start])


def uniform_play_of(mdp: MDP) -> Solution | None:
    """Return the values of random play, to about four digits, or None if it has none."""
    try:
        return evaluate(mdp, "uniform", _UNIFORM_TOLERANCE)
    except ModelError:
        return None


def uniform_value_of(mdp: MDP) -> float | None:
    """Return the start's value under random play, or None if it has none."""
    played = uniform_play_of(mdp)
    return None if played is None else played.start_value


def action_gaps(optimal: Solution) -> Floats:
    """Return V*(s) - Q*(s, a) for each pair. Summed over a run's steps, it is the expected regret.

    Under average reward, a step in a state of lower gain than the start's adds the difference.
    """
    table = optimal.table
    sign = optimal.objective.sign
    best = table.V[table.space.pair_state]
    gaps = np.subtract(best, table.pair_values, out=np.zeros(len(best)), where=~table.is_best)
    gaps *= sign
    if table.gain is None:
        return np.asarray(np.nan_to_num(gaps, nan=0.0, posinf=np.inf))
    gain_shortfall = sign * (optimal.start_value - table.gain[table.space.pair_state])
    return np.asarray(np.where(np.isfinite(gaps), gaps, 0) + gain_shortfall)
