"""Watch a run with features, and raise an error in place of a result if its values diverge.

No true value is larger than R / (1 - gamma), where R is the largest size of a reward. At gamma 1,
experience cannot support one that is larger than R x the steps so far. Nor need a value grow beyond
the largest that the run started with.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.learning.approximation import Approximation
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.results.divergence import DivergenceCurve, DivergenceError

# An approximation may overshoot. A run that ends with this many times the largest possible value
# has not, in any useful sense.
_LIMIT_AT_THE_END = 3
# Values may swing and settle, so a run is stopped early only when they are this far out.
_LIMIT_ON_THE_WAY = 1e12
# The curve holds the weights too, if there are at most this many.
_MAX_RECORDED_WEIGHTS = 10_000


class DivergenceWatch:
    """Keeps the curve of a run's largest value."""

    def __init__(self, settings: RunSettings, approximation: Approximation, name: str) -> None:
        self._settings = settings
        self._approximation = approximation
        self._name = name
        self._steps: list[int] = []
        self._largest_values: list[float] = []
        self._weights: list[Floats] = []

    def check(self, steps: int, values: Floats, is_last: bool) -> None:
        """Note the largest of some `values` after so many steps, and raise if it is too large."""
        largest = float(np.abs(values).max(initial=0))
        if not math.isfinite(largest):
            raise self._error(f"the values overflowed within {steps:,} steps", steps)
        if steps not in self._steps[-1:]:
            self._steps.append(steps)
            self._largest_values.append(largest)
            weights = self._approximation.weights
            if len(weights) <= _MAX_RECORDED_WEIGHTS:
                self._weights.append(self._settings.task.objective.sign * weights)

        limit = _LIMIT_AT_THE_END if is_last else _LIMIT_ON_THE_WAY
        if largest > limit * self._largest_possible(steps):
            middle = len(self._steps) // 2
            points = [
                f"{self._largest_values[moment]:.3g} at step {self._steps[moment]:,}"
                for moment in sorted({0, middle, len(self._steps) - 1})
            ]
            raise self._error(f"the largest value was {', then '.join(points)}", steps)

    def _largest_possible(self, steps: int) -> float:
        gamma = self._settings.task.objective.gamma
        rewarded_steps = steps if gamma == 1 else 1 / (1 - gamma)
        largest_reward = float(self._approximation.features.rewards.largest)
        return max([largest_reward * rewarded_steps, *self._largest_values[:1]])

    def _error(self, evidence: str, steps: int) -> DivergenceError:
        learner = self._settings.learner
        largest_possible = self._largest_possible(steps)
        advice = "give a smaller alpha, or features of a smaller size"
        if learner.bootstraps_off_policy:
            advice = (
                "bootstrapping off-policy can do so at any step size, so if a smaller alpha does "
                "not help, learn on-policy, as SARSA does, or with a table"
            )
        message = (
            f"{learner.name} diverged, so there is no result: {evidence}, although its rewards "
            f"and first values explain no more than {largest_possible:.3g}; {advice}"
        )

        weights = None
        if self._weights:
            weights = np.array([self._approximation.by_feature(row) for row in self._weights])
            if learner.values_states:
                weights = weights[..., 0]
        curve = DivergenceCurve(
            name=self._name,
            objective=self._settings.task.objective,
            learner=learner.name,
            steps=np.array(self._steps),
            largest_values=np.array(self._largest_values),
            largest_possible=largest_possible,
            weights=weights,
        )
        return DivergenceError(message, curve)
