"""Evaluating a random policy under a discount, where many pairs have the same outcomes.

Mixing such rows would make a far denser chain than the model. So each step is taken in two halves,
each discounted by the root of gamma: from a state to a distinct row, and from there to a state.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats, offsets_of
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import advantages
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import bracket_bound, roundings
from bellmap.planning.tracker import Tracker


def by_shared_rows(problem: Problem, weights: Floats, aim: Aim, tracker: Tracker) -> Answer | None:
    """Return the proved values, or None if rows are not shared or the proof misses the aim."""
    n, is_random = problem.n_states, np.count_nonzero(weights) > 2 * problem.n_states
    if not is_random or problem.gamma == 0 or not len(problem.sharing.expected_values):
        return None
    values = auto(_in_halves(problem, weights), aim.error / 2, tracker)[:n].copy()
    # As in `discounted.Bracket`, with each state's mean advantage and leak.
    found, widest = advantages(problem, values), int(np.diff(problem.pair_offsets).max())
    doubt = np.abs(found.value) * roundings(widest) + found.error
    excess = np.abs(problem.mean(weights, found.value)) + problem.mean(weights, doubt)
    high = float(excess.max()) * (1 + roundings(widest)) / (1 - problem.gamma)
    bound = bracket_bound(-high, high, float(np.abs(values).max()))
    if not aim.is_met(bound, problem, values):
        return None
    q = np.add(found.value, np.repeat(values, np.diff(problem.pair_offsets)), out=doubt)
    return Answer(values, q, problem.greedy(weights), weights > 0, bound)


def _in_halves(problem: Problem, weights: Floats) -> Problem:
    """Return the chain over the states, followed by the distinct rows."""
    sharing, n, acting = problem.sharing, problem.n_states, problem.acting
    count, ending = len(sharing.expected_values), np.zeros(len(sharing.expected_values))
    if problem.can_end:
        ending[sharing.row_of] = problem.ending
    reward = np.append(problem.mean(weights, problem.reward)[acting], np.zeros(count))
    return Problem(
        offsets_of(np.append(acting, np.ones(count, bool))),
        np.append(
            problem.pair_offsets[:-1][acting], sharing.offsets.view(np.int32) + problem.n_pairs
        ),
        np.append(sharing.row_of.view(np.int32) + n, sharing.next_state.view(np.int32)),
        np.append(weights, sharing.probability),
        np.append(np.zeros(len(reward) - count), ending),
        reward,
        np.abs(reward),
        math.sqrt(problem.gamma),
    )
