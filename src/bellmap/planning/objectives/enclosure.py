"""A separate bound for each state, so that one huge value does not widen the bounds of the rest.

The inequality (Puterman, theorem 6.2.2; for gamma 1, Bertsekas and Tsitsiklis, 1991). Let A be the
advantages of any values V. If

    U >= A + gamma P U for every pair, and L <= A + gamma P L along a policy,

then V + L <= the policy's values <= V* <= V + U.

Why it holds. The first condition says that V + U has no positive advantage, and the second that
V + L has no negative one along the policy.

Assumptions. Either gamma < 1, or the problem is a shortest-path problem and the policy finishes.
`iterate_policy` keeps it so, by taking back any change after which the policy would not finish.

How U and L are found. U is the optimum of the same model with slightly more than A for its rewards.
That solve is not trusted: the extra reward leaves room for its error, and the condition is checked
at every pair. -L is found in the same way, on the policy's chain with -A for its rewards.

Rounding. U is found for A + error, and L for A - error. The check adds its own error too. The final
errors allow for the subtractions that give them, and for rounding the corrected values.
"""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.methods.policy_iteration import iterate_policy
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF
from bellmap.planning.tracker import Tracker

# Each attempt is an exact solve. One that works gains many digits, so more would seldom help.
_MAX_ATTEMPTS = 6
# The four figures below set the extra reward. They cannot make a bound false: too little fails the
# check and costs another attempt, and too much widens the bound.
# Every pair gets this share of an error that may reach it from elsewhere, to cover rounding that.
_SLACK_RATE = 16 * NOISE
# That error counts only up to this share of the rewards, so that one huge value cannot widen all
# the other bounds.
_MAX_SHARED_ERROR = 1e-9
# This is far above the allowance for underflow in the check, and far below any value of interest.
_MIN_SLACK = 1e-250
# Policy iteration ignores improvements below this share of the extra reward, which covers them.
_NEGLIGIBLE_SHARE = 1 / 4


@dataclass(frozen=True)
class Enclosure:
    """Values and a policy. V* and the policy's own values are both within `errors` of them."""

    values: Floats
    chosen: Ints
    errors: Floats
    """Per state: its bound, which is infinite if nothing is proved."""

    @property
    def bound(self) -> float:
        """The largest error."""
        return float(self.errors.max(initial=0))


def enclose_per_state(
    problem: Problem, values: Floats, chosen: Ints, target: float, tracker: Tracker
) -> Enclosure:
    """Improve `chosen` and refine `values`, until within `target` or rounding stops them."""
    best = Enclosure(values, chosen, np.full(problem.n_states, np.inf))
    # If a policy's equations prove singular, the best enclosure so far stands.
    with contextlib.suppress(ArithmeticError):
        for _ in range(_MAX_ATTEMPTS):
            refined = _correct_and_bound(problem, best, tracker)
            above_target = best.errors > target
            has_halved = (refined.errors[above_target] < best.errors[above_target] / 2).any()
            if refined.bound < math.inf and (has_halved or refined.bound < best.bound):
                best = refined
            if best.bound <= target or not has_halved:
                break
    return best


@np.errstate(over="ignore", invalid="ignore")
def _correct_and_bound(problem: Problem, start: Enclosure, tracker: Tracker) -> Enclosure:
    """Estimate V* - V by policy iteration and add it to V. Bound the result by U and L."""
    advantage = advantages(problem, start.values)
    remainder = problem.with_rewards(advantage.value)
    step, chosen = iterate_policy(
        remainder, start.chosen, tracker.aside(), negligible=advantage.error
    )

    upper = _upper_limit(problem, advantage, chosen, tracker)
    upper = np.minimum(upper, np.where(problem.acting, _value_cap(problem) - start.values, 0))

    played = chosen[chosen >= 0]
    chain = problem.induced_chain(chosen)
    negated = Advantages(-advantage.value[played], advantage.error[played])
    lower = -_upper_limit(chain, negated, chain.greedy(chain.reward), tracker)

    # A step that is smaller than its own uncertainty gives way to the least one within the limits.
    # So a value that is already inside them stays, and an exact one stays exact.
    step = np.where(np.abs(step) < upper - lower, np.clip(0, lower, upper), step)
    values = start.values + step
    distance = np.maximum(upper - step, step - lower)
    errors = np.where(problem.acting, distance * (1 + NOISE) + 2 * ROUNDOFF * np.abs(values), 0)
    return Enclosure(values, chosen, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))


def _value_cap(problem: Problem) -> float:
    """Return a limit on every value that holds however long episodes last, or else infinity.

    At gamma 1, a constant c has no positive advantage if r <= c x the chance of ending at every
    pair. There is such a c if the pairs that cannot end never pay.
    """
    reward_at_most = problem.reward + problem.rounding_rates * problem.reward_size
    can_end = problem.ending > 0
    if problem.gamma < 1 or (reward_at_most[~can_end] > 0).any():
        return math.inf
    cap = float((reward_at_most[can_end] / problem.ending[can_end]).max())
    return cap + NOISE * abs(cap)


def _upper_limit(problem: Problem, rewards: Advantages, chosen: Ints, tracker: Tracker) -> Floats:
    """Return U with U >= r + gamma P U, for any r within the errors of `rewards`; else infinity.

    U is a sum of steps. `excess` is the most that r + gamma P U - U can be for the steps so far,
    and the next step solves for that plus some slack. `chosen` is the policy to start from.
    """
    limit = np.zeros(problem.n_states)
    excess = rewards.value + rewards.error
    # Each pair needs slack for the rounding of U itself, even if its own reward is exact.
    shared_error = min(rewards.error.max(), _MAX_SHARED_ERROR * min(1.0, problem.reward_unit))
    slack = rewards.error + _SLACK_RATE * shared_error + _MIN_SLACK
    for _ in range(_MAX_ATTEMPTS):
        padded = problem.with_rewards(excess + slack)
        try:
            step, chosen = iterate_policy(
                padded, chosen, tracker.aside(), negligible=_NEGLIGIBLE_SHARE * slack
            )
        except ArithmeticError:
            break
        check = advantages(problem.with_rewards(excess), step)
        excess = check.value + check.error
        limit = limit + step + NOISE * np.abs(step)
        if excess.max() <= 0:
            return limit
        # The next step mends the rounding of this one, so its size is about NOISE x this step.
        slack = slack + 2 * check.error + _SLACK_RATE * NOISE * np.abs(step)[problem.pair_state]
    return np.full(problem.n_states, np.inf)
