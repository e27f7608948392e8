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
        self._residuals: list[tuple[int, float]] = []
        self._spacing = 1

    @property
    def remaining(self) -> float:
        """How many more iterations are allowed."""
        return math.inf if self.limit is None else self.limit - self.iterations

    @property
    def residuals(self) -> Floats:
        """Rows of (iteration, largest change), thinned if there are many."""
        return np.array(self._residuals, np.float64).reshape(-1, 2)

    def aside(self) -> "Tracker":
        """Return a tracker for side work, which shows progress but is not counted here."""
        return Tracker(self._progress)

    def record(self, residual: float, iterations: int = 1, values: Floats | None = None) -> None:
        """Note that `iterations` more have passed, the last changing a value by `residual`."""
        self.iterations += iterations
        if self._watch and values is not None:
            self._watch(self.iterations, values)
        history = self._residuals
        if len(history) > 1 and history[-1][0] - history[-2][0] < self._spacing:
            history.pop()
        history.append((self.iterations, residual))
        if len(history) > _RESIDUALS_KEPT:
            self._residuals = history[::2]
            self._spacing = max(2 * self._spacing, self.iterations // _RESIDUALS_KEPT)
        if self._progress:
            self._progress.update(None, f"iteration {self.iterations:,}, change {residual:.1e}")

    def pulse(self) -> None:
        """Show that work goes on, without counting an iteration."""
        if self._progress:
            self._progress.update(None)
