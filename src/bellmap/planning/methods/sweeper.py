"""Repeated Bellman backups of all states, for value iteration and for backward induction."""

import time

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels import sweeps
from bellmap.planning.kernels.backup import Choices, combine_improvements, improve
from bellmap.planning.kernels.rows import ENTRIES_PER_THREAD, in_threads
from bellmap.planning.kernels.sharing import NO_SHARING
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.vectorised import rows as vectorised

_NO_PLAN = np.zeros((0, 0), np.int32)
# A compiled call shows no progress and does not hear Ctrl-C, so it reads only about this many
# entries. The figure is a round one, large enough that the cost of the call itself is lost in it.
_MAX_ENTRIES_PER_CALL = 20_000_000


# In choosing between plain Python and SciPy, this many sweeps count as the work of one solve.
_SWEEPS_PER_SOLVE = 20


class Sweeper:
    """Makes sweeps of V(s) <- max over a of Q(s, a), on as many threads as that is worth.

    Args:
        problem: The problem to sweep.
        table: Rows of values, with the starting ones in the last row. Each sweep reads one row and
            writes the row above it, and after the top row comes the last again. So one row gives
            Gauss-Seidel, two give value iteration, and more keep every stage of a finite horizon.
        plan: If it is given, each sweep writes its policy into the same row of this.
    """

    def __init__(self, problem: Problem, table: Floats, plan: Ints = _NO_PLAN) -> None:
        n = problem.n_states
        in_place = len(table) == 1
        self._problem = problem
        self._table = table
        self._plan = plan
        self._states = problem.acting_states
        # Shared rows are summed before a sweep, so with them no state would read a new value.
        self._sharing = NO_SHARING if in_place else problem.sharing
        self._choices = Choices(chosen=np.full(n, -1, np.int32), safe_until=np.full(n, -np.inf))
        self._uses_threads = not in_place and self._entries_per_sweep() >= 2 * ENTRIES_PER_THREAD

        self._state = sweeps.SweepState.zeros()
        self._state.drift = np.inf if in_place else 0.0
        self._state.can_end = problem.can_end or len(self._states) < n
        if len(plan):
            # A plan is final as it stands, so skipping a state must allow for rounding too.
            self._state.value_size = np.abs(table[-1]).max()
            self._state.rounding_rate = problem.worst_rounding_rate
            self._state.reward_size = problem.reward_size.max()

    def _entries_per_sweep(self) -> int:
        """Estimate the work of a sweep once the policy has settled, as a number of entries."""
        problem = self._problem
        # It reads every shared row, or without sharing, only the row that each state plays.
        n_rows = len(self._sharing.expected_values)
        if n_rows == 0:
            n_rows = len(self._states)
            if len(self._plan):
                # Over the stages of a plan, the policy may well not settle.
                n_rows = max(n_rows, problem.n_pairs // 4)
        entries_in_rows = problem.n_entries * n_rows // problem.n_pairs
        # The rest of its work is counted as half an entry for each pair.
        return entries_in_rows + problem.n_pairs // 2

    @property
    def values(self) -> Floats:
        """The latest values, as a view of their row in the table."""
        source, _ = sweeps.source_and_target(self._table, self._state)
        values: Floats = self._table[source]
        return values

    @property
    def chosen(self) -> Ints:
        """The policy of the latest sweep, as the pair that each state plays."""
        return self._choices.chosen

    @property
    def last_changes(self) -> tuple[float, float]:
        """The least and the greatest change of the latest sweep, where an ending counts as 0."""
        state = self._state
        return sweeps.range_with_ending(state, float(state.low), float(state.high))

    def move_to(self, values: Floats) -> None:
        """Replace the latest values, and add the change to the drift that makes choices unsafe."""
        change = values - self.values
        low, high = sweeps.range_with_ending(self._state, change.min(), change.max())
        self._state.drift += high - low
        self.values[:] = values

    def sweep(self, most: int, threshold: float = -1.0) -> Floats:
        """Make from 1 to `most` sweeps, and return the largest change of each.

        It stops after a sweep that changes no value by more than `threshold`, which by default
        never happens. It also stops early so that progress can show, so callers ask in a loop.
        """
        if self._uses_arrays(most):
            return np.array([self._sweep_on_arrays(most)])
        if self._uses_threads:
            return np.array([self._sweep_in_threads()])
        max_sweeps = min(most, _MAX_ENTRIES_PER_CALL // self._problem.n_entries + 1)
        changes = np.empty(max_sweeps)
        n_sweeps = sweeps.sweep_many(
            self._problem.rows,
            self._sharing,
            self._states,
            self._table,
            self._plan,
            self._choices,
            self._state,
            threshold,
            changes,
        )
        return changes[:n_sweeps]

    def _uses_arrays(self, n_sweeps: int) -> bool:
        """Whether SciPy is to make the next of `n_sweeps` sweeps. It cannot sweep in place."""
        n_solves = max(1, n_sweeps // _SWEEPS_PER_SOLVE)
        return len(self._table) > 1 and lazy_jit.uses_arrays(n_solves * self._problem.size)

    @lazy_jit.on_arrays
    def _sweep_on_arrays(self, n_sweeps_left: int) -> float:
        """Make one sweep as `sweeps.sweep_many` would, and return its largest change."""
        start_time = time.perf_counter()
        problem = self._problem
        source, target = sweeps.source_and_target(self._table, self._state)
        q = vectorised.fill_q(problem.matrix, problem.reward, problem.gamma, self._table[source])
        best_q, self.chosen[:] = vectorised.group_best(problem.pair_offsets, q, NOISE)
        self._table[target] = best_q
        if len(self._plan):
            self._plan[target] = self.chosen
        change = (best_q - self._table[source])[problem.acting]
        lazy_jit.consider_switching(n_sweeps_left * (time.perf_counter() - start_time))
        return sweeps.record_sweep(self._state, change.min(), change.max())

    def _sweep_in_threads(self) -> float:
        """Make one sweep as `sweeps.sweep_many` would, and return its largest change."""
        source, target = sweeps.source_and_target(self._table, self._state)
        n_entries = self._problem.refresh(self._sharing, self._table[source])
        parts = in_threads(
            improve,
            len(self._states),
            n_entries,
            self._problem.rows,
            self._sharing,
            self._states,
            self._table[source],
            self._table[target],
            self._choices,
            sweeps.greedy_sweep(self._state),
        )
        if len(self._plan):
            self._plan[target] = self.chosen
        low, high, _ = combine_improvements(parts)
        return sweeps.record_sweep(self._state, low, high)
