"""Finite horizons, by backward induction."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, frozen
from bellmap._util.errors import ModelError
from bellmap.planning.answer import Answer, ties
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import UNDERFLOW, gamma_error, roundings
from bellmap.planning.tracker import Tracker
from bellmap.results.value_table import Stages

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
    problem: Problem, target: float, tracker: Tracker, weights_at: Weights | None = None
) -> Answer:
    """Back up from the last stage to the first, playing the best action or else by `weights_at`.

    The method is exact, so the bound is the rounding of each stage, carried to the first.
    """
    check_horizon(horizon := problem.horizon or 1, problem.n_states)
    values = np.empty((horizon + 1, problem.n_states))
    chosen = np.empty((horizon, problem.n_states), np.int32)
    values[horizon] = problem.final
    rate = _rounding_rate(problem)
    reward_error = rate * problem.reward_size
    misread = gamma_error(problem.gamma)
    bound = 0.0
    for stage in reversed(range(horizon)):
        later = values[stage + 1]
        pair_values = problem.bellman_q(later)
        size = float(np.abs(later).max()) + bound
        if weights_at:
            weights = weights_at(stage)
            chosen[stage], counts = problem.greedy(weights), weights > 0
            values[stage] = problem.per_state(weights * pair_values)
        else:
            chosen[stage] = problem.greedy(pair_values)
            values[stage] = np.where(problem.acting, pair_values[chosen[stage]], 0)
            # The rounding of a pair that is far from the best cannot reach the values.
            counts = pair_values + reward_error >= values[stage][problem.pair_state]
        rounding = float(reward_error.max(where=counts, initial=0)) + (rate + misread) * size
        bound = problem.gamma * bound + rounding + UNDERFLOW
        tracker.record(float(np.abs(values[stage] - later).max()))
    is_best, errors = ties(problem, values[0], pair_values, bound), None
    if bound > target:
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
    rate, errors = _rounding_rate(problem), np.zeros(problem.n_states)
    misread = gamma_error(problem.gamma)
    for stage in reversed(range(len(values) - 1)):
        later = values[stage + 1]
        pair_values = problem.bellman_q(later)
        carried = (problem.gamma + misread) * errors + (rate + misread) * np.abs(later)
        doubt = rate * problem.reward_size + (1 + rate) * (problem.matrix @ carried) + UNDERFLOW
        if weights_at:
            errors = problem.per_state(weights_at(stage) * doubt)
        else:
            errors = problem.best(doubt - problem.shortfall(pair_values))
        yield Stage(stage, pair_values, ties(problem, values[stage], pair_values, errors), errors)


def _rounding_rate(problem: Problem) -> float:
    return float(
        roundings(int(np.diff(problem.offsets).max() + np.diff(problem.pair_offsets).max()))
    )
