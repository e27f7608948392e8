"""Counting a solver's iterations, and showing them."""

import math
from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.progress import Progress

_RESIDUALS_KEPT = 2000


class Tracker:
    """Solvers report each iteration here, and stop when `remaining` is 0."""

    def __init__(
        self,
        progress: Progress | None = None,
        limit: int | None = None,
        watch: Callable[[int, Floats], None] | None = None,
    ) -> None:
        self.iterations = 0
        self.limit = limit
        self._progress, self._watch = progress, watch
        self._batches: list[Floats | list[float]] = []

    @property
    def remaining(self) -> float:
        """How many more iterations are allowed."""
        return math.inf if self.limit is None else self.limit - self.iterations

    @property
    def residuals(self) -> Floats:
        """Rows of (iteration, largest change), thinned if there are many."""
        changes = np.concatenate(self._batches) if self._batches else np.zeros(0)
        found = np.empty((len(changes), 2))
        found[:, 0], found[:, 1] = np.arange(1, len(changes) + 1), changes
        if len(found) > _RESIDUALS_KEPT:
            found = found[np.linspace(0, len(found) - 1, _RESIDUALS_KEPT).astype(int)]
        found[:, 0] += self.iterations - len(changes)
        return found

    @property
    def is_watched(self) -> bool:
        """Whether someone wants the values after each iteration."""
        return self._watch is not None

    def aside(self) -> "Tracker":
        """Return a tracker for side work, which shows progress but is not counted here."""
        return Tracker(self._progress)

    def record(self, residual: float, iterations: int = 1, values: Floats | None = None) -> None:
        """Note that `iterations` more have passed, the last changing a value by `residual`."""
        self.iterations += iterations - 1
        self.record_all([residual], values)

    def record_all(self, residuals: Floats | list[float], values: Floats | None = None) -> None:
        """Note some iterations, by the largest change of each, and the values after the last."""
        self.iterations += len(residuals)
        self._batches.append(residuals)
        if self._watch and values is not None:
            self._watch(self.iterations, values)
        if self._progress:
            self._progress.update(
                None, f"iteration {self.iterations:,}, change {residuals[-1]:.1e}"
            )

    def pulse(self) -> None:
        """Show that work goes on, without counting an iteration."""
        if self._progress:
            self._progress.update(None)
