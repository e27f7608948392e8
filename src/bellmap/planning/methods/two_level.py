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

from bellmap._util.arrays import Floats
from bellmap.planning.kernels import aggregates
from bellmap.planning.kernels.chain import Chain, residual
from bellmap.planning.kernels.evaluation import GAIN, Goal
from bellmap.planning.rounding import ROUNDOFF
from bellmap.planning.tracker import Tracker

_GROUPS_PER_ROOT, _LEAST_SIZE = 12, 9
# The factors of many groups that have more neighbours each would be dense.
_MOST_NEIGHBOURS, _FEW_GROUPS = 20, 1000
_MOST_STEPS, _MOST_TURNS = 150, 4


def by_two_levels(chain: Chain, record: Floats, goal: Goal, tracker: Tracker) -> float | None:
    """Move `chain.x` towards the solution and return the residual; None if that fails."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    n, given, has_gain = len(chain.x), np.empty(len(chain.x)), goal.closed and goal.gamma == 1
    left, size = residual(chain, record[GAIN], given)
    enough = max(goal.residual, goal.reduction * left, 32 * ROUNDOFF * size)
    if left <= enough:
        return left * (left > 32 * ROUNDOFF * size)

    def times(x: Floats) -> Floats:
        # A constant changes no equation with a gain, so the first unknown stands for the gain.
        aggregates.multiply(chain, goal.damping, x[0] * has_gain, x, out := np.empty(n))
        return out

    with contextlib.suppress(RuntimeError), np.errstate(all="ignore"):
        actions: Any = times, _preconditioner(chain, goal.damping, has_gain)
        matrix, inverse = (LinearOperator((n, n), each, dtype=np.float64) for each in actions)
        for _ in range(_MOST_TURNS):
            options: Any = {
                "rtol": max(0.5 * enough / left, 1e-9),
                "maxiter": _MOST_STEPS,
                "callback": lambda _: tracker.pulse(),
            }
            step, status = bicgstab(matrix, given / left, M=inverse, **options)
            if status != 0 or not np.isfinite(step).all():
                return None
            record[GAIN] += left * step[0] * has_gain
            chain.x[:] += left * (step - step.mean() * has_gain)
            left, size = residual(chain, record[GAIN], given)
            if left <= max(2 * enough, 64 * ROUNDOFF * size) or goal.damping:
                break
        return left * (left > 64 * ROUNDOFF * size)
    return None


def _preconditioner(chain: Chain, damping: float, has_gain: bool) -> Callable[[Floats], Floats]:
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import splu

    n, room = len(chain.x), len(chain.weight)
    group, size = np.empty(n, np.int32), max(_LEAST_SIZE, math.isqrt(n) // _GROUPS_PER_ROOT)
    column, weight = np.empty(room, np.int32), np.empty(room)
    while True:
        count = aggregates.aggregate(chain, size, group)
        offsets = np.zeros(count + 1, np.int32)
        aggregates.coarsen(chain, group, np.argsort(group, kind="stable"), offsets, column, weight)
        if count <= _FEW_GROUPS or offsets[-1] <= _MOST_NEIGHBOURS * count or size >= n:
            break
        size *= 3
    links = csr_array((weight[: offsets[-1]], column[: offsets[-1]], offsets), shape=(count, count))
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
    options: Any = {"SymmetricMode": True}
    solve = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.01 * has_gain, options=options).solve

    def apply(given: Floats) -> Floats:
        x, coarse = np.empty(n), np.zeros(count)
        aggregates.smooth_forwards(chain, group, given, x, coarse)
        coarse = solve(coarse)
        gain = coarse[group[0]] * has_gain
        aggregates.smooth_backwards(chain, group, given, x, coarse, gain)
        return x + (gain - x[0]) if has_gain else x

    return apply
