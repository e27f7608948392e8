"""A policy's value from simulated episodes, with an interval that allows for what they miss.

With V the policy's exact values, an episode that is cut short in state s(T) is completed as

    return + gamma^T V(s(T)),

and under average reward, with h the bias, as

    (total + h(s(T)) - h(s(0))) / T.

By the policy's own equations (Puterman, sections 6.1 and 8.2), the mean of either is exactly the
value of the start, whatever T is. A sample's variance misses the rewards that are too rare to have
shown in it, so the interval is never narrower than the model's own variance makes it.

If steps take time, T is the time that has passed. Under average reward that differs from episode to
episode, and a mean of their ratios would be biased. So with g the gain, t a step's duration, and D
the mean time of an episode, the completion is

    g(s(T)) + (total - the sum of g(s) t + h(s(T)) - h(s(0))) / D.

The part in brackets has the mean 0 (section 11.4). If all states have one gain, it cancels from the
mean of these, which is then the ratio of all the completed totals to all the time.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners, ranges
from bellmap._util.errors import ModelError
from bellmap.analysis.other_rewards import with_reward_rate
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage, model_of_steps, pairs_at_stage
from bellmap.planning.evaluate import evaluate
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.intervals import Estimate, Interval
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy
from bellmap.sources.timed import translate

# A normal variable lies within this many standard deviations of its mean 95% of the time.
_NORMAL_QUANTILE = 1.959964
# The variance of a model that is too large to list is not known. If the exact value lies this many
# half widths from the mean, the sample has missed a rare reward, and the interval reaches to it.
_IMPLAUSIBLE_MISS = 2
_MACHINE_EPSILON = float(np.finfo(float).eps)
# Each step adds a rounding error. The count is capped, since a huge limit is seldom reached, and
# would widen the interval for nothing.
_MAX_ROUNDED_STEPS = 10_000_000
# The discounted solver needs a discount that is clearly below 1 in floating point.
_LARGEST_DISCOUNT = 1 - 1e-10
# To keep a sum of variances finite, a slight discount may take this share off an episode's last
# step. It narrows the interval by half as much at most.
_VARIANCE_GIVEN_UP = 0.01


class EpisodeSample(NamedTuple):
    """What each episode earned, where it began, and where it stood if it was cut at `limit`."""

    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    elapsed: Floats | Ints
    """Each episode's time, or its steps if they do not take time."""
    cut_short: Flags
    first_state: Ints
    last_state: Ints
    limit: int
    replay: "Callable[[MDP], EpisodeSample]"
    """Plays the same episodes in a model with other rewards."""

    @property
    def span(self) -> float:
        """The mean time of `limit` steps."""
        time = float(self.elapsed.sum())
        if time == 0:
            # Every episode ended at once, so any length will do.
            return self.limit
        return self.limit * (time / float(self.lengths.sum()))


def simulated_value(mdp: MDP, policy: Policy, sample: EpisodeSample) -> Interval:
    """Return the mean return, with a 95% interval for the value of the start.

    A sum's interval spans both the episodes as they were played and their completions. Under
    average reward every episode is a beginning, so only the completions count.
    """
    as_played = Estimate.of(sample.returns)
    try:
        exact = evaluate(mdp, policy)
        if not math.isfinite(exact.start_value):
            low = min(as_played.low, exact.start_value)
            high = max(as_played.high, exact.start_value)
            return Interval(as_played.mean, low, high)
        variance = 0.0 if mdp.unlisted is not None else _variance(mdp, policy, exact, sample)
    except ModelError:
        # The total may have no value, and then nothing bounds what the episodes leave out.
        if sample.cut_short.any():
            return Interval(as_played.mean, -math.inf, math.inf)
        return Interval(as_played.mean, as_played.low, as_played.high)

    completions = _completions(mdp, exact, sample)
    completed = Estimate.of(completions)
    half_width = _NORMAL_QUANTILE * math.sqrt(variance / completed.count)
    half_width = max(half_width, completed.high - completed.mean)
    miss = abs(completed.mean - exact.start_value)
    if mdp.unlisted is not None and miss > _IMPLAUSIBLE_MISS * half_width:
        half_width = miss
    low = completed.mean - half_width
    high = completed.mean + half_width
    if mdp.objective.average:
        lowest_gain, highest_gain = _range_of_gain(translate(mdp).model)
        mean, low, high = np.clip([completed.mean, low, high], lowest_gain, highest_gain).tolist()
    else:
        mean = as_played.mean
        low = min(low, as_played.low)
        high = max(high, as_played.high)
    # Where every episode is alike, only rounding and the values' own error remain.
    rounded_steps = min(sample.limit, _MAX_ROUNDED_STEPS)
    error = 2 * float(mdp.start @ np.where(mdp.start > 0, exact.errors, 0))
    error += _MACHINE_EPSILON * rounded_steps * float(np.abs(completions).mean())
    return Interval(mean, low - error, high + error)


def _range_of_gain(mdp: MDP) -> tuple[float, float]:
    """Return the lowest and the highest reward, counting the 0 that follows an ending."""
    if mdp.unlisted is not None:
        return -math.inf, math.inf
    rewards = mdp.dynamics.reward
    if mdp.dynamics.ending.any() or mdp.space.terminal.any():
        rewards = np.append(rewards, 0)
    return float(rewards.min()), float(rewards.max())


def _completions(mdp: MDP, exact: Solution, sample: EpisodeSample) -> Floats:
    """Return each episode's completion, by the equations at the top of this module."""
    stages = exact.table.stages
    values = exact.V if stages is None else stages.values[sample.limit]
    value_after_cut = np.where(sample.cut_short, values[sample.last_state], 0)
    if exact.gain is None:
        return np.asarray(sample.returns + mdp.gamma**sample.elapsed * value_after_cut)
    sums = sample.undiscounted_returns + value_after_cut - values[sample.first_state]
    if mdp.timing is None:
        return np.asarray(sums / sample.limit)

    last_gain = np.where(sample.cut_short, exact.gain[sample.last_state], 0)
    if np.ptp(exact.gain) == 0:
        due = exact.gain[0] * sample.elapsed
    else:
        due = sample.replay(with_reward_rate(mdp, exact.gain)).undiscounted_returns
    return np.asarray(last_gain + (sums - due) / sample.span)


def _variance(mdp: MDP, policy: Policy, exact: Solution, sample: EpisodeSample) -> float:
    """Return the variance of a completed episode, or somewhat more.

    By the law of total variance, that is the variance of the start's value, plus the sum over the
    steps of gamma^(2t) x the variance of r + gamma V(s').
    """
    starts = np.flatnonzero(mdp.start > 0)
    start_variance = mdp.start[starts] @ (exact.worth[starts] - exact.start_value) ** 2
    stages = exact.table.stages
    limit = sample.limit
    if stages is not None:
        path_variance = np.zeros(mdp.n_states)
        for stage in reversed(range(len(stages.chosen))):
            weights = policy.at(stage)[pairs_at_stage(mdp, stage)]
            if len(weights) == 0:
                continue
            outcomes = _PolicyOutcomes(model_at_stage(mdp, stage), weights)
            later_variance = mdp.gamma**2 * outcomes.mean(outcomes.next_values(path_variance))
            path_variance = outcomes.variance(stages.values[stage + 1]) + later_variance
    elif exact.gain is not None:
        # A step that changes the gain changes it for the rest of the episode.
        time_left = limit - 1 if mdp.timing is None else sample.span
        values = exact.V + time_left * exact.gain
        step_variance = _PolicyOutcomes(mdp, policy.weights).variance(values, exact.gain)
        # A discount of 1 - 1 / T counts as many steps as an episode has.
        summed = _discounted_sum(model_of_steps(mdp), policy, step_variance, 1 - 1 / limit)
        path_variance = summed / sample.span**2
    else:
        # The states whose value is infinite cannot be reached, since that of the start is finite.
        values = np.where(np.isfinite(exact.V), exact.V, 0)
        step_variance = _PolicyOutcomes(mdp, policy.weights).variance(values)
        squared = _with_squared_discount(mdp)
        discount = min(squared.gamma, 1 - _VARIANCE_GIVEN_UP / limit)
        path_variance = _discounted_sum(squared, policy, step_variance, discount)
    return max(float(start_variance + mdp.start @ path_variance), 0.0)


def _with_squared_discount(mdp: MDP) -> MDP:
    """Return the ordinary model in which a step's discount is the mean of its square in `mdp`."""
    # A model whose steps take time needs a gamma above 0.
    gamma = max(mdp.gamma**2, sys.float_info.min)
    objective = dataclasses.replace(mdp.objective, gamma=gamma)
    return translate(dataclasses.replace(mdp, objective=objective)).model


def _discounted_sum(mdp: MDP, policy: Policy, per_state: Floats, discount: float) -> Floats:
    """Return each state's expected discounted sum of `per_state` under the policy."""
    if not per_state.any():
        return per_state
    problem = Problem.of(mdp).with_gamma(min(discount, _LARGEST_DISCOUNT))
    problem = problem.with_rewards(per_state[problem.pair_state])
    with explaining_failures(mdp):
        aim = Tolerance().aim_for(problem)
        return DRIVERS["discounted"].evaluate(problem, policy, aim, Tracker()).values


class _PolicyOutcomes:
    """The outcomes that can follow each state under a policy, with their chances."""

    def __init__(self, mdp: MDP, weights: Floats) -> None:
        pairs = np.flatnonzero(weights > 0)
        first = mdp.stored_dynamics.offsets[pairs]
        stop = mdp.stored_dynamics.offsets[pairs + 1]
        outcome_pairs = pairs[owners(offsets_of(stop - first))]
        self._mdp = mdp
        self._outcomes = ranges(first, stop)
        self._state = mdp.space.pair_state[outcome_pairs]
        self._chance = weights[outcome_pairs] * mdp.stored_dynamics.probability[self._outcomes]

    def next_values(self, values: Floats) -> Floats:
        """Return for each outcome the value of its next state, or 0 if the episode ends."""
        dynamics = self._mdp.stored_dynamics
        next_values = values[dynamics.next_state[self._outcomes]]
        return np.where(dynamics.terminated[self._outcomes], 0, next_values)

    def mean(self, per_outcome: Floats) -> Floats:
        """Return each state's mean over its outcomes."""
        sums = np.bincount(self._state, self._chance * per_outcome, self._mdp.n_states)
        return np.asarray(sums, np.float64)

    def variance(self, values: Floats, gain: Floats | None = None) -> Floats:
        """Return each state's variance of r + gamma x `values`(s').

        If steps take time, gamma is raised to the step's duration, and its `gain` is taken off r.
        """
        reward = self._mdp.stored_dynamics.reward[self._outcomes]
        if self._mdp.timing is None:
            return self._spread(reward + self._mdp.gamma * self.next_values(values))
        charge_rate = np.zeros(len(reward)) if gain is None else gain[self._state]
        return self._variance_in_time(reward, self.next_values(values), charge_rate)

    def _variance_in_time(self, reward: Floats, later: Floats, charge_rate: Floats) -> Floats:
        """Add the variance between the outcomes to that which an exponential duration causes.

        With a = -ln gamma and x = a x the mean duration, gamma^t has the mean 1 / (1 + x), and the
        variance x^2 / ((1 + 2x)(1 + x)^2).
        """
        timing = self._mdp.timing
        assert timing is not None
        duration = timing.duration[self._outcomes]
        net_reward = reward - charge_rate * duration
        if not timing.is_exponential:
            return self._spread(net_reward + self._mdp.gamma**duration * later)

        net_rate = -charge_rate
        if timing.reward_rate is not None:
            net_rate = net_rate + timing.reward_rate.amounts[self._outcomes]
        accrued = net_rate * duration
        decay = -math.log(self._mdp.gamma) * duration
        paid_at_end = net_reward - accrued + later
        within = (decay * paid_at_end - accrued) ** 2 / ((1 + 2 * decay) * (1 + decay) ** 2)
        return self._spread((net_reward + later) / (1 + decay)) + self.mean(within)

    def _spread(self, per_outcome: Floats) -> Floats:
        """Return each state's variance over its outcomes."""
        return self.mean((per_outcome - self.mean(per_outcome)[self._state]) ** 2)
