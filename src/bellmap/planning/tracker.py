"""Counting a solver's iterations, recording their residuals, and showing progress."""

import math
from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.cancelling import stop_if_cancelled
from bellmap._util.progress import Progress

# A solution keeps at most this many residuals. It is a round figure, which is enough to draw a
# smooth curve and keeps saved files and pages small.
_MOST_RESIDUALS_KEPT = 2000


class Tracker:
    """The record of one solve. A solver reports each iteration, and stops if `remaining` is 0.

    An iteration's residual is the largest change that it made to any value.

    Args:
        progress: Where to show progress, if anywhere.
        limit: The most iterations to allow, or None for no limit.
        watch: A function to call with the number of iterations so far and the values, whenever a
            solver reports values.
    """

    def __init__(
        self,
        progress: Progress | None = None,
        limit: int | None = None,
        watch: Callable[[int, Floats], None] | None = None,
    ) -> None:
        self.iterations = 0
        self.limit = limit
        self._progress = progress
        self._watch = watch
        self._residual_batches: list[Floats | list[float]] = []

    @property
    def remaining(self) -> float:
        """How many more iterations are allowed."""
        if self.limit is None:
            return math.inf
        return self.limit - self.iterations

    @property
    def residuals(self) -> Floats:
        """Rows of (iteration, residual). If there are many, they are an evenly spaced sample."""
        if not self._residual_batches:
            return np.empty((0, 2))
        residuals = np.concatenate(self._residual_batches)
        # Iterations that were counted without a residual are taken to have come first.
        first_iteration = self.iterations - len(residuals) + 1
        rows = np.empty((len(residuals), 2))
        rows[:, 0] = np.arange(first_iteration, self.iterations + 1)
        rows[:, 1] = residuals
        if len(rows) <= _MOST_RESIDUALS_KEPT:
            return rows
        sample: Ints = np.linspace(0, len(rows) - 1, _MOST_RESIDUALS_KEPT).astype(int)
        return rows[sample]

    @property
    def is_watched(self) -> bool:
        """Whether someone wants the values after each iteration."""
        return self._watch is not None

    def aside(self) -> "Tracker":
        """Return a tracker for auxiliary work, which shows progress but is not counted here."""
        return Tracker(self._progress)

    def record(self, residual: float, iterations: int = 1, values: Floats | None = None) -> None:
        """Count `iterations` more, given the residual of the last and the values after it."""
        # The last iteration is counted by `record_all`.
        self.iterations += iterations - 1
        self.record_all([residual], values)

    def record_all(self, residuals: Floats | list[float], values: Floats | None = None) -> None:
        """Count one iteration for each of `residuals`, given the values after the last."""
        stop_if_cancelled()
        self.iterations += len(residuals)
        self._residual_batches.append(residuals)
        if self._watch is not None and values is not None:
            self._watch(self.iterations, values)
        if self._progress is not None:
            status = f"iteration {self.iterations:,}, change {residuals[-1]:.1e}"
            self._progress.update(None, status)

    def show_activity(self) -> None:
        """Show that work goes on, without counting an iteration."""
        if self._progress is not None:
            self._progress.update(None)
