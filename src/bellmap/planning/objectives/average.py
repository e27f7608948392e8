"""Average reward in general, where the best gain may differ from state to state.

If all states share one gain, `common_gain.py` is quicker, so "auto" tries that first. Otherwise the
method supplies a first policy, and Howard's multichain policy iteration improves it (Puterman,
section 9.2). That ends with a policy, its gain g and its bias h.

The inequality. Let A = r + P h - h. `gain.py` proves that no policy's long-run mean of A, which is
its gain, exceeds a ceiling. Applied to the whole problem, that gives `upper`. Applied to the
policy's own chain with -A, it gives -`lower`. So

    lower <= the policy's gain <= the best gain <= upper,

and each state's error is the larger of upper - g and g - lower. Only the gain is bounded, and not
the bias.

Assumptions. None, so it does not matter to the proof how accurate g and h are.

Rounding. `upper` is found from A + error, and `lower` from A - error. A further NOISE x |g| covers
the last subtractions.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.answer import Aim, Answer, flag_tied_pairs
from bellmap.planning.methods.auto import FEW_ENTRIES, auto
from bellmap.planning.methods.linear_program import average_linear_program
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.objectives.common_gain import solve_with_common_gain
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.gain import FAR_SIGHTED_GAMMA, LongRun, gain_and_bias, gain_ceiling
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

# None of these figures can make a bound false. They trade time against the width of the bound.

# The best policy under a discount near 1 is a good first policy. This one is quick to solve.
_FIRST_GAMMA = 1 - 1e-4
# A first policy may lose this share of the rewards in each step, since it is improved afterwards.
_FIRST_POLICY_RTOL = 1e-7
# Value iteration only finds a first policy too, so it stops here even if it has not settled.
_MAX_SWEEPS = 10_000
# It has settled once no state's rise per sweep changes by this share of the rewards.
_SETTLED_RTOL = 1e-10

# Where a bias is too large to compare actions by, policies can wander for a very long time. So
# policy iteration stops after this many, and the proof judges the last.
_MAX_ROUNDS = 200

# Looking ahead costs a whole discounted solve, so only one round in this many does it.
_LOOK_AHEAD_PERIOD = 4
# Its discount changes each reward by (1 - gamma) x the bias. With a bias of this many rewards, that
# is a thousandth of a reward, and with much more the look ahead would solve another problem.
_MAX_LOOK_AHEAD_BIAS = 1e-3 / (1 - FAR_SIGHTED_GAMMA)
# An improvement below this share of the rewards is not worth evaluating a large model again.
_NEGLIGIBLE_RTOL = 1e-10
# Gains that differ by this share of their size count as equal, since evaluation is not exact.
_SAME_GAIN_RTOL = 1e-11
# An action is changed only if it wins by this many errors, so that rounding cannot make ties cycle.
_SWITCH_MARGIN = 4

# A gain that is proved to this share of its size needs no more work. It is the default tolerance.
_ACCEPTED_RTOL = 1e-9
# The ceilings are solved to this share of the rewards, so that they add little to that.
_CEILING_RTOL = 1e-12
# An error this small is accepted, so that rewards of 0 pass despite the allowance for underflow.
_ACCEPTED_ATOL = 1e-200


class _IterationResult(NamedTuple):
    """Where policy iteration stopped."""

    chosen: Ints
    long_run: LongRun
    pair_values: Floats
    """Per pair: r - g + P h, or -infinity if it gives up gain."""


def solve_average(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    """Improve the policy that `method` finds until it is optimal, and prove its gain.

    Raises:
        ArithmeticError: If floating point cannot evaluate the policies.
    """
    chosen = None
    if method == "auto":
        answer, chosen = solve_with_common_gain(problem, aim, tracker)
        if answer is not None:
            return answer

    # The other methods count their own iterations, and not the rounds that follow.
    rounds = tracker if method in ("auto", "policy-iteration") else tracker.aside()
    answers = []
    with contextlib.suppress(ArithmeticError):
        if chosen is None:
            chosen = _first_policy(problem, method, tracker)
        max_bias = _MAX_LOOK_AHEAD_BIAS * float(problem.reward_size.max())
        answers.append(_solve_from_policy(problem, chosen, max_bias, rounds))
    if answers and (_is_chain(problem) or _relative_error(answers[0], problem) <= _ACCEPTED_RTOL):
        return answers[0]

    # A policy that lingers for ages in a poor region cannot be evaluated well enough to mend.
    # So start again, from one that sees far enough to avoid such regions. The benchmark
    # `sticky` needs this.
    with contextlib.suppress(ArithmeticError):
        chosen = _discounted_policy(problem, FAR_SIGHTED_GAMMA, tracker)
        answers.append(_solve_from_policy(problem, chosen, math.inf, rounds))
    if not answers:
        raise ArithmeticError("a policy's equations are singular")
    return min(answers, key=lambda answer: _relative_error(answer, problem))


def _is_chain(problem: Problem) -> bool:
    """Whether no state has a choice of actions."""
    return bool(problem.n_pairs == np.count_nonzero(problem.acting))


def _relative_error(answer: Answer, problem: Problem) -> float:
    """Return the largest error of a gain, each on its own scale."""
    if answer.errors is None or answer.gain is None:
        return math.inf
    return float((answer.errors / (np.abs(answer.gain) + problem.reward_unit)).max())


@np.errstate(over="ignore", invalid="ignore")
def _solve_from_policy(problem: Problem, chosen: Ints, max_bias: float, tracker: Tracker) -> Answer:
    """Run policy iteration from `chosen`, and prove the gain of the policy that it ends with."""
    chosen, long_run, pair_values = _policy_iteration(problem, chosen, max_bias, tracker)
    gain = long_run.gain
    bias = long_run.bias

    gain_errors = _gain_errors(problem, chosen, long_run, tracker)
    # A bound as wide as the rewards themselves says nothing.
    if gain_errors.max() <= max(problem.reward_size.max(), _ACCEPTED_ATOL):
        errors = gain_errors
        bound = float(gain_errors.max())
        note = None
    else:
        errors = None
        bound = None
        note = "the chain mixes too slowly for floating point to prove a bound"

    is_best = flag_tied_pairs(problem, np.abs(bias) + np.abs(gain), pair_values, errors)
    is_best |= problem.played_pairs(chosen)
    return Answer(bias, pair_values, chosen, is_best, bound, note=note, gain=gain, errors=errors)


def _gain_errors(problem: Problem, chosen: Ints, long_run: LongRun, tracker: Tracker) -> Floats:
    """Return how far the best gain, and the true gain of `chosen`, can be from `long_run.gain`."""
    gain = long_run.gain
    advantage = advantages(problem, long_run.bias)
    upper = _tight_ceiling(problem, advantage, gain, long_run, tracker)

    played = chosen[chosen >= 0]
    negated = Advantages(-advantage.value[played], advantage.error[played])
    lower = -_tight_ceiling(problem.induced_chain(chosen), negated, -gain, long_run, tracker)
    return np.maximum(upper - gain, gain - lower) + NOISE * np.abs(gain)


def _tight_ceiling(
    problem: Problem, advantage: Advantages, gain: Floats, long_run: LongRun, tracker: Tracker
) -> Floats:
    """Return a ceiling on the long-run mean of `advantage`, which is expected to be about `gain`.

    A huge bias rounds coarsely, and so loosens the ceiling, even at states that are hardly ever
    visited. But the ceiling holds for any h. So if it is loose, each state is raised by twice the
    sum of A + error - g that lies between it and home, which takes its advantage along the policy
    below g. The home takes on that excess, but only as often as a round trip meets it.

    The increase would round away if it were added to h. Advantages are linear in h, so its own
    advantages are added instead. The benchmark `sticky` needs this.
    """
    target = _CEILING_RTOL * min(1.0, problem.reward_unit)
    ceiling = gain_ceiling(problem, advantage, target, tracker)
    if not (ceiling - gain > _ACCEPTED_RTOL * (np.abs(gain) + problem.reward_unit)).any():
        return ceiling

    excess = problem.best(advantage.value + advantage.error) - gain
    increase = 2 * long_run.sum_until_home(np.where(excess <= target, 0.0, excess))
    change = advantages(problem.with_rewards(np.zeros(problem.n_pairs)), increase)
    error = (advantage.error + change.error) * (1 + NOISE)
    raised = Advantages(advantage.value + change.value, error)
    return np.minimum(ceiling, gain_ceiling(problem, raised, target, tracker))


def _policy_iteration(
    problem: Problem, chosen: Ints, max_bias: float, tracker: Tracker
) -> _IterationResult:
    """Evaluate and improve `chosen`, until the next policy is one that has been seen before.

    Raises:
        ArithmeticError: If a policy's equations are singular, or if it is time to look ahead from
            a bias that is larger than `max_bias`.
    """
    is_large = problem.n_entries > FEW_ENTRIES
    seen = set()
    homes = None
    while True:
        seen.add(hash(chosen.tobytes()))
        long_run = gain_and_bias(problem, chosen, homes)
        homes = long_run.homes
        gain = long_run.gain
        bias = long_run.bias
        improved, pair_values = _improve_policy(problem, chosen, gain, bias)
        # A small model is mostly solved in a few rounds, so its first round does not look ahead.
        may_look_ahead = len(seen) % _LOOK_AHEAD_PERIOD == 1 and (is_large or len(seen) > 1)
        if may_look_ahead and not np.array_equal(improved, chosen):
            if np.abs(bias).max() > max_bias:
                raise ArithmeticError("a policy's bias is too large to improve on")
            improved = _look_ahead(problem, improved, gain, bias, tracker)
        tracker.record(float(np.abs(problem.best(pair_values) - bias).max()))
        if hash(improved.tobytes()) in seen or len(seen) == _MAX_ROUNDS:
            return _IterationResult(chosen, long_run, pair_values)
        chosen = improved


def _improve_policy(
    problem: Problem, chosen: Ints, gain: Floats, bias: Floats
) -> tuple[Ints, Floats]:
    """Return a better policy, and r - g + P h for the pairs that give up no gain.

    Howard's rule has two steps. First, raise the expected next gain P g wherever that is possible.
    Only if it is possible nowhere, raise r + P h among the pairs that keep the gain.
    """
    keeps_gain, gain_change = _gain_changes(problem, gain)
    advantage = advantages(problem, bias)
    surplus = np.where(keeps_gain, advantage.value - gain[problem.pair_state], -np.inf)
    pair_values = surplus + bias[problem.pair_state]

    has_best_gain = keeps_gain[chosen] | (chosen < 0)
    if not has_best_gain.all():
        return np.where(has_best_gain, chosen, problem.greedy(gain_change)), pair_values

    margin = _negligible_improvement(problem) + _SWITCH_MARGIN * advantage.error
    margin += NOISE * np.abs(bias)[problem.pair_state]
    # The policy's own surplus would be 0 if it were evaluated exactly, so it shows that error.
    margin += _SWITCH_MARGIN * np.abs(surplus[chosen])[problem.pair_state]
    sure_surplus = surplus - margin
    best = _first_of_the_best(problem, sure_surplus, bias)
    return np.where(sure_surplus[best] > surplus[chosen], best, chosen), pair_values


def _gain_changes(problem: Problem, gain: Floats) -> tuple[Flags, Floats]:
    """Return which pairs lead to their state's best expected gain, and P g - g for each.

    Only moves between different gains count, so that even a tiny chance of a better one shows.
    """
    # An ending is a move to a gain of 0.
    if np.ptp(gain[problem.acting]) == 0 and not (problem.can_end and gain.any()):
        return np.ones(problem.n_pairs, bool), np.zeros(problem.n_pairs)

    pair_gain = gain[problem.pair_state]
    # Each entry is a move from one gain to another.
    gain_before = np.repeat(pair_gain, np.diff(problem.offsets))
    gain_after = gain[problem.next_state]
    size = np.abs(gain_before) + np.abs(gain_after)
    differs = np.abs(gain_after - gain_before) > _SAME_GAIN_RTOL * size
    probability = np.where(differs, problem.probability, 0.0)

    row_starts = problem.offsets[:-1]
    change = np.add.reduceat(probability * (gain_after - gain_before), row_starts)
    change -= problem.ending * pair_gain
    error = np.add.reduceat(probability * size, row_starts)
    error += problem.ending * np.abs(pair_gain)
    error *= _SAME_GAIN_RTOL
    keeps_gain = change + error >= problem.best(change - error)[problem.pair_state]
    return keeps_gain, change


def _look_ahead(
    problem: Problem, chosen: Ints, gain: Floats, bias: Floats, tracker: Tracker
) -> Ints:
    """Let `auto` make many improvements of the bias at once, among pairs that keep the gain.

    It solves for the change of the bias. A slight discount makes that a problem which always has
    a solution.
    """
    allowed = np.flatnonzero(_gain_changes(problem, gain)[0] | problem.played_pairs(chosen))
    surplus = advantages(problem, bias).value - gain[problem.pair_state]
    remainder = problem.with_rewards(surplus).with_gamma(FAR_SIGHTED_GAMMA).restrict(allowed)
    # This is finer than what policy iteration ignores, so as to leave it nothing to change.
    margin = _negligible_improvement(problem) / 4
    bias_change = auto(remainder, margin / (1 - FAR_SIGHTED_GAMMA), tracker.aside())
    q = np.full(problem.n_pairs, -np.inf)
    q[allowed] = remainder.bellman_q(bias_change)
    best = _first_of_the_best(problem, q, bias)
    return np.where(q[best] > q[chosen] + margin + NOISE * np.abs(bias), best, chosen)


def _first_of_the_best(problem: Problem, per_pair: Floats, bias: Floats) -> Ints:
    """Return each state's first pair that only the rounding of `bias` keeps from being its best."""
    rounding = NOISE * (np.abs(bias)[problem.pair_state] + problem.reward_size)
    return problem.first(problem.shortfall(per_pair) <= rounding)


def _negligible_improvement(problem: Problem) -> float:
    """Return an improvement that is not worth another evaluation. On a small model, any is."""
    if problem.n_entries <= FEW_ENTRIES:
        return 0.0
    return _NEGLIGIBLE_RTOL * problem.reward_unit


def _first_policy(problem: Problem, method: str, tracker: Tracker) -> Ints:
    """Return the policy that `method` offers as the start of policy iteration."""
    if method == "policy-iteration" or _is_chain(problem):
        return problem.greedy(problem.reward)
    if method == "value-iteration":
        return problem.greedy(problem.bellman_q(_damped_value_iteration(problem, tracker)))
    if method == "linear-program":
        gain, bias = average_linear_program(problem, tracker)
        keeps_gain, _ = _gain_changes(problem, gain)
        return problem.greedy(np.where(keeps_gain, problem.bellman_q(bias), -np.inf))
    return _discounted_policy(problem, _FIRST_GAMMA, tracker)


def _discounted_policy(problem: Problem, gamma: float, tracker: Tracker) -> Ints:
    """Return a policy that is nearly optimal under the discount `gamma`."""
    target = _FIRST_POLICY_RTOL / (1 - gamma) * problem.reward_unit
    return solve_discounted(problem.with_gamma(gamma), auto, Aim(target), tracker.aside()).chosen


def _damped_value_iteration(problem: Problem, tracker: Tracker) -> Floats:
    """Sweep until each state rises at a steady rate. Half steps damp the swing of periods."""
    values = np.zeros(problem.n_states)
    rise = np.zeros(problem.n_states)
    for _ in range(_MAX_SWEEPS):
        previous_rise = rise
        rise = problem.best(problem.bellman_q(values)) - values
        values += rise / 2
        change = float(np.abs(rise - previous_rise).max())
        tracker.record(change)
        if change <= _SETTLED_RTOL * problem.reward_unit:
            break
    return values
