"""Finite horizons, by backward induction."""

from collections.abc import Callable

import numpy as np

from bellmap.core.arrays import Floats, Ints, frozen
from bellmap.core.errors import ModelError
from bellmap.core.table import Stages
from bellmap.planning.answer import Answer, ties
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import UNDERFLOW, gamma_error, roundings
from bellmap.planning.tracker import Tracker

MAX_HORIZON = 1_000_000
MAX_STAGE_ENTRIES = 100_000_000

# Given a stage and its Q-values, return that stage's values and the pairs to play.
Decide = Callable[[int, Floats], tuple[Floats, Ints]]


def check_horizon(horizon: int, n_states: int) -> None:
    if horizon > MAX_HORIZON or horizon * n_states > MAX_STAGE_ENTRIES:
        raise ModelError(
            f"a horizon of {horizon:,} over {n_states:,} states is too long; the limits are "
            f"{MAX_HORIZON:,} stages and {MAX_STAGE_ENTRIES:,} stages x states"
        )


def backward_induction(
    problem: Problem, horizon: int, final: Floats, tracker: Tracker, decide: Decide | None = None
) -> Answer:
    """Back up from the last stage to the first, playing the best action unless `decide` is given.

    The method is exact, so the bound is the rounding of each stage, carried to the first.
    """
    check_horizon(horizon, problem.n_states)
    values = np.empty((horizon + 1, problem.n_states))
    chosen = np.empty((horizon, problem.n_states), np.int32)
    values[horizon] = final
    entries = int(np.diff(problem.offsets).max() + np.diff(problem.pair_offsets).max())
    rate, reward_size = float(roundings(entries)), float(problem.reward_size.max())
    misread = gamma_error(problem.gamma)
    bound = 0.0
    for stage in reversed(range(horizon)):
        later = values[stage + 1]
        pair_values = problem.lookahead(later)
        if decide:
            values[stage], chosen[stage] = decide(stage, pair_values)
        else:
            chosen[stage] = problem.greedy(pair_values)
            values[stage] = np.where(problem.acting, pair_values[chosen[stage]], 0)
        size = float(np.abs(later).max()) + bound
        bound = problem.gamma * bound + rate * (reward_size + size) + misread * size + UNDERFLOW
        tracker.record(float(np.abs(values[stage] - later).max()))
    is_best = ties(problem, values[0], pair_values, bound)
    stages = Stages(frozen(values), frozen(chosen))
    return Answer(values[0].copy(), pair_values, chosen[0].copy(), is_best, bound, stages=stages)
