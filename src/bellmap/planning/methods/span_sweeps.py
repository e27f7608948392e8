"""Evaluating a policy that mixes fast by plain sweeps, which are cheap and use all cores."""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.kernels.chain import Chain, sweep_chain
from bellmap.planning.kernels.evaluation import GAIN, Goal
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.rounding import ROUNDOFF

_TRIAL_SWEEPS = 3


def by_span_sweeps(
    chain: Chain, record: Floats, goal: Goal, slowest: float, grace: int
) -> float | None:
    """Move `chain.x` towards the solution and return the residual; or None, if that is slow.

    It is slow if, after the first `grace`, sweeps leave more than the share `slowest` of the span.

    In a closed chain, the part of a sweep's change that all states share shrinks by gamma. So it
    can be summed at once, and only the span of the change must vanish (Porteus, 1971).
    """
    latest, spans, enough, gamma = chain.x, list[float](), 0.0, goal.gamma
    while not spans or spans[-1] > max(enough, goal.reduction * spans[0]):
        given, latest = latest, chain.vectors[len(spans) % 2]
        parts = in_threads(sweep_chain, len(given), len(chain.weight), chain, given, latest)
        lows, highs, sizes = zip(*parts, strict=True)
        spans.append(max(highs) - min(lows))
        enough = max(goal.residual, 16 * ROUNDOFF * max(sizes))
        back = min(len(spans) - 1, _TRIAL_SWEEPS)
        is_young = len(spans) <= grace and spans[-1] < np.inf
        if not (is_young or spans[-1] <= max(enough, 1.25 * slowest**back * spans[-1 - back])):
            return None
    shared = (min(lows) + max(highs)) / 2
    record[GAIN] = shared * (gamma == 1)
    np.add(latest, shared * gamma / (1 - gamma) if gamma < 1 else -shared * len(spans), out=chain.x)
    return spans[-1] / 2 if spans[-1] > enough else 0.0
