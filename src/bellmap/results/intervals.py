"""A mean with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.spelling import number


def _written(*values: float) -> str:
    return "{} (95% interval {} to {})".format(*map(number, values))


@dataclass(frozen=True)
class Estimate:
    """A sample mean, and its 95% confidence interval by Student's t."""

    mean: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, samples: Floats) -> "Estimate":
        """Return the mean of `samples` +- t x s / sqrt(n)."""
        from scipy.special import stdtrit

        mean, count = float(np.mean(samples)), len(samples)
        if count < 2:
            return cls(mean, -np.inf, np.inf, count)
        reach = float(stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / np.sqrt(count))
        return cls(mean, mean - reach, mean + reach, count)

    def __str__(self) -> str:
        return _written(self.mean, self.low, self.high)


@dataclass(frozen=True)
class Interval:
    """An estimate from a log, with its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(0.0 - self.estimate, 0.0 - self.high, 0.0 - self.low)

    def __str__(self) -> str:
        return _written(self.estimate, self.low, self.high)
