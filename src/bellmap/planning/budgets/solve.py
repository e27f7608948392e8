"""Solving a model within budgets, from the user's limits to a checked `BudgetedSolution`."""

import dataclasses
from functools import partial

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.generation import FINEST_PRECISION, ROUNDING_SHARE, ColumnGeneration
from bellmap.planning.budgets.limits import Limits, endless_loop_error, read_budgets
from bellmap.planning.budgets.mixing import policy_of_mixture
from bellmap.planning.budgets.pricing import Pricing
from bellmap.planning.budgets.trade_off import trade_off
from bellmap.planning.evaluate import evaluate
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tolerance import Tolerance
from bellmap.results.budgets import BudgetedSolution
from bellmap.results.solution import Solution

# Each further digit costs more solves. So a model with this many outcomes, a round figure, is not
# solved to the finest precision unless the user gives a `tol`.
_LARGE_MODEL_ENTRIES = 20_000
# The search in such a model stops when its gap is within this share of the value.
_LARGE_MODEL_PRECISION = 1e-7
# The gap includes the errors of the solves, which the search cannot reduce. So it counts as
# converged within this round multiple of the precision.
_ALLOWED_GAP_FACTOR = 10
# The final policy's scores must match the mixture's to within this share of their scales. That is
# far above rounding, so that only a mixture which no policy can follow is refused.
_ALLOWED_MISMATCH = 1e3 * ROUNDING_SHARE


def solve_within_budgets(
    mdp: MDP, at_most: Limits, at_least: Limits, tol: Tolerance
) -> BudgetedSolution:
    """Return the best policy from the start among those whose totals keep to the limits."""
    budgets = read_budgets(mdp, at_most, at_least)
    lazy_jit.count_job()
    with Progress("Solving") as progress, explaining_failures(mdp):
        pricing = Pricing(mdp, budgets, tol)
        is_trapped = pricing.problem.acting & ~pricing.problem.states_with(pricing.usable)
        if is_trapped[mdp.start > 0].any():
            raise endless_loop_error(mdp, budgets)
        search = ColumnGeneration(pricing, budgets, progress)
        search.meet_budgets(mdp)
        mixture = search.optimise(_search_precision(pricing.problem, tol))
        policy = policy_of_mixture(mdp, pricing, search.columns, mixture)
        policy_scores = pricing.scores_of(pricing.plays_of(policy))
    _require_same_scores(policy_scores, search.scores_of(mixture), search.scales)

    evaluation = evaluate(mdp, policy, tol)
    gap = _optimality_gap(evaluation, search.upper_bound)
    converged = evaluation.converged and gap <= _allowed_gap(tol, search.scales[0])
    priced_budgets = tuple(
        dataclasses.replace(budget, price=price)
        for budget, price in zip(budgets, mixture.prices.tolist(), strict=True)
    )
    # The curve takes many more solves, so it is traced only if it is asked for.
    trace_curve = None
    if len(budgets) == 1:
        trace_curve = partial(trade_off, mdp, budgets[0], tol)

    fields = {field.name: getattr(evaluation, field.name) for field in dataclasses.fields(Solution)}
    fields.update(
        method="column-generation", iterations=pricing.n_solves, converged=bool(converged)
    )
    return BudgetedSolution(**fields, budgets=priced_budgets, gap=gap, known_curve=trace_curve)


def _search_precision(problem: Problem, tol: Tolerance) -> float:
    """Return the share of the value to within which the search must prove its mixture optimal."""
    is_strict = tol.relative == 0
    if is_strict or problem.n_entries < _LARGE_MODEL_ENTRIES:
        return FINEST_PRECISION
    return _LARGE_MODEL_PRECISION


def _require_same_scores(policy_scores: Floats, mixture_scores: Floats, scales: Floats) -> None:
    """Refuse a mixture whose scores the final policy does not earn, as can happen at gamma 1."""
    if (np.abs(policy_scores - mixture_scores) <= _ALLOWED_MISMATCH * scales).all():
        return
    if not np.isfinite(policy_scores).all():
        raise ModelError(
            "these budgets cannot be weighed at gamma 1, since the best plan enters an endless "
            "loop that adds to a total. Use a gamma below 1, or a horizon"
        )
    raise ModelError(
        "the best plan within the budget decides by chance, once, whether to stay in a loop, "
        "which no policy over the states can do. Use a gamma below 1, or a horizon"
    )


def _optimality_gap(evaluation: Solution, upper_bound: float) -> float:
    """Return how much better than the evaluated policy any policy within the budgets can be."""
    value = evaluation.objective.sign * evaluation.start_value
    gap = max(upper_bound - value, 0)
    if evaluation.error_bound:
        gap += evaluation.error_bound
    return gap


def _allowed_gap(tol: Tolerance, objective_scale: float) -> float:
    """Return the largest gap that counts as converged."""
    precision = tol.absolute
    if tol.relative != 0:
        precision = max(precision, _LARGE_MODEL_PRECISION * objective_scale)
    return _ALLOWED_GAP_FACTOR * precision
