"""BiCGSTAB (van der Vorst, 1992) on a chain, preconditioned by symmetric Gauss-Seidel.

To solve A x = b with A = (1 + damping) I - L - U, it solves

    (I - L)^-1 A (I - U)^-1 y = (I - L)^-1 b,  and then sets x = (I - U)^-1 y.

The operator on the left costs one pass over the entries, as A itself does (Eisenstat, 1981).

A chain that nothing leaves has one very small eigenvalue, which belongs to a constant x. Adding
mean(x) to every equation moves it away. That mean is then returned apart, as a gain: a reward per
step that x does not account for.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.chain import Chain, diagonal


class WorkVectors(NamedTuple):
    """The vectors that BiCGSTAB works in. They may be longer than the chain, to serve several."""

    step: Floats
    """The right-hand side, then the residual r while BiCGSTAB runs, and at last the solution."""
    shadow: Floats
    """The shadow residual, which is the first r."""
    direction: Floats
    """The search direction p."""
    direction_image: Floats
    """The operator times p, which van der Vorst calls v."""
    residual_image: Floats
    """The operator times r, which he calls t."""
    iterate: Floats
    """The estimate of y."""
    lower_solution: Floats
    """The result of the forward substitution inside the operator."""


def allocate_work_vectors(n_rows: int) -> WorkVectors:
    """Return vectors for any chain of up to `n_rows` rows."""
    return WorkVectors._make(np.empty((len(WorkVectors._fields), n_rows)))


@kernel
def _solve_upper(chain: Chain, is_closed: bool, vector: Floats, out: Floats) -> float:
    """Set out = (I - U)^-1 vector. Return the gain: the mean of `out` if the chain is closed."""
    n = len(chain.x)
    total = 0.0
    for from_end in range(n):
        row = np.uint32(n - 1 - from_end)
        upper = weighted_sum(chain.column, chain.weight, chain.middle[row], chain.stop[row], out)
        value = vector[row] + upper
        out[row] = value
        total += value
    return total / n if is_closed else 0.0


@kernel
def _apply(
    chain: Chain,
    damping: float,
    is_closed: bool,
    vector: Floats,
    out: Floats,
    other: Floats,
    scratch: Floats,
) -> tuple[float, float]:
    """Set `out` to the operator times `vector`. Return its dot products with `other` and itself.

    A = (I - L) + (I - U) - (1 - damping) I. So with u = (I - U)^-1 vector, the product is
    u + (I - L)^-1 (vector - (1 - damping) u), to which a closed chain adds the gain.
    """
    n = len(chain.x)
    gain = _solve_upper(chain, is_closed, vector, out)
    dot_other = 0.0
    dot_self = 0.0
    for row in range(np.uint32(n)):
        surplus_diagonal = 2 - diagonal(chain, row) - damping
        lower = vector[row] - surplus_diagonal * out[row] + gain * chain.scale[row]
        lower += weighted_sum(
            chain.column, chain.weight, chain.first[row], chain.middle[row], scratch
        )
        scratch[row] = lower
        product = out[row] + lower
        out[row] = product
        dot_other += product * other[row]
        dot_self += product * product
    return dot_other, dot_self


@inlined
def _start(chain: Chain, work: WorkVectors) -> float:
    """Start from y = 0, where the residual is (I - L)^-1 b, and return its squared norm."""
    r = work.step
    squared_norm = 0.0
    for row in range(np.uint32(len(chain.x))):
        lower = weighted_sum(chain.column, chain.weight, chain.first[row], chain.middle[row], r)
        residual = r[row] + lower
        r[row] = residual
        work.shadow[row] = residual
        work.direction[row] = residual
        work.iterate[row] = 0.0
        squared_norm += residual * residual
    return squared_norm


@kernel
def bicgstab(
    chain: Chain, work: WorkVectors, damping: float, is_closed: bool, rtol: float, max_steps: int
) -> tuple[int, float, float]:
    """Replace the right-hand side b in `work.step` by the solution of A x = b.

    Stop once the residual has shrunk by the factor `rtol`, after `max_steps`, or at a breakdown.
    Return the steps made, the norm of the residual as a share of the first, and the gain.
    """
    n = np.uint32(len(chain.x))
    r = work.step
    p = work.direction
    v = work.direction_image
    t = work.residual_image
    y = work.iterate
    first_squared_norm = _start(chain, work)
    target = rtol**2 * first_squared_norm
    squared_norm = first_squared_norm
    rho = first_squared_norm
    steps = 0
    while squared_norm > target and steps < max_steps:
        # The first half is a step of biconjugate gradients along p.
        v_dot_shadow, _ = _apply(chain, damping, is_closed, p, v, work.shadow, work.lower_solution)
        alpha = rho / v_dot_shadow
        if not abs(alpha) < np.inf:
            break
        steps += 1
        squared_norm = 0.0
        for row in range(n):
            y[row] += alpha * p[row]
            r[row] -= alpha * v[row]
            squared_norm += r[row] * r[row]
        if squared_norm <= target:
            break

        # The second half is the step along r that leaves the least residual.
        t_dot_r, t_dot_t = _apply(chain, damping, is_closed, r, t, r, work.lower_solution)
        omega = t_dot_r / t_dot_t
        previous_rho = rho
        rho = 0.0
        squared_norm = 0.0
        for row in range(n):
            y[row] += omega * r[row]
            r[row] -= omega * t[row]
            squared_norm += r[row] * r[row]
            rho += r[row] * work.shadow[row]
        beta = rho / previous_rho * alpha / omega
        for row in range(n):
            p[row] = r[row] + beta * (p[row] - omega * v[row])
    gain = _solve_upper(chain, is_closed, y, work.step)
    return steps, (squared_norm / first_squared_norm) ** 0.5, gain
