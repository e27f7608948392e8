"""What `solve` and `evaluate` call for a model in factored form."""

import dataclasses
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, freeze
from bellmap.model.factored import needs_every_outcome
from bellmap.model.mdp import MDP
from bellmap.model.weights import Weights
from bellmap.planning.answer import Aim
from bellmap.planning.factored.bellman import BellmanOperator, largest_size
from bellmap.planning.factored.induction import PolicyByStage, induce
from bellmap.planning.factored.iteration import ProvedValues, find_optimum, find_values
from bellmap.planning.factored.jobs import FactoredJob
from bellmap.planning.factored.tables import table_of_plan, table_of_policy
from bellmap.planning.tolerance import Tolerance
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

# The long-run mean of a bias is sought to this share of the largest bias.
_MEAN_RTOL = 1e-7
# Two equal Q-values can come out two error bounds apart. Under average reward only the gain has a
# bound, and a bias is taken to be this many times less accurate.
_BIAS_TIE_IN_BOUNDS = 100


def solve_unlisted(mdp: MDP, tol: Tolerance, cluster: Any = None) -> Solution:
    """Find the optimum of a model that is too large to list."""
    with FactoredJob(mdp, "Solving", cluster) as job:
        return _solution(mdp, job, tol, None)


def evaluate_unlisted(
    mdp: MDP, policy: PolicyByStage, tol: Tolerance, weights: Weights | None = None
) -> Solution:
    """Find a policy's values. With `weights`, they are those of that sum of the named rewards."""
    with FactoredJob(mdp, "Evaluating", weights=weights) as job:
        return _solution(mdp, job, tol, policy)


def _solution(mdp: MDP, job: FactoredJob, tol: Tolerance, policy: PolicyByStage | None) -> Solution:
    if mdp.objective.kind == "total":
        raise needs_every_outcome("total reward at gamma 1 without a horizon")
    aim = tol.aim_for_unit(job.reward_unit)
    has_stalled = False
    if mdp.horizon is not None:
        plan = induce(mdp, job, aim, policy)
        table = table_of_plan(mdp, with_sign(job, plan.values), plan.actions)
        bound = plan.bound
    else:
        proved = find_stationary(job, aim, policy)
        table = table_of_policy(mdp, with_sign(job, proved.values), proved.policy)
        if proved.gain is not None:
            gain = with_sign(job, np.full(mdp.n_states, proved.gain))
            table = dataclasses.replace(table, gain=freeze(gain))
        bound = proved.bound
        has_stalled = proved.has_stalled

    if policy is None:
        bounds_apart = _BIAS_TIE_IN_BOUNDS if mdp.objective.average else 2
        table = dataclasses.replace(table, tie_margin=bounds_apart * bound)
    method = "auto" if mdp.horizon is None else "backward-induction"
    converged = _has_converged(table, bound, tol, job.reward_unit)
    return Solution(
        table=table,
        method=method if policy is None else "evaluation",
        iterations=job.tracker.iterations,
        converged=converged,
        error_bound=bound,
        note=None if converged else _why_not_converged(mdp, bound, tol, has_stalled),
        residuals=job.tracker.residuals,
    )


def find_stationary(job: FactoredJob, aim: Aim, policy: PolicyByStage | None) -> ProvedValues:
    """Find the optimum or a policy's values, under discounted or average reward."""

    def find(operator: BellmanOperator) -> ProvedValues:
        if policy is None:
            proved = find_optimum(operator, aim, job.tracker)
        else:
            proved = find_values(operator, policy(0), aim, job.tracker)
        if proved.gain is None or proved.has_stalled:
            return proved
        # The equations fix h only up to a constant. The bias is the h whose long-run mean is 0.
        mean_aim = Aim(max(aim.error, _MEAN_RTOL * largest_size(proved.values)))
        mean = find_values(operator, proved.policy, mean_aim, job.tracker.aside(), proved.values)
        assert mean.gain is not None
        return proved._replace(values=proved.values - mean.gain, has_stalled=mean.has_stalled)

    return job.run(find)


def with_sign(job: FactoredJob, numbers: Floats) -> Floats:
    """Turn a maximiser's numbers into the model's, in place. Adding 0 leaves no negative zeros."""
    numbers *= job.sign
    numbers += 0.0
    return numbers


def _has_converged(table: ValueTable, bound: float, tol: Tolerance, reward_unit: float) -> bool:
    sizes = np.abs(table.V) if table.gain is None else np.abs(table.gain) + reward_unit
    smallest = sizes.min(where=~table.space.terminal, initial=np.inf)
    return bool(bound <= max(tol.absolute, tol.relative * smallest))


def _why_not_converged(mdp: MDP, bound: float, tol: Tolerance, has_stalled: bool) -> str:
    if not has_stalled:
        return f"rounding keeps the bound at {bound:.1e}, above the tolerance {tol.absolute:g}"
    note = f"the bound stopped falling at {bound:.1e}, above the tolerance {tol.absolute:g}"
    if mdp.objective.average:
        note += (
            ". The gain may differ between states, as it does if some cannot reach the others. A "
            "model too large to list gets only one gain for all states, so use a gamma below 1"
        )
    return note
