"""Modified policy iteration on SciPy's sparse arrays, which stands in for the engine at first.

It needs nothing compiled, so it starts at once (Puterman, sections 6.5 and 6.6).

    repeat:
        1. Improve.   Set V <- max over a of r + gamma P V, and note the greedy policy.
        2. Decide.    Stop if that changed no value by more than the threshold. Hand over to the
                      engine if the rounds still to come would take longer than switching to it.
        3. Follow.    Sweep with the policy alone, for about twice the work of step 1.
        4. Solve.     If the sweeps are slow, and have by now cost as much as solving the policy's
                      equations would, solve them.

Like the engine it proves nothing. Under average reward V is the bias, and its mean is kept at 0.
"""

import contextlib
import math
import time
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain, has_sparse_factors
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF, TINY_VALUE_RTOL
from bellmap.planning.tracker import Tracker
from bellmap.planning.vectorised.rows import sparse_rows

# The figures below change only the time that a solve takes (benchmarks/first_call.py).

# Sweeps stop once they have cut the span of their change to this share.
_ROUGH_RTOL = 0.01

# Measuring that span costs as much as a sweep, so it is done once in this many.
_SWEEPS_PER_CHECK = 4

# Work is counted in entries read. Comparing a pair and copying out an entry each cost this many,
# and any call of SciPy this many.
_HANDLING_COST = 6
_CALL_COST = 10_000

# Solving a policy's equations costs about as much as this many sweeps, and the first solve as many
# entries as this more, for importing SciPy's solvers.
_SWEEPS_PER_SOLVE = 200
_IMPORT_COST = 50_000_000

# At gamma 1 a policy may never finish. So a solve is damped as in `kernels/iteration.py`.
_INITIAL_DAMPING = 1e-4
_DAMPING_DECAY = 0.03
_MIN_DAMPING = 1e-13

# The rate of convergence is measured over this many rounds.
_RATE_WINDOW = 4

# Where gains differ between states the residual never falls, so this many solves are the limit.
_MAX_SOLVES_FOR_GAIN = 60

# A value is tiny if it is below this share of the largest.
_TINY_SHARE = 1e-4


class Proposal(NamedTuple):
    """What the method has found."""

    values: Floats
    gain: float
    """The reward per step under average reward, and otherwise 0."""
    is_finished: bool
    """False if kernels are now compiled, and the engine should go on from these values."""


@lazy_jit.on_arrays
def sparse_iteration(
    problem: Problem, threshold: float, tracker: Tracker, values: Floats | None = None
) -> Proposal:
    """Seek values that a backup changes by at most `threshold`, from `values` or else from 0."""
    follower = _PolicyFollower(problem)
    progress = _Convergence(problem, threshold)
    q = problem.reward if values is None else problem.bellman_q(values)
    if values is None:
        values = np.zeros(problem.n_states)

    while True:
        # 1. Improve.
        improved, chosen = problem.best_and_greedy(q)
        change = improved - values
        gain = _middle(change) if follower.has_gain else 0.0
        residual = max(change.max() - gain, gain - change.min())
        tracker.record(residual)

        # 2. Decide.
        has_given_up = follower.has_gain and follower.n_solves > _MAX_SOLVES_FOR_GAIN
        if progress.is_finished(values, change, chosen, residual) or has_given_up:
            return Proposal(values, gain, is_finished=True)
        lazy_jit.consider_switching(progress.forecast())
        if not problem.uses_arrays:
            return Proposal(values, gain, is_finished=False)

        # 3 and 4. Follow and solve.
        values = follower.follow(chosen, improved, progress.sweep_threshold)
        q = problem.bellman_q(values)


def _middle(change: Floats) -> float:
    return float(change.min() + change.max()) / 2


class _Convergence:
    """Step 2: judges from each round's residual whether to stop, and how long the rest will take.

    Attributes:
        sweep_threshold: The change at which sweeps can stop, or 0 while tiny values settle.
    """

    def __init__(self, problem: Problem, threshold: float) -> None:
        self.sweep_threshold = threshold / 2
        self._problem = problem
        self._threshold = threshold
        self._target = threshold
        self._residuals: list[float] = []
        self._times: list[float] = []
        self._n_nonzero = 0
        self._rounds_left_for_tiny_values: int | None = None

    def is_finished(self, values: Floats, change: Floats, chosen: Ints, residual: float) -> bool:
        """Take in the `change` that a round's backup made to `values`."""
        has_halved = not self._residuals or residual < self._residuals[-1] / 2
        self._residuals.append(residual)
        self._times.append(time.perf_counter())
        if not residual < math.inf:
            return True
        size = max(values.max(), -values.min())
        self._target = max(self._threshold, 8 * ROUNDOFF * size)
        is_only_rounding = residual <= NOISE * size and not has_halved
        if residual > self._target and not is_only_rounding:
            return False
        return not self._should_settle_tiny_values(values, change, chosen, size)

    def _should_settle_tiny_values(
        self, values: Floats, change: Floats, chosen: Ints, largest_value: float
    ) -> bool:
        """Whether a tiny value still changes on its own scale, as it does far from any reward."""
        size = np.abs(values) + self._problem.reward_size[chosen]
        is_unsettled = np.abs(change) > TINY_VALUE_RTOL * size
        if not (is_unsettled & (size <= _TINY_SHARE * largest_value)).any():
            return False
        self.sweep_threshold = 0.0

        # A value that tends to 0 never settles on its own scale, so there is a limit. It starts
        # again for as long as the rewards are reaching new states.
        n_nonzero = int(np.count_nonzero(values))
        if self._rounds_left_for_tiny_values is None or n_nonzero > self._n_nonzero:
            self._rounds_left_for_tiny_values = 2 * len(self._residuals)
            self._n_nonzero = n_nonzero
        self._rounds_left_for_tiny_values -= 1
        return self._rounds_left_for_tiny_values > 0

    def forecast(self) -> float:
        """Return the seconds that are still needed, if the residual goes on falling as it has."""
        if len(self._residuals) <= _RATE_WINDOW:
            return 0.0
        residual = self._residuals[-1]
        earlier_residual = self._residuals[-1 - _RATE_WINDOW]
        if not 0 < self._target < residual < earlier_residual:
            return math.inf
        n_windows = math.log(residual / self._target) / math.log(earlier_residual / residual)
        return n_windows * (self._times[-1] - self._times[-1 - _RATE_WINDOW])


class _PolicyFollower:
    """Steps 3 and 4: moves values towards those of each policy in turn.

    Attributes:
        has_gain: Whether gamma is 1 and nothing ends, so that each sweep adds the gain.
        n_solves: How often step 4 has been taken.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._is_closed = not problem.can_end and bool(problem.acting.all())
        self.has_gain = self._is_closed and problem.gamma == 1
        self.n_solves = 0
        self._work_since_solve = -_IMPORT_COST
        self._damping = _INITIAL_DAMPING if problem.gamma == 1 else 0.0
        self._solve_method: SolveMethod | None = None

    @cached_property
    def _rows(self) -> Any:
        """P, with one more row that is empty, for the -1 of a terminal state to pick."""
        problem = self._problem
        offsets = np.append(problem.offsets, problem.offsets[-1])
        return sparse_rows(problem.probability, problem.next_state, offsets, problem.n_states)

    def follow(self, chosen: Ints, values: Floats, threshold: float) -> Floats:
        """Return values nearer to those of the policy `chosen`, which made `values` in step 1."""
        problem = self._problem
        weights = self._rows[chosen]
        weights.data *= problem.gamma
        reward = np.where(chosen >= 0, problem.reward[chosen], 0.0)

        sweep_cost = weights.nnz + problem.n_states + _CALL_COST
        round_cost = problem.n_entries + _HANDLING_COST * (problem.n_pairs + sweep_cost)
        max_checks = 1 + 2 * round_cost // (_SWEEPS_PER_CHECK * sweep_cost)
        values, spans = self._sweep(weights, reward, values, max_checks, threshold)

        self._work_since_solve += round_cost + len(spans) * _SWEEPS_PER_CHECK * sweep_cost
        is_due = self._work_since_solve > _SWEEPS_PER_SOLVE * sweep_cost
        if is_due and _sweeps_needed(spans, threshold) > _SWEEPS_PER_SOLVE:
            self._work_since_solve = 0
            values = self._solve(weights, reward, values)
        if self.has_gain:
            values -= values.mean()
        return values

    def _sweep(
        self, weights: Any, reward: Floats, values: Floats, max_checks: int, threshold: float
    ) -> tuple[Floats, list[float]]:
        """Repeat V <- r + gamma P V. Return V, and the span of the change at each check."""
        gamma = self._problem.gamma
        spans: list[float] = []
        for _ in range(max_checks):
            for _ in range(_SWEEPS_PER_CHECK):
                previous = values
                values = weights @ values
                values += reward
            change = values - previous
            low = change.min()
            high = change.max()
            if not self._is_closed:
                low = min(low, 0.0)
                high = max(high, 0.0)
            spans.append(high - low)
            if spans[-1] <= max(threshold, _ROUGH_RTOL * spans[0]):
                break

        # In a closed chain, a change that all states share shrinks by exactly gamma in each sweep.
        # So all that it will add can be added at once (Porteus, 1971).
        if gamma < 1 and (low > 0 or high < 0):
            values += (low + high) / 2 * gamma / (1 - gamma)
        return values, spans

    def _solve(self, weights: Any, reward: Floats, values: Floats) -> Floats:
        """Return the policy's values by sparse LU or by BiCGSTAB, or `values` if that fails."""
        if self._solve_method is None:
            is_cheap = has_sparse_factors(weights)
            self._solve_method = SolveMethod.UNCHECKED_LU if is_cheap else SolveMethod.BICGSTAB
        self.n_solves += 1
        residuals = reward + weights @ values - values
        if self.has_gain:
            residuals -= residuals.mean()
        shrink = 1 / (1 + self._damping)
        if self._damping > 0:
            self._damping = max(self._damping * _DAMPING_DECAY, _MIN_DAMPING)

        chain = SparseChain(weights * shrink, rtol=_ROUGH_RTOL**2)
        with contextlib.suppress(ArithmeticError):
            return values + ChainSolver(chain, [self._solve_method]).solve(residuals * shrink)
        # A failure has wasted the work of several solves, so the next must wait for as long.
        self._work_since_solve = -self.n_solves * _SWEEPS_PER_SOLVE * weights.nnz
        return values


def _sweeps_needed(spans: list[float], threshold: float) -> float:
    """Return how many more sweeps would bring the span to `threshold`, at its latest rate."""
    if len(spans) == 1 or spans[-1] <= threshold:
        return 0.0
    if spans[-1] >= spans[-2]:
        return math.inf
    target = max(threshold, ROUNDOFF * spans[0])
    return _SWEEPS_PER_CHECK * math.log(spans[-1] / target) / math.log(spans[-2] / spans[-1])
