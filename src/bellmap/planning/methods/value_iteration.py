"""Value iteration and its relatives, as textbooks give them: from zero, with states in order."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.chain import (
    allocate_chain,
    load_policy,
    sweep_chain,
    sweep_chain_twice,
)
from bellmap.planning.kernels.rows import in_threads, thread_ranges
from bellmap.planning.methods.sweeper import Sweeper
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# The figures below are round ones, chosen by judgement. If a method stops too soon, the objective's
# proof finishes the job by policy iteration, and the solution's note says so.

# These limits hold if the user sets none. They are meant only for a method that would never settle.
_MAX_SWEEPS = 1_000_000
_MAX_MODIFIED_ITERATIONS = 10_000
# Modified policy iteration follows each policy for this many sweeps, which go in twos. They are
# cheaper than backups of all actions, but are wasted on a policy that is about to change.
_POLICY_SWEEPS = 20
# Sweeps run in batches, to spare calls from Python. A batch is the sweeps so far divided by this,
# so that one cannot run far past the point where the stopping rule would have ended it.
_BATCH_DIVISOR = 4
# A watcher sees the values only between batches. This shows it each of the first 1,000 sweeps.
_WATCHED_BATCH_DIVISOR = 500
# The methods aim at this share of the target, which leaves the rest for the proof's rounding.
_TARGET_SHARE = 0.5
# At gamma 1 no change is small enough to prove anything. As a first try, episodes are taken to last
# 1 / this many steps.
_ASSUMED_LEAK = 1e-3
# The change has stalled if it reaches no new low in this many iterations.
_STALL_ITERATIONS = 1000
# A change that stays above this share of the values is not due to rounding.
_MAX_ROUNDING_SHARE = 1e-6


def value_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Repeat V(s) <- max over a of r(s, a) + gamma x the sum of P(s' | s, a) V(s').

    Each sweep reads only the values of the sweep before (Puterman, section 6.3).
    """
    return _sweep_until_settled(problem, target, tracker, in_place=False)


def gauss_seidel(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Run value iteration in place, so that a state sees the new values of those before it."""
    return _sweep_until_settled(problem, target, tracker, in_place=True)


def _sweep_until_settled(
    problem: Problem, target: float, tracker: Tracker, in_place: bool
) -> Floats:
    """Sweep in ever larger batches, until the stopping rule or the limit on sweeps ends it."""
    n_table_rows = 1 if in_place else 2
    sweeper = Sweeper(problem, np.zeros((n_table_rows, problem.n_states)))
    stopping_rule = _StoppingRule(problem, target)
    max_sweeps = tracker.limit or _MAX_SWEEPS
    batch_divisor = _WATCHED_BATCH_DIVISOR if tracker.is_watched else _BATCH_DIVISOR
    while tracker.iterations < max_sweeps:
        batch_size = max(1, tracker.iterations // batch_divisor)
        batch_size = min(batch_size, max_sweeps - tracker.iterations)
        changes = sweeper.sweep(batch_size, stopping_rule.threshold)
        tracker.record_all(changes, sweeper.values)
        if stopping_rule.should_stop(sweeper.values, float(changes[-1]), tracker.iterations):
            break
    return sweeper.values.copy()


def modified_policy_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Follow each backup with a few sweeps of its greedy policy alone (Puterman, section 6.5).

    Write TV for the backup of V. Under a discount and without endings, V* - TV lies between the
    least and the greatest of TV - V, times gamma / (1 - gamma). So the method stops once their
    difference, the span, is small, and adds the middle of that range (section 6.6).
    """
    gamma = problem.gamma
    sweeper = Sweeper(problem, np.zeros((2, problem.n_states)))
    policy_sweeper = _PolicySweeper(problem)
    stopping_rule = _StoppingRule(problem, target)
    stops_on_span = gamma < 1 and not problem.can_end and target > 0
    max_iterations = tracker.limit or _MAX_MODIFIED_ITERATIONS
    while tracker.remaining > 0 and tracker.iterations < max_iterations:
        change = float(sweeper.sweep(1)[0])
        low, high = sweeper.last_changes
        tested_change = high - low if stops_on_span else change
        is_last = stopping_rule.should_stop(sweeper.values, tested_change, tracker.iterations + 1)
        if not is_last:
            sweeper.move_to(policy_sweeper.follow(sweeper.chosen, sweeper.values))
        elif stops_on_span:
            sweeper.values[problem.acting] += (low + high) / 2 * gamma / (1 - gamma)
        tracker.record(change, values=sweeper.values)
        if is_last:
            break
    return sweeper.values.copy()


class _PolicySweeper:
    """Makes the sweeps V <- r + gamma P V of one policy after another, in the same arrays."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        row_of = np.full(problem.n_states, -1, np.int32)
        self._chain = allocate_chain(problem.rows, problem.acting_states, row_of)
        self._scratch = np.empty(len(self._chain.x))

    def follow(self, chosen: Ints, values: Floats) -> Floats:
        """Return what `values` become after `_POLICY_SWEEPS` sweeps of the policy `chosen`."""
        problem = self._problem
        chain = self._chain
        n_rows = len(chain.x)
        n_entries = len(chain.weight)
        in_threads(load_policy, n_rows, n_entries, problem.rows, chain, chosen, values)
        n_double_sweeps = _POLICY_SWEEPS // 2
        if len(thread_ranges(n_rows, n_entries)) == 1:
            sweep_chain_twice(chain, self._scratch, n_double_sweeps)
        else:
            for _ in range(n_double_sweeps):
                in_threads(sweep_chain, n_rows, n_entries, chain, chain.x, self._scratch)
                in_threads(sweep_chain, n_rows, n_entries, chain, self._scratch, chain.x)
        new_values = np.zeros(problem.n_states)
        new_values[problem.acting] = chain.x
        return new_values


class _StoppingRule:
    """Decides when sweeps can stop: the change is small enough, or rounding holds it up.

    Attributes:
        threshold: The change that is small enough. Values that a sweep changes by c are within
            c / leak of the optimum, where the leak is the least of any pair.
    """

    def __init__(self, problem: Problem, target: float) -> None:
        leak = float(problem.leak.min())
        if leak == 0:
            leak = _ASSUMED_LEAK
        self.threshold = _TARGET_SHARE * target * leak
        self._least_change = np.inf
        self._least_change_iteration = 0
        self._n_nonzero = 0

    def should_stop(self, values: Floats, change: float, iteration: int) -> bool:
        """Take in an `iteration` that moved some value by `change`, and say whether to stop."""
        # While a distant reward still reaches new states, their values are tiny but decide actions.
        n_nonzero = int(np.count_nonzero(values))
        is_spreading = n_nonzero > self._n_nonzero
        self._n_nonzero = n_nonzero
        if change < self._least_change:
            self._least_change = change
            self._least_change_iteration = iteration

        if change <= self.threshold:
            return not is_spreading
        has_stalled = iteration - self._least_change_iteration > _STALL_ITERATIONS
        return has_stalled and change <= _MAX_ROUNDING_SHARE * float(np.abs(values).max())
