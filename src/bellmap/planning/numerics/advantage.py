"""Bellman residuals, with a limit on their own rounding error."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, writable
from bellmap.planning.kernels import proof
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, gamma_error


class Advantages(NamedTuple):
    """Per pair: Q(s, a) - V(s), and how far that figure can be from the exact one."""

    value: Floats
    error: Floats


class Examined(NamedTuple):
    """The advantages, a greedy policy and three extremes, as `kernels.proof.examine` gives them."""

    advantage: Floats
    chosen: Ints
    low: float
    high: float
    finest: float


def advantages(problem: Problem, values: Floats) -> Advantages:
    """Return A(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s') - V(s), for every pair."""
    errors = np.empty(problem.n_pairs)
    return Advantages(examine(problem, values, 0.0, errors).advantage, errors)


def remainder_of(problem: Problem, found: Advantages) -> Problem:
    """Return the problem whose optimum is V* - V: it has the advantages of V for its rewards.

    Small numbers round finely. The sizes carry the advantages' own errors into any proof about it.
    """
    sizes = np.abs(found.value) + found.error / problem.rounding_rates * (1 + NOISE)
    return problem.with_rewards(found.value, sizes)


def examine(
    problem: Problem, values: Floats, slack: float, errors: Floats | None = None
) -> Examined:
    """Look at every pair once. Of those within `slack` and rounding of the best, play the first."""
    rows, sharing, values = problem.rows, problem.known_sharing, writable(values)
    shared = proof.RowSums(sharing.row_of, np.empty((len(sharing.expected_values), 4)))
    work = problem.n_entries
    if count := len(sharing.expected_values):
        in_threads(proof.sum_rows, count, len(sharing.probability), sharing, values, shared.sums)
        work = 3 * problem.n_pairs
    found, chosen = np.empty(problem.n_pairs), np.empty(problem.n_states, np.int32)
    outputs = found, found[:0] if errors is None else errors, chosen
    inputs = rows, shared, values, gamma_error(rows.gamma), float(slack)
    lows, highs, finest = zip(
        *in_threads(proof.examine, problem.n_states, work, *inputs, *outputs), strict=True
    )
    return Examined(found, chosen, float(min(lows)), float(max(highs)), float(min(finest)))
