"""Solving a model within budgets, from the user's limits to a checked `BudgetedSolution`."""

import dataclasses
from collections.abc import Iterable
from functools import partial

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets import long_run
from bellmap.planning.budgets.constrained import ConstrainedProblem
from bellmap.planning.budgets.generation import (
    FINEST_PRECISION,
    MOST_SOLVES,
    ROUNDING_SHARE,
    ColumnGeneration,
)
from bellmap.planning.budgets.limits import Limits, endless_loop_error, read_budgets
from bellmap.planning.budgets.master import Mixture
from bellmap.planning.budgets.mixing import policy_of_mixture
from bellmap.planning.budgets.pricing import Pricing
from bellmap.planning.budgets.proposal import mixture_from_program, suits_program
from bellmap.planning.budgets.trade_off import trade_off
from bellmap.planning.evaluate import evaluate
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.budgets import SETTLES_APART, BudgetedSolution
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# Each further digit costs more solves. So a model with this many outcomes, a round figure, is not
# solved to the finest precision unless the user gives a `tol`.
_LARGE_MODEL_ENTRIES = 20_000
# The search in such a model stops when its gap is within this share of the value.
_LARGE_MODEL_PRECISION = 1e-7
# The gap includes the errors of the solves, which the search cannot reduce. So it counts as
# converged within this round multiple of the precision.
_ALLOWED_GAP_FACTOR = 10
# The final policy's scores may fall short by this share of their scales. That is
# far above rounding, so that only a mixture which no policy can follow is refused.
_ALLOWED_MISMATCH = 1e3 * ROUNDING_SHARE


def solve_within_budgets(
    mdp: MDP, at_most: Limits, at_least: Limits, each_stage: bool, tol: Tolerance
) -> BudgetedSolution:
    """Return the best policy from the start among those whose totals keep to the limits."""
    budgets = read_budgets(mdp, at_most, at_least, each_stage)
    uses_program = suits_program(mdp, len(budgets))
    lazy_jit.count_job()
    with Progress("Solving") as progress, explaining_failures(mdp):
        constrained = ConstrainedProblem.of(mdp, budgets, at_once=uses_program)
        pricing = Pricing(constrained, tol)
        is_trapped = pricing.problem.acting & ~pricing.problem.states_with(pricing.usable)
        if is_trapped[constrained.start > 0].any():
            raise endless_loop_error(mdp, budgets)

        search = ColumnGeneration(pricing, progress)
        precision = _search_precision(mdp, tol)
        mixture = None
        method = "linear-program"
        if uses_program:
            mixture = mixture_from_program(search, precision, Tracker(progress))
        if mixture is None:
            method = "column-generation"
            search.meet_budgets()
            mixture = search.optimise(precision)
        policy, scores = _policy_and_scores(search, mixture)

    evaluation = evaluate(mdp, constrained.in_model(policy), tol)
    gap = _optimality_gap(evaluation, search.upper_bound)
    shortcoming = _shortcoming(search, gap, tol)
    notes = [shortcoming, evaluation.note]
    if mdp.objective.average and long_run.can_settle_apart(pricing.problem, policy, mdp.start):
        notes.insert(1, SETTLES_APART)

    # Adding 0 turns a negative zero into a plain one.
    priced_budgets = tuple(
        dataclasses.replace(budget, price=float(price), amount=float(budget.sign * score) + 0.0)
        for budget, price, score in zip(budgets, mixture.prices, scores[1:], strict=True)
    )
    # The curve takes many more solves, so it is traced only if it is asked for.
    trace_curve = None
    if len(budgets) == 1 and not each_stage:
        trace_curve = partial(trade_off, mdp, budgets[0], tol)

    fields = {field.name: getattr(evaluation, field.name) for field in dataclasses.fields(Solution)}
    fields.update(
        method=method,
        iterations=pricing.n_solves,
        converged=evaluation.converged and shortcoming is None,
        note="; ".join(note for note in notes if note) or None,
    )
    return BudgetedSolution(**fields, budgets=priced_budgets, gap=gap, known_curve=trace_curve)


def _search_precision(mdp: MDP, tol: Tolerance) -> float:
    """Return the share of the value to within which the search must prove its mixture optimal."""
    is_strict = tol.relative == 0
    if is_strict or len(mdp.stored_dynamics.next_state) < _LARGE_MODEL_ENTRIES:
        return FINEST_PRECISION
    return _LARGE_MODEL_PRECISION


def _policy_and_scores(search: ColumnGeneration, mixture: Mixture) -> tuple[Policy, Floats]:
    """Return one policy that does as well as a mixture, or refuse a mixture that has none."""
    pricing = search.pricing
    columns = search.columns
    default = search.bounding_column.make_policy()
    is_average = pricing.constrained.kind == "average"
    candidates: Iterable[Policy]
    if is_average:
        candidates = long_run.long_run_policies(pricing, columns, mixture, default, search.scales)
    else:
        candidates = [policy_of_mixture(pricing, columns, mixture, default)]

    needed_scores = np.append(search.scores_of(mixture)[0], search.floors)
    for policy in candidates:
        scores = pricing.scores_of(policy)
        if not np.isfinite(scores).all():
            raise ModelError(
                "these budgets cannot be weighed at gamma 1, since the best plan enters an endless "
                "loop that adds to a total. Use a gamma below 1, or a horizon"
            )
        if (scores >= needed_scores - _ALLOWED_MISMATCH * search.scales).all():
            return policy, scores
    if is_average:
        raise long_run.split_plan_error(pricing, columns, mixture)
    raise ModelError(
        "the best plan within the budget decides by chance, once, whether to stay in a loop, "
        "which no policy over the states can do. Use a gamma below 1, or a horizon"
    )


def _shortcoming(search: ColumnGeneration, gap: float, tol: Tolerance) -> str | None:
    """Say why a solve with this gap has not converged, or return None if it has."""
    if search.is_out_of_solves:
        return (
            f"the search stopped at its limit of {MOST_SOLVES} solves; this policy meets the "
            f"budgets, but another may be better by up to {gap:.2g}"
        )
    allowed_gap = _allowed_gap(tol, search.scales[0])
    if gap <= allowed_gap:
        return None
    if np.isinf(gap):
        return "this policy meets the budgets, but no bound on a better one could be proved"
    return f"the errors of the solves keep the gap at {gap:.1e}, above the {allowed_gap:.1e} sought"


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
