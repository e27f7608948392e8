"""Bounds on the errors of floating point, which every proof adds to its result.

The functions marked `@inlined` take either numbers, inside a kernel, or arrays.
"""

from functools import lru_cache
from typing import Any

from bellmap._util.lazy_jit import inlined

# The unit roundoff is half the gap between 1 and the next float. It is the largest relative error
# of one operation.
ROUNDOFF = 2.0**-53
# Numbers that differ by this share of their size may differ by rounding alone. The factor is a
# round figure: a larger one would hide real differences, and a smaller one would split true ties.
NOISE = 256 * ROUNDOFF
# Actions count as tied only within this share of a state's value, so that tiny values still decide
# between them (`ties.py`). For that, methods must find a tiny value to a far smaller share.
TIE_RTOL = 1e-9
TINY_VALUE_RTOL = TIE_RTOL / 10_000

# A value is tiny if it is below this share of the largest.
TINY_SHARE = 1e-4

# This covers products that underflow, whose errors are absolute and not relative. It is far above
# any such error, and far below any tolerance.
UNDERFLOW = 1e-300

# Each entry of a backup is rounded once when probabilities are rescaled, and once in the sum.
_ROUNDINGS_PER_ENTRY = 2.0
# These cover reading the model's numbers, and the few operations around the sum.
_ROUNDINGS_PER_BACKUP = 10
# The error of gamma is itself rounded to a float. This factor keeps it an upper bound.
_ROUND_UP = 1.001


@lru_cache(maxsize=64)
def gamma_error(gamma: float) -> float:
    """Return a bound on the gap between the decimal that the user wrote and the float `gamma`.

    Both are ratios of integers, so the gap is exact until the last division. Using `fractions`
    would add that module and `decimal` to the start of every solve.
    """
    mantissa, _, exponent = repr(gamma).partition("e")
    whole, _, decimals = mantissa.partition(".")
    written_numerator = int(whole + decimals)
    written_denominator: int = 10 ** (len(decimals) - int(exponent or 0))
    numerator, denominator = gamma.as_integer_ratio()
    gap = abs(written_numerator * denominator - numerator * written_denominator)
    return gap / (written_denominator * denominator) * _ROUND_UP


@inlined
def backup_relative_error(entries: Any) -> Any:
    """Return a bound on the relative error of a backup that sums over so many entries."""
    return (_ROUNDINGS_PER_ENTRY * entries + _ROUNDINGS_PER_BACKUP) * ROUNDOFF


@inlined
def carried_error(value: Any, error: Any, gamma: float, rate: float, gamma_gap: float) -> Any:
    """Return the error that a next state brings into a backup whose relative error is `rate`."""
    return (gamma + gamma_gap) * error + (rate + gamma_gap) * abs(value)


@inlined
def q_value_error(reward_size: Any, mean_carried_error: Any, rate: float) -> Any:
    """Return a bound on a Q-value's error, from the mean `carried_error` of its next states."""
    return rate * reward_size + (1 + rate) * mean_carried_error + UNDERFLOW


@inlined
def advantage_and_error(
    reward: Any,
    reward_size: Any,
    n_entries: Any,
    leak: Any,
    value: Any,
    change: Any,
    spread: Any,
    gamma: float,
    error_in_gamma: float,
) -> tuple[Any, Any]:
    """Return a pair's advantage, and how far that figure can be from the exact one.

    The advantage is computed as r + gamma x the sum of p (V(s') - V(s)) - leak x V(s). The error of
    a sum, taken in any order, is at most `backup_relative_error` times the sum of its terms' sizes
    (Higham, Accuracy and Stability, section 4.2). To that is added the effect of gamma's error.

    Args:
        reward: r.
        reward_size: The size of the terms that r was summed from.
        n_entries: The pair's outcomes, with any that were merged into them.
        leak: The share of the future that the pair loses, by discounting and by ending.
        value: V(s).
        change: The sum of p (V(s') - V(s)) over the pair's outcomes.
        spread: The sum of p |V(s') - V(s)| over them.
        gamma: The discount.
        error_in_gamma: The result of `gamma_error`.
    """
    advantage = reward + gamma * change - leak * value
    value_size = abs(value)
    rate = backup_relative_error(n_entries)
    from_arithmetic = rate * (reward_size + spread + leak * value_size)
    from_gamma = error_in_gamma * (value_size + spread)
    return advantage, from_arithmetic + from_gamma + UNDERFLOW


def bracket_bound(low: float, high: float, size: float) -> float:
    """Return a bound on |V* - V|, given that V* - V is in [low, high] and |V| is at most `size`.

    It allows for the rounding of `low` and `high`, and for that of V itself.
    """
    largest_error = max(high, -low, 0.0)
    return largest_error * (1 + NOISE) + 2 * ROUNDOFF * size
