"""Guessing a model's values at one value of a parameter, from those found at others.

While the policy stays the same, each state's value is a smooth function of a discount or a
probability, and a linear function of a reward. So the guess is the polynomial through the nearest
known values, by Lagrange's formula:

    V(x) = the sum over i of V(x_i) x the product over j other than i of (x - x_j) / (x_i - x_j)
"""

import bisect
import math

import numpy as np

from bellmap._util.arrays import Floats

# A polynomial through more points would mostly follow the kinks where the policy changes.
_MAX_POINTS = 3
# Points that lie close together, and far from x, magnify their errors by the sum of the sizes of
# their weights. This limit allows one even step beyond the last point, for which that sum is 7.
_MAX_MAGNIFICATION = 10
# Old values are forgotten once more than this many numbers are kept, which take 160 MB.
_MAX_KEPT_NUMBERS = 20_000_000


class ValuePredictor:
    """The values that have been found at some values of a parameter."""

    def __init__(self) -> None:
        self._values_at: dict[float, Floats] = {}  # The oldest come first.
        self._rising_points: list[float] = []

    def add(self, point: float, values: Floats) -> None:
        """Record the states' `values` where the parameter is `point`. Infinite ones count as 0."""
        if point not in self._values_at:
            bisect.insort(self._rising_points, point)
        self._values_at[point] = np.where(np.isfinite(values), values, 0.0)
        if len(self._values_at) > max(_MAX_POINTS, _MAX_KEPT_NUMBERS // len(values)):
            oldest = next(iter(self._values_at))
            del self._values_at[oldest]
            self._rising_points.remove(oldest)

    def predict(self, point: float) -> Floats | None:
        """Return a guess at the values where the parameter is `point`, or None without any."""
        if not self._rising_points:
            return None
        position = bisect.bisect(self._rising_points, point)
        neighbours = self._rising_points[max(position - _MAX_POINTS, 0) : position + _MAX_POINTS]
        neighbours.sort(key=lambda neighbour: abs(neighbour - point))
        nearest = neighbours[:_MAX_POINTS]
        weights = _lagrange_weights(nearest, point)
        while sum(map(abs, weights)) > _MAX_MAGNIFICATION:
            nearest.pop()
            weights = _lagrange_weights(nearest, point)

        guess = np.zeros_like(self._values_at[nearest[0]])
        for neighbour, weight in zip(nearest, weights, strict=True):
            guess += weight * self._values_at[neighbour]
        return guess


def _lagrange_weights(known_points: list[float], point: float) -> list[float]:
    """Return the weight of each known point's value in the polynomial's value at `point`."""
    weights = []
    for known in known_points:
        factors = [(point - other) / (known - other) for other in known_points if other != known]
        weights.append(float(math.prod(factors)))
    return weights
