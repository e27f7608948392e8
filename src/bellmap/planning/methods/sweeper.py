"""Repeated Bellman backups of all states, for value iteration and for backward induction."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels import sweeps
from bellmap.planning.kernels.backup import Choices, combine_improvements, improve
from bellmap.planning.kernels.rows import ENTRIES_PER_THREAD, in_threads
from bellmap.planning.kernels.sharing import NO_SHARING
from bellmap.planning.problem import Problem

_NO_PLAN = np.zeros((0, 0), np.int32)
_ENTRIES_PER_CALL = 20_000_000


class Sweeper:
    """Each sweep reads one row of `table` and writes the row above it, going around from the last.

    So one row gives Gauss-Seidel, two give value iteration, and more keep every stage.
    """

    def __init__(self, problem: Problem, table: Floats, plan: Ints = _NO_PLAN) -> None:
        n, in_place = problem.n_states, len(table) == 1
        self._problem, self._table, self._plan = problem, table, plan
        self._states = problem.acting_states
        self._sharing = NO_SHARING if in_place else problem.sharing
        self._choices = Choices(np.full(n, -1, np.int32), np.full(n, -np.inf))
        # Only the pairs that are played are read once the policy has settled.
        distinct = len(self._sharing.expected_values) or len(self._states)
        self._work = problem.n_entries * distinct // problem.n_pairs + problem.n_pairs // 2
        self._threaded = not in_place and self._work >= 2 * ENTRIES_PER_THREAD
        self._state = sweeps.SweepState.zeros()
        self._state.drift = np.inf if in_place else 0.0
        self._state.can_end = problem.can_end or len(self._states) < n
        if len(plan):
            self._state.value_size = np.abs(table[-1]).max()
            self._state.rounding_rate = problem.worst_rounding_rate
            self._state.reward_size = problem.reward_size.max()

    @property
    def values(self) -> Floats:
        """The latest values."""
        source, _ = sweeps.source_and_target(self._table, self._state)
        return self._table[source]  # type: ignore[no-any-return]

    @property
    def chosen(self) -> Ints:
        """The policy of the latest sweep."""
        return self._choices.chosen

    @property
    def last_changes(self) -> tuple[float, float]:
        """The least and the greatest change of the latest sweep, counting an ending as none."""
        state = self._state
        return sweeps.range_with_ending(state, float(state.low), float(state.high))

    def move_to(self, values: Floats) -> None:
        """Replace the latest values."""
        change = values - self.values
        low, high = sweeps.range_with_ending(self._state, change.min(), change.max())
        self._state.drift += high - low
        self.values[:] = values

    def sweep(self, most: int, threshold: float = -1.0) -> Floats:
        """Sweep up to `most` times, or as often as is quick; return each one's largest change."""
        problem, table, state = self._problem, self._table, self._state
        shared = problem.rows, self._sharing, self._states
        if not self._threaded:
            changes = np.empty(min(most, _ENTRIES_PER_CALL // problem.n_entries + 1))
            return changes[
                : sweeps.sweep_many(
                    *shared, table, self._plan, self._choices, state, threshold, changes
                )
            ]
        source, target = sweeps.source_and_target(table, state)
        work = problem.refresh(self._sharing, table[source])
        parts = in_threads(
            improve,
            len(self._states),
            work,
            *shared,
            table[source],
            table[target],
            self._choices,
            sweeps.greedy_sweep(state),
        )
        if len(self._plan):
            self._plan[target] = self.chosen
        low, high, _ = combine_improvements(parts)
        return np.array([sweeps.record_sweep(state, low, high)])
