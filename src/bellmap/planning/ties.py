"""Choosing among actions that tie, in a way that does not depend on how the values were found.

Two methods, or one method on two numbers of threads, give values that differ within the bound. If
each state simply took its best action, those differences would decide every tie. So a state takes
its first action that is within a small *margin* of the best, where the margin depends on the model
and the tolerance alone. An error in the values can then matter only if an action falls short by
almost exactly that margin. That is a *close call*, and the driver answers it by finding the values
more closely.

That would not help a value that is tiny beside the largest, since its margin is tiny too. Instead,
the methods for a maze or the like find such a value on its own scale.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, ranges
from bellmap._util.lazy_jit import MAX_INTERPRETED_ENTRIES
from bellmap.planning.numerics.advantage import AdvantageSummary
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, TIE_RTOL, TINY_SHARE

# The gap between two Q-values is taken to be wrong by at most this many Bellman residuals. The
# proved limit is far larger, but most of a value's error is common to both, and cancels.
_GAP_ERROR_IN_RESIDUALS = 10


# To settle a close call, a driver shrinks the residual by this factor.
CLOSE_CALL_RTOL = 1e-3


# On a larger map some call is always close, even with values right to their last digits. Refining
# those would take 8 times as long as the solve, and such a map is solved by one method anyway.
_MAX_STATES_TO_REFINE_ROUNDING = 400_000

# The limits on a margin are round numbers, and so are the gaps that people write into rewards. The
# margin is this share of its limit, so that such a gap does not fall exactly on it.
_UNROUND_SHARE = 0.937

# What is left of a value of 0 is taken to be below this share of the largest value. Q-values that
# differ by up to this many times such a remnant are tied.
_REMNANT_SHARE = 1e-13
_REMNANT_FACTOR = 100


class TieBreak(NamedTuple):
    """A policy whose ties are broken by the rule above."""

    chosen: Ints
    has_close_call: bool
    """Whether closer values might give another policy."""


@np.errstate(all="ignore")
def break_ties(
    problem: Problem,
    values: Floats,
    examined: AdvantageSummary,
    slack: Floats | float,
    residual: float,
) -> TieBreak:
    """Return the policy that plays each state's first pair within the margin of its best.

    Args:
        problem: The problem.
        values: V, whose size sets each state's margin.
        examined: The advantages under V, and the greedy policy.
        slack: The widest margin that the bound can afford, in all states or in each.
        residual: The largest change that a backup would make to V, apart from a common one.
    """
    gap_error = _GAP_ERROR_IN_RESIDUALS * residual
    contested = np.flatnonzero(examined.leads <= slack + gap_error)
    if len(contested) == 0:
        return TieBreak(examined.chosen, has_close_call=False)

    pairs = ranges(problem.pair_offsets[contested], problem.pair_offsets[contested + 1])
    states = np.repeat(contested, np.diff(problem.pair_offsets)[contested])
    shortfall, size = _shortfalls_and_sizes(problem, values, examined, pairs, states)
    margin = _margins(problem, values, examined, size, np.broadcast_to(slack, len(values))[states])
    is_tied = shortfall <= margin
    chosen = examined.chosen.copy()
    # The last assignment to a state stands, so the pairs go in reverse.
    chosen[states[is_tied][::-1]] = pairs[is_tied][::-1]

    # Q-values that agree to the last digits do so for a reason, and not by a method's error.
    is_exact_tie = is_tied & (shortfall <= NOISE * size)
    least_size = TINY_SHARE * np.abs(values).max()
    is_doubtful = ~is_exact_tie & (size >= least_size) & (np.abs(shortfall - margin) < gap_error)
    is_only_rounding = residual <= NOISE * np.abs(values).max()
    is_too_costly = is_only_rounding and problem.n_states > _MAX_STATES_TO_REFINE_ROUNDING
    if is_small(problem) or is_too_costly or not is_doubtful.any():
        return TieBreak(chosen, has_close_call=False)

    # Where all residuals are in proportion to their values, a small value has a small error too.
    own_errors = _GAP_ERROR_IN_RESIDUALS * _relative_residual(values, examined, least_size) * size
    is_close_call = is_doubtful & (np.abs(shortfall - margin) < own_errors)
    return TieBreak(chosen, has_close_call=bool(is_close_call.any()))


def _relative_residual(values: Floats, examined: AdvantageSummary, least_size: float) -> float:
    """Return the largest residual as a share of its value, taken as at least `least_size`."""
    residuals = np.where(examined.chosen >= 0, examined.advantage[examined.chosen], 0.0)
    return float(np.max(np.abs(residuals) / np.maximum(np.abs(values), least_size)))


@np.errstate(all="ignore")
def tied_pairs(problem: Problem, values: Floats, examined: AdvantageSummary, slack: float) -> Flags:
    """Flag all the pairs within the margin of their state's best. See `break_ties`."""
    best_advantage = examined.advantage[examined.chosen]
    n_actions = np.diff(problem.pair_offsets)
    is_tied: Flags = examined.advantage >= np.repeat(best_advantage - slack, n_actions)
    if np.count_nonzero(is_tied) == np.count_nonzero(n_actions):
        return is_tied
    pairs = np.flatnonzero(is_tied)
    states = problem.pair_state[pairs]
    shortfall, size = _shortfalls_and_sizes(problem, values, examined, pairs, states)
    is_tied[pairs] = shortfall <= _margins(problem, values, examined, size, slack)
    return is_tied


def _shortfalls_and_sizes(
    problem: Problem, values: Floats, examined: AdvantageSummary, pairs: Ints, states: Ints
) -> tuple[Floats, Floats]:
    """Return how far each of `pairs` is below the best of its state, and its Q-value's scale."""
    shortfall = examined.advantage[examined.chosen[states]] - examined.advantage[pairs]
    return shortfall, np.abs(values[states]) + problem.reward_size[pairs]


def _margins(
    problem: Problem,
    values: Floats,
    examined: AdvantageSummary,
    size: Floats,
    slack: Floats | float,
) -> Floats:
    """Return the margin of each Q-value, given its `size`."""
    if is_small(problem):
        return np.minimum(NOISE * size, slack)
    least_margin = _REMNANT_FACTOR * _largest_remnant(values, examined)
    return _UNROUND_SHARE * np.minimum(np.maximum(TIE_RTOL * size, least_margin), slack)


def _largest_remnant(values: Floats, examined: AdvantageSummary) -> float:
    """Return the most that a method has left of a value that is truly 0, or too tiny for it.

    Such a value, unlike one that was found on its own scale, still fails its own equation.
    """
    sizes = np.abs(values)
    states = np.flatnonzero((sizes < _REMNANT_SHARE * sizes.max()) & (examined.chosen >= 0))
    residuals = np.abs(examined.advantage[examined.chosen[states]])
    is_remnant = residuals > TIE_RTOL * sizes[states]
    return float(sizes[states[is_remnant]].max(initial=0))


def is_small(problem: Problem) -> bool:
    """Whether one method always solves this problem, to every digit. It then needs no margin."""
    return problem.size <= MAX_INTERPRETED_ENTRIES
