"""Finite horizons, by backward induction."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen
from bellmap._util.errors import ModelError
from bellmap.planning.answer import Aim, Answer, ties
from bellmap.planning.methods.sweeper import Sweeper
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import UNDERFLOW, gamma_error, roundings
from bellmap.planning.tracker import Tracker
from bellmap.results.value_table import Stages
from bellmap.sources.policies.policy import Policy

MAX_HORIZON = 1_000_000
MAX_STAGE_ENTRIES = 100_000_000

# Given a stage, return the probability of playing each pair.
Weights = Callable[[int], Floats]


def check_horizon(horizon: int, n_states: int) -> None:
    """Refuse a plan too large to hold."""
    if horizon > MAX_HORIZON or horizon * n_states > MAX_STAGE_ENTRIES:
        raise ModelError(
            f"a horizon of {horizon:,} over {n_states:,} states is too long; the limits are "
            f"{MAX_HORIZON:,} stages and {MAX_STAGE_ENTRIES:,} stages x states"
        )


def backward_induction(
    problem: Problem, aim: Aim, tracker: Tracker, policy: Policy | None = None
) -> Answer:
    """Set V(t) = max over a of r + gamma P V(t + 1), from the last stage to the first.

    With a `policy`, its mean takes the place of the maximum. The method is exact (Puterman,
    section 4.5), so the bound is the rounding of each stage, carried to the first.
    """
    check_horizon(horizon := problem.horizon or 1, problem.n_states)
    values = np.zeros((horizon + 1, problem.n_states))
    chosen = np.empty((horizon, problem.n_states), np.int32)
    values[horizon], weights_at = problem.final, policy.at if policy else None
    if policy is None:
        _sweep(problem, values, chosen, tracker)
    elif policy.stages is None:
        _sweep(problem.mixed_chain(policy.weights), values, chosen, tracker)
        chosen[:] = problem.greedy(policy.weights)
    else:
        for stage in reversed(range(horizon)):
            chosen[stage] = problem.greedy(weights := policy.at(stage))
            values[stage] = problem.mean(weights, problem.bellman_q(values[stage + 1]))
            tracker.record(float(np.abs(values[stage] - values[stage + 1]).max()))
    pair_values = problem.bellman_q(values[1])
    bound = _rounding(problem, values, policy is not None)
    is_best, errors = ties(problem, values[0], pair_values, bound), None
    if not aim.is_met(bound, problem, values[0]):
        for each in stages_backwards(problem, values, weights_at):
            is_best, errors = each.is_best, each.errors
            tracker.pulse()
    return Answer(
        values[0].copy(),
        pair_values,
        chosen[0].copy(),
        is_best,
        bound if errors is None else float(errors.max()),
        stages=Stages(frozen(values), frozen(chosen)),
        errors=errors,
    )


def _sweep(problem: Problem, values: Floats, chosen: Ints, tracker: Tracker) -> None:
    sweeper, left = Sweeper(problem, values, chosen), len(chosen)
    while left:
        tracker.record_all(changes := sweeper.sweep(left))
        left -= len(changes)


def _rounding(problem: Problem, values: Floats, mixes: bool) -> float:
    """Return the sum over the stages of gamma**t x the most that rounding can add in each."""
    rate, misread = _rounding_rate(problem, mixes), gamma_error(problem.gamma)
    sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
    rewards = float(problem.reward_size.max())
    if not mixes and rewards > 3 * sizes.max():
        # A pair whose reward is beyond twice any value is far from the best, so it adds nothing.
        rewards = float(
            (problem.reward_size - np.abs(problem.reward)).max() * (1 + 3 * rate) + 3 * sizes.max()
        )
    growth = (problem.gamma + rate + misread) ** np.arange(len(values) - 1)
    return float(growth @ (rate * rewards + (rate + misread) * sizes[1:] + UNDERFLOW)) * (1 + 1e-9)


class Stage(NamedTuple):
    """One stage of a plan, with each state judged on its own scale."""

    number: int
    pair_values: Floats
    is_best: Flags
    errors: Floats


def stages_backwards(
    problem: Problem, values: Floats, weights_at: Weights | None = None
) -> Iterator[Stage]:
    """Go through the `values` that backward induction found, carrying each state's own error."""
    rate, errors = _rounding_rate(problem, weights_at is not None), np.zeros(problem.n_states)
    misread = gamma_error(problem.gamma)
    for stage in reversed(range(len(values) - 1)):
        later = values[stage + 1]
        pair_values = problem.bellman_q(later)
        carried = (problem.gamma + misread) * errors + (rate + misread) * np.abs(later)
        doubt = rate * problem.reward_size + (1 + rate) * problem.expected(carried) + UNDERFLOW
        if weights_at:
            errors = problem.mean(weights_at(stage), doubt)
        else:
            errors = problem.best(doubt - problem.shortfall(pair_values))
        yield Stage(stage, pair_values, ties(problem, values[stage], pair_values, errors), errors)


def _rounding_rate(problem: Problem, mixes: bool) -> float:
    if not mixes:
        return problem.worst_rounding_rate
    return float(roundings(2 * int((problem.moves.stop - problem.moves.first).max())))
