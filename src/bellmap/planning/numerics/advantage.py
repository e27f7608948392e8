"""Bellman residuals, with a limit on their own rounding error."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import advantage_error, gamma_error, roundings


@dataclass(frozen=True)
class Advantages:
    """Per pair: Q(s, a) - V(s), and how far that figure can be from the exact one."""

    value: Floats
    error: Floats


def advantages(problem: Problem, values: Floats) -> Advantages:
    """Return r + gamma x the sum of P(s') (V(s') - V(s)) - leak x V(s), for every pair.

    Subtracting before summing makes rounding scale with the differences between values, not
    with their size, which is what keeps bounds tight as gamma nears 1.
    """
    if problem.is_large:
        from bellmap.planning.kernels.proof import compiled_advantages

        return Advantages(*compiled_advantages(problem, values))
    own = values[problem.pair_state]
    entries = np.diff(problem.offsets)
    terms = problem.probability * (values[problem.next_state] - np.repeat(own, entries))
    drift = np.add.reduceat(terms, problem.offsets[:-1])
    spread = np.add.reduceat(np.abs(terms, out=terms), problem.offsets[:-1])
    lost = problem.leak * own
    misread = gamma_error(problem.gamma)
    error = advantage_error(
        roundings(entries), problem.reward_size, spread, own, problem.leak, misread
    )
    return Advantages(problem.reward + problem.gamma * drift - lost, error)
