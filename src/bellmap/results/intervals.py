"""A mean with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats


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
        return f"{self.mean:.4g} (95% interval {self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True)
class Interval:
    """An estimate from a log, with its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(0.0 - self.estimate, 0.0 - self.high, 0.0 - self.low)

    def __str__(self) -> str:
        return f"{self.estimate:.4g} (95% interval {self.low:.4g} to {self.high:.4g})"
