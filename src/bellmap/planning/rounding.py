"""How much floating point can be off, as the proofs count it."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

from bellmap._util.lazy_jit import inlined

# Half the gap between 1 and the next float: the largest relative error of one operation.
ROUNDOFF = 2.0**-53
# Numbers that differ by this share of their size may differ by rounding alone.
NOISE = 256 * ROUNDOFF
# Covers products that underflow, where errors are absolute rather than relative.
UNDERFLOW = 1e-300


@lru_cache(maxsize=64)
def gamma_error(gamma: float) -> float:
    """Return the gap between the decimal that the user wrote and the float that stands for it."""
    return float(abs(Fraction(repr(gamma)) - Fraction(gamma))) * 1.001


@inlined
def roundings(entries: Any) -> Any:
    """Return the relative error of a backup over so many entries.

    Each entry is rounded once when probabilities are rescaled and once when they are summed;
    the constant covers reading the numbers and the few operations around the sum.
    """
    return (2.0 * entries + 10) * ROUNDOFF


@inlined
def advantage_error(
    rate: Any, reward_size: Any, spread: Any, own: Any, leak: Any, misread: float
) -> Any:
    """Return how far the computed r + gamma x sum of p (V' - V) - leak x V can be from the exact.

    `spread` is the sum of p |V' - V|, `own` is V, `rate` comes from `roundings` and `misread` from
    `gamma_error`. It is the usual bound for a sum (Higham, Accuracy and Stability, section 3.1).
    """
    size = abs(own)
    return rate * (reward_size + spread + leak * size) + misread * (size + spread) + UNDERFLOW


def bracket_bound(low: float, high: float, size: float) -> float:
    """Return the error of V, if V* - V is in [low, high] and |V| is at most `size`."""
    return max(high, -low, 0.0) * (1 + NOISE) + 2 * ROUNDOFF * size
