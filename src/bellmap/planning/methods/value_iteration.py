"""Value iteration and its relatives, as textbooks give them: from zero, with states in order."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.chain import (
    Chain,
    allocate_chain,
    load_policy,
    sweep_chain,
    sweep_chain_twice,
)
from bellmap.planning.kernels.rows import in_threads, thread_ranges
from bellmap.planning.methods.sweeper import Sweeper
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# After this many, the proof step finishes the job by policy iteration, and the note says so.
MAX_SWEEPS = 1_000_000
_POLICY_SWEEPS = 20
_PATIENCE = 1000
# A change that stays above this share of the values is not due to rounding.
_SMALL_CHANGE = 1e-6


def value_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Repeat V(s) <- max over a of r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""
    return _sweep_until_settled(problem, target, tracker, in_place=False)


def gauss_seidel(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Value iteration in place, so that a state sees the new values of those before it."""
    return _sweep_until_settled(problem, target, tracker, in_place=True)


def modified_policy_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Follow each backup with a few sweeps of its greedy policy alone (Puterman, section 6.5).

    Under a discount, V* - TV lies between the least and the greatest of TV - V, times
    gamma / (1 - gamma). So it stops once those are close, and adds their mean (section 6.6).
    """
    sweeper, settling = Sweeper(problem, np.zeros((2, problem.n_states))), Settling(problem, target)
    spans = problem.gamma < 1 and not problem.can_end and target > 0
    chain = allocate_chain(
        problem.rows, problem.acting_states, np.full(problem.n_states, -1, np.int32)
    )
    scratch = np.empty(len(chain.x))
    while tracker.remaining > 0 and tracker.iterations < (tracker.limit or MAX_SWEEPS // 100):
        change, (low, high) = float(sweeper.sweep(1)[0]), sweeper.last_changes
        done = settling.done(
            sweeper.values, high - low if spans else change, tracker.iterations + 1
        )
        if not done:
            sweeper.move_to(_followed(problem, chain, scratch, sweeper.chosen, sweeper.values))
        elif spans:
            sweeper.values[problem.acting] += (low + high) / 2 * problem.gamma / (1 - problem.gamma)
        tracker.record(change, values=sweeper.values)
        if done:
            break
    return sweeper.values.copy()


def _followed(
    problem: Problem, chain: Chain, scratch: Floats, chosen: Ints, values: Floats
) -> Floats:
    n, work = len(chain.x), len(chain.weight)
    in_threads(load_policy, n, work, problem.rows, chain, chosen, values)
    if len(thread_ranges(n, work)) == 1:
        sweep_chain_twice(chain, scratch, _POLICY_SWEEPS // 2)
    else:
        for given, out in [(chain.x, scratch), (scratch, chain.x)] * (_POLICY_SWEEPS // 2):
            in_threads(sweep_chain, n, work, chain, given, out)
    found = np.zeros(problem.n_states)
    found[problem.acting] = chain.x
    return found


class Settling:
    """Decides when sweeps can stop: the change is small enough, or rounding holds it up."""

    def __init__(self, problem: Problem, target: float) -> None:
        # At gamma 1 no change is small enough to prove anything, so this is only a first try.
        self.threshold = 0.5 * target * (float(problem.leak.min()) or 1e-3)
        self._least, self._least_at = np.inf, 0
        self._nonzero = 0

    def done(self, values: Floats, change: float, iteration: int) -> bool:
        """Whether to stop after an `iteration` that moved some value by `change`."""
        # While news of a distant reward still spreads, its values are tiny but decide actions.
        nonzero = int(np.count_nonzero(values))
        spreading, self._nonzero = nonzero > self._nonzero, nonzero
        if change < self._least:
            self._least, self._least_at = change, iteration
        if change <= self.threshold:
            return not spreading
        stuck = iteration - self._least_at > _PATIENCE
        return stuck and change <= _SMALL_CHANGE * float(np.abs(values).max())


def _sweep_until_settled(
    problem: Problem, target: float, tracker: Tracker, in_place: bool
) -> Floats:
    sweeper = Sweeper(problem, np.zeros((1 if in_place else 2, problem.n_states)))
    settling, spacing = Settling(problem, target), 500 if tracker.is_watched else 4
    while (remaining := (tracker.limit or MAX_SWEEPS) - tracker.iterations) > 0:
        changes = sweeper.sweep(
            max(1, min(remaining, tracker.iterations // spacing)), settling.threshold
        )
        tracker.record_all(changes, sweeper.values)
        if settling.done(sweeper.values, float(changes[-1]), tracker.iterations):
            break
    return sweeper.values.copy()
