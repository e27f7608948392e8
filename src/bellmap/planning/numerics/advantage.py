"""Advantages, which are Bellman residuals, with a limit on their own rounding error.

The advantage of a pair under some values V is

    A(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s') - V(s).

Every proof of a bound is an inequality about advantages. `kernels/proof.py` holds the loops.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, writable
from bellmap.planning.kernels import proof
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.numerics import array_proof
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, gamma_error

# `proof.RowSums` holds this many numbers for each distinct row.
_SUMS_PER_ROW = 4
# A pair that reads its row's sums is counted as this many entries, to share the work among threads.
_ENTRIES_PER_SHARED_PAIR = 3


class Advantages(NamedTuple):
    """The advantages of all pairs, with their errors."""

    value: Floats
    """Per pair: Q(s, a) - V(s), as computed."""
    error: Floats
    """Per pair: how far that figure can be from the exact one."""


class AdvantageSummary(NamedTuple):
    """What one pass over all pairs shows about some values V.

    Under a discount, V* - V lies between `low` and `high` in every state. At gamma 1 the three
    numbers are not divided by the leak, and so they limit the advantages themselves.
    """

    advantage: Floats
    """Per pair: Q(s, a) - V(s), as computed."""
    chosen: Ints
    """Per state: the pair that a greedy policy plays, or -1 in a terminal state."""
    leads: Floats
    """Per state: how far that pair's advantage lies above the next lower one, or infinity."""
    low: float
    """The least (advantage - error) / leak of a chosen pair."""
    high: float
    """The greatest (advantage + error) / leak of any pair."""
    finest: float
    """The least error / leak of a chosen pair, which is the finest that any state can be proved."""


def advantages(problem: Problem, values: Floats) -> Advantages:
    """Return the advantage of every pair under `values`, and a limit on its rounding error."""
    errors = np.empty(problem.n_pairs)
    examined = examine(problem, values, errors)
    return Advantages(value=examined.advantage, error=errors)


def residual_problem(problem: Problem, advantage: Advantages) -> Problem:
    """Return the problem whose optimal values are V* - V, given the advantages under V.

    It has the same dynamics, and those advantages for its rewards. That is reward shaping, with V
    as the potential. Its numbers are small, and so their rounding errors are too.
    """
    # A proof takes a reward's error to be its size x its rounding rate. So these sizes carry the
    # errors of the advantages into any proof about the new problem.
    size_for_error = advantage.error / problem.rounding_rates * (1 + NOISE)
    return problem.with_rewards(advantage.value, np.abs(advantage.value) + size_for_error)


def examine(problem: Problem, values: Floats, errors: Floats | None = None) -> AdvantageSummary:
    """Compute the advantages, a greedy policy and the extremes, in one pass over all pairs.

    Args:
        problem: The problem.
        values: V, with a number for each state.
        errors: If given, it is filled with a limit on the rounding error of each advantage.
    """
    values = writable(values)
    advantage = np.empty(problem.n_pairs)
    chosen = np.empty(problem.n_states, np.int32)
    leads = np.empty(problem.n_states)
    if errors is None:
        # No errors are written into an empty array.
        errors = advantage[:0]
    arguments = values, gamma_error(problem.rows.gamma), advantage, errors, chosen, leads

    if problem.uses_arrays:
        extremes = [array_proof.examine(problem, *arguments)]
    else:
        row_sums = _sum_shared_rows(problem, values)
        work = problem.n_entries
        if len(row_sums.sums):
            work = _ENTRIES_PER_SHARED_PAIR * problem.n_pairs
        extremes = in_threads(
            proof.examine, problem.n_states, work, problem.rows, row_sums, *arguments
        )

    lows, highs, finest_errors = zip(*extremes, strict=True)
    return AdvantageSummary(
        advantage=advantage,
        chosen=chosen,
        leads=leads,
        low=float(min(lows)),
        high=float(max(highs)),
        finest=float(min(finest_errors)),
    )


def least_along(
    problem: Problem, values: Floats, examined: AdvantageSummary, chosen: Ints
) -> float:
    """Return a `low` that holds for the policy `chosen` too, given what `examine` returned."""
    is_changed = chosen != examined.chosen
    if not is_changed.any():
        return examined.low
    changed = problem.induced_chain(np.where(is_changed, chosen, -1))
    return min(examined.low, examine(changed, values).low)


def _sum_shared_rows(problem: Problem, values: Floats) -> proof.RowSums:
    """Sum `values` once over each distinct row. There are none unless pairs are known to share."""
    sharing = problem.known_sharing
    n_rows = len(sharing.expected_values)
    sums = np.empty((n_rows, _SUMS_PER_ROW))
    if n_rows:
        in_threads(proof.sum_rows, n_rows, len(sharing.probability), sharing, values, sums)
    return proof.RowSums(row_of=sharing.row_of, sums=sums)
