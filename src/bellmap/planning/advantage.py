"""Bellman residuals, with a limit on their own rounding error."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.planning.problem import ROUNDOFF, Problem

# Covers products that underflow, where errors are absolute rather than relative.
UNDERFLOW = 1e-300
_ENTRIES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Advantages:
    """Per pair: Q(s, a) - V(s), and how far that figure can be from the exact one."""

    value: Floats
    error: Floats


def gamma_error(gamma: float) -> float:
    """Return the gap between the decimal that the user wrote and the float that stands for it."""
    return float(abs(Fraction(repr(gamma)) - Fraction(gamma))) * 1.001


def roundings(entries: Floats | int) -> Floats:
    """Return the relative error of a backup over so many entries.

    Each entry is rounded once when probabilities are rescaled and once when they are summed;
    the constant covers reading the numbers and the few operations around the sum.
    """
    return np.asarray((2 * entries + 10) * ROUNDOFF)


def advantages(problem: Problem, values: Floats) -> Advantages:
    """Return r + gamma x the sum of P(s') (V(s') - V(s)) - leak x V(s), for every pair.

    Subtracting before summing makes rounding scale with the differences between values, not
    with their size, which is what keeps bounds tight as gamma nears 1.
    """
    own = values[problem.pair_state]
    entries = np.diff(problem.offsets)
    drift, spread = np.empty(problem.n_pairs), np.empty(problem.n_pairs)
    stride = max(1, _ENTRIES_AT_ONCE * problem.n_pairs // max(1, len(problem.probability)))
    for first in range(0, problem.n_pairs, stride):
        pairs = slice(first, first + stride)
        offsets = problem.offsets[first : first + stride + 1]
        span = slice(offsets[0], offsets[-1])
        terms = values[problem.next_state[span]] - np.repeat(own[pairs], entries[pairs])
        terms *= problem.probability[span]
        drift[pairs] = np.add.reduceat(terms, offsets[:-1] - offsets[0])
        spread[pairs] = np.add.reduceat(np.abs(terms), offsets[:-1] - offsets[0])
    lost = problem.leak * own
    error = roundings(entries) * (problem.reward_size + spread + np.abs(lost))
    error += gamma_error(problem.gamma) * (np.abs(own) + spread) + UNDERFLOW
    return Advantages(problem.reward + problem.gamma * drift - lost, error)
