"""A bound for each state of its own, so that one huge value does not blur the others.

Let A be the advantages of some values V. Then V* - V is the optimum of the same model with A for
its rewards. Values U with U >= A + gamma P U for every pair lie above that optimum, and values L
with L <= A + gamma P L along a policy that finishes lie below that policy's (Puterman, theorem
6.2.2; for gamma 1, Bertsekas and Tsitsiklis, 1991).
"""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.methods.policy_iteration import improve
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF
from bellmap.planning.tracker import Tracker

_ATTEMPTS = 6
_LEAST_SLACK = 1e-250


@dataclass(frozen=True)
class Enclosure:
    """Values and a policy. V* and the policy's own values are both within `errors` of them."""

    values: Floats
    chosen: Ints
    errors: Floats
    """Per state; infinite if nothing is proved."""

    @property
    def bound(self) -> float:
        """The largest error."""
        return float(self.errors.max(initial=0))


def enclosed(
    problem: Problem, values: Floats, chosen: Ints, target: float, tracker: Tracker
) -> Enclosure:
    """Improve `chosen` and refine `values`, until within `target` or rounding stops them."""
    best = Enclosure(values, chosen, np.full(problem.n_states, np.inf))
    with contextlib.suppress(ArithmeticError):
        for _ in range(_ATTEMPTS):
            refined = _iterative_refinement(problem, best, tracker)
            wanting = best.errors > target
            halved = (refined.errors[wanting] < best.errors[wanting] / 2).any()
            if refined.bound < math.inf and (halved or refined.bound < best.bound):
                best = refined
            if best.bound <= target or not halved:
                break
    return best


@np.errstate(over="ignore", invalid="ignore")
def _iterative_refinement(problem: Problem, start: Enclosure, tracker: Tracker) -> Enclosure:
    found = advantages(problem, start.values)
    remainder = problem.with_rewards(found.value)
    step, chosen = improve(remainder, start.chosen, tracker.aside(), negligible=found.error)
    upper = _ceiling(problem, found, chosen, tracker)
    upper = np.minimum(upper, np.where(problem.acting, _best_prize(problem) - start.values, 0))
    played, chain = chosen[chosen >= 0], problem.induced_chain(chosen)
    losses = Advantages(-found.value[played], found.error[played])
    lower = -_ceiling(chain, losses, chain.greedy(chain.reward), tracker)
    # A value that is already inside its limits stays, so that an exact one stays exact.
    step = np.where(np.abs(step) < upper - lower, np.clip(0, lower, upper), step)
    values = start.values + step
    reach = np.maximum(upper - step, step - lower)
    errors = np.where(problem.acting, reach * (1 + NOISE) + 2 * ROUNDOFF * np.abs(values), 0)
    return Enclosure(values, chosen, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))


def _best_prize(problem: Problem) -> float:
    """Return a limit on every value that holds however long episodes last, if steps never pay."""
    most = problem.reward + problem.rounding_rates * problem.reward_size
    ends = problem.ending > 0
    if problem.gamma < 1 or (most[~ends] > 0).any():
        return math.inf
    prize = float((most[ends] / problem.ending[ends]).max())
    return prize + NOISE * abs(prize)


def _ceiling(problem: Problem, rewards: Advantages, chosen: Ints, tracker: Tracker) -> Floats:
    """Return values that no backup raises, whatever the true rewards; infinity on failure.

    They are the optimum of slightly higher rewards. Whatever a solve leaves over is solved again.
    """
    excess, values = rewards.value + rewards.error, np.zeros(problem.n_states)
    # Each pair needs slack for the rounding of the ceiling itself, even if its reward is exact.
    onward = min(rewards.error.max(), 1e-9 * min(1.0, problem.reward_unit))
    slack = rewards.error + 16 * NOISE * onward + _LEAST_SLACK
    for _ in range(_ATTEMPTS):
        generous = problem.with_rewards(excess + slack)
        try:
            step, chosen = improve(generous, chosen, tracker.aside(), negligible=slack / 4)
        except ArithmeticError:
            break
        check = advantages(problem.with_rewards(excess), step)
        excess, values = check.value + check.error, values + step + NOISE * np.abs(step)
        if excess.max() <= 0:
            return values
        slack = slack + 2 * check.error + 16 * NOISE**2 * np.abs(step)[problem.pair_state]
    return np.full(problem.n_states, np.inf)
