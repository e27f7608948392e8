"""Value iteration and its relatives, as textbooks give them: from zero, with states in order."""

import sys

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import ALWAYS_COMPILED, sized
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# After this many, the proof step finishes the job by policy iteration, and the note says so.
MAX_SWEEPS = 1_000_000
_POLICY_SWEEPS = 20
_ENTRIES_PER_CALL = 20_000_000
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
    """Follow each backup with a few sweeps of its greedy policy alone (Puterman, section 6.5)."""
    values = np.zeros(problem.n_states)
    settling = Settling(problem, target)
    while tracker.remaining > 0 and tracker.iterations < (tracker.limit or MAX_SWEEPS // 100):
        pair_values = problem.bellman_q(values)
        previous, values = values, problem.best(pair_values)
        change = float(np.abs(values - previous).max())
        done = settling.done(values, change, tracker.iterations + 1)
        chain = problem.induced_chain(problem.greedy(pair_values))
        for _ in range(0 if done else _POLICY_SWEEPS):
            values[chain.acting] = chain.bellman_q(values)
        tracker.record(change, values=values)
        if done:
            break
    return values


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
    values = np.zeros(problem.n_states)
    settling = Settling(problem, target)
    entries = len(problem.probability)
    while (remaining := (tracker.limit or MAX_SWEEPS) - tracker.iterations) > 0:
        count = max(1, min(remaining, tracker.iterations // 500, _ENTRIES_PER_CALL // entries))
        work = ALWAYS_COMPILED if "numba" in sys.modules else entries * (tracker.iterations + 1)
        sweeps, change = sized(_sweep, work)(
            problem.pair_offsets,
            problem.offsets,
            problem.next_state,
            problem.probability,
            problem.reward,
            problem.gamma,
            values,
            in_place,
            count,
            settling.threshold,
        )
        tracker.record(change, sweeps, values)
        if settling.done(values, change, tracker.iterations):
            break
    return values


def _sweep(
    pair_offsets: Ints,
    offsets: Ints,
    next_state: Ints,
    probability: Floats,
    reward: Floats,
    gamma: float,
    values: Floats,
    in_place: bool,
    count: int,
    threshold: float,
) -> tuple[int, float]:
    """Sweep up to `count` times; return how often, and the last sweep's largest change."""
    sweeps, change = 0, np.inf
    while sweeps < count and change > threshold:
        sweeps, change = sweeps + 1, 0.0
        seen = values if in_place else values.copy()
        for state in range(len(values)):
            best = -np.inf if pair_offsets[state + 1] > pair_offsets[state] else 0.0
            for pair in range(pair_offsets[state], pair_offsets[state + 1]):
                future = 0.0
                for entry in range(offsets[pair], offsets[pair + 1]):
                    future += probability[entry] * seen[next_state[entry]]
                best = max(best, reward[pair] + gamma * future)
            change = max(change, abs(best - values[state]))
            values[state] = best
    return sweeps, float(change)
