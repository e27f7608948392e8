"""Estimates with their 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.spelling import number

# A 95% interval leaves out 2.5% on each side.
UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    """The mean of a sample, with its 95% confidence interval by Student's t.

    Attributes:
        mean: The sample's mean.
        low: The low end of the interval.
        high: The high end of the interval.
        count: The size of the sample.
    """

    mean: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, samples: Floats) -> "Estimate":
        """Return mean +- t x s / sqrt(n), for n samples with the standard deviation s.

        Here t is the 97.5% quantile of Student's distribution with n - 1 degrees of freedom. One
        sample says nothing about the spread, so its interval is infinite.
        """
        from scipy.special import stdtrit

        mean = float(np.mean(samples))
        count = len(samples)
        if count < 2:
            return cls(mean, low=-np.inf, high=np.inf, count=count)
        t_quantile = stdtrit(count - 1, UPPER_QUANTILE)
        half_width = float(t_quantile * np.std(samples, ddof=1) / np.sqrt(count))
        return cls(mean, low=mean - half_width, high=mean + half_width, count=count)

    def __str__(self) -> str:
        return _format_interval(self.mean, self.low, self.high)


@dataclass(frozen=True)
class Interval:
    """An estimate from a log or a simulation, with a 95% interval that need not be symmetric.

    Attributes:
        estimate: The estimate.
        low: The low end of the interval.
        high: The high end of the interval.
    """

    estimate: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        # Subtracting from 0.0 never gives -0.0, as a plain minus sign would.
        return Interval(estimate=0.0 - self.estimate, low=0.0 - self.high, high=0.0 - self.low)

    def __str__(self) -> str:
        return _format_interval(self.estimate, self.low, self.high)


def _format_interval(estimate: float, low: float, high: float) -> str:
    return f"{number(estimate)} (95% interval {number(low)} to {number(high)})"
