"""The 95% intervals for the values of a policy and of the behaviour, and for the gain between them.

The behaviour's value is its fitted one. The gain is the one from `cross_fitting.py` if the policy
was chosen on the log, and the fitted one if not. The policy's value is the sum of the two. Each
interval starts as

    estimate +- t x sqrt(variance)

where `influence.py` gives the variance, and the degrees of freedom of Student's quantile t.

Where values are skewed, a log that looks tame has both a low estimate and a low standard error. So
each end of a value's interval allows for the standard error that would hold if that end were the
truth, as a score interval does (Wilson 1927). The log is tilted towards that end in the least
favourable direction, which is that of the steps' influence (DiCiccio and Romano 1990).
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bellmap._util.arrays import Floats
from bellmap.offline.cross_fitting import SHARED_DATA_FACTOR, HeldOutGain
from bellmap.offline.estimates import EmpiricalModel
from bellmap.offline.influence import Influence, SamplingVariance, unseen_variance
from bellmap.offline.safe_policy import CandidatePolicy
from bellmap.results.intervals import UPPER_QUANTILE, Interval

# A 95% interval reaches this many standard errors, if they are known.
_NORMAL_ERRORS = 1.96
# A spread of this share of the largest value is only the rounding of the solves.
_ROUNDING_RTOL = 1e-7
# By the rule of three, an event that n tries all missed may have a chance of up to 3 / n. That is
# the end of a 95% interval, at about two standard errors, so one standard error is this / n.
_RULE_OF_THREE_ERROR = 1.5


class PolicyIntervals(NamedTuple):
    """Intervals for values from the start, with rewards signed so that more is better."""

    value: Interval
    """The value of the policy."""
    current: Interval
    """The value of the behaviour."""
    gain: Interval
    """The policy's value less the behaviour's."""


def policy_intervals(
    model: EmpiricalModel,
    behaviour_values: Floats,
    policy: CandidatePolicy,
    held_out: HeldOutGain | None,
) -> PolicyIntervals:
    """Return the intervals of a policy, whose `held_out` gain is given if the log chose it.

    Even with no change, the gain has a width if some state has several logged actions. The advice
    then plays the logged shares, which are only a sample of today's true ones.
    """
    values = model.values(policy.shrunk_weights, behaviour_values)
    current = float(model.start @ behaviour_values)
    gain = float(model.start @ (values - behaviour_values))

    visits = model.visits(policy.shrunk_weights)
    on_value = Influence.of(model, values, visits, policy.weights)
    behaviour_visits = model.visits(model.behaviour)
    on_current = Influence.of(
        model, behaviour_values, behaviour_visits, model.behaviour, is_behaviour=True
    )
    unseen, unseen_by_behaviour = _unseen_variances(model, values, behaviour_values)
    of_value = on_value.sampling_variance(model, unseen)
    of_current = on_current.sampling_variance(model, unseen_by_behaviour)
    of_gain = on_value.minus(on_current).sampling_variance(model, unseen)

    # Choosing the policy on the log adds variance to its gain, and as much to its value.
    added_variance = 0.0
    if held_out is not None:
        gain = held_out.gain
        gain_variance = SHARED_DATA_FACTOR * max(held_out.variance, of_gain.variance)
        added_variance = gain_variance - of_gain.variance

    symmetric_value = _student_interval(current + gain, of_value, added_variance)
    symmetric_current = _student_interval(current, of_current)
    return PolicyIntervals(
        value=_allow_for_skew(symmetric_value, model, on_value, of_value.variance, policy),
        current=_allow_for_skew(symmetric_current, model, on_current, of_current.variance, None),
        gain=_student_interval(gain, of_gain, added_variance),
    )


def _unseen_variances(
    model: EmpiricalModel, values: Floats, behaviour_values: Floats
) -> tuple[Floats, Floats]:
    """Return the unseen variance of each pair's mean: for the policy, and for the behaviour."""
    largest_variance = model.target_variance(behaviour_values).smoothed.max()
    if largest_variance <= (_ROUNDING_RTOL * np.abs(behaviour_values).max()) ** 2:
        # The log has no spread to go by, but up to 3 in n tries may yet pay nothing.
        errors = _RULE_OF_THREE_ERROR * model.reward / np.maximum(model.tries, 1)
        unseen = np.where(model.outcomes.is_tried, errors**2, 0.0)
        return unseen, unseen

    unseen = np.maximum(unseen_variance(model, values), unseen_variance(model, behaviour_values))
    # The behaviour is measured by state, so what one pair does not show, the others do.
    has_several_decisions = model.decisions[model.outcomes.space.pair_state] > 1
    return unseen, np.where(has_several_decisions, 0.0, unseen)


def _student_interval(
    estimate: float, sampling: SamplingVariance, added_variance: float = 0.0
) -> Interval:
    standard_error = np.sqrt(sampling.variance + added_variance)
    half_width = float(stdtrit(sampling.freedom, UPPER_QUANTILE) * standard_error)
    return Interval(estimate, low=estimate - half_width, high=estimate + half_width)


def _allow_for_skew(
    interval: Interval,
    model: EmpiricalModel,
    influence: Influence,
    variance: float,
    policy: CandidatePolicy | None,
) -> Interval:
    """Move out each end of a value's interval at which the steps would vary more.

    If the variance grows by the share g for each unit of distance, then an end that was at the
    distance h moves to the x that solves x^2 = h^2 (1 + g x). That is x = c + sqrt(c^2 + h^2), with
    c = h^2 g / 2. To measure g, the log is tilted until its value moves by 1.96 standard errors.

    The `influence` and the `variance` are those of the value. A `policy` of None is the behaviour.
    """
    estimate = interval.estimate
    step_variance = influence.variance_of_steps(model)
    if step_variance <= (_ROUNDING_RTOL * estimate) ** 2 or variance == 0:
        return interval
    half_width = interval.high - estimate
    standard_error = np.sqrt(variance)
    is_behaviour = policy is None

    def distance_to_end(direction: int) -> float:
        n_errors = direction * _NORMAL_ERRORS
        tilted = _tilt(model, n_errors * influence.steps / standard_error, is_behaviour)
        added_share = max(_step_variance_in(tilted, policy) / step_variance - 1, 0)
        growth = added_share / (_NORMAL_ERRORS * standard_error)
        shift = half_width**2 * growth / 2
        return float(shift + np.hypot(shift, half_width))

    low = estimate - distance_to_end(-1)
    high = estimate + distance_to_end(+1)
    return Interval(estimate, low=low, high=high)


def _tilt(model: EmpiricalModel, tilts: Floats, is_behaviour: bool) -> EmpiricalModel:
    """Make each outcome about 1 + its tilt times as common, while each pair keeps its tries.

    The behaviour's shares of the actions are estimates too. So if `is_behaviour`, they tilt with
    the outcomes, and it is each state that keeps its number of decisions.
    """
    outcomes = model.outcomes
    # A negative tilt divides by 1 + |tilt|, so that no count falls to 0 or below.
    factors = (1 + np.abs(tilts)) ** np.sign(tilts)
    counts = model.counts * factors
    group = outcomes.pair
    if is_behaviour:
        group = outcomes.space.pair_state[outcomes.pair]
    rescaling = np.bincount(group, model.counts)[group] / np.bincount(group, counts)[group]
    counts *= rescaling
    return EmpiricalModel(outcomes, counts, model.start)


def _step_variance_in(model: EmpiricalModel, policy: CandidatePolicy | None) -> float:
    """Return the variance that the steps of `model` give the value of a policy.

    A `policy` of None is that model's own behaviour.
    """
    is_behaviour = policy is None
    if policy is None:
        policy = CandidatePolicy.unchanged(model)
    values = model.values(policy.shrunk_weights)
    visits = model.visits(policy.shrunk_weights)
    influence = Influence.of(model, values, visits, policy.weights, is_behaviour)
    return influence.variance_of_steps(model)


def clip_to_sign_of_rewards(intervals: PolicyIntervals, rewards: Floats) -> PolicyIntervals:
    """Cut the two values and their intervals off at 0 if the rewards all lie on one side of it."""
    has_positive = rewards.max() > 0
    has_negative = rewards.min() < 0
    floor = -np.inf
    ceiling = np.inf
    if has_positive and not has_negative:
        floor = 0.0
    if has_negative and not has_positive:
        ceiling = 0.0

    value = _clip(intervals.value, floor, ceiling)
    current = _clip(intervals.current, floor, ceiling)
    # The gain moves with the policy's value, so that it remains the difference of the two values.
    shift = value.estimate - intervals.value.estimate
    gain = dataclasses.replace(intervals.gain, estimate=intervals.gain.estimate + shift)
    return PolicyIntervals(value=value, current=current, gain=gain)


def _clip(interval: Interval, floor: float, ceiling: float) -> Interval:
    numbers = [interval.estimate, interval.low, interval.high]
    estimate, low, high = np.clip(numbers, floor, ceiling).tolist()
    return Interval(estimate, low=low, high=high)
