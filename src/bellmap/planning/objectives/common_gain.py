"""Average reward where every state has the same best gain g, so that g + h = max of r + P h.

The default method proposes a bias h. With the advantages A = r + P h - h, no policy gains more than
the largest A, and each gains at least the smallest A along it (Odoni, 1969). Those two bound the
gain. If they are too far apart, the general method in `average.py` takes over.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.answer import Aim, Answer, flag_tied_pairs
from bellmap.planning.graph.reachability import maximal_end_components
from bellmap.planning.kernels.components import strong_components
from bellmap.planning.methods.auto import FEW_ENTRIES, solve_for_gain
from bellmap.planning.numerics.advantage import AdvantageSummary, examine, least_along
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.ties import break_ties, is_small, tied_pairs
from bellmap.planning.tracker import Tracker

# A bias is off by the residual times the time that the chain takes to mix. That time is unknown, so
# the residual is made this many times smaller than the gain alone would need.
_ASSUMED_MIXING_TIME = 100
# The bias's long-run mean is sought to this share of its largest value at best, above rounding.
_MEAN_RTOL = 1e-10
# It is accepted if it is proved to within ten times what was sought, or to within this share.
_ACCEPTED_MEAN_RTOL = 1e-9
# An error this small is accepted, so that a bias of 0 passes despite the allowance for underflow.
_ACCEPTED_MEAN_ATOL = 1e-250
# With its gain bounded to this share of the rewards, a policy lacks only digits.
_NEARLY_OPTIMAL_RTOL = 1e-6


class CommonGainAttempt(NamedTuple):
    """What came of assuming a common gain."""

    answer: Answer | None = None
    """It is None if the gains may differ, or the method did not reach the aim."""
    nearly_optimal: Ints | None = None
    """A policy to go on from, if only rounding stood in the way, as on the benchmark `sticky`."""


def solve_with_common_gain(problem: Problem, aim: Aim, tracker: Tracker) -> CommonGainAttempt:
    """Let the default method find a bias, and try to prove a gain that all states share."""
    if not _may_have_common_gain(problem):
        return CommonGainAttempt()
    threshold = 0.0
    if problem.n_entries > FEW_ENTRIES:
        threshold = max(aim.error, aim.share * problem.reward_unit) / _ASSUMED_MIXING_TIME
    slack = aim.error / _ASSUMED_MIXING_TIME
    values, _ = solve_for_gain(problem, threshold, tracker)
    examined = examine(problem, values)
    chosen, has_close_call = _break_ties(problem, examined, slack)
    if has_close_call and examined.high - examined.low <= 4 * threshold:
        values, _ = solve_for_gain(problem, 0.0, tracker.aside(), values)
        examined = examine(problem, values)
        chosen, _ = _break_ties(problem, examined, slack)

    low = least_along(problem, values, examined, chosen)
    gain = (low + examined.high) / 2
    distance = (examined.high - low) / 2
    if low <= 0 <= examined.high:
        # The middle would be only rounding, against which a gain of exactly 0 would seem to lose.
        gain = 0.0
        distance = max(examined.high, -low)
    bound = distance * (1 + NOISE) + NOISE * abs(gain)
    if not bound <= max(aim.error / 10, aim.share * abs(gain)):
        if bound <= _NEARLY_OPTIMAL_RTOL * problem.reward_unit:
            return CommonGainAttempt(nearly_optimal=chosen)
        return CommonGainAttempt()

    # The equations fix h only up to a constant. The bias is the h whose long-run mean is 0.
    mean = _long_run_mean(problem.induced_chain(chosen), values, threshold, tracker)
    if _has_several_biases(problem, examined, slack, is_multichain=mean is None):
        return CommonGainAttempt()
    if mean is None:
        return CommonGainAttempt(nearly_optimal=chosen)
    bias = values - mean
    is_best = flag_tied_pairs(problem, np.abs(bias) + abs(gain), examined.advantage, bound)
    is_best[chosen] = True
    # Q = A + h - g, which is written over the advantages to save memory.
    q = examined.advantage
    q += np.repeat(bias - gain, np.diff(problem.pair_offsets))
    answer = Answer(bias, q, chosen, is_best, bound, gain=np.full(problem.n_states, gain))
    return CommonGainAttempt(answer)


def _break_ties(problem: Problem, examined: AdvantageSummary, slack: float) -> tuple[Ints, bool]:
    """Break ties on the scale of the rewards, since the size of a bias has no meaning."""
    scale = np.full(problem.n_states, problem.reward_unit)
    return break_ties(problem, scale, examined, slack, examined.high - examined.low)


def _has_several_biases(
    problem: Problem, examined: AdvantageSummary, slack: float, is_multichain: bool
) -> bool:
    """Whether the equations have solutions that differ by more than a constant.

    They do if the best pairs can settle in more than one end component (Schweitzer and Federgruen,
    1978). Which solution a method finds is then a matter of chance, so the general method is used.
    """
    if is_small(problem):
        return False
    scale = np.full(problem.n_states, problem.reward_unit)
    is_tied = tied_pairs(problem, scale, examined, slack)
    if np.count_nonzero(is_tied) == problem.n_states and not is_multichain:
        return False
    best_pairs = problem.restrict(np.flatnonzero(is_tied))
    component, _ = maximal_end_components(best_pairs, np.ones(best_pairs.n_pairs, bool))
    return bool(component.max() > 0)


def _may_have_common_gain(problem: Problem) -> bool:
    """Whether nothing ends, and the graph is connected enough for this way to be worth a try."""
    if problem.can_end or not problem.acting.all():
        return False
    if problem.uses_arrays:
        return bool(2 * np.bincount(problem.regions).max() > problem.n_states)
    # The search gives up, and returns no components, once it sees that one holds most states.
    _, ends = strong_components(problem.moves, problem.n_states // 2)
    return len(ends) <= 1


def _long_run_mean(
    chain: Problem, per_state: Floats, threshold: float, tracker: Tracker
) -> float | None:
    """Return the gain of earning `per_state` along a chain, or None unless all states share it."""
    earning = chain.with_rewards(per_state.copy())
    size = float(np.abs(per_state).max())
    if threshold > 0:
        threshold = max(threshold * _ASSUMED_MIXING_TIME, _MEAN_RTOL * size)
    values, mean = solve_for_gain(earning, threshold, tracker.aside())
    examined = examine(earning, values)
    error = max(examined.high - mean, mean - examined.low)
    if error <= max(10 * threshold, _ACCEPTED_MEAN_RTOL * size, _ACCEPTED_MEAN_ATOL):
        return mean
    return None
