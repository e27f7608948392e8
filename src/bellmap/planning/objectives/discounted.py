"""Discounted reward: run a method, prove how close it came, and refine until that is enough.

The inequality (MacQueen, 1966). Let A be the advantages of any values V, and take any policy. Then

    V + low <= the policy's values <= V* <= V + high,

where low is the least A / leak along the policy, and high is the greatest A / leak of any pair. A
pair's leak is 1 - gamma + gamma x its chance of ending the episode.

Why it holds. Adding a constant c to V lowers each advantage by c x leak. So V + high has no
positive advantage, which puts it above V*. And V + low has no negative advantage along the policy,
which puts it below that policy's values.

Assumptions. Only gamma < 1, which makes every leak positive.

Rounding. Each computed A has an error, which `advantage_and_error` in `rounding.py` limits.
`examine` takes high from A + error, and low from A - error. `bracket_bound` then allows for the
divisions, and for rounding V itself when a correction has been added to it.

The policy is the greedy one, with ties broken as `planning/ties.py` says.

This bound is one number for all states. Where that is too coarse, `enclosure.py` takes over.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.answer import Aim, Answer, Method, flag_tied_pairs
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.kernels.proof import WIDEST_TIE
from bellmap.planning.methods.auto import FEW_ENTRIES, auto
from bellmap.planning.methods.policy_iteration import iterate_policy
from bellmap.planning.numerics.advantage import (
    Advantages,
    AdvantageSummary,
    advantages,
    examine,
    least_along,
    residual_problem,
)
from bellmap.planning.objectives.enclosure import Enclosure, enclose_per_state
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, bracket_bound
from bellmap.planning.ties import CLOSE_CALL_RTOL, break_ties, tied_pairs
from bellmap.planning.tracker import Tracker

# Breaking ties may use up this share of the target, which leaves most of it for the method.
_TIE_SHARE = 0.1
# One refinement aims to shrink the bound by this factor at most. Aiming lower would spend time on
# digits that the remainder's rounded rewards may not have, and a second round can still gain them.
_REFINEMENT_RTOL = 1e-6
# If the common bound misses the aim, and is over this many times some state's rounding error /
# leak, each state gets its own bound. That takes several exact solves, which a smaller ratio would
# not repay.
_UNEVEN_RATIO = 1000
# Bounds for each state are tighter for small values, so their largest may be this much wider.
_PER_STATE_WIDENING = 10


class Bracket(NamedTuple):
    """Values for which the inequality above has been worked out."""

    values: Floats
    examined: AdvantageSummary
    """The advantages, the greedy policy, and the limits `low` and `high`."""
    bound: float
    """Both V* and the greedy policy's values are within this of `values`."""
    examined_problem: Problem
    """The problem that was examined, which may be a remainder."""
    examined_values: Floats
    """The values that were examined, which are then the last correction."""

    @classmethod
    def of(cls, problem: Problem, values: Floats, base: Floats | None = None) -> "Bracket":
        """Bound the error of `values`.

        If `problem` is the remainder of some values `base`, the result is about `base` + `values`.
        """
        examined = examine(problem, values)
        total = values if base is None else base + values
        size = max(float(total.max()), -float(total.min()))
        bound = math.inf
        if size < math.inf:
            bound = bracket_bound(examined.low, examined.high, size)
        return cls(total, examined, bound, problem, values)

    def bound_for(self, chosen: Ints) -> float:
        """Return a bound that holds for the policy `chosen`, as well as for V*."""
        low = least_along(self.examined_problem, self.examined_values, self.examined, chosen)
        if low == self.examined.low:
            return self.bound
        return bracket_bound(low, self.examined.high, float(np.abs(self.values).max()))


def solve_discounted(problem: Problem, method: Method, aim: Aim, tracker: Tracker) -> Answer:
    """Solve V = max over a of r + gamma P V for gamma below 1, starting with `method`."""
    proposed = method(problem, aim.error, tracker)
    bracket = _refine(problem, Bracket.of(problem, proposed), aim, tracker)
    if problem.n_entries <= FEW_ENTRIES and _has_tiny_values(problem, bracket):
        bracket = _solve_exactly(problem, bracket, aim.error, tracker)

    smallest_value = np.abs(bracket.values).min(where=problem.acting, initial=math.inf)
    slack = _TIE_SHARE * max(aim.error, aim.share * smallest_value) * (1 - problem.gamma)
    bracket, chosen = _settle_ties(problem, bracket, slack, tracker)
    if problem.can_end:
        chosen = _prefer_finishing(problem, bracket, chosen, slack)
    bound = bracket.bound_for(chosen)

    values = bracket.values
    errors = None
    enclosure = _enclose_if_needed(problem, bracket, chosen, bound, aim, tracker)
    if enclosure is None:
        # This overwrites the advantages with Q-values, to save memory.
        q = bracket.examined.advantage
        is_best = flag_tied_pairs(problem, values, q, bound, lift=True)
    else:
        values = enclosure.values
        chosen = enclosure.chosen
        errors = enclosure.errors
        bound = enclosure.bound
        q = problem.bellman_q(values)
        is_best = flag_tied_pairs(problem, values, q, errors)
    is_best[chosen[problem.acting]] = True

    correction = 0.0
    if values is not proposed:
        correction = float(np.abs(values - proposed).max())
    return Answer(values, q, chosen, is_best, bound, correction, errors=errors)


def _refine(problem: Problem, bracket: Bracket, aim: Aim, tracker: Tracker) -> Bracket:
    """Solve for V* - V and add it, until the aim is met or the bound stops halving."""
    while not aim.is_met(bracket.bound, problem, bracket.values):
        previous_bound = bracket.bound
        target = max(aim.error, _REFINEMENT_RTOL * previous_bound) / 2
        advantage = advantages(problem, bracket.values)
        played = bracket.examined.chosen[problem.acting]
        # Refining cannot get below the rounding of the rewards and values themselves.
        rounding_floor = (advantage.error[played] / problem.leak[played]).max()
        if previous_bound <= 2 * rounding_floor:
            break

        refined = _add_remainder(problem, bracket.values, advantage, target, tracker)
        if refined.bound < previous_bound:
            bracket = refined
        if not bracket.bound < previous_bound / 2:
            break
    return bracket


def _add_remainder(
    problem: Problem, values: Floats, advantage: Advantages, target: float, tracker: Tracker
) -> Bracket:
    """Solve for V* - V to within `target`, given the advantages of V, and bound the sum."""
    remainder = residual_problem(problem, advantage)
    step = auto(remainder, target, tracker.aside())
    return Bracket.of(remainder, step, base=values)


def _settle_ties(
    problem: Problem, bracket: Bracket, slack: float, tracker: Tracker
) -> tuple[Bracket, Ints]:
    """Break ties, and refine the values while there is a close call. Return them and the policy."""
    may_refine = True
    while True:
        examined = bracket.examined
        residual = (examined.high - examined.low) * (1 - problem.gamma)
        chosen, has_close_call = break_ties(problem, bracket.values, examined, slack, residual)
        if not (has_close_call and may_refine):
            return bracket, chosen

        advantage = advantages(problem, bracket.values)
        target = CLOSE_CALL_RTOL * bracket.bound
        refined = _add_remainder(problem, bracket.values, advantage, target, tracker)
        # Even where rounding holds the bound up, a remainder has the finer advantages.
        if not refined.bound <= 2 * bracket.bound:
            return bracket, chosen
        may_refine = refined.bound < bracket.bound / 2
        bracket = refined


def _has_tiny_values(problem: Problem, bracket: Bracket) -> bool:
    """Whether some value is too small for the bound to resolve, and yet may decide an action.

    That happens far from any reward, where an action pays nothing and only the values tell it
    from the others. A value is tiny if the residual is above WIDEST_TIE^2 of it. It needs no
    more work if its own equation already holds to the last digits.
    """
    residual = bracket.bound * (1 - problem.gamma)
    is_tiny = problem.acting & (np.abs(bracket.values) * WIDEST_TIE**2 < residual)
    if not is_tiny.any():
        return False
    played = bracket.examined.chosen[is_tiny]
    residuals = np.abs(bracket.examined.advantage[played])
    is_unsettled = residuals > NOISE * np.abs(bracket.values[is_tiny])
    return bool((is_unsettled & (problem.reward[played] == 0)).any())


def _solve_exactly(problem: Problem, bracket: Bracket, target: float, tracker: Tracker) -> Bracket:
    """Go on by policy iteration, which finds each value on its own scale, unless that is worse."""
    values, _ = iterate_policy(problem, bracket.examined.chosen, tracker.aside())
    exact = Bracket.of(problem, values)
    if exact.bound <= max(target, bracket.bound):
        return exact
    return bracket


def _prefer_finishing(problem: Problem, bracket: Bracket, chosen: Ints, slack: float) -> Ints:
    """Return the policy `chosen`, with ties broken anew so that it finishes wherever it can."""
    is_tied = tied_pairs(problem, bracket.values, bracket.examined, slack)
    if np.count_nonzero(is_tied) == np.count_nonzero(problem.acting):
        return chosen
    return make_proper(problem, chosen, is_tied)


def _enclose_if_needed(
    problem: Problem, bracket: Bracket, chosen: Ints, bound: float, aim: Aim, tracker: Tracker
) -> Enclosure | None:
    """Return a bound for each state, or None if the common `bound` of `chosen` serves as well."""
    values = bracket.values
    is_uneven = bound > _UNEVEN_RATIO * bracket.examined.finest
    if is_uneven and not aim.is_met(bound, problem, values):
        widest_accepted = math.inf
    elif aim.is_too_wide_to_converge(bound, problem, values):
        widest_accepted = _PER_STATE_WIDENING * bound
    else:
        return None
    enclosure = enclose_per_state(problem, values, chosen, aim.error, tracker)
    return enclosure if enclosure.bound < widest_accepted else None
