"""Discounted reward: run a method, prove how close it came, and refine until that is enough."""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.answer import Aim, Answer, Method, ties
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.kernels.proof import WIDEST_TIE
from bellmap.planning.methods.auto import FEW_ENTRIES, auto
from bellmap.planning.methods.policy_iteration import improve
from bellmap.planning.numerics.advantage import Examined, advantages, examine, remainder_of
from bellmap.planning.objectives.enclosure import enclosed
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import bracket_bound
from bellmap.planning.tracker import Tracker

# If some state rounds this much more finely than the common bound, each gets a bound of its own.
_UNEVEN = 1000


class Bracket(NamedTuple):
    """A proof that V + low <= the values of `found.chosen` <= V* <= V + high (MacQueen, 1966).

    Adding a constant c to V lowers each advantage A by c x leak. Values with no positive advantage
    are above V*, and those with no negative one along a policy are below that policy's. So
    high = max A / leak over all pairs, and low = min A / leak along the policy.
    """

    values: Floats
    found: Examined
    bound: float

    @classmethod
    def of(
        cls, problem: Problem, values: Floats, target: float, base: Floats | None = None
    ) -> "Bracket":
        """Bound the error of `values`; or of `base` + `values`, if the problem is a remainder."""
        found = examine(problem, values, 0.1 * target * (1 - problem.gamma))
        values = values if base is None else base + values
        size = max(float(values.max()), -float(values.min()))
        return cls(
            values,
            found,
            bracket_bound(found.low, found.high, size) if size < math.inf else math.inf,
        )


def solve_discounted(problem: Problem, method: Method, aim: Aim, tracker: Tracker) -> Answer:
    """Solve V = max over a of r + gamma P V, for gamma below 1."""
    first = method(problem, aim.error, tracker)
    bracket = _refined(problem, Bracket.of(problem, first, aim.error), aim, tracker)
    if problem.n_entries <= FEW_ENTRIES and _has_faint_values(problem, bracket):
        exact = Bracket.of(
            problem, improve(problem, bracket.found.chosen, tracker.aside())[0], aim.error
        )
        bracket = exact if exact.bound <= max(aim.error, bracket.bound) else bracket
    values, found, bound = bracket
    is_best = ties(problem, values, found.advantage, bound, lift=True)
    chosen = found.chosen
    if problem.can_end and np.count_nonzero(is_best) > np.count_nonzero(problem.acting):
        chosen, bound = _finishing(problem, bracket, is_best, aim.error)
    q, errors = found.advantage, None
    is_uneven = bound > _UNEVEN * found.finest and not aim.is_met(bound, problem, values)
    if is_uneven or aim.falls_short(bound, problem, values):
        own = enclosed(problem, values, chosen, aim.error, tracker)
        if own.bound < (math.inf if is_uneven else 10 * bound):
            values, chosen, errors, bound = own.values, own.chosen, own.errors, own.bound
            is_best = ties(problem, values, q := problem.bellman_q(values), errors)
    is_best[chosen[problem.acting]] = True
    correction = 0.0 if values is first else float(np.abs(values - first).max())
    return Answer(values, q, chosen, is_best, bound, correction, errors=errors)


def _refined(problem: Problem, bracket: Bracket, aim: Aim, tracker: Tracker) -> Bracket:
    """Solve for V* - V and add it, for as long as that halves the bound."""
    while not aim.is_met(bracket.bound, problem, bracket.values):
        coarse, played = advantages(problem, bracket.values), bracket.found.chosen[problem.acting]
        # Refining cannot get below the rounding of the rewards and values themselves.
        if bracket.bound <= 2 * (coarse.error[played] / problem.leak[played]).max():
            break
        remainder = remainder_of(problem, coarse)
        step = auto(remainder, max(aim.error, 1e-6 * bracket.bound) / 2, tracker.aside())
        previous, refined = bracket.bound, Bracket.of(remainder, step, aim.error, bracket.values)
        bracket = refined if refined.bound < previous else bracket
        if not refined.bound < previous / 2:
            break
    return bracket


def _has_faint_values(problem: Problem, bracket: Bracket) -> bool:
    """Whether some value is lost in the bound, as far from a reward, yet may decide an action."""
    faint = problem.acting & (
        np.abs(bracket.values) * WIDEST_TIE**2 < bracket.bound * (1 - problem.gamma)
    )
    return bool(faint.any()) and not problem.reward[bracket.found.chosen[faint]].all()


def _finishing(
    problem: Problem, bracket: Bracket, tied: Flags, target: float
) -> tuple[Ints, float]:
    """Break ties so that the policy finishes wherever it can; return it, and the bound with it."""
    values, found, bound = bracket
    slack = min(0.1 * target, 4 * bound) * (1 - problem.gamma)
    chosen = make_proper(
        problem, found.chosen, tied & (problem.shortfall(found.advantage) <= slack)
    )
    if np.array_equal(chosen, found.chosen):
        return chosen, bound
    # Only the states that changed need their part of the proof again.
    changed = problem.induced_chain(np.where(chosen != found.chosen, chosen, -1))
    low = min(found.low, examine(changed, values, 0.0).low)
    again = bracket_bound(low, found.high, float(np.abs(values).max()))
    return (chosen, again) if again <= max(target, 8 * bound) else (found.chosen, bound)
