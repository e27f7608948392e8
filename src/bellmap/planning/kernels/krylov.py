"""BiCGSTAB (van der Vorst, 1992) on a chain, preconditioned by symmetric Gauss-Seidel.

With A = (1 + damping) I - L - U, it solves (I - L)^-1 A (I - U)^-1 y = (I - L)^-1 b. That
operator costs one pass over the entries, as A does (Eisenstat, 1981).

A closed chain has one very small eigenvalue, for a constant x. Adding mean(x) to every equation
moves it away, and the solution then gives that constant apart, as a gain.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.chain import Chain, diagonal

# A branch that the processor cannot foresee costs about as much as this many entries.
_BRANCH = 10


class _Operator(NamedTuple):
    damping: float
    closed: bool
    whole_rows: bool
    """Each triangular solve reads whole rows, against zeros where it has not come yet."""


@inlined
def _has_ragged_halves(chain: Chain) -> bool:
    """Whether rows divide into L and U so irregularly that reading them whole is faster."""
    saved = 0.0
    for row in range(1, len(chain.x), 1 + len(chain.x) // 1000):
        length = chain.stop[row] - chain.first[row]
        before = chain.stop[row - 1] - chain.first[row - 1]
        split = chain.middle[row] - chain.first[row] != chain.middle[row - 1] - chain.first[row - 1]
        saved += _BRANCH * (split and length == before) - 0.5 * length
    return saved > 0


@kernel
def _solve_upper(chain: Chain, given: Floats, out: Floats, whole_rows: bool) -> float:
    """Set out = (I - U)^-1 given, and return its mean."""
    mean, first = 0.0, chain.first if whole_rows else chain.middle
    for at in range(len(out) * whole_rows):
        out[at] = 0.0
    for back in range(len(out)):
        row = np.uint32(len(out) - 1 - back)
        total = given[row] + weighted_sum(
            chain.column, chain.weight, first[row], chain.stop[row], out
        )
        out[row], mean = total, mean + total
    return mean / len(out)


@kernel
def _apply(
    chain: Chain, how: _Operator, given: Floats, out: Floats, beside: Floats
) -> tuple[float, float]:
    """Set out to the operator times `given`; return its products with `beside` and with itself."""
    forward, stop = chain.vectors[6], chain.stop if how.whole_rows else chain.middle
    gain = _solve_upper(chain, given, out, how.whole_rows) * how.closed
    for at in range(len(out) * how.whole_rows):
        forward[at] = 0.0
    across = square = 0.0
    for row in range(np.uint32(len(out))):
        total = (
            given[row]
            - (2 - diagonal(chain, row) - how.damping) * out[row]
            + gain * chain.scale[row]
        )
        total += weighted_sum(chain.column, chain.weight, chain.first[row], stop[row], forward)
        forward[row], found = total, out[row] + total
        out[row], across, square = found, across + found * beside[row], square + found * found
    return across, square


@kernel
def bicgstab(
    chain: Chain, damping: float, closed: bool, reduction: float, limit: int
) -> tuple[int, float, float]:
    """Replace the right-hand side in `vectors[0]` by the solution.

    Stop once the residual has shrunk by `reduction`, after `limit` steps, or at a breakdown.
    Return the steps made, the share of the residual that is left, and the gain.
    """
    vectors, rho, how = chain.vectors, 0.0, _Operator(damping, closed, _has_ragged_halves(chain))
    r, shadow, p, v, t, y = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], vectors[5]
    n = np.uint32(len(r))
    for row in range(n):
        total = r[row] + weighted_sum(
            chain.column, chain.weight, chain.first[row], chain.middle[row], r
        )
        r[row] = shadow[row] = p[row] = total
        y[row], rho = 0.0, rho + total * total
    first, left, steps = rho, rho, 0
    while left > reduction**2 * first and steps < limit:
        alpha = rho / _apply(chain, how, p, v, shadow)[0]
        if not abs(alpha) < np.inf:
            break
        left, steps = 0.0, steps + 1
        for row in range(n):
            y[row], r[row] = y[row] + alpha * p[row], r[row] - alpha * v[row]
            left += r[row] * r[row]
        if left <= reduction**2 * first:
            break
        across, square = _apply(chain, how, r, t, r)
        omega, before = across / square, rho
        left = rho = 0.0
        for row in range(n):
            y[row], r[row] = y[row] + omega * r[row], r[row] - omega * t[row]
            left, rho = left + r[row] * r[row], rho + r[row] * shadow[row]
        beta = rho / before * alpha / omega
        for row in range(n):
            p[row] = r[row] + beta * (p[row] - omega * v[row])
    return steps, (left / first) ** 0.5, _solve_upper(chain, y, r, how.whole_rows) * closed
