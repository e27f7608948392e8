"""Total reward for stochastic shortest-path problems.

In these, some policy finishes from every state, and any policy that does not finish is worth
-infinity from some state. No discount shrinks an error, so the bound must reflect how long episodes
last.

The inequality (Bertsekas and Tsitsiklis, 1991). Let A be the advantages of any values V, and take
any policy. Call a pair's *excess* the most that |A| can be if the policy plays it, and otherwise
the most that A can be. If some e, with one number for each state, has

    e >= excess + P e for every pair,

then the policy finishes, and V - e <= the policy's values <= V* <= V + e.

Why it holds. The excess includes a rounding error that is never 0, so it is positive along the
policy. So e is expected to fall by some least amount at each step, which cannot go on for ever,
since e is finite. V + e has no positive advantage, which puts it above the values of every policy
that finishes, and by the assumption V* is the best of those. And V - e has no negative advantage
along the policy, which puts it below that policy's values.

Assumptions. Gamma is 1, and the problem is of the kind defined above. `total.py` makes it so.

Rounding. The excess includes each advantage's error. A candidate for e may come from any rough
calculation, since it is checked at every pair, with the error of that check counted against it.

If the bound is too wide, the values are refined, and if need be `enclosure.py` takes over.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, ranges
from bellmap.planning.answer import Aim, Method, flag_tied_pairs
from bellmap.planning.graph.reachability import make_proper, states_on_cycles
from bellmap.planning.methods.auto import FEW_ENTRIES, solve_to_threshold
from bellmap.planning.methods.policy_iteration import first_policy, iterate_policy
from bellmap.planning.numerics.advantage import advantages, examine, residual_problem
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.objectives.enclosure import Enclosure, enclose_per_state
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF
from bellmap.planning.ties import CLOSE_CALL_RTOL, break_ties, is_small
from bellmap.planning.tracker import Tracker

# Bounds for each state are tighter for small values, so their largest may be this much wider.
_PER_STATE_WIDENING = 100

# The solve for e adds slack to the excess. More makes that solve quicker, and the bound wider.
# At first the slack on cycles is as large as the largest excess, so that a few sweeps may do.
_FIRST_SLACK_SHARE = 1.0
# A state that no cycle passes is solved exactly, so this share of that slack covers its rounding.
_ACYCLIC_SLACK_SHARE = 1e-6
# This keeps the squares of residuals from underflowing.
_MIN_SLACK = 1e-140
# Breaking ties may lose this share of the aim in a step, which is room for some hundreds of ties.
_TIE_SHARE = 1e-3

# If the aim is missed, episodes may be very long, and a tie may lose only this share of that.
_LONG_EPISODE_TIE_FACTOR = 1e-4

# Evaluating a policy by sparse LU can leave a value wrong by about this share of it.
_EVALUATION_RTOL = 1e-12

# The solve may leave this share of the slack as its residual. The rest is for the check's rounding.
_RESIDUAL_SHARE = 0.7


class _Refinement(NamedTuple):
    """The factor by which a refinement shrinks the residual, and the slack of its proof."""

    rtol: float
    slack_share: float


# The engine can gain about half of a float's digits in one solve. Once the aim has been missed, a
# tight bound is also worth a closer solve for e.
_FOR_THE_BOUND = _Refinement(rtol=1e-7, slack_share=1e-4)
_FOR_A_CLOSE_CALL = _Refinement(rtol=CLOSE_CALL_RTOL, slack_share=_FIRST_SLACK_SHARE)


def solve_shortest_path(
    problem: Problem, method: Method, aim: Aim, tracker: Tracker
) -> tuple[Enclosure, float]:
    """Run `method` and prove its values. Also return how far they had to be moved for that.

    Raises:
        ArithmeticError: If no finite values are found.
    """
    if problem.n_pairs == 0:
        zeros = np.zeros(problem.n_states)
        return Enclosure(values=zeros, chosen=np.full(problem.n_states, -1), errors=zeros), 0.0

    proposed = method(problem, aim.error, tracker)
    tie_slack = _TIE_SHARE * np.maximum(aim.error, aim.share * np.abs(proposed))
    best = _prove_settled_ties(problem, proposed, aim, tracker, tie_slack)

    correction = 0.0
    has_fine_ties = is_small(problem)
    if not aim.is_met(best.errors, problem, best.values):
        if best.bound < math.inf and problem.n_entries > FEW_ENTRIES:
            finer_slack = _LONG_EPISODE_TIE_FACTOR * tie_slack
            refined = _refine(problem, best.values, aim, tracker, finer_slack, _FOR_THE_BOUND)
            best = refined if refined.bound < best.bound else best
        if not aim.is_met(best.errors, problem, best.values):
            best = _solve_exactly(problem, best, aim, tracker)
            has_fine_ties = True
        correction = float(np.abs(best.values - proposed).max())

    if not np.isfinite(best.values).all():
        raise ArithmeticError("a policy's equations are singular")
    if has_fine_ties:
        best = _prefer_first_actions(problem, best, aim)
    return best, correction


class _Examination(NamedTuple):
    """Some values, a policy for them, and each pair's excess."""

    values: Floats
    chosen: Ints
    excess: Floats
    has_close_call: bool


@np.errstate(all="ignore")
def _examine_with_ties(
    problem: Problem, values: Floats, tie_slack: Floats, tie_basis: tuple[Problem, Floats]
) -> _Examination:
    """Choose a policy and find the excess. `tie_basis` has the user's own rewards and values."""
    rounding = np.empty(problem.n_pairs)
    examined = examine(problem, values, rounding)
    residual = max(examined.high, -examined.low)
    chosen, has_close_call = break_ties(*tie_basis, examined, tie_slack, residual)
    # The excess is written over the advantages, to save memory.
    excess = examined.advantage
    played = chosen[problem.acting]
    excess[played] = np.abs(excess[played])
    excess += rounding
    return _Examination(values, chosen, excess, has_close_call)


def _prove_settled_ties(
    problem: Problem, values: Floats, aim: Aim, tracker: Tracker, tie_slack: Floats
) -> Enclosure:
    """Prove `values`, but refine them first if there is a close call between two actions."""
    examination = _examine_with_ties(problem, values, tie_slack, (problem, values))
    if examination.has_close_call:
        refined = _refine(problem, values, aim, tracker, tie_slack, _FOR_A_CLOSE_CALL)
        if refined.bound < math.inf:
            return refined
    return _prove(problem, examination, aim, tracker, _FIRST_SLACK_SHARE)


@np.errstate(all="ignore")
def _prove(
    problem: Problem, examination: _Examination, aim: Aim, tracker: Tracker, slack_share: float
) -> Enclosure:
    """Look for e, first in the two ways that need no solve, and then by a rough solve.

    If none is found, the errors are infinite, and the policy is changed so that it finishes.
    """
    values, chosen, excess, _ = examination
    for find_errors in _errors_from_costs, _errors_from_order:
        errors = find_errors(problem, values, excess)
        if errors is not None and aim.is_met(errors, problem, values):
            return Enclosure(values, chosen, errors)

    errors = _errors_by_solving(problem, excess, slack_share, tracker)
    if errors is not None:
        return Enclosure(values, chosen, errors)
    chosen = make_proper(problem, chosen, np.ones(problem.n_pairs, bool))
    return Enclosure(values, chosen, np.full(problem.n_states, np.inf))


def _errors_from_order(problem: Problem, values: Floats, excess: Floats) -> Floats | None:
    """Return an e that needs no solve, or None. It needs a large problem without cycles.

    Components are numbered successors first, so each step lowers that number by at least 1. Twice
    the largest excess for each unit then leaves room for rounding, and for a chance of staying put.
    A small problem is left to the solve, which gives a tighter bound. The public queries `csma`,
    `rabin` and `wlan_dl` need this.
    """
    if problem.n_entries <= FEW_ENTRIES or problem.n_regions < problem.n_states:
        return None
    errors = 2 * max(float(excess.max()), _MIN_SLACK) * (problem.regions + 1.0)
    errors[~problem.acting] = 0
    return _checked(problem, excess, errors)


def _checked(problem: Problem, excess: Floats, errors: Floats) -> Floats | None:
    """Return `errors`, rounded up, if they are an e that meets the inequality; or else None."""
    # With the excess for rewards, the advantages of e are excess + P e - e.
    if examine(problem.with_rewards(excess), errors).high <= 0:
        errors *= 1 + NOISE
        return errors
    return None


def _errors_from_costs(problem: Problem, values: Floats, excess: Floats) -> Floats | None:
    """Return an e that needs no solve, or None. It needs a cost on every step that cannot end.

    The values then measure the distance to the end. For a constant c, one step lowers w = c - V by

        w - P w = A - r + c x the chance of ending.

    If c is large enough, that is positive wherever A is near 0. So e is a multiple of w, just large
    enough for each pair's fall to cover its excess. This halves the time of the public query
    `consensus steps_min`.
    """
    can_end = problem.ending > 0
    if not (can_end | (problem.reward < 0)).all():
        return None
    reward_per_ending = float((np.abs(problem.reward[can_end]) / problem.ending[can_end]).max())
    constant = 2 * max(reward_per_ending, float(values.max())) + 1
    distance = np.where(problem.acting, constant - values, 0.0)
    rise = advantages(problem.with_rewards(np.zeros(problem.n_pairs)), distance)
    least_fall = -(rise.value + rise.error)
    factor = float(np.max(excess / least_fall, where=least_fall > 0, initial=0)) * (1 + NOISE)
    # Where w may rise, the pair passes only if its excess is negative enough.
    if (excess <= factor * least_fall).all():
        return factor * distance * (1 + NOISE)
    return None


def _errors_by_solving(
    problem: Problem, excess: Floats, slack_share: float, tracker: Tracker
) -> Floats | None:
    """Solve e = max over a of excess + slack + P e roughly. Return e, or None if its check fails.

    On cycles, the slack is `slack_share` of the largest excess there.
    """
    largest_excess = float(excess.max())
    if not largest_excess < math.inf:
        return None
    base_slack = max(_ACYCLIC_SLACK_SHARE * slack_share * largest_excess, _MIN_SLACK)
    rewards = excess + base_slack
    cycle_slack = 0.0
    # Only the engine solves a state exactly just because it is on no cycle.
    cyclic = np.flatnonzero(problem.acting) if problem.uses_arrays else states_on_cycles(problem)
    if len(cyclic):
        pairs = ranges(problem.pair_offsets[cyclic], problem.pair_offsets[cyclic + 1])
        cycle_slack = max(slack_share * float(rewards[pairs].max()), base_slack)
        rewards[pairs] += cycle_slack
    threshold = _RESIDUAL_SHARE * cycle_slack
    errors = solve_to_threshold(problem.with_rewards(rewards), threshold, tracker.aside())

    return _checked(problem, excess, errors)


@np.errstate(all="ignore")
def _refine(
    problem: Problem,
    values: Floats,
    aim: Aim,
    tracker: Tracker,
    tie_slack: Floats,
    purpose: _Refinement,
) -> Enclosure:
    """Solve for V* - V by the default method, add it to `values`, and prove the result."""
    advantage = advantages(problem, values)
    remainder = residual_problem(problem, advantage)
    residual = float(np.abs(problem.best(advantage.value)).max())
    step = solve_to_threshold(remainder, purpose.rtol * residual, tracker.aside())
    refined = values + step
    examination = _examine_with_ties(remainder, step, tie_slack, (problem, refined))
    proved_step = _prove(remainder, examination, aim, tracker, purpose.slack_share)
    errors = proved_step.errors + 2 * ROUNDOFF * np.abs(refined)
    return Enclosure(refined, proved_step.chosen, errors)


def _solve_exactly(problem: Problem, start: Enclosure, aim: Aim, tracker: Tracker) -> Enclosure:
    """Go on by policy iteration, with errors that follow each state's own size.

    Return `start` if that fails, or if the new bound is far wider than that of `start`.
    """
    with contextlib.suppress(ArithmeticError):
        chosen = start.chosen
        if start.bound == math.inf:
            # Nothing is proved of that policy, and its episodes may be too long to evaluate.
            finite_values = np.nan_to_num(start.values, posinf=0, neginf=0)
            chosen = first_policy(problem, problem.bellman_q(finite_values))
        values, chosen = iterate_policy(problem, chosen, tracker.aside())
        exact = enclose_per_state(problem, values, chosen, aim.error, tracker)
        if exact.bound <= _PER_STATE_WIDENING * start.bound:
            return exact
    return start


def _prefer_first_actions(problem: Problem, proved: Enclosure, aim: Aim) -> Enclosure:
    """Play each state's first tied pair, so that all methods give the same policy.

    Small losses can add up over a long episode. So that policy is evaluated, and the proved one
    stays unless the two earn the same to within the errors. This is for values that are right to
    every digit, where `break_ties` has left little or no margin.
    """
    if proved.bound == math.inf:
        return proved
    is_best = flag_tied_pairs(problem, proved.values, problem.bellman_q(proved.values), None)
    preferred = problem.first(is_best)
    if np.array_equal(preferred, proved.chosen):
        return proved
    preferred = make_proper(problem, preferred, is_best | problem.played_pairs(proved.chosen))
    with contextlib.suppress(ArithmeticError):
        earned = PolicyEquations(problem, preferred).values(problem.reward)
        gap = np.abs(earned - proved.values)
        errors = np.maximum(proved.errors, gap)
        # The evaluation's own rounding must not decide, so the errors may widen to cover it.
        rtol = _EVALUATION_RTOL if aim.is_met(errors, problem, proved.values) else 0.0
        if (gap <= proved.errors + rtol * np.abs(proved.values)).all():
            return Enclosure(proved.values, preferred, errors)
    return proved
