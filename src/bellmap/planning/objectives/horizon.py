"""Finite horizons, by backward induction.

The method is exact (Puterman, section 4.5), so rounding is the only error, and the proof adds it
up. Unlike the other proofs, it relies on the method: the stages are not checked afterwards.

The inequality. Let e(t) be the largest error at stage t. It is 0 at the horizon, and

    e(t) <= (gamma + d) e(t + 1) + rate x |r| + d x |V(t + 1)| + UNDERFLOW.

Here `rate` is the relative error of one backup (`rounding.backup_relative_error`), and d is that
plus the gap between the gamma that the user wrote and its float. |r| and |V| are the largest of
their kind.

Why it holds. The last three terms are the rounding of one backup. The first is the next stage's
error, which the backup averages and discounts. A maximum or a mean over actions is off by no more
than its worst term, so it adds nothing.

Assumptions. None: gamma may be 1, and episodes need not end.

If that one bound is too wide, `stages_backwards` carries the same recursion for each state.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap.model.limits import check_horizon
from bellmap.planning.answer import Aim, Answer, flag_tied_pairs
from bellmap.planning.methods.sweeper import Sweeper
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import (
    UNDERFLOW,
    backup_relative_error,
    carried_error,
    gamma_error,
    q_value_error,
)
from bellmap.planning.tracker import Tracker
from bellmap.results.stages import Stages

if TYPE_CHECKING:
    from bellmap.sources.policies.policy import Policy

# The bound is itself a rounded sum. Over the longest horizon it is off by less than this share.
_BOUND_RTOL = 1e-9

# Given a stage, this returns the probability of playing each pair.
Weights = Callable[[int], Floats]


def backward_induction(
    problem: Problem, aim: Aim, tracker: Tracker, policy: "Policy | None" = None
) -> Answer:
    """Set V(t) = max over a of r + gamma P V(t + 1), from the last stage to the first.

    With a `policy`, its mean takes the place of the maximum. The answer is that of stage 0, and
    holds the other stages in `stages`.
    """
    values, chosen = _solve_stages(problem, policy, tracker)
    pair_values = problem.bellman_q(values[1])
    bound = _common_bound(problem, values, has_policy=policy is not None)
    is_best = flag_tied_pairs(problem, values[0], pair_values, bound)
    errors = None
    if not aim.is_met(bound, problem, values[0]):
        weights_at = None if policy is None else policy.at
        # Stage 0 comes last, and is the one that is kept.
        for stage in stages_backwards(problem, values, weights_at):
            is_best = stage.is_best
            errors = stage.errors
            tracker.show_activity()
    if errors is not None:
        bound = float(errors.max())
    return Answer(
        values=values[0].copy(),
        pair_values=pair_values,
        chosen=chosen[0].copy(),
        is_best=is_best,
        bound=bound,
        stages=Stages(freeze(values), freeze(chosen)),
        errors=errors,
    )


def _solve_stages(
    problem: Problem, policy: "Policy | None", tracker: Tracker
) -> tuple[Floats, Ints]:
    """Return the values and the chosen pairs, by stage and state.

    The values have one more row, for when the horizon has run out. Under a `policy`, the chosen
    pair is its likeliest.
    """
    horizon = problem.horizon or 1
    check_horizon(horizon, problem.n_states)
    values = np.zeros((horizon + 1, problem.n_states))
    chosen = np.empty((horizon, problem.n_states), np.int32)
    values[horizon] = problem.final
    if policy is None:
        _sweep_stages(problem, values, chosen, tracker)
    elif policy.stages is None:
        _sweep_stages(problem.mixed_chain(policy.weights), values, chosen, tracker)
        chosen[:] = problem.greedy(policy.weights)
    else:
        for stage in reversed(range(horizon)):
            weights = policy.at(stage)
            chosen[stage] = problem.greedy(weights)
            values[stage] = problem.mean(weights, problem.bellman_q(values[stage + 1]))
            tracker.record(float(np.abs(values[stage] - values[stage + 1]).max()))
    return values, chosen


def _sweep_stages(problem: Problem, values: Floats, chosen: Ints, tracker: Tracker) -> None:
    """Fill in `values` and `chosen` from the last stage back, in as many batches as that takes."""
    sweeper = Sweeper(problem, values, chosen)
    remaining = len(chosen)
    while remaining:
        changes = sweeper.sweep(remaining)
        tracker.record_all(changes)
        remaining -= len(changes)


def _common_bound(problem: Problem, values: Floats, has_policy: bool) -> float:
    """Return e(0) of the inequality above: each stage's rounding, carried to stage 0 and summed."""
    rate = _rounding_rate(problem, has_policy)
    gamma_gap = gamma_error(problem.gamma)
    value_sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
    reward_size = float(problem.reward_size.max())
    # The best pair has r = V(t) - gamma P V(t + 1), which is at most twice the largest value. A
    # pair whose reward is beyond three times is far from the best, so its rounding does not count.
    reward_cap = 3 * value_sizes.max()
    if not has_policy and reward_size > reward_cap:
        # A small expected reward may still be the rounded sum of large terms that cancel.
        cancelled = (problem.reward_size - np.abs(problem.reward)).max()
        reward_size = float(cancelled * (1 + 3 * rate) + reward_cap)
    stage_errors = rate * reward_size + (rate + gamma_gap) * value_sizes[1:] + UNDERFLOW
    growth = (problem.gamma + rate + gamma_gap) ** np.arange(len(values) - 1)
    return float(growth @ stage_errors) * (1 + _BOUND_RTOL)


class Stage(NamedTuple):
    """One stage of a plan, with each state judged on its own scale."""

    number: int
    pair_values: Floats
    is_best: Flags
    errors: Floats
    """Per state: the most that its value at this stage can be off."""


def stages_backwards(
    problem: Problem, values: Floats, weights_at: Weights | None = None
) -> Iterator[Stage]:
    """Go through the `values` that backward induction found, carrying each state's own error.

    `weights_at` is the policy that the values belong to, or None if they are the optimum.
    """
    errors = np.zeros(problem.n_states)
    for stage in reversed(range(len(values) - 1)):
        q = problem.bellman_q(values[stage + 1])
        weights = None if weights_at is None else weights_at(stage)
        errors = backup_errors(problem, q, values[stage + 1], errors, weights)
        is_best = flag_tied_pairs(problem, values[stage], q, errors)
        yield Stage(number=stage, pair_values=q, is_best=is_best, errors=errors)


def backup_errors(
    problem: Problem, q: Floats, next_values: Floats, next_errors: Floats, weights: Floats | None
) -> Floats:
    """Bound each state's error after the backup that gave `q`, from the next stage's errors.

    `weights` is the policy whose mean was taken, or None for the maximum.
    """
    rate = _rounding_rate(problem, has_policy=weights is not None)
    gamma_gap = gamma_error(problem.gamma)
    carried = carried_error(next_values, next_errors, problem.gamma, rate, gamma_gap)
    q_errors = q_value_error(problem.reward_size, problem.expected(carried), rate)
    if weights is not None:
        return problem.mean(weights, q_errors)
    # A pair's error moves the maximum only by as much as it exceeds the pair's shortfall.
    return problem.best(q_errors - problem.shortfall(q))


def _rounding_rate(problem: Problem, has_policy: bool) -> float:
    """Return the largest relative error of one state's backup."""
    if not has_policy:
        return problem.worst_rounding_rate
    # A policy can mix all the entries of a state. Each is summed once to mix and once to back up.
    return float(backup_relative_error(2 * problem.max_entries_per_state))
