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
from bellmap.planning.ties import break_ties, is_small
from bellmap.planning.tracker import Tracker

# A refinement shrinks the residual by this factor: about half of a float's digits, which the
# engine can gain in one solve.
_REFINEMENT_RTOL = 1e-7
# Bounds for each state are tighter for small values, so their largest may be this much wider.
_PER_STATE_WIDENING = 100

# The solve for e adds slack to the excess. More makes that solve quicker, and the bound wider.
# At first the slack on cycles is as large as the largest excess, so that a few sweeps may do.
_FIRST_SLACK_SHARE = 1.0
# Once that has missed the aim, a tight bound is worth a closer solve.
_REFINED_SLACK_SHARE = 1e-4
# A state that no cycle passes is solved exactly, so this share of that slack covers its rounding.
_ACYCLIC_SLACK_SHARE = 1e-6
# This keeps the squares of residuals from underflowing.
_MIN_SLACK = 1e-140
# Breaking ties may lose this share of the aim in a step, which is room for some hundreds of ties.
_TIE_SHARE = 1e-3

# If the aim is missed, episodes may be very long, and a tie may lose only this share of that.
_LONG_EPISODE_TIE_FACTOR = 1e-4

# The solve may leave this share of the slack as its residual. The rest is for the check's rounding.
_RESIDUAL_SHARE = 0.7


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
    tie_slack = _TIE_SHARE * aim.error
    best, has_close_call = _prove(problem, proposed, aim, tracker, tie_slack)
    if has_close_call and aim.is_met(best.errors, problem, proposed):
        best = _refine(problem, best, aim, tracker, tie_slack)

    correction = 0.0
    has_fine_ties = is_small(problem)
    if not aim.is_met(best.errors, problem, proposed):
        if best.bound < math.inf and problem.n_entries > FEW_ENTRIES:
            best = _refine(problem, best, aim, tracker, _LONG_EPISODE_TIE_FACTOR * tie_slack)
        if not aim.is_met(best.errors, problem, best.values):
            best = _solve_exactly(problem, best, aim, tracker)
            has_fine_ties = True
        correction = float(np.abs(best.values - proposed).max())
    if not np.isfinite(best.values).all():
        raise ArithmeticError("a policy's equations are singular")
    if has_fine_ties:
        best = Enclosure(best.values, _prefer_first_actions(problem, best), best.errors)
    return best, correction


class _Origin(NamedTuple):
    """The problem that a remainder was made from, and its values with the remainder's added."""

    problem: Problem
    values: Floats


@np.errstate(all="ignore")
def _prove(
    problem: Problem,
    values: Floats,
    aim: Aim,
    tracker: Tracker,
    tie_slack: float,
    origin: _Origin | None = None,
) -> tuple[Enclosure, bool]:
    """Look for e, first from the values themselves and then by a rough solve.

    If none is found, the errors are infinite, and the policy is changed so that it finishes. Also
    return whether breaking ties met a close call. `origin` is given if `problem` is a remainder.
    """
    rounding = np.empty(problem.n_pairs)
    examined = examine(problem, values, rounding)
    slack_share = _FIRST_SLACK_SHARE if origin is None else _REFINED_SLACK_SHARE
    origin = origin or _Origin(problem, values)
    residual = max(examined.high, -examined.low)
    chosen, has_close_call = break_ties(*origin, examined, tie_slack, residual)

    # The excess is written over the advantages, to save memory.
    excess = examined.advantage
    played = chosen[problem.acting]
    excess[played] = np.abs(excess[played])
    excess += rounding

    errors = _errors_from_costs(problem, values, excess)
    if errors is None or not aim.is_met(errors, problem, values):
        errors = _errors_by_solving(problem, excess, slack_share, tracker)
    if errors is None:
        chosen = make_proper(problem, chosen, np.ones(problem.n_pairs, bool))
        errors = np.full(problem.n_states, np.inf)
    return Enclosure(values, chosen, errors), has_close_call


def _errors_from_costs(problem: Problem, values: Floats, excess: Floats) -> Floats | None:
    """Return an e that needs no solve, or None. It needs a cost on every step that cannot end.

    The values then measure the distance to the end. For a constant c, one step lowers w = c - V by

        w - P w = A - r + c x the chance of ending.

    If c is large enough, that is positive wherever A is near 0. So e is a multiple of w, just large
    enough for each pair's fall to cover its excess.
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
    cyclic = states_on_cycles(problem)
    if len(cyclic):
        pairs = ranges(problem.pair_offsets[cyclic], problem.pair_offsets[cyclic + 1])
        cycle_slack = max(slack_share * float(rewards[pairs].max()), base_slack)
        rewards[pairs] += cycle_slack
    threshold = _RESIDUAL_SHARE * cycle_slack
    errors = solve_to_threshold(problem.with_rewards(rewards), threshold, tracker.aside())

    # With the excess for rewards, the advantages of e are excess + P e - e.
    if examine(problem.with_rewards(excess), errors).high <= 0:
        errors *= 1 + NOISE
        return errors
    return None


def _refine(
    problem: Problem, start: Enclosure, aim: Aim, tracker: Tracker, tie_slack: float
) -> Enclosure:
    """Solve for V* - V with the engine, and prove that with less slack. Return the better bound."""
    advantage = advantages(problem, start.values)
    remainder = residual_problem(problem, advantage)
    residual = float(np.abs(problem.best(advantage.value)).max())
    step = solve_to_threshold(remainder, _REFINEMENT_RTOL * residual, tracker.aside())
    values = start.values + step
    proved_step, _ = _prove(remainder, step, aim, tracker, tie_slack, _Origin(problem, values))
    errors = proved_step.errors + 2 * ROUNDOFF * np.abs(values)
    refined = Enclosure(values, proved_step.chosen, errors)
    is_acceptable = refined.bound < start.bound or aim.is_met(errors, problem, values)
    return refined if is_acceptable else start


def _solve_exactly(problem: Problem, start: Enclosure, aim: Aim, tracker: Tracker) -> Enclosure:
    """Go on by policy iteration, with errors that follow each state's own size.

    Return `start` if that fails, or if the new bound is far wider than that of `start`.
    """
    with contextlib.suppress(ArithmeticError):
        chosen = start.chosen
        if start.bound == math.inf:
            # Nothing is proved of that policy, and its episodes may be too long to evaluate.
            chosen = first_policy(
                problem, problem.bellman_q(np.nan_to_num(start.values, posinf=0, neginf=0))
            )
        values, chosen = iterate_policy(problem, chosen, tracker.aside())
        exact = enclose_per_state(problem, values, chosen, aim.error, tracker)
        if exact.bound <= _PER_STATE_WIDENING * start.bound:
            return exact
    return start


def _prefer_first_actions(problem: Problem, proved: Enclosure) -> Ints:
    """Return the policy of each state's first tied pair, so that all methods give the same one.

    Small losses can add up over a long episode. So that policy is evaluated, and the proved one
    stays unless the two earn the same to within the errors. This is for values that are right to
    every digit, where `break_ties` has not been used or has left no margin.
    """
    if proved.bound == math.inf:
        return proved.chosen
    is_best = flag_tied_pairs(problem, proved.values, problem.bellman_q(proved.values), None)
    preferred = problem.first(is_best)
    if np.array_equal(preferred, proved.chosen):
        return proved.chosen
    preferred = make_proper(problem, preferred, is_best | problem.played_pairs(proved.chosen))
    with contextlib.suppress(ArithmeticError):
        earned = PolicyEquations(problem, preferred).values(problem.reward)
        if (np.abs(earned - proved.values) <= proved.errors).all():
            return preferred
    return proved.chosen
