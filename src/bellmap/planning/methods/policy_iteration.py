"""Howard's policy iteration, for discounted problems and for those that must finish."""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.graph.reachability import ending_attractor_policy, make_proper
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# With longer episodes, rounding hides which changes would improve a policy.
_SLOW = 1e7


def policy_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Solve a policy's equations, make it greedy, and repeat until nothing changes."""
    problem.share_rows()
    return improve(problem, first_policy(problem, problem.reward), tracker)[0]


def proper_greedy(problem: Problem, pair_values: Floats) -> Ints:
    """Return the greedy policy; at gamma 1, mended so that it finishes."""
    chosen = problem.greedy(pair_values)
    if problem.gamma < 1:
        return chosen
    return make_proper(problem, chosen, np.ones(problem.n_pairs, bool))


def first_policy(problem: Problem, pair_values: Floats) -> Ints:
    """Return the greedy policy, or at gamma 1 a quicker one if that would take ages to finish."""
    chosen = proper_greedy(problem, pair_values)
    if problem.gamma < 1 or problem.n_pairs == np.count_nonzero(problem.acting):
        return chosen
    if (steps := _longest_episode(problem, chosen)) < _SLOW:
        return chosen
    # Under a slight discount, the quickest way to finish is a well-conditioned problem.
    hurried = problem.with_rewards(-np.ones(problem.n_pairs)).with_gamma(1 - 1 / _SLOW)
    quick = hurried.greedy(hurried.bellman_q(auto(hurried, 1.0, Tracker())))
    quick = make_proper(problem, quick, problem.playing(ending_attractor_policy(problem)))
    return quick if _longest_episode(problem, quick) <= steps / 100 else chosen


def _longest_episode(problem: Problem, chosen: Ints) -> float:
    """Return the most steps that a policy is expected to take, from any state."""
    try:
        return float(
            np.abs(
                PolicyEquations(problem, chosen).accumulate(problem.acting.astype(np.float64))
            ).max()
        )
    except ArithmeticError:
        return math.inf


def improve(
    problem: Problem, chosen: Ints, tracker: Tracker, negligible: Floats | float = 0.0
) -> tuple[Floats, Ints]:
    """Improve a policy until no action gains more than `negligible`; return values and policy.

    An action is changed only if its gain exceeds the error in evaluating it, so every change is
    a true improvement and ties cannot cycle.
    """
    equations = PolicyEquations(problem, chosen)
    while True:
        values = equations.values(problem.reward)
        found = advantages(problem, values)
        tracker.record(float(np.abs(problem.best(found.value)).max()), values=values)
        if tracker.remaining <= 0 or problem.n_pairs == np.count_nonzero(chosen >= 0):
            return values, chosen
        residuals = np.where(chosen >= 0, np.abs(found.value[chosen]) + found.error[chosen], 0)
        better, margin = chosen, found.error + negligible
        if problem.gamma < 1:
            # One limit for all states is quicker to find, and mostly enough.
            better = _switched(
                problem, chosen, found.value, margin + 4 * residuals.max() / (1 - problem.gamma)
            )
        if np.array_equal(better, chosen) and np.count_nonzero(found.value > margin):
            doubt = np.abs(equations.accumulate(residuals))
            margin += 2 * (problem.expected(doubt) + doubt[problem.pair_state])
            better = _switched(problem, chosen, found.value, margin)
        if np.array_equal(better, chosen):
            return values, chosen
        equations.play(chosen := better)


def _switched(problem: Problem, chosen: Ints, pair_values: Floats, margin: Floats) -> Ints:
    surely = pair_values - margin
    best = problem.greedy(surely)
    better = np.where(surely[best] > pair_values[chosen], best, chosen)
    if problem.gamma < 1 or np.array_equal(better, chosen):
        return better
    return make_proper(problem, better, problem.playing(chosen))
