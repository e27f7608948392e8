"""Total reward where some policy finishes from every state, and any other loses without end.

These are stochastic shortest-path problems (Bertsekas and Tsitsiklis, 1991). Values that no backup
raises are above V*, and values that a finishing policy's backup does not lower are below it. So
with A the advantages of V, any e with

    e >= A + P e for every pair, and e > -A + P e along a policy,

shows that the policy finishes, and that V* and its own values are within e of V.
"""

import contextlib
import math

import numpy as np

from bellmap._util.arrays import Floats, Ints, ranges
from bellmap.planning.answer import Aim, Method, ties
from bellmap.planning.graph.reachability import make_proper, on_cycles
from bellmap.planning.kernels.proof import add_errors
from bellmap.planning.methods.auto import FEW_ENTRIES, solve_by_components
from bellmap.planning.methods.policy_iteration import first_policy, improve
from bellmap.planning.numerics.advantage import advantages, examine, remainder_of
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.objectives.enclosure import Enclosure, enclosed
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF
from bellmap.planning.tracker import Tracker

# Keeps the squares of residuals from underflowing.
_LEAST_SLACK = 1e-140


def solve_shortest_path(
    problem: Problem, method: Method, aim: Aim, tracker: Tracker
) -> tuple[Enclosure, float]:
    """Run `method` and prove its values; also return how far they had to be moved for that."""
    if problem.n_pairs == 0:
        nothing = np.zeros(problem.n_states)
        return Enclosure(nothing, np.full(problem.n_states, -1), nothing), 0.0
    first = method(problem, aim.error, tracker)
    best, correction = _proved(problem, first, aim, tracker), 0.0
    if not aim.is_met(best.errors, problem, first):
        if best.bound < math.inf and problem.n_entries > FEW_ENTRIES:
            best = min(best, _refined(problem, first, aim, tracker), key=lambda each: each.bound)
        if not aim.is_met(best.errors, problem, best.values):
            best = _state_by_state(problem, best, aim, tracker)
        correction = float(np.abs(best.values - first).max())
    if not np.isfinite(best.values).all():
        raise ArithmeticError("a policy's equations are singular")
    return Enclosure(best.values, _first_among_equals(problem, best), best.errors), correction


def _refined(problem: Problem, values: Floats, aim: Aim, tracker: Tracker) -> Enclosure:
    """Solve for V* - V with the engine, and prove that with less slack."""
    remainder = remainder_of(problem, coarse := advantages(problem, values))
    residual = float(np.abs(problem.best(coarse.value)).max())
    step = solve_by_components(remainder, 1e-7 * residual, tracker.aside())
    found = _proved(remainder, step, aim, tracker, share=1e-4)
    return Enclosure(
        values + step, found.chosen, found.errors + 2 * ROUNDOFF * np.abs(values + step)
    )


def _state_by_state(problem: Problem, found: Enclosure, aim: Aim, tracker: Tracker) -> Enclosure:
    """Finish by exact policy iteration, with errors that follow each state's own size."""
    with contextlib.suppress(ArithmeticError):
        start = found.chosen
        if found.bound == math.inf:
            start = first_policy(
                problem, problem.bellman_q(np.nan_to_num(found.values, posinf=0, neginf=0))
            )
        exact = enclosed(problem, *improve(problem, start, tracker.aside()), aim.error, tracker)
        # That is worth a somewhat larger largest error.
        return exact if exact.bound <= 100 * found.bound else found
    return found


@np.errstate(all="ignore")
def _proved(
    problem: Problem, values: Floats, aim: Aim, tracker: Tracker, share: float = 1.0
) -> Enclosure:
    """Look for the e above, first as a multiple of the values and then by a rough solve."""
    rounding = np.empty(problem.n_pairs)
    found = examine(problem, values, 0.0, rounding)
    add_errors(excess := found.advantage, rounding, found.chosen)
    errors = _by_costs(problem, values, excess)
    if errors is None or not aim.is_met(errors, problem, values):
        errors = _by_solving(problem, excess, share, tracker) if excess.max() < math.inf else None
    if errors is not None:
        return Enclosure(values, found.chosen, errors)
    chosen = make_proper(problem, found.chosen, np.ones(problem.n_pairs, bool))
    return Enclosure(values, chosen, np.full(problem.n_states, np.inf))


def _by_costs(problem: Problem, values: Floats, excess: Floats) -> Floats | None:
    """If every step that cannot end has a cost, w = top - V falls along every good pair."""
    ends = problem.ending > 0
    if not (ends | (problem.reward < 0)).all():
        return None
    prize = float((np.abs(problem.reward[ends]) / problem.ending[ends]).max())
    weights = (2 * max(prize, float(values.max())) + 1 - values) * problem.acting
    rise = advantages(problem.with_rewards(np.zeros(problem.n_pairs)), weights)
    drop = -(rise.value + rise.error)
    factor = float(np.max(excess / drop, where=drop > 0, initial=0)) * (1 + NOISE)
    return factor * weights * (1 + NOISE) if (excess <= factor * drop).all() else None


def _by_solving(problem: Problem, excess: Floats, share: float, tracker: Tracker) -> Floats | None:
    """Solve roughly for the `excess` plus a `share` of the largest, and check the result."""
    # A state that no cycle passes is solved exactly, so it needs slack for rounding alone.
    least = max(1e-6 * share * float(excess.max()), _LEAST_SLACK)
    rewards, slack = excess + least, 0.0
    if len(cyclic := on_cycles(problem)):
        pairs = ranges(problem.pair_offsets[cyclic], problem.pair_offsets[cyclic + 1])
        rewards[pairs] += (slack := max(share * float(rewards[pairs].max()), least))
    errors = solve_by_components(problem.with_rewards(rewards), 0.7 * slack, tracker.aside())
    holds = examine(problem.with_rewards(excess), errors, 0.0).high <= 0
    return np.multiply(errors, 1 + NOISE, out=errors) if holds else None


def _first_among_equals(problem: Problem, found: Enclosure) -> Ints:
    """Prefer the first tied pairs, so that methods agree, if together they earn the values."""
    if problem.n_entries > FEW_ENTRIES or found.bound == math.inf:
        return found.chosen
    preferred = problem.first(ties(problem, found.values, problem.bellman_q(found.values), None))
    if not np.array_equal(preferred, found.chosen):
        preferred = make_proper(problem, preferred, problem.playing(found.chosen))
        with contextlib.suppress(ArithmeticError):
            earned = PolicyEquations(problem, preferred).values(problem.reward)
            if (np.abs(earned - found.values) <= found.errors).all():
                return preferred
    return found.chosen
