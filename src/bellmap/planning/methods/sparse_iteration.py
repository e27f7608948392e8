"""Modified policy iteration on SciPy's sparse arrays, which stands in for the engine at first.

It needs nothing compiled, so it starts at once (Puterman, sections 6.5 and 6.6).

    repeat:
        1. Improve.   Set V <- max over a of r + gamma P V, and note the greedy policy.
        2. Decide.    Stop if that changed no value by more than the threshold. Hand over to the
                      engine if the rounds still to come would take longer than switching to it.
        3. Follow.    Sweep with the policy alone, for about twice the work of step 1.
        4. Solve.     If the sweeps are slow, and have by now cost as much as solving the policy's
                      equations would, solve them. If that is needed again and again, also try a
                      bolder policy, as `policy_switching.py` explains.

Like the engine it proves nothing. Under average reward V is the bias, and its mean is kept at 0.
"""

import collections
import math
import sys
import time
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain, lu_work
from bellmap._util.threads import one_blas_thread
from bellmap.planning.graph.reachability import policy_towards
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, ROUNDOFF, TINY_SHARE, TINY_VALUE_RTOL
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
_CALL_COST = 4000

# Steps 1 and 2 make about this many calls.
_CALLS_PER_ROUND = 50

# BiCGSTAB takes up to this many steps, and gets a turn after this many sweeps.
_BICGSTAB_STEPS = 200
_SWEEPS_PER_SOLVE = 200

# Importing SciPy's solvers costs as much as this many entries.
_IMPORT_COST = 120_000_000

# A bolder policy is tried with every solve after this many. The benchmark `rings` needs that.
_PLAIN_SOLVES = 6

# At gamma 1 a policy may never finish. So a solve is damped as in `kernels/iteration.py`, but less,
# since each one costs far more here.
_INITIAL_DAMPING = 1e-8
_DAMPING_DECAY = 0.03
_MIN_DAMPING = 1e-13

# Under average reward, two policies are compared with a damping of this / the number of states,
# here and in the engine. So the horizon is a hundred times as long as any path.
COMPARISON_DAMPING = 0.01

# The rate of convergence is measured over this many rounds.
_RATE_WINDOW = 4

# At gamma 1 the residual may never fall, as when gains differ between states or episodes are too
# long for floating point. So after this many solves the method leaves the rest to the driver.
_MAX_UNDISCOUNTED_SOLVES = 40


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
        has_given_up = problem.gamma == 1 and follower.n_solves > _MAX_UNDISCOUNTED_SOLVES
        if progress.is_finished(values, change, chosen, residual, gain) or has_given_up:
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

    def is_finished(
        self, values: Floats, change: Floats, chosen: Ints, residual: float, gain: float
    ) -> bool:
        """Take in the `change` that a round's backup made to `values`."""
        has_halved = not self._residuals or residual < self._residuals[-1] / 2
        self._residuals.append(residual)
        self._times.append(time.perf_counter())
        if not residual < math.inf:
            return True
        size = max(values.max(), -values.min(), abs(gain))
        self._target = max(self._threshold, 8 * ROUNDOFF * size)
        is_only_rounding = residual <= NOISE * size and not has_halved
        if residual > self._target and not is_only_rounding:
            return False
        return not self._should_settle_tiny_values(values, change, chosen, size)

    def _should_settle_tiny_values(
        self, values: Floats, change: Floats, chosen: Ints, largest_value: float
    ) -> bool:
        """Whether a tiny value still changes on its own scale, as it does far from any reward.

        If the limit on rounds is reached, those that are still shrinking towards 0 are set to it.
        """
        if self._problem.gamma == 1 and not self._problem.can_end:
            # The size of a bias has no meaning.
            return False
        size = np.abs(values)
        is_tiny = (size <= TINY_SHARE * largest_value) & (self._problem.reward[chosen] == 0)
        is_unsettled = is_tiny & (np.abs(change) > TINY_VALUE_RTOL * size)
        if not is_unsettled.any():
            return False
        self.sweep_threshold = 0.0

        # A value that tends to 0 never settles on its own scale, so there is a limit. It starts
        # again for as long as the rewards are reaching new states.
        n_nonzero = int(np.count_nonzero(values))
        if self._rounds_left_for_tiny_values is None or n_nonzero > self._n_nonzero:
            self._rounds_left_for_tiny_values = 2 * len(self._residuals)
            self._n_nonzero = n_nonzero
        self._rounds_left_for_tiny_values -= 1
        if self._rounds_left_for_tiny_values > 0:
            return True
        values[is_unsettled & (size < ROUNDOFF * largest_value)] = 0
        return False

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
        self._work_since_solve = 0.0
        self._solve_cost = 0.0
        self._last_solved: tuple[Ints, Floats] | None = None
        self._damping = _INITIAL_DAMPING if problem.gamma == 1 else 0.0
        self._uses_lu: bool | None = None

    @cached_property
    def _rows(self) -> Any:
        """P, with one more row that is empty, for the -1 of a terminal state to pick."""
        problem = self._problem
        offsets = np.append(problem.offsets, problem.offsets[-1])
        return sparse_rows(problem.probability, problem.next_state, offsets, problem.n_states)

    def follow(self, chosen: Ints, values: Floats, threshold: float) -> Floats:
        """Return values nearer to those of the policy `chosen`, which made `values` in step 1."""
        problem = self._problem
        weights, reward = self._equations_of(chosen)
        sweep_cost = weights.nnz + problem.n_states + _CALL_COST
        round_cost = problem.n_entries + _HANDLING_COST * (problem.n_pairs + weights.nnz)
        round_cost += _CALLS_PER_ROUND * _CALL_COST
        max_checks = 1 + 2 * round_cost // (_SWEEPS_PER_CHECK * sweep_cost)
        values, spans = self._sweep(weights, reward, values, max_checks, threshold)

        self._work_since_solve += round_cost + len(spans) * _SWEEPS_PER_CHECK * sweep_cost
        work_to_come = _sweeps_needed(spans, threshold) * sweep_cost
        if self._should_solve(weights, min(self._work_since_solve, work_to_come), sweep_cost):
            values = self._solve_and_switch(chosen, values)
        if self.has_gain:
            values -= values.mean()
        return values

    def _equations_of(self, chosen: Ints) -> tuple[Any, Floats]:
        """Return gamma P and r for a policy, with a row for every state."""
        weights = self._rows[chosen]
        weights.data *= self._problem.gamma
        return weights, np.where(chosen >= 0, self._problem.reward[chosen], 0.0)

    def _should_solve(self, weights: Any, work: float, sweep_cost: int) -> bool:
        """Whether a solve costs less than `work`. The first to seem so decides the method."""
        if self._uses_lu is None:
            self._solve_cost = _SWEEPS_PER_SOLVE * sweep_cost
            import_cost = 0 if "scipy.sparse.linalg" in sys.modules else _IMPORT_COST
            if work < self._solve_cost + import_cost:
                return False
            lu_cost = lu_work(weights)
            self._uses_lu = lu_cost < math.inf
            if self._uses_lu:
                self._solve_cost = lu_cost
        return work >= self._solve_cost

    def _sweep(
        self, weights: Any, reward: Floats, values: Floats, max_checks: int, threshold: float
    ) -> tuple[Floats, list[float]]:
        """Repeat V <- r + gamma P V. Return V, and the span of the change at each check."""
        gamma = self._problem.gamma
        spans: list[float] = []
        checked_values = collections.deque([values], maxlen=3)
        for _ in range(max_checks):
            for _ in range(_SWEEPS_PER_CHECK):
                previous = values
                values = weights @ values
                values += reward
            change = values - previous
            checked_values.append(values)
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
        elif not self.has_gain and len(checked_values) == 3:
            earlier, later = np.diff(checked_values, axis=0)
            factor = min(_steady_factor(earlier, later), gamma**_SWEEPS_PER_CHECK)
            if factor > 0:
                values += later * (factor / (1 - factor))
                spans[-1] = 0.0
        return values, spans

    def _solve_and_switch(self, chosen: Ints, values: Floats) -> Floats:
        """Step 4: return the policy's values, or a bolder policy's where those are higher."""
        self.n_solves += 1
        self._work_since_solve = 0.0
        solved, gain = self._solve(chosen, values, self._damping)
        if self.has_gain:
            solved -= solved.mean()
        if self._damping > 0:
            self._damping = max(self._damping * _DAMPING_DECAY, _MIN_DAMPING)

        if self.n_solves > _PLAIN_SOLVES and self._last_solved is not None:
            last_chosen, last_values = self._last_solved
            rise = np.where(chosen != last_chosen, solved - last_values, -np.inf)
            if rise.max() > -np.inf:
                target = int(rise.argmax())
                bolder = policy_towards(self._problem, target, chosen, solved <= solved[target])
                damping = COMPARISON_DAMPING / len(values) if self.has_gain else self._damping
                solved = np.maximum(solved, self._solve(bolder, solved, damping, gain)[0])
        self._last_solved = chosen, solved.copy()
        return solved

    def _solve(
        self, chosen: Ints, values: Floats, damping: float, gain: float | None = None
    ) -> tuple[Floats, float]:
        """Return a policy's values and its gain, or `values` if the solver fails.

        With a `gain`, the rewards are measured against that, and not against the policy's own.
        """
        weights, reward = self._equations_of(chosen)
        residuals = reward + weights @ values - values
        has_own_gain = self.has_gain and gain is None
        if gain is None:
            gain = float(residuals.mean()) if self.has_gain else 0.0
        residuals -= gain

        if self._uses_lu:
            step = _step_by_lu(weights, residuals, damping)
            # Damping acts as a discount, under which an error in the gain shifts all values alike.
            gain_change = damping * float(step.mean()) if has_own_gain else 0.0
        else:
            is_closed = has_own_gain or (self._is_closed and not self.has_gain)
            step, gain_change = _step_by_bicgstab(weights, residuals, damping, is_closed)
        if not step.any():
            # The work was wasted, so the next try must wait for longer.
            self._solve_cost *= 3
        if self._problem.gamma < 1:
            return values + step + gain_change / (1 - self._problem.gamma), 0.0
        return values + step, gain + gain_change


def _step_by_lu(weights: Any, residuals: Floats, damping: float) -> Floats:
    """Solve (1 + damping) x - W x = residuals, or return zeros if that is singular."""
    solver = ChainSolver(SparseChain(weights / (1 + damping)), [SolveMethod.UNCHECKED_LU])
    try:
        return solver.solve(residuals / (1 + damping))
    except ArithmeticError:
        return np.zeros(len(residuals))


def _step_by_bicgstab(
    weights: Any, residuals: Floats, damping: float, is_closed: bool
) -> tuple[Floats, float]:
    """Solve (1 + damping) x - W x + gain = residuals roughly. Return zeros if that does not help.

    The gain is the mean of x in a closed chain, for the reason in `kernels/krylov.py`, and else 0.
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab

    def gain_of(x: Floats) -> float:
        return float(x.mean()) if is_closed else 0.0

    def left_side(x: Any) -> Any:
        return (1 + damping) * x - weights @ x + gain_of(x)

    n = len(residuals)
    operator = LinearOperator((n, n), left_side, dtype=np.float64)
    # SciPy's tests for a breakdown are absolute, so the right side is scaled to a size of 1.
    size = np.abs(residuals).max()
    with one_blas_thread():
        step, _ = bicgstab(operator, residuals / size, rtol=_ROUGH_RTOL**2, maxiter=_BICGSTAB_STEPS)
        step *= size
        if not np.linalg.norm(left_side(step) - residuals) < np.linalg.norm(residuals):
            return np.zeros(n), 0.0
    return step, gain_of(step)


def _steady_factor(earlier: Floats, later: Floats) -> float:
    """Return the factor, below 1, by which one change is a multiple of the one before; or else 0.

    All later changes then form a geometric series (Aitken's extrapolation). So it is with the
    walled-in cells of the benchmark `maze`, and with a chain that seldom ends.
    """
    largest = np.abs(later).argmax()
    factor = float(later[largest] / earlier[largest])
    mismatch = np.abs(later - factor * earlier).max()
    if factor > 0 and mismatch < _ROUGH_RTOL * (1 - factor) * abs(later[largest]):
        return factor
    return 0.0


def _sweeps_needed(spans: list[float], threshold: float) -> float:
    """Return how many more sweeps would bring the span to `threshold`, at its latest rate."""
    if len(spans) == 1 or spans[-1] <= threshold:
        return 0.0
    if spans[-1] >= spans[-2]:
        return math.inf
    target = max(threshold, ROUNDOFF * spans[0])
    return _SWEEPS_PER_CHECK * math.log(spans[-1] / target) / math.log(spans[-2] / spans[-1])
