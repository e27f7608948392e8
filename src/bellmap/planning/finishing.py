"""Total reward where some policy finishes from every state, and any other loses without end.

These are stochastic shortest-path problems (Bertsekas and Tsitsiklis). Values that no backup
raises are above V*, and values that a finishing policy's backup does not lower are below it.
"""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from bellmap.core.arrays import Floats, Ints
from bellmap.planning.advantage import Advantages, advantages
from bellmap.planning.answer import Method, ties
from bellmap.planning.first_policy import finishing_greedy
from bellmap.planning.graph import made_to_finish
from bellmap.planning.linear import PolicyEquations
from bellmap.planning.policy_iteration import first_policy, improve
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF, roundings
from bellmap.planning.tracker import Tracker

_ATTEMPTS = 6
_LEAST_SLACK = 1e-250
_CHEAP_TO_EVALUATE = 5000


@dataclass(frozen=True)
class Finished:
    values: Floats
    chosen: Ints
    bound: float
    """Infinite if nothing is proved."""
    correction: float = 0.0


def solve_finishing(problem: Problem, method: Method, target: float, tracker: Tracker) -> Finished:
    if problem.n_pairs == 0:
        return Finished(np.zeros(problem.n_states), np.full(problem.n_states, -1), 0.0)
    first = method(problem, target, tracker)
    found = advantages(problem, first)
    chosen = finishing_greedy(problem, found.value)
    best = Finished(first, chosen, _bound_by_costs(problem, first, found, chosen))
    if best.bound > target:
        with contextlib.suppress(ArithmeticError):
            values, chosen = improve(problem, first_policy(problem, found.value), tracker.aside())
            best = Finished(values, chosen, math.inf)
            for _ in range(_ATTEMPTS):
                refined = _refined(problem, best, tracker)
                previous, best = best.bound, refined if refined.bound < best.bound else best
                if best.bound <= target or not best.bound < previous / 2:
                    break
    correction = float(np.abs(best.values - first).max())
    return Finished(best.values, _first_among_equals(problem, best), best.bound, correction)


def _first_among_equals(problem: Problem, found: Finished) -> Ints:
    """Prefer the first tied pairs, so that methods agree, if together they earn the values."""
    if problem.n_states > _CHEAP_TO_EVALUATE:
        return found.chosen
    tied = ties(problem, found.values, problem.lookahead(found.values), None)
    preferred = made_to_finish(problem, problem.first(tied), problem.playing(found.chosen))
    if not np.array_equal(preferred, found.chosen):
        with contextlib.suppress(ArithmeticError):
            earned = PolicyEquations(problem, preferred).values(problem.reward)
            if np.abs(earned - found.values).max() <= found.bound < math.inf:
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
    rise = advantages(problem.paying(np.zeros(problem.n_pairs)), weights)
    drop = -(rise.value + rise.error)
    played, falls = problem.playing(chosen), drop > 0
    if not falls[played].all():
        return math.inf
    high = max(0.0, float(((found.value + found.error)[falls] / drop[falls]).max()))
    low = max(0.0, float(((found.error - found.value)[played] / drop[played]).max()))
    if ((found.value + found.error)[~falls] > 2 * high * drop[~falls]).any():
        return math.inf
    return max(high, low) * float(weights.max()) * (1 + NOISE)


@np.errstate(over="ignore", invalid="ignore")
def _refined(problem: Problem, start: Finished, tracker: Tracker) -> Finished:
    """Enclose V* - values, whose rewards are the advantages, between proved limits."""
    found = advantages(problem, start.values)
    remainder = problem.paying(found.value)
    step, chosen = improve(remainder, start.chosen, tracker.aside(), negligible=found.error)
    upper = _ceiling(problem, found, chosen, tracker)
    upper = np.minimum(upper, np.where(problem.acting, _best_prize(problem) - start.values, 0))
    played, chain = chosen[chosen >= 0], problem.following(chosen)
    losses = Advantages(-found.value[played], found.error[played])
    lower = -_ceiling(chain, losses, chain.greedy(chain.reward), tracker)
    step = np.clip(0, lower, upper) if np.abs(step).max() < np.max(upper - lower) else step
    values = start.values + step
    reach = float(np.maximum(upper - step, step - lower).max())
    return Finished(values, chosen, reach * (1 + NOISE) + 2 * ROUNDOFF * np.abs(values).max())


def _best_prize(problem: Problem) -> float:
    """Return a limit on every value that holds however long episodes last, if steps never pay."""
    most = problem.reward + roundings(np.diff(problem.offsets)) * problem.reward_size
    ends = problem.ending > 0
    if (most[~ends] > 0).any():
        return math.inf
    prize = float((most[ends] / problem.ending[ends]).max())
    return prize + NOISE * abs(prize)


def _ceiling(problem: Problem, rewards: Advantages, chosen: Ints, tracker: Tracker) -> Floats:
    """Return values that no backup raises, whatever the true rewards; infinity on failure.

    They are the optimum of slightly higher rewards. Whatever a solve leaves over is solved again.
    """
    excess, values = rewards.value + rewards.error, np.zeros(problem.n_states)
    # Each pair needs slack for the rounding of the ceiling itself, even if its reward is exact.
    slack = rewards.error + 16 * NOISE * rewards.error.max() + _LEAST_SLACK
    for _ in range(_ATTEMPTS):
        generous = problem.paying(excess + slack)
        try:
            step, chosen = improve(generous, chosen, tracker.aside(), negligible=slack / 4)
        except ArithmeticError:
            break
        check = advantages(problem.paying(excess), step)
        excess, values = check.value + check.error, values + step + NOISE * np.abs(step)
        if excess.max() <= 0:
            return values
        slack = slack + 2 * check.error
    return np.full(problem.n_states, np.inf)
