"""Solving x = b + gamma x P for a chain's expected visits, which is its equations transposed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, owners
from bellmap.planning.kernels.chain import Chain
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate_transposed
from bellmap.planning.kernels.krylov import bicgstab
from bellmap.planning.numerics.linear import MOST_EFFORT, PolicyEquations

# The share of the flow that may be unaccounted for, and the least that rounding allows of a visit.
_ACCURATE, _ROUNDING = 1e-9, 1e-15
_STEPS, _ROUNDS, _PROGRESS = 150, 8, 30
# A quick try at elimination pays only if it succeeds, as it does on bands and acyclic chains.
_LEAST_EFFORT, _EFFORT_PER_STATE, FEW_STATES = 3_000_000, 25, 5000


class VisitEquations(PolicyEquations):
    """Like the equations of values, these go to elimination, then BiCGSTAB, then sparse LU."""

    @np.errstate(all="ignore")
    def visits(self, inflow: Floats) -> Floats:
        """Return each state's expected discounted visits, given what enters it from outside."""
        chain, found = self._chain, np.zeros(len(inflow))
        if not (entering := inflow[chain.states]).any():
            return found
        quick = _LEAST_EFFORT * (len(entering) <= FEW_STATES) + _EFFORT_PER_STATE * len(entering)
        solvers: list[Callable[[], Floats | None]] = [
            lambda: self._by_elimination(entering, quick),
            lambda: self._by_iteration(entering),
            lambda: self._factors[0](entering, "T") if self._factors[1] else None,
            lambda: self._by_elimination(entering, MOST_EFFORT),
        ]
        for solver in solvers:
            if (arrivals := solver()) is not None and np.isfinite(arrivals).all():
                # The rows were scaled so that a stay in a state counts once.
                found[chain.states] = np.maximum(arrivals, 0) * chain.scale
                return found
        raise ArithmeticError("a policy's equations are singular")

    def _by_elimination(self, entering: Floats, effort: int) -> Floats | None:
        chain, flow = self._chain, entering.copy()
        moves = Moves(chain.first, chain.stop, chain.column, chain.weight)
        return flow if eliminate_transposed(moves, chain.leak, flow, effort) else None

    def _by_iteration(self, entering: Floats) -> Floats | None:
        lazy_jit.compile_from_now()
        matrix = self._weights().T.tocsr()
        chain, found, left = self._transposed(matrix), np.zeros(len(entering)), entering
        allowed = _ACCURATE * entering.sum()
        for round_ in range(_ROUNDS):
            before = np.abs(left).sum()
            self._work.step[:] = left
            bicgstab(chain, self._work, 0.0, False, 0.1 * allowed / before, _STEPS)
            found += self._work.step
            left = entering + matrix @ found - found
            if (after := np.abs(left).sum()) <= min(
                allowed + _ROUNDING * found.sum(), 1e3 * allowed
            ):
                return found
            # Flow that enters at a few states is a poor shadow residual, so one round is free.
            if not after < 10 * entering.sum() / _PROGRESS**round_:
                break
        return None

    def _transposed(self, matrix: Any) -> Chain:
        offsets, column = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
        lower = np.cumulative_sum(column < owners(matrix.indptr), include_initial=True)
        middle = offsets[:-1] + np.diff(lower[offsets]).astype(np.uint32)
        rows = {"first": offsets[:-1], "middle": middle, "stop": offsets[1:], "column": column}
        return self._chain._replace(**rows, weight=matrix.data, leak=np.ones(len(middle)))
