"""Total reward where some policy finishes from every state, and any other loses without end.

These are stochastic shortest-path problems (Bertsekas and Tsitsiklis). Values that no backup
raises are above V*, and values that a finishing policy's backup does not lower are below it.
"""

import contextlib
import math

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.answer import Method, ties
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.methods.first_policy import proper_greedy
from bellmap.planning.methods.policy_iteration import first_policy, improve
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.objectives.enclosure import Enclosure, enclosed
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

_CHEAP_TO_EVALUATE = 5000


def solve_shortest_path(
    problem: Problem, method: Method, target: float, tracker: Tracker
) -> tuple[Enclosure, float]:
    """Run `method` and prove its values; also return how far they had to be moved for that."""
    if problem.n_pairs == 0:
        nothing = np.zeros(problem.n_states)
        return Enclosure(nothing, np.full(problem.n_states, -1), nothing), 0.0
    first = method(problem, target, tracker)
    found = advantages(problem, first)
    chosen = proper_greedy(problem, found.value)
    bound = _bound_by_costs(problem, first, found, chosen)
    best = Enclosure(first, chosen, np.where(problem.acting, bound, 0))
    if bound > target:
        with contextlib.suppress(ArithmeticError):
            values, chosen = improve(problem, first_policy(problem, found.value), tracker.aside())
            best = enclosed(problem, values, chosen, target, tracker)
    correction = float(np.abs(best.values - first).max())
    return Enclosure(best.values, _first_among_equals(problem, best), best.errors), correction


def _first_among_equals(problem: Problem, found: Enclosure) -> Ints:
    """Prefer the first tied pairs, so that methods agree, if together they earn the values."""
    if problem.n_states > _CHEAP_TO_EVALUATE:
        return found.chosen
    tied = ties(problem, found.values, problem.bellman_q(found.values), None)
    preferred = make_proper(problem, problem.first(tied), problem.playing(found.chosen))
    if not np.array_equal(preferred, found.chosen):
        with contextlib.suppress(ArithmeticError):
            earned = PolicyEquations(problem, preferred).values(problem.reward)
            if found.bound < math.inf and (np.abs(earned - found.values) <= found.errors).all():
                return preferred
    return found.chosen


def _bound_by_costs(problem: Problem, values: Floats, found: Advantages, chosen: Ints) -> float:
    """Bound the error cheaply if every step that cannot end has a cost.

    The weights w = top - V then fall along every good pair, as discounting would make them, so
    V* lies within a multiple of w from V. Return infinity if they do not.
    """
    if (problem.reward[problem.ending == 0] >= 0).any():
        return math.inf
    ends = problem.ending > 0
    prize = float((np.abs(problem.reward[ends]) / problem.ending[ends]).max())
    weights = (2 * max(prize, float(values.max())) + 1 - values) * problem.acting
    rise = advantages(problem.with_rewards(np.zeros(problem.n_pairs)), weights)
    drop = -(rise.value + rise.error)
    played, falls = problem.playing(chosen), drop > 0
    if not falls[played].all():
        return math.inf
    high = max(0.0, float(((found.value + found.error)[falls] / drop[falls]).max()))
    low = max(0.0, float(((found.error - found.value)[played] / drop[played]).max()))
    if ((found.value + found.error)[~falls] > 2 * high * drop[~falls]).any():
        return math.inf
    return max(high, low) * float(weights.max()) * (1 + NOISE)
