"""Evaluating a policy that mixes fast by plain sweeps, which are cheap and use threads.

In a closed chain, the part of a sweep's change that all states have in common shrinks by exactly
gamma in each further sweep. So all that it will add can be summed at once, and only the *span* of
the change, its greatest entry less its least, must vanish (Porteus, 1971). The span shrinks as fast
as the chain mixes, however near gamma is to 1.

The benchmarks `random` and `garnet` need this: without it they take 1.6 to 1.8 times as long.
"""

import numpy as np

from bellmap.planning.kernels.chain import Chain, sweep_chain
from bellmap.planning.kernels.evaluation import EvaluationGoal, EvaluationState
from bellmap.planning.kernels.krylov import WorkVectors
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.rounding import ROUNDOFF

# The rate is judged over this many sweeps, since that of a single one is erratic.
_RATE_WINDOW = 3
# For the same reason, the span may be this many times what the slowest rate would leave.
_RATE_SLACK = 1.25
# A span of this share of the largest value is as small as rounding lets it be.
_ROUNDING_FLOOR = 16 * ROUNDOFF


def evaluate_by_sweeps(
    chain: Chain,
    work: WorkVectors,
    state: EvaluationState,
    goal: EvaluationGoal,
    slowest_rate: float,
    unjudged_sweeps: int,
) -> float | None:
    """Move `chain.x` towards the solution and return the residual, or None if that is slow.

    It is slow if, after the first `unjudged_sweeps`, each sweep leaves more than the share
    `slowest_rate` of the span. Then `chain.x` is left as it was.
    """
    n = len(chain.x)
    spans: list[float] = []
    # Sweeps go back and forth between two of BiCGSTAB's vectors.
    buffers = (work.step[:n], work.shadow[:n])
    x = chain.x
    while True:
        out = buffers[len(spans) % 2]
        parts = in_threads(sweep_chain, n, len(chain.weight), chain, x, out)
        x = out
        lows, highs, value_sizes = zip(*parts, strict=True)
        span = max(highs) - min(lows)
        spans.append(span)
        tolerance = max(goal.atol, _ROUNDING_FLOOR * max(value_sizes))
        is_excused = len(spans) <= unjudged_sweeps and span < np.inf
        if not (is_excused or span <= tolerance or _is_shrinking_fast(spans, slowest_rate)):
            return None
        if span <= max(tolerance, goal.rtol * spans[0]):
            break

    common_change = (min(lows) + max(highs)) / 2
    if goal.gamma < 1:
        shift = common_change * goal.gamma / (1 - goal.gamma)
    else:
        # Every sweep has added the gain, which is no part of the bias.
        state.gain = common_change
        shift = -common_change * len(spans)
    np.add(x, shift, out=chain.x)
    return span / 2 if span > tolerance else 0.0


def _is_shrinking_fast(spans: list[float], slowest_rate: float) -> bool:
    """Whether the last few sweeps have each left at most the share `slowest_rate` of the span."""
    n_sweeps = min(len(spans) - 1, _RATE_WINDOW)
    return spans[-1] <= _RATE_SLACK * slowest_rate**n_sweeps * spans[-1 - n_sweeps]
