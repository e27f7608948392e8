"""Average reward where every state has the same best gain g, so that g + h = max of r + P h.

For any h, let A = r + P h - h. Then no policy gains more than the largest A, and each gains at
least the smallest A along it (Odoni, 1969).
"""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.answer import Aim, Answer, ties
from bellmap.planning.kernels.components import strong_components
from bellmap.planning.kernels.evaluation import GAIN
from bellmap.planning.methods.auto import FEW_ENTRIES
from bellmap.planning.methods.engine import Engine
from bellmap.planning.numerics.advantage import examine
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

# A bias is off by the residual times the time to mix, so that must be lower than a gain needs.
_MIXING_TIME = 100


def solve_with_common_gain(problem: Problem, aim: Aim, tracker: Tracker) -> Answer | None:
    """Return the answer, or None if the gains differ or the engine does not reach the aim."""
    if problem.can_end or not problem.acting.all():
        return None
    if len(strong_components(problem.moves, problem.n_states // 2)[1]) > 1:
        return None
    threshold = (
        max(aim.error, aim.share * problem.reward_unit)
        / _MIXING_TIME
        * (problem.n_entries > FEW_ENTRIES)
    )
    engine = Engine(problem, threshold, tracker)
    engine.solve_block()
    found = examine(problem, engine.values, aim.error / _MIXING_TIME)
    gain = (found.low + found.high) / 2
    bound = (found.high - found.low) / 2 * (1 + NOISE) + NOISE * abs(gain)
    if not bound <= max(aim.error / 10, aim.share * abs(gain)):
        return None
    mean = _long_run_mean(problem.induced_chain(found.chosen), engine.values, threshold, tracker)
    if mean is None:
        return None
    bias, q = engine.values - mean, found.advantage
    is_best = ties(problem, np.abs(bias) + abs(gain), q, bound)
    is_best[found.chosen] = True
    q += np.repeat(bias - gain, np.diff(problem.pair_offsets))
    return Answer(bias, q, found.chosen, is_best, bound, gain=np.full(problem.n_states, gain))


def _long_run_mean(
    chain: Problem, per_state: Floats, threshold: float, tracker: Tracker
) -> float | None:
    """Return the gain of earning `per_state` along a chain, if that is the same from everywhere."""
    earning, size = chain.with_rewards(per_state.copy()), float(np.abs(per_state).max())
    threshold = threshold and max(threshold * _MIXING_TIME, 1e-10 * size)
    engine = Engine(earning, threshold, tracker.aside())
    mean = float(engine.solve_block()[GAIN])
    found = examine(earning, engine.values, 0.0)
    doubt = max(found.high - mean, mean - found.low)
    return mean if doubt <= max(10 * threshold, 1e-9 * size, 1e-250) else None
