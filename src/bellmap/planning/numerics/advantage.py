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
    low: float
    """The least (advantage - error) / leak of a chosen pair."""
    high: float
    """The greatest (advantage + error) / leak of any pair."""
    finest: float
    """The least error / leak of a chosen pair, which is the finest that any state can be proved."""


def advantages(problem: Problem, values: Floats) -> Advantages:
    """Return the advantage of every pair under `values`, and a limit on its rounding error."""
    errors = np.empty(problem.n_pairs)
    examined = examine(problem, values, slack=0.0, errors=errors)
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


def examine(
    problem: Problem, values: Floats, slack: float, errors: Floats | None = None
) -> AdvantageSummary:
    """Compute the advantages, a greedy policy and the extremes, in one pass over all pairs.

    Args:
        problem: The problem.
        values: V, with a number for each state.
        slack: The policy plays the first pair that is within both this and rounding of the best.
        errors: If given, it is filled with a limit on the rounding error of each advantage.
    """
    values = writable(values)
    row_sums = _sum_shared_rows(problem, values)
    work = problem.n_entries
    if len(row_sums.sums):
        work = _ENTRIES_PER_SHARED_PAIR * problem.n_pairs
    advantage = np.empty(problem.n_pairs)
    chosen = np.empty(problem.n_states, np.int32)
    if errors is None:
        # The kernel writes no errors into an empty array.
        errors = advantage[:0]
    extremes_by_thread = in_threads(
        proof.examine,
        problem.n_states,
        work,
        problem.rows,
        row_sums,
        values,
        gamma_error(problem.rows.gamma),
        float(slack),
        advantage,
        errors,
        chosen,
    )
    lows, highs, finest_errors = zip(*extremes_by_thread, strict=True)
    return AdvantageSummary(
        advantage=advantage,
        chosen=chosen,
        low=float(min(lows)),
        high=float(max(highs)),
        finest=float(min(finest_errors)),
    )


def _sum_shared_rows(problem: Problem, values: Floats) -> proof.RowSums:
    """Sum `values` once over each distinct row. There are none unless pairs are known to share."""
    sharing = problem.known_sharing
    n_rows = len(sharing.expected_values)
    sums = np.empty((n_rows, _SUMS_PER_ROW))
    if n_rows:
        in_threads(proof.sum_rows, n_rows, len(sharing.probability), sharing, values, sums)
    return proof.RowSums(row_of=sharing.row_of, sums=sums)
