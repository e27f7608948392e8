"""Average reward, by Howard's multichain policy iteration (Puterman, section 9.2)."""

import math

import numpy as np

from bellmap.core.arrays import Flags, Floats, Ints
from bellmap.planning.advantage import advantages
from bellmap.planning.answer import Answer, ties
from bellmap.planning.auto import auto
from bellmap.planning.gain import gain_and_bias, gain_ceiling
from bellmap.planning.linear_program import average_linear_program
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

AVERAGE_METHODS = "auto", "policy-iteration", "value-iteration", "linear-program"
_NEARLY_UNDISCOUNTED = 0.9999
_MAX_SWEEPS = 10_000
# Gains that differ by this share of their size count as equal.
_SAME_GAIN = 1e-11


def solve_average(problem: Problem, method: str, tracker: Tracker) -> Answer:
    """Improve the policy that `method` finds until it is optimal, and prove its gain."""
    chosen = _first_policy(problem, method, tracker)
    counted = tracker if method in ("auto", "policy-iteration") else tracker.aside()
    seen = set()
    while True:
        seen.add(hash(chosen.tobytes()))
        gain, bias = gain_and_bias(problem, chosen)
        better, pair_values = _improved(problem, chosen, gain, bias)
        counted.record(float(np.abs(problem.best(pair_values) - bias).max()))
        if hash(better.tobytes()) in seen:
            break
        chosen = better

    chain = problem.following(chosen)
    upper = gain_ceiling(problem, bias, tracker)
    lower = -gain_ceiling(chain.paying(-chain.reward, chain.reward_size), -bias, tracker)
    bound = float(np.maximum(upper - gain, gain - lower).max() + NOISE * np.abs(gain).max())
    if math.isinf(bound):
        note = "the chain mixes too slowly for floating point to prove a bound"
        is_best = ties(problem, bias, pair_values, None) | problem.playing(chosen)
        return Answer(bias, pair_values, chosen, is_best, None, note=note, gain=gain)
    is_best = ties(problem, np.abs(bias) + np.abs(gain), pair_values, bound) | problem.playing(
        chosen
    )
    return Answer(bias, pair_values, chosen, is_best, bound, gain=gain)


def _first_policy(problem: Problem, method: str, tracker: Tracker) -> Ints:
    if method == "policy-iteration" or problem.n_pairs == np.count_nonzero(problem.acting):
        return problem.greedy(problem.reward)
    if method == "value-iteration":
        return problem.greedy(problem.lookahead(_damped_sweeps(problem, tracker)))
    if method == "linear-program":
        gain, bias = average_linear_program(problem, tracker)
        keeps, _ = _gain_steps(problem, gain)
        return problem.greedy(np.where(keeps, problem.lookahead(bias), -np.inf))
    patient = problem.discounting(_NEARLY_UNDISCOUNTED)
    values = auto(patient, 1e-3 * float(problem.reward_size.max()), tracker.aside())
    return problem.greedy(patient.lookahead(values))


def _damped_sweeps(problem: Problem, tracker: Tracker) -> Floats:
    """Sweep until each state rises at a steady rate. Half steps damp the swing of periods."""
    values, rate = np.zeros(problem.n_states), np.zeros(problem.n_states)
    for _ in range(_MAX_SWEEPS):
        previous, rate = rate, problem.best(problem.lookahead(values)) - values
        values += rate / 2
        change = float(np.abs(rate - previous).max())
        tracker.record(change)
        if change <= 1e-10 * problem.reward_size.max():
            break
    return values


def _gain_steps(problem: Problem, gain: Floats) -> tuple[Flags, Floats]:
    """Return which pairs lead to their state's best expected gain, and P g - g for each."""
    drift = advantages(problem.paying(np.zeros(problem.n_pairs)), gain).value
    return problem.shortfall(drift) <= _SAME_GAIN * np.abs(gain).max(), drift


def _improved(problem: Problem, chosen: Ints, gain: Floats, bias: Floats) -> tuple[Ints, Floats]:
    """Return a better policy, and r - g + P h for the pairs that give up no gain."""
    keeps, drift = _gain_steps(problem, gain)
    found = advantages(problem, bias)
    surplus = np.where(keeps, found.value - gain[problem.pair_state], -np.inf)
    pair_values = surplus + bias[problem.pair_state]
    if not (content := keeps[chosen] | (chosen < 0)).all():
        return np.where(content, chosen, problem.greedy(drift)), pair_values
    noise = 4 * found.error + NOISE * np.abs(bias)[problem.pair_state]
    noise += 4 * np.abs(surplus[chosen[chosen >= 0]]).max()
    best = problem.greedy(surplus - noise)
    return np.where((surplus - noise)[best] > surplus[chosen], best, chosen), pair_values
