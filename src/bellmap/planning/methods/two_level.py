"""Evaluating a policy that mixes slowly, as diffusion on a grid does.

Gauss-Seidel quickly removes the errors that vary from state to state, but not the smooth ones.
Those are removed by a coarse level: the same equations over groups of neighbouring states, solved
directly (aggregation; Notay, 2010). The two together precondition SciPy's BiCGSTAB.

Under average reward, adding a constant to x changes no equation, and the gain is one unknown more.
So there the first element of a solution stands for the gain too.

Without this, random play on a map of 300 x 300 takes 5 to 7 times as long to evaluate, and the
benchmark `tandem` up to twice as long to solve under average reward.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.chain_solver import LU_PANEL, lu_work
from bellmap._util.threads import one_blas_thread
from bellmap.planning.kernels import aggregates
from bellmap.planning.kernels.chain import Chain, compute_residual
from bellmap.planning.kernels.evaluation import (
    NEGLIGIBLE_RESIDUAL,
    EvaluationGoal,
    EvaluationState,
)
from bellmap.planning.rounding import ROUNDOFF
from bellmap.planning.tracker import Tracker

# At first there are this many groups times the square root of the number of states. More groups
# take fewer steps, but longer to factorise.
_GROUPS_PER_ROOT = 12
# A first group is no smaller than a patch of 3 by 3 on a grid.
_MIN_INITIAL_GROUP_SIZE = 9
# Groups that prove too large or too small change in size by this factor.
_RESIZE_FACTOR = 3
# With this few groups, even dense factors are affordable.
_FEW_GROUPS = 1000
# Groups are made smaller, down to single states, while their factors have at most this many entries
# for each one of the chain.
_MAX_FILL = 3
# If BiCGSTAB needs more steps than this for each digit, the groups do not suit the chain.
_MAX_STEPS_PER_DIGIT = 12
# One run of BiCGSTAB is asked for this many digits at most, since rounding spoils its residual.
_MAX_DIGITS_PER_RUN = 9
# Each run starts again from the true residual, and this many can reach every digit of a float.
_MAX_RUNS = 4
# A residual of this share of the largest value is as small as rounding lets it be.
_ROUNDING_FLOOR = 32 * ROUNDOFF
# In steps of BiCGSTAB on one level: the cost of setting up two levels, and of one step on them.
_SET_UP_COST = 6
_STEP_COST = 2.7
# Factors with as many entries as the chain take this many more. Uncounted, they made the benchmark
# `scheduling`, whose grid has three dimensions, stay on two levels at 40 times the cost.
_FILL_COST = 25


def initial_group_size(n_states: int) -> int:
    """Return the size of group to try first, for a block of `n_states`."""
    return max(_MIN_INITIAL_GROUP_SIZE, math.isqrt(n_states) // _GROUPS_PER_ROOT)


class TwoLevelSolver:
    """Evaluates the successive policies of one block, and learns how large its groups should be.

    Attributes:
        steps_per_digit: What the latest solve cost for each digit that it gained, in steps of
            BiCGSTAB on one level.
    """

    def __init__(self, group_size: int, tracker: Tracker) -> None:
        self.steps_per_digit = 0.0
        self._group_size = group_size
        self._has_shrunk_groups = False
        self._affordable_group_size = 0
        self._tracker = tracker
        self._cost = 0.0
        # The entries of the latest factors, for each entry of the chain.
        self._fill = 0.0

    def evaluate(self, chain: Chain, state: EvaluationState, goal: EvaluationGoal) -> float | None:
        """Move `chain.x` towards the solution and return the residual, or None if that fails."""
        while True:
            residual = self._attempt(chain, state, goal)
            if residual is not None:
                return residual
            if self._group_size == 1 or self._fill > _MAX_FILL:
                return None
            # Where links are very uneven, neighbours need not be alike, so try smaller groups.
            self._group_size = max(1, self._group_size // _RESIZE_FACTOR)
            self._has_shrunk_groups = True

    def _attempt(self, chain: Chain, state: EvaluationState, goal: EvaluationGoal) -> float | None:
        """Do as `evaluate` does, but with groups of the present size only."""
        from scipy.sparse.linalg import bicgstab

        has_gain = goal.is_closed and goal.gamma == 1
        residuals = np.empty(len(chain.x))
        residual, value_size = compute_residual(chain, state.gain, residuals)
        target = max(goal.atol, goal.rtol * residual, _ROUNDING_FLOOR * value_size)
        if residual <= target:
            return 0.0 if residual <= _ROUNDING_FLOOR * value_size else residual
        digits = math.log10(2 * residual / max(target, 1e-16 * residual))
        max_steps = round(_MAX_STEPS_PER_DIGIT * min(digits + 1, _MAX_DIGITS_PER_RUN))
        self._cost = _SET_UP_COST

        with one_blas_thread(), np.errstate(all="ignore"):
            preconditioner = self._preconditioner(chain, goal.damping, has_gain)
            if preconditioner is None:
                return None
            matrix = _chain_operator(chain, goal.damping, has_gain)
            for _ in range(_MAX_RUNS):
                step, status = bicgstab(
                    matrix,
                    residuals / residual,
                    rtol=max(0.5 * target / residual, 10.0**-_MAX_DIGITS_PER_RUN),
                    maxiter=max_steps,
                    M=preconditioner,
                    callback=self._count_step,
                )
                if status != 0 or not np.isfinite(step).all():
                    return None
                if has_gain:
                    state.gain += residual * step[0]
                    step -= step.mean()
                chain.x[:] += residual * step
                residual, value_size = compute_residual(chain, state.gain, residuals)
                negligible = NEGLIGIBLE_RESIDUAL * value_size
                # Damped equations leave a true residual even when they are solved exactly.
                if residual <= max(2 * target, negligible) or goal.damping > 0:
                    break
        self.steps_per_digit = self._cost / max(digits, 2)
        return 0.0 if residual <= negligible else residual

    def _count_step(self, _: Floats) -> None:
        self._cost += _STEP_COST
        self._tracker.show_activity()

    def _preconditioner(self, chain: Chain, damping: float, has_gain: bool) -> Any:
        """Return an operator that solves the equations roughly, or None if none can be made."""
        grouping = self._form_groups(chain)
        if grouping is None:
            self._fill = math.inf
            return None
        group_of, links = grouping
        try:
            factors = _factorise_coarse_level(chain, group_of, links, damping, has_gain)
        except RuntimeError:  # SuperLU found the coarse level singular.
            return None
        self._fill = factors.nnz / len(chain.weight)
        self._cost += _FILL_COST * self._fill
        if self._fill > 1 and not self._has_shrunk_groups:
            # The coarse level costs more than the fine one, so the next policy gets larger groups.
            self._group_size *= 2
        n_groups = links.shape[0]

        def solve_roughly(b: Floats) -> Floats:
            x = np.empty(len(group_of))
            coarse_residual = np.zeros(n_groups)
            aggregates.smooth_forwards(chain, group_of, b, x, coarse_residual)
            correction = factors.solve(coarse_residual)
            gain = correction[group_of[0]] if has_gain else 0.0
            aggregates.smooth_backwards(chain, group_of, b, x, correction, gain)
            if has_gain:
                x += gain - x[0]
            return x

        return _linear_operator(len(group_of), solve_roughly)

    def _form_groups(self, chain: Chain) -> tuple[Ints, Any] | None:
        """Return each row's group, and the sparse matrix of the weights between groups.

        Groups grow until their factors would be sparse. Return None if no size gives that.
        """
        from scipy.sparse import csr_array

        n = len(chain.x)
        group_of = np.empty(n, np.int32)
        column = np.empty(len(chain.weight), np.int32)
        weight = np.empty(len(chain.weight))
        while True:
            n_groups = aggregates.aggregate(chain, self._group_size, group_of)
            rows_by_group = np.argsort(group_of, kind="stable")
            offsets = np.zeros(n_groups + 1, np.int32)
            aggregates.coarsen(chain, group_of, rows_by_group, offsets, column, weight)
            n_links = offsets[-1]
            entries = (weight[:n_links], column[:n_links], offsets)
            links = csr_array(entries, shape=(n_groups, n_groups))
            if n_groups <= _FEW_GROUPS or self._has_sparse_factors(links):
                return group_of, links
            if self._group_size >= n or self._has_shrunk_groups:
                return None
            self._group_size *= _RESIZE_FACTOR

    def _has_sparse_factors(self, links: Any) -> bool:
        """Whether the coarse level is cheap to factorise. That is judged once for each size.

        A few long links, as in the benchmark `patrol`, are enough to make the factors dense.
        """
        if self._group_size != self._affordable_group_size and lu_work(links) == math.inf:
            return False
        self._affordable_group_size = self._group_size
        return True


def _chain_operator(chain: Chain, damping: float, has_gain: bool) -> Any:
    """Return the left-hand side of the chain's equations, as an operator."""

    def multiply(x: Floats) -> Floats:
        product = np.empty(len(chain.x))
        gain = x[0] if has_gain else 0.0
        aggregates.multiply(chain, damping, gain, x, product)
        return product

    return _linear_operator(len(chain.x), multiply)


def _linear_operator(n: int, multiply: Callable[[Floats], Floats]) -> Any:
    from scipy.sparse.linalg import LinearOperator

    matvec: Any = multiply
    return LinearOperator((n, n), matvec, dtype=np.float64)


def _factorise_coarse_level(
    chain: Chain, group_of: Ints, links: Any, damping: float, has_gain: bool
) -> Any:
    """Return SuperLU's factors of the equations summed over each group, with x constant in each."""
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import splu

    n_groups = links.shape[0]
    leak = np.bincount(group_of, chain.leak + damping, n_groups)
    matrix = diags_array(leak + links.sum(axis=1)) - links
    options: Any = {"SymmetricMode": True, "PanelSize": LU_PANEL, "Relax": LU_PANEL}
    if not has_gain:
        # The matrix is diagonally dominant, so it needs no pivoting.
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options)

    # The gain enters every equation, in the column of the first row's group.
    gain_weights = np.bincount(group_of, chain.scale, n_groups)
    gain_column = (gain_weights, np.full(n_groups, group_of[0]), np.arange(n_groups + 1))
    matrix = matrix + csr_array(gain_column, shape=(n_groups, n_groups))
    # Ordering by minimum degree is slow on such a full column.
    return splu(matrix.tocsc(), "COLAMD", diag_pivot_thresh=0.01, options=options)
