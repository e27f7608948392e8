"""Evaluating a policy that mixes slowly, as diffusion on a grid does.

Gauss-Seidel removes the errors that change from state to state. The smooth ones are removed by
solving the same equations over groups of neighbours directly (aggregation; Notay, 2010). Together
they precondition BiCGSTAB.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels import aggregates
from bellmap.planning.kernels.chain import Chain, residual
from bellmap.planning.kernels.evaluation import GAIN, Goal
from bellmap.planning.rounding import ROUNDOFF
from bellmap.planning.tracker import Tracker

_GROUPS_PER_ROOT, _LEAST_SIZE = 12, 9
# The factors of many groups that have more neighbours each would be dense.
_MOST_NEIGHBOURS, _FEW_GROUPS = 20, 1000
_STEPS_PER_DIGIT, _MOST_TURNS = 12, 4
# Groups are made smaller, down to single states, while the factors have at most this much fill.
_MOST_FILL = 6
# In steps of plain BiCGSTAB: the cost of setting up, and of one step here.
_SET_UP, _STEP = 12, 2.7


class TwoLevels:
    """Solves the chains of one block, and learns how large its groups should be."""

    def __init__(self, n_states: int, tracker: Tracker) -> None:
        self._size = max(_LEAST_SIZE, math.isqrt(n_states) // _GROUPS_PER_ROOT)
        self._tracker, self._work, self._fill, self._was_refined = tracker, 0.0, 0.0, False
        self.work_per_digit = 0.0
        """What the latest solve cost, in steps of plain BiCGSTAB."""

    def evaluate(self, chain: Chain, record: Floats, goal: Goal) -> float | None:
        """Move `chain.x` towards the solution and return the residual; None if that fails."""
        while (left := self._attempt(chain, record, goal)) is None:
            if self._size == 1 or self._fill > _MOST_FILL:
                return None
            # Where links are very uneven, neighbours need not be alike.
            self._size, self._was_refined = max(1, self._size // 3), True
        return left

    def _attempt(self, chain: Chain, record: Floats, goal: Goal) -> float | None:
        from scipy.sparse.linalg import LinearOperator, bicgstab

        n, given, has_gain = len(chain.x), np.empty(len(chain.x)), goal.closed and goal.gamma == 1
        left, size = residual(chain, record[GAIN], given)
        enough = max(goal.residual, goal.reduction * left, 32 * ROUNDOFF * size)
        self._work = _SET_UP
        if left <= enough:
            return left * (left > 32 * ROUNDOFF * size)
        digits = math.log10(2 * left / max(enough, 1e-16 * left))

        def times(x: Floats) -> Floats:
            # A constant changes no equation with a gain, so the first unknown stands for the gain.
            aggregates.multiply(chain, goal.damping, x[0] * has_gain, x, out := np.empty(n))
            return out

        with contextlib.suppress(RuntimeError), np.errstate(all="ignore"):
            actions: Any = times, self._preconditioner(chain, goal.damping, has_gain)
            matrix, inverse = (LinearOperator((n, n), each, dtype=np.float64) for each in actions)
            options: Any = {
                "M": inverse,
                "maxiter": round(_STEPS_PER_DIGIT * min(digits + 1, 9)),
                "callback": self._count_step,
            }
            for _ in range(_MOST_TURNS):
                step, status = bicgstab(
                    matrix, given / left, rtol=max(0.5 * enough / left, 1e-9), **options
                )
                if status != 0 or not np.isfinite(step).all():
                    return None
                record[GAIN] += left * step[0] * has_gain
                chain.x[:] += left * (step - step.mean() * has_gain)
                left, size = residual(chain, record[GAIN], given)
                if left <= max(2 * enough, 64 * ROUNDOFF * size) or goal.damping:
                    break
            self.work_per_digit = self._work / max(digits, 2)
            return left * (left > 64 * ROUNDOFF * size)
        return None

    def _count_step(self, _: Floats) -> None:
        self._work += _STEP
        self._tracker.pulse()

    def _preconditioner(
        self, chain: Chain, damping: float, has_gain: bool
    ) -> Callable[[Floats], Floats]:
        from scipy.sparse import csr_array, diags_array
        from scipy.sparse.linalg import splu

        group, links = self._groups(chain)
        n, count = len(group), links.shape[0]
        matrix: Any = (
            diags_array(np.bincount(group, chain.leak + damping, count) + links.sum(axis=1)) - links
        )
        if has_gain:
            gains = (
                np.bincount(group, chain.scale, count),
                np.full(count, group[0]),
                np.arange(count + 1),
            )
            matrix = matrix + csr_array(gains, shape=(count, count))
        # Minimum degree is slow on a full column, such as that of the gain.
        ordering: Any = "COLAMD" if has_gain else "MMD_AT_PLUS_A"
        options: Any = {"SymmetricMode": True}
        factors = splu(matrix.tocsc(), ordering, 0.01 * has_gain, options=options)
        self._fill = factors.nnz / len(chain.weight)
        if self._fill > 1 and not self._was_refined:
            self._size *= 2

        def apply(given: Floats) -> Floats:
            x, coarse = np.empty(n), np.zeros(count)
            aggregates.smooth_forwards(chain, group, given, x, coarse)
            coarse = factors.solve(coarse)
            gain = coarse[group[0]] * has_gain
            aggregates.smooth_backwards(chain, group, given, x, coarse, gain)
            return x + (gain - x[0]) if has_gain else x

        return apply

    def _groups(self, chain: Chain) -> tuple[Ints, Any]:
        """Return each row's group, and the weights between groups."""
        from scipy.sparse import csr_array

        n, room = len(chain.x), len(chain.weight)
        group, column, weight = np.empty(n, np.int32), np.empty(room, np.int32), np.empty(room)
        while True:
            count = aggregates.aggregate(chain, self._size, group)
            offsets = np.zeros(count + 1, np.int32)
            aggregates.coarsen(
                chain, group, np.argsort(group, kind="stable"), offsets, column, weight
            )
            if count <= _FEW_GROUPS or offsets[-1] <= _MOST_NEIGHBOURS * count:
                entries = weight[: offsets[-1]], column[: offsets[-1]], offsets
                return group, csr_array(entries, shape=(count, count))
            if self._size >= n or self._was_refined:
                self._fill = math.inf
                raise RuntimeError("the states do not form groups")
            self._size *= 3
