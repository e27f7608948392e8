"""A policy's chain as `kernel_chain.py` gives it, but by SciPy, until kernels are compiled.

Sparse LU takes the place of the quick elimination, and BiCGSTAB has no preconditioner. A chain that
suits neither is left to the kernels, which are then compiled for it.
"""

from typing import Any

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints, owners
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain, lu_work
from bellmap.planning.kernels.chain import Chain
from bellmap.planning.kernels.krylov import allocate_work_vectors
from bellmap.planning.numerics.kernel_chain import (
    EliminationBudget,
    KernelChain,
    chain_with_weights,
)
from bellmap.planning.problem import Problem

# Without a preconditioner, rounding keeps one run of BiCGSTAB from going much further than this.
_MIN_RUN_RTOL = 1e-10


def policy_chain(problem: Problem, chosen: Ints, quick_budget: EliminationBudget) -> KernelChain:
    """Return the chain of playing pair `chosen[s]` in each state, in the form that suits now."""
    lazy_jit.consider_switching()
    form = ArrayChain if problem.uses_arrays else KernelChain
    return form(problem, chosen, quick_budget)


class ArrayChain(KernelChain):
    """A `KernelChain` that calls no kernel unless it must."""

    def __init__(self, problem: Problem, chosen: Ints, quick_budget: EliminationBudget) -> None:
        self.states = np.flatnonzero(chosen >= 0).astype(np.uint32)
        self._problem = problem
        self._work = allocate_work_vectors(len(self.states))
        self._quick_budget = quick_budget
        self._uses_kernels = False
        self.load(chosen)

    @lazy_jit.on_arrays
    def load(self, chosen: Ints) -> None:
        """Take the weights of a policy that acts in the same states."""
        problem = self._problem
        pairs = chosen[self.states]
        outcomes = problem.matrix[pairs] * problem.gamma
        leak = problem.leak[pairs] + outcomes @ (chosen < 0)

        weights = outcomes[:, self.states]
        weights.sum_duplicates()
        row_of_entry = owners(weights.indptr)
        weights.data[weights.indices == row_of_entry] = 0
        # This sum is 1 - gamma p, without a subtraction that would lose its digits.
        leaving = leak + weights.sum(axis=1)
        self.scale = 1 / np.where(leaving > 0, leaving, 1.0)
        weights.data *= self.scale[row_of_entry]
        weights.eliminate_zeros()

        self._weights = weights
        self._n_entries = weights.nnz + len(pairs)
        self._chain = chain_with_weights(weights, leak * self.scale, self.scale)

    def eliminate_within(
        self, budget: EliminationBudget, b: Floats, transposed: bool
    ) -> Floats | None:
        """Return None unless kernels are compiled by now, since no quick try would repay that."""
        if not lazy_jit.is_compiled():
            return None
        return super().eliminate_within(budget, b, transposed)

    @lazy_jit.on_arrays
    def iterate(self, b: Floats, transposed: bool) -> Floats | None:
        """Solve by BiCGSTAB, or return None to leave the chain to sparse LU."""
        if lu_work(self._weights) < np.inf:
            return None
        x = super().iterate(b, transposed)
        if x is not None or self._uses_kernels:
            return x
        # LU might take hours on this chain, so the kernels get their turn first.
        self._uses_kernels = True
        x = super().eliminate_within(self._quick_budget, b, transposed)
        return super().iterate(b, transposed) if x is None else x

    def to_sparse(self) -> Any:
        """Return W as a SciPy sparse array."""
        return self._weights

    def _correct(
        self, chain: Chain, x: Floats, residual: Floats, rtol: float, max_steps: int
    ) -> float:
        """Add to x what a run of BiCGSTAB makes of its residual. Return the share that remains."""
        if self._uses_kernels:
            return super()._correct(chain, x, residual, rtol, max_steps)
        rtol = max(rtol, _MIN_RUN_RTOL)
        solver = ChainSolver(SparseChain(self._weights, rtol), [SolveMethod.BICGSTAB])
        try:
            x += solver.solve(residual, transposed=chain is not self._chain)
        except ArithmeticError:
            return np.inf
        return rtol

    def _left_side(self, x: Floats) -> Floats:
        """Return (I - W) x. A row that is never left has no x on its left side."""
        has_entries = np.diff(self._weights.indptr) > 0
        left_side: Floats = np.where(has_entries, 1.0, self._chain.leak) * x - self._weights @ x
        return left_side
