"""A policy's value from simulated episodes, with an interval that allows for what they miss.

With V the policy's exact values, an episode that is cut short in state s(T) is completed as

    return + gamma^T V(s(T)),

and under average reward, with h the bias, as

    (total + h(s(T)) - h(s(0))) / T.

By the policy's own equations (Puterman, sections 6.1 and 8.2), the mean of either is exactly the
value of the start, whatever T is. A sample's variance misses the rewards that are too rare to have
shown in it, so the interval is never narrower than the model's own variance makes it.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners, ranges
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.intervals import Estimate, Interval
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# A normal variable lies within this many standard deviations of its mean 95% of the time.
_NORMAL_QUANTILE = 1.959964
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
    cut_short: Flags
    first_state: Ints
    last_state: Ints
    limit: int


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
        variance = _variance(mdp, policy, exact, sample.limit)
    except ModelError:
        # The total may have no value, and then nothing bounds what the episodes leave out.
        if sample.cut_short.any():
            return Interval(as_played.mean, -math.inf, math.inf)
        return Interval(as_played.mean, as_played.low, as_played.high)

    completions = _completions(mdp, exact, sample)
    completed = Estimate.of(completions)
    half_width = _NORMAL_QUANTILE * math.sqrt(variance / completed.count)
    half_width = max(half_width, completed.high - completed.mean)
    low = completed.mean - half_width
    high = completed.mean + half_width
    if mdp.objective.average:
        lowest_gain, highest_gain = _range_of_gain(mdp)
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
    rewards = mdp.dynamics.reward
    if mdp.dynamics.ending.any() or mdp.space.terminal.any():
        rewards = np.append(rewards, 0)
    return float(rewards.min()), float(rewards.max())


def _completions(mdp: MDP, exact: Solution, sample: EpisodeSample) -> Floats:
    """Return each episode's completion, by the equations at the top of this module."""
    stages = exact.table.stages
    values = exact.V if stages is None else stages.values[sample.limit]
    value_after_cut = np.where(sample.cut_short, values[sample.last_state], 0)
    if mdp.objective.average:
        sums = sample.undiscounted_returns + value_after_cut - values[sample.first_state]
        return np.asarray(sums / sample.limit)
    return np.asarray(sample.returns + mdp.gamma**sample.limit * value_after_cut)


def _variance(mdp: MDP, policy: Policy, exact: Solution, limit: int) -> float:
    """Return the variance of a completed episode, or somewhat more.

    By the law of total variance, that is the variance of the start's value, plus the sum over the
    steps of gamma^(2t) x the variance of r + gamma V(s').
    """
    starts = np.flatnonzero(mdp.start > 0)
    start_variance = mdp.start[starts] @ (exact.worth[starts] - exact.start_value) ** 2
    stages = exact.table.stages
    if stages is not None:
        path_variance = np.zeros(mdp.n_states)
        for stage in reversed(range(len(stages.chosen))):
            outcomes = _PolicyOutcomes(mdp, policy.at(stage))
            later_variance = mdp.gamma**2 * outcomes.mean(outcomes.next_values(path_variance))
            path_variance = outcomes.variance(stages.values[stage + 1]) + later_variance
    elif exact.gain is not None:
        # A step that changes the gain changes it for the rest of the episode.
        values = exact.V + (limit - 1) * exact.gain
        step_variance = _PolicyOutcomes(mdp, policy.weights).variance(values)
        # A discount of 1 - 1 / T counts as many steps as an episode has.
        path_variance = _discounted_sum(mdp, policy, step_variance, 1 - 1 / limit) / limit**2
    else:
        # The states whose value is infinite cannot be reached, since that of the start is finite.
        values = np.where(np.isfinite(exact.V), exact.V, 0)
        step_variance = _PolicyOutcomes(mdp, policy.weights).variance(values)
        discount = min(mdp.gamma**2, 1 - _VARIANCE_GIVEN_UP / limit)
        path_variance = _discounted_sum(mdp, policy, step_variance, discount)
    return max(float(start_variance + mdp.start @ path_variance), 0.0)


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
        first = mdp.dynamics.offsets[pairs]
        stop = mdp.dynamics.offsets[pairs + 1]
        outcome_pairs = pairs[owners(offsets_of(stop - first))]
        self._mdp = mdp
        self._outcomes = ranges(first, stop)
        self._state = mdp.space.pair_state[outcome_pairs]
        self._chance = weights[outcome_pairs] * mdp.dynamics.probability[self._outcomes]

    def next_values(self, values: Floats) -> Floats:
        """Return for each outcome the value of its next state, or 0 if the episode ends."""
        dynamics = self._mdp.dynamics
        next_values = values[dynamics.next_state[self._outcomes]]
        return np.where(dynamics.terminated[self._outcomes], 0, next_values)

    def mean(self, per_outcome: Floats) -> Floats:
        """Return each state's mean over its outcomes."""
        sums = np.bincount(self._state, self._chance * per_outcome, self._mdp.n_states)
        return np.asarray(sums, np.float64)

    def variance(self, values: Floats) -> Floats:
        """Return each state's variance of r + gamma x `values`(s')."""
        reward = self._mdp.dynamics.reward[self._outcomes]
        target = reward + self._mdp.gamma * self.next_values(values)
        return self.mean((target - self.mean(target)[self._state]) ** 2)
