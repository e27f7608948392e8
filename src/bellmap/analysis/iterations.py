"""Running a solver's method again to watch it, since a solution keeps no history.

What is kept of iteration N is what `solve(mdp, method, sweeps=N)` returns.
"""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.planning.objectives.partial import Iterate, policy_iterates, run_to_limit
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Watching a method repeats its work, so it is stopped after this many sweeps...
_MAX_SWEEPS = 5000
# ...or on a large model, once the sweeps have read this many outcomes in all.
_MAX_SWEPT_OUTCOMES = 500_000_000
# Later sweeps change less, and copying them all would take much memory. So a late one is kept only
# if its number is this many times that of the last that was kept.
_KEPT_SWEEP_RATIO = 1.05
# A method that is watched until it settles need only be as accurate as a picture.
_PICTURE_ACCURACY = 1e-3

WATCHABLE_METHODS = (
    "value-iteration",
    "gauss-seidel",
    "policy-iteration",
    "modified-policy-iteration",
)


class WatchedMethod:
    """The record of one run of a method.

    Args:
        model: The model to solve.
        problem: Its problem.
        method: One of `WATCHABLE_METHODS`.
        iterations: How many iterations to watch, or None to watch until the values settle.
        n_early: How many of the first iterations to keep without a gap.

    Attributes:
        curve: For every iteration from 0, its number and the value of the start.
        kept: The early iterations, some later ones and the last, by their numbers in order.
        residuals: Rows of (iteration, largest change of a value).
    """

    def __init__(
        self, model: MDP, problem: Problem, method: str, iterations: int | None, n_early: int
    ) -> None:
        self.method = method
        self.curve: list[tuple[int, float]] = []
        self.kept: dict[int, Iterate] = {}
        self._model = model
        self._n_early = n_early
        self._starts = np.flatnonzero(model.start)

        limit = min(_MAX_SWEEPS, _MAX_SWEPT_OUTCOMES // len(problem.probability))
        accuracy = _PICTURE_ACCURACY * min(1.0, problem.reward_unit)
        if iterations is not None:
            limit = min(limit, iterations)
            accuracy = 0.0
        tracker = Tracker(limit=limit, watch=self._record_values)
        if method == "policy-iteration":
            for last in policy_iterates(problem, tracker):
                self._record(tracker.iterations, last)
                if tracker.remaining <= 0:
                    break
        else:
            self._record_values(0, np.zeros(model.n_states))
            last = run_to_limit(problem, method, accuracy, tracker)
        self.kept[tracker.iterations] = last
        if method == "modified-policy-iteration" and iterations is None and tracker.iterations:
            # Once it is accurate enough, it leaves out part of its last iteration.
            del self.kept[tracker.iterations]
        self.residuals = tracker.residuals

    @property
    def unit(self) -> str:
        """What one iteration of the method is called."""
        return "iteration" if "policy" in self.method else "sweep"

    def next_step(self, iteration: int) -> str:
        """Say what the method does next with the Q-values that it has after an iteration."""
        source = f"These sums use the values of {self.unit} {iteration:,}"
        following = f"{self.unit} {iteration + 1:,}"
        if self.method == "value-iteration":
            return f"{source}, so the best of them is the value at {following}."
        if self.method == "gauss-seidel":
            return f"{source}. In {following}, a state sees the new values of those before it."
        if self.method == "modified-policy-iteration":
            return f"{source}, and choose the action for {following}."
        evaluation = f"{source}, and {following} evaluates the actions that are played here."
        if self._model.gamma < 1:
            return f"{evaluation} A state changes its action only for a better one."
        return f"{evaluation} At gamma 1 they avoid endless loops, even if their sums are lower."

    def _record_values(self, iteration: int, values: Floats) -> None:
        self._record(iteration, Iterate(values))

    def _record(self, iteration: int, iterate: Iterate) -> None:
        start_value = float(self._model.start[self._starts] @ iterate.values[self._starts])
        self.curve.append((iteration, self._model.objective.sign * start_value))
        last_kept = next(reversed(self.kept), 0)
        if iteration <= self._n_early or iteration >= _KEPT_SWEEP_RATIO * last_kept:
            self.kept[iteration] = iterate._replace(values=iterate.values.copy())
