"""Howard's policy iteration (Sutton and Barto, section 4.3), with exact evaluation.

At gamma 1, a policy's equations have a solution only if it is *proper*, which means that it ends
the episode for sure. So every policy here is first made proper.

Besides being a method, this is what the proofs in `objectives` use to refine any method's values.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.graph.reachability import ending_attractor_policy, make_proper
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# With longer episodes, rounding hides which changes would improve a policy.
_MAX_EPISODE_LENGTH = 1e7
# A first policy that heads for the end takes no account of rewards. So it replaces the greedy one
# only if it is quicker by a wide factor, which is a round figure.
_MIN_SPEED_UP = 100


def policy_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Solve a policy's equations, make it greedy, and repeat until nothing changes.

    It goes as far as rounding allows, so `target` is not used.
    """
    problem.share_rows()
    values, _ = iterate_policy(problem, first_policy(problem, problem.reward), tracker)
    return values


def first_policy(problem: Problem, pair_values: Floats) -> Ints:
    """Return a policy to start from, as the pair that each state plays.

    It is greedy for `pair_values`. At gamma 1 it is then made proper, and if its episodes are still
    too long to evaluate well, a much quicker policy takes its place.
    """
    greedy = problem.greedy(pair_values)
    if problem.gamma < 1:
        return greedy
    greedy = make_proper(problem, greedy, np.ones(problem.n_pairs, bool))
    has_choices = problem.n_pairs > np.count_nonzero(problem.acting)
    if not has_choices:
        return greedy
    episode_length = _longest_episode(problem, greedy)
    if episode_length < _MAX_EPISODE_LENGTH:
        return greedy
    quickest = _quickest_policy(problem)
    if _longest_episode(problem, quickest) <= episode_length / _MIN_SPEED_UP:
        return quickest
    return greedy


def _quickest_policy(problem: Problem) -> Ints:
    """Return a proper policy that ends the episode about as soon as any can."""
    # Every step costs 1. Under a slight discount, that is a well-conditioned problem.
    step_rewards = -np.ones(problem.n_pairs)
    timed = problem.with_rewards(step_rewards).with_gamma(1 - 1 / _MAX_EPISODE_LENGTH)
    # The values count steps, so they are needed only to within 1.
    values = auto(timed, 1.0, Tracker())
    quickest = timed.greedy(timed.bellman_q(values))
    pairs_towards_end = problem.played_pairs(ending_attractor_policy(problem))
    return make_proper(problem, quickest, pairs_towards_end)


def _longest_episode(problem: Problem, chosen: Ints) -> float:
    """Return the most steps that a policy is expected to take, from any state.

    That is infinite if its equations cannot be solved.
    """
    try:
        equations = PolicyEquations(problem, chosen)
        expected_steps = equations.accumulate(problem.acting.astype(np.float64))
    except ArithmeticError:
        return math.inf
    return float(np.abs(expected_steps).max())


def iterate_policy(
    problem: Problem, chosen: Ints, tracker: Tracker, negligible: Floats | float = 0.0
) -> tuple[Floats, Ints]:
    """Run policy iteration from the policy `chosen`, which at gamma 1 must be proper.

    It stops when no action is sure to gain more than `negligible`, which is one number or one for
    each pair, or when the tracker allows no more. Return the last policy's values, and that policy.
    """
    for evaluation in evaluate_and_improve(problem, chosen, negligible):
        tracker.record(evaluation.residual, values=evaluation.values)
        if tracker.remaining <= 0:
            break
    return evaluation.values, evaluation.chosen


class EvaluatedPolicy(NamedTuple):
    """One policy of policy iteration, with its values and their largest Bellman residual."""

    chosen: Ints
    values: Floats
    residual: float


def evaluate_and_improve(
    problem: Problem, chosen: Ints, negligible: Floats | float = 0.0
) -> Iterator[EvaluatedPolicy]:
    """Yield the policy `chosen` and each improvement on it, as `iterate_policy` describes."""
    equations = PolicyEquations(problem, chosen)
    while True:
        values = equations.values(problem.reward)
        advantage = advantages(problem, values)
        bellman_residual = float(np.abs(problem.best(advantage.value)).max())
        yield EvaluatedPolicy(chosen, values, bellman_residual)
        plays_every_pair = problem.n_pairs == np.count_nonzero(chosen >= 0)
        if plays_every_pair:
            return
        improved = _improved_policy(problem, equations, chosen, advantage, negligible)
        if np.array_equal(improved, chosen):
            return
        chosen = improved
        equations.play(chosen)


def _improved_policy(
    problem: Problem,
    equations: PolicyEquations,
    chosen: Ints,
    advantage: Advantages,
    negligible: Floats | float,
) -> Ints:
    """Return the policy `chosen`, changed wherever another action is sure to be better.

    An action must gain more than the error in evaluating it, so every change is a true improvement
    and ties cannot cycle. The played pairs would have advantage 0 under exact values. What they
    have instead is the residual, and the error of V is at most its sum along the policy's paths.
    An advantage holds V twice, for the next state and for its own, and the margin is double the
    error that this brings.
    """
    residuals = np.abs(advantage.value[chosen]) + advantage.error[chosen]
    residuals[chosen < 0] = 0
    margin = advantage.error + negligible
    if problem.gamma < 1:
        # One bound for all states, residual / (1 - gamma), needs no solve and is mostly enough.
        uniform_margin = 4 * residuals.max() / (1 - problem.gamma)
        improved = _switch_actions(problem, chosen, advantage.value, margin + uniform_margin)
        if not np.array_equal(improved, chosen):
            return improved
    if not np.any(advantage.value > margin):
        return chosen
    value_errors = np.abs(equations.accumulate(residuals))
    margin += 2 * (problem.expected(value_errors) + value_errors[problem.pair_state])
    return _switch_actions(problem, chosen, advantage.value, margin)


def _switch_actions(problem: Problem, chosen: Ints, pair_values: Floats, margin: Floats) -> Ints:
    """Switch each state to its best pair, if that beats the chosen one by more than its margin."""
    lower_bounds = pair_values - margin
    best = problem.greedy(lower_bounds)
    switched = np.where(lower_bounds[best] > pair_values[chosen], best, chosen)
    if problem.gamma < 1 or np.array_equal(switched, chosen):
        return switched
    # Where the new policy would never finish, the old one's actions are taken back.
    return make_proper(problem, switched, problem.played_pairs(chosen))
