"""Evaluating a random policy under a discount, where many pairs have the same outcomes.

Mixing such rows would make a far denser chain than the model. So each step is taken in two halves,
each discounted by the root of gamma: from a state to a distinct row, and from there to a state.

The inequality is that of `discounted.py` (MacQueen, 1966), for the policy's chain. The advantage of
a state in that chain is the policy's mean of its pairs' advantages A, and every leak is at least
1 - gamma. So for any values V,

    |the policy's values - V| <= the greatest |mean of A| / (1 - gamma).

Assumptions. Only gamma < 1. The advantages are those of the original problem, so the proof does not
depend on the chain of half steps, nor on the rounded root of gamma.

Rounding. Each mean is widened by the errors of its advantages, and by the rounding of the mean.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints, offsets_of
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import advantages
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import backup_relative_error, bracket_bound
from bellmap.planning.tracker import Tracker

# If a policy plays no more pairs than this per state, its mixed chain is small enough as it is.
_FEW_PAIRS_PER_STATE = 2
# A problem is a narrow band if a step moves by at most this share of its states. The inventory of
# `benchmarks/families.py` is one. Its machines are not, and are slower if taken for one.
_NARROW_BAND_SHARE = 0.05


def evaluate_by_shared_rows(
    problem: Problem, weights: Floats, aim: Aim, tracker: Tracker
) -> Answer | None:
    """Return the proved values, or None if this way does not suit or the proof misses the aim."""
    n_states = problem.n_states
    if np.count_nonzero(weights) <= _FEW_PAIRS_PER_STATE * n_states:
        return None
    if problem.gamma == 0 or len(problem.sharing.expected_values) == 0:
        return None
    chain = _half_step_chain(problem, weights)
    if _is_narrow_band(problem):
        order = _interleaved_order(problem)
        chain_values = np.empty(chain.n_states)
        chain_values[order] = auto(chain.renumbered(order), aim.error / 2, tracker)
    else:
        chain_values = auto(chain, aim.error / 2, tracker)
    values = chain_values[:n_states].copy()

    advantage = advantages(problem, values)
    n_actions = np.diff(problem.pair_offsets)
    mean_rounding_rate = backup_relative_error(int(n_actions.max()))
    pair_errors = np.abs(advantage.value) * mean_rounding_rate + advantage.error
    residuals = np.abs(problem.mean(weights, advantage.value)) + problem.mean(weights, pair_errors)
    high = float(residuals.max()) * (1 + mean_rounding_rate) / (1 - problem.gamma)
    bound = bracket_bound(-high, high, float(np.abs(values).max()))
    if not aim.is_met(bound, problem, values):
        return None

    # Q = A + V, which is written over the errors to save memory.
    q = np.add(advantage.value, np.repeat(values, n_actions), out=pair_errors)
    return Answer(values, q, problem.greedy(weights), weights > 0, bound)


def _is_narrow_band(problem: Problem) -> bool:
    """Whether states lead only to nearby ones, judged by their first and their last outcome."""
    states = np.flatnonzero(problem.acting)
    first_entries = problem.offsets[problem.pair_offsets[states]]
    last_entries = problem.offsets[problem.pair_offsets[states + 1]] - 1
    successors = problem.next_state[np.stack([first_entries, last_entries])]
    return bool(np.abs(successors - states).max() <= _NARROW_BAND_SHARE * problem.n_states)


def _interleaved_order(problem: Problem) -> Ints:
    """Return an order for the chain of half steps, with each row among the states it leads to.

    A Gauss-Seidel sweep then carries a change along the whole band, and not just one step.
    """
    sharing = problem.sharing
    row_starts = sharing.offsets[:-1].astype(np.int64)
    sums_of_successors = np.add.reduceat(sharing.next_state, row_starts, dtype=np.float64)
    mean_successors = sums_of_successors / np.diff(sharing.offsets)
    positions = np.append(np.arange(problem.n_states), mean_successors)
    return np.argsort(positions, kind="stable")


def _half_step_chain(problem: Problem, weights: Floats) -> Problem:
    """Return a chain whose states are the problem's states, followed by its distinct rows.

    A state pays the policy's mean reward, and moves to the row of the pair that it plays. A row
    pays nothing, and has the outcomes of the pairs that share it.
    """
    sharing = problem.sharing
    acting = problem.acting
    n_rows = len(sharing.expected_values)
    row_ending = np.zeros(n_rows)
    if problem.can_end:
        row_ending[sharing.row_of] = problem.ending

    # In each array the states' part comes first. A state has one entry for each of its pairs.
    state_offsets = problem.pair_offsets[:-1][acting]
    row_offsets = sharing.offsets.view(np.int32) + problem.n_pairs
    reward = np.append(problem.mean(weights, problem.reward)[acting], np.zeros(n_rows))
    next_state = np.append(
        sharing.row_of.view(np.int32) + problem.n_states, sharing.next_state.view(np.int32)
    )
    return Problem(
        pair_offsets=offsets_of(np.append(acting, np.ones(n_rows, bool))),
        offsets=np.append(state_offsets, row_offsets),
        next_state=next_state,
        probability=np.append(weights, sharing.probability),
        ending=np.append(np.zeros(len(state_offsets)), row_ending),
        reward=reward,
        reward_size=np.abs(reward),
        gamma=math.sqrt(problem.gamma),
    )
