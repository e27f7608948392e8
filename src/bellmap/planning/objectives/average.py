"""Average reward: by the engine if all states share one gain, and else by Howard's multichain
policy iteration (Puterman, section 9.2).
"""

import contextlib
import dataclasses
import math

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.answer import Aim, Answer, ties
from bellmap.planning.methods.auto import FEW_ENTRIES, auto
from bellmap.planning.methods.linear_program import average_linear_program
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.objectives.common_gain import solve_with_common_gain
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.gain import gain_and_bias, gain_ceiling
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

AVERAGE_METHODS = "auto", "policy-iteration", "value-iteration", "linear-program"
_PATIENT, _VERY_PATIENT = 1 - 1e-4, 1 - 1e-8
_MAX_SWEEPS, _LOOK_EVERY = 10_000, 4
# Gains that differ by this share of their size count as equal.
_SAME_GAIN = 1e-11
# A gain that is proved to this share of its size needs no second attempt.
_SURE = 1e-9


def solve_average(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    """Improve the policy that `method` finds until it is optimal, and prove its gain."""
    if method == "auto" and (answer := solve_with_common_gain(problem, aim, tracker)):
        return answer
    counted = tracker if method in ("auto", "policy-iteration") else tracker.aside()
    answers = []
    with contextlib.suppress(ArithmeticError):
        answers.append(_from_policy(problem, _first_policy(problem, method, tracker), counted))
    has_choices = problem.n_pairs > np.count_nonzero(problem.acting)
    if not answers or (has_choices and not _doubt(answers[0], problem) <= _SURE):
        # A policy that lingers for ages in a poor region cannot be evaluated well enough to mend.
        with contextlib.suppress(ArithmeticError):
            answers.append(
                _from_policy(problem, _patient_policy(problem, _VERY_PATIENT, tracker), counted)
            )
    if not answers:
        raise ArithmeticError("a policy's equations are singular")
    return min(answers, key=lambda answer: _doubt(answer, problem))


def _doubt(answer: Answer, problem: Problem) -> float:
    """Return the largest error of a gain, each on its own scale."""
    if answer.errors is None or answer.gain is None:
        return math.inf
    return float((answer.errors / (np.abs(answer.gain) + problem.reward_unit)).max())


@np.errstate(over="ignore", invalid="ignore")
def _from_policy(problem: Problem, chosen: Ints, tracker: Tracker) -> Answer:
    seen, looks_ahead = set(), problem.n_entries > FEW_ENTRIES
    while True:
        seen.add(hash(chosen.tobytes()))
        gain, bias, until_recurrent = gain_and_bias(problem, chosen)
        better, pair_values = _improved(problem, chosen, gain, bias)
        if looks_ahead and len(seen) % _LOOK_EVERY == 1 and not np.array_equal(better, chosen):
            better = _looking_ahead(problem, better, gain, bias, tracker)
        tracker.record(float(np.abs(problem.best(pair_values) - bias).max()))
        if hash(better.tobytes()) in seen:
            break
        chosen = better

    chain = problem.induced_chain(chosen)
    found, target = advantages(problem, bias), 1e-12 * min(1.0, problem.reward_unit)
    upper = gain_ceiling(problem, found, target, tracker)
    if (upper - gain > _SURE * (np.abs(gain) + problem.reward_unit)).any():
        # A huge bias rounds coarsely. Where no policy stays for long, raising it a little is free.
        excess = problem.best(found.value + found.error) - gain
        lift = 2 * until_recurrent(np.maximum(excess, 0))
        change = advantages(problem.with_rewards(np.zeros(problem.n_pairs)), lift)
        lifted = Advantages(found.value + change.value, (found.error + change.error) * (1 + NOISE))
        upper = np.minimum(upper, gain_ceiling(problem, lifted, target, tracker))
    played = chosen[chosen >= 0]
    lower = -gain_ceiling(
        chain, Advantages(-found.value[played], found.error[played]), target, tracker
    )
    errors = np.maximum(upper - gain, gain - lower) + NOISE * np.abs(gain)
    # A bound as wide as the rewards themselves says nothing.
    proved = errors.max() <= max(problem.reward_size.max(), 1e-200)
    is_best = ties(problem, np.abs(bias) + np.abs(gain), pair_values, errors if proved else None)
    answer = Answer(bias, pair_values, chosen, is_best | problem.playing(chosen), None, gain=gain)
    if proved:
        return dataclasses.replace(answer, bound=float(errors.max()), errors=errors)
    note = "the chain mixes too slowly for floating point to prove a bound"
    return dataclasses.replace(answer, note=note)


def _looking_ahead(
    problem: Problem, chosen: Ints, gain: Floats, bias: Floats, tracker: Tracker
) -> Ints:
    """Let the engine make many improvements of the bias at once, among pairs that keep the gain.

    A slight discount of the change makes that a problem which always has a solution.
    """
    kept = np.flatnonzero(_gain_steps(problem, gain)[0] | problem.playing(chosen))
    surplus = advantages(problem, bias).value - gain[problem.pair_state]
    remainder = problem.with_rewards(surplus).with_gamma(_VERY_PATIENT).restrict(kept)
    margin = _negligible(problem)
    step = auto(remainder, margin / 4 / (1 - _VERY_PATIENT), tracker.aside())
    q = np.full(problem.n_pairs, -np.inf)
    q[kept] = remainder.bellman_q(step)
    best = problem.greedy(q)
    return np.where(q[best] > q[chosen] + margin / 4, best, chosen)


def _negligible(problem: Problem) -> float:
    """Return an improvement that is not worth evaluating a large model again."""
    return 1e-10 * problem.reward_unit * (problem.n_entries > FEW_ENTRIES)


def _first_policy(problem: Problem, method: str, tracker: Tracker) -> Ints:
    if method == "policy-iteration" or problem.n_pairs == np.count_nonzero(problem.acting):
        return problem.greedy(problem.reward)
    if method == "value-iteration":
        return problem.greedy(problem.bellman_q(_damped_sweeps(problem, tracker)))
    if method == "linear-program":
        gain, bias = average_linear_program(problem, tracker)
        keeps, _ = _gain_steps(problem, gain)
        return problem.greedy(np.where(keeps, problem.bellman_q(bias), -np.inf))
    return _patient_policy(problem, _PATIENT, tracker)


def _patient_policy(problem: Problem, gamma: float, tracker: Tracker) -> Ints:
    patient = problem.with_gamma(gamma)
    target = 1e-7 / (1 - gamma) * problem.reward_unit
    return solve_discounted(patient, auto, Aim(target), tracker.aside()).chosen


def _damped_sweeps(problem: Problem, tracker: Tracker) -> Floats:
    """Sweep until each state rises at a steady rate. Half steps damp the swing of periods."""
    values, rate = np.zeros(problem.n_states), np.zeros(problem.n_states)
    for _ in range(_MAX_SWEEPS):
        previous, rate = rate, problem.best(problem.bellman_q(values)) - values
        values += rate / 2
        change = float(np.abs(rate - previous).max())
        tracker.record(change)
        if change <= 1e-10 * problem.reward_unit:
            break
    return values


def _gain_steps(problem: Problem, gain: Floats) -> tuple[Flags, Floats]:
    """Return which pairs lead to their state's best expected gain, and P g - g for each.

    Only moves between different gains count, so that even a tiny chance of a better one shows.
    """
    if np.ptp(gain[problem.acting]) == 0 and not (problem.can_end and gain.any()):
        return np.ones(problem.n_pairs, bool), np.zeros(problem.n_pairs)
    own = gain[problem.pair_state]
    here, there = np.repeat(own, np.diff(problem.offsets)), gain[problem.next_state]
    size = np.abs(here) + np.abs(there)
    chance = problem.probability * (np.abs(there - here) > _SAME_GAIN * size)
    drift = np.add.reduceat(chance * (there - here), problem.offsets[:-1]) - problem.ending * own
    doubt = _SAME_GAIN * (
        np.add.reduceat(chance * size, problem.offsets[:-1]) + problem.ending * np.abs(own)
    )
    return drift + doubt >= problem.best(drift - doubt)[problem.pair_state], drift


def _improved(problem: Problem, chosen: Ints, gain: Floats, bias: Floats) -> tuple[Ints, Floats]:
    """Return a better policy, and r - g + P h for the pairs that give up no gain."""
    keeps, drift = _gain_steps(problem, gain)
    found = advantages(problem, bias)
    surplus = np.where(keeps, found.value - gain[problem.pair_state], -np.inf)
    pair_values = surplus + bias[problem.pair_state]
    if not (content := keeps[chosen] | (chosen < 0)).all():
        return np.where(content, chosen, problem.greedy(drift)), pair_values
    noise = _negligible(problem) + 4 * found.error + NOISE * np.abs(bias)[problem.pair_state]
    noise += 4 * np.abs(surplus[chosen])[problem.pair_state]
    best = problem.greedy(surplus - noise)
    return np.where((surplus - noise)[best] > surplus[chosen], best, chosen), pair_values
