"""What the log shows for each change of a policy, and where more of it would help most."""

import numpy as np
from scipy.stats import norm

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.estimates import NO_PAIR, EmpiricalModel, FittedOutcomes, are_tied
from bellmap.offline.safe_policy import CandidatePolicy
from bellmap.offline.shrinkage import Shrinkage
from bellmap.results.improvement import Advice
from bellmap.results.intervals import UPPER_QUANTILE, Interval

# The list of trials is kept short enough to act on.
_MAX_TRIALS = 5
# A trial is not worth listing if it would add less than this share of the gain.
_LEAST_SHARE_OF_GAIN = 1e-3
# For that purpose the gain counts as at least this share of the value, since it may be 0.
_LEAST_SHARE_OF_VALUE = 1e-3


def changes_and_trials(
    model: EmpiricalModel,
    behaviour_values: Floats,
    policy: CandidatePolicy,
    values: Floats,
    gain: float,
) -> tuple[list[Advice], list[Advice]]:
    """Return the changes of a policy, and the pairs that are worth trying more often.

    Args:
        model: The model of the whole log.
        behaviour_values: The behaviour's values. They set the shrinkage, as in the search.
        policy: The policy.
        values: Its values, from which the advantages follow.
        gain: Its estimated gain, which is divided among the changes.
    """
    outcomes = model.outcomes
    shrinkage = Shrinkage.of(model, behaviour_values)
    if not shrinkage.factor.any():
        # A log that shows no difference at all has the most need of trials.
        shrinkage = Shrinkage.of(model, behaviour_values, optimistic=True)
    advantages = shrinkage.factor * model.advantages(values)
    errors = shrinkage.standard_error

    is_change = _chosen_and_twins(outcomes, policy.new_pair, policy.weights)
    n_changes = np.maximum(outcomes.count_by_state(is_change), 1)
    change_worth = (_gain_by_state(model, values, gain) / n_changes)[outcomes.space.pair_state]
    change_pairs = _best_first(outcomes, is_change, change_worth)
    changes = _as_advice(model, change_pairs, advantages, errors, change_worth)

    trial_worth = _value_of_information(model, policy, advantages, errors)
    start_value = float(model.start @ values)
    least_worth = _LEAST_SHARE_OF_GAIN * max(abs(gain), _LEAST_SHARE_OF_VALUE * abs(start_value))
    is_best_trial = _chosen_and_twins(outcomes, outcomes.best_pairs(trial_worth), trial_worth)
    is_trial = is_best_trial & (trial_worth > least_worth)
    trial_pairs = _best_first(outcomes, is_trial, trial_worth)[:_MAX_TRIALS]
    trials = _as_advice(model, trial_pairs, advantages, errors, trial_worth)
    return changes, trials


def _gain_by_state(model: EmpiricalModel, values: Floats, gain: float) -> Floats:
    """Divide the gain of a policy with these `values` among the states.

    With the policy's V and Q, and the behaviour's visits d, the fitted gain is exactly

        sum over states of d(s) (V(s) - sum of b(a | s) Q(s, a))

    The terms are scaled to add up to the estimated `gain`, if the two have the same sign.
    """
    behaviour_means = model.outcomes.sum_by_state(model.behaviour * model.q_values(values))
    parts = model.visits(model.behaviour) * (values - behaviour_means)
    fitted_gain = parts.sum()
    if gain * fitted_gain > 0:
        parts *= gain / fitted_gain
    return parts


def _value_of_information(
    model: EmpiricalModel, policy: CandidatePolicy, advantages: Floats, errors: Floats
) -> Floats:
    """Return for each pair what knowing its true advantage would add to the policy's value.

    This is the expected value of perfect information (Howard 1966). For a pair whose advantage has
    the standard error e, and lies a gap g from that of the policy's own play in the state, it is

        d(s) (e pdf(g / e) - g (1 - cdf(g / e)))

    with the standard normal distribution and the policy's visits d. It is 0 for a pair that the log
    never tried, and for one that the policy always plays already.
    """
    outcomes = model.outcomes
    pair_state = outcomes.space.pair_state
    policy_advantages = outcomes.sum_by_state(policy.weights * advantages)
    gaps = np.abs(advantages - policy_advantages[pair_state])
    # A pair without any error gives 0 / 0 here, and has nothing to be learned.
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps_in_errors = gaps / errors
        per_visit = errors * norm.pdf(gaps_in_errors) - gaps * norm.sf(gaps_in_errors)
    worth = model.visits(policy.shrunk_weights)[pair_state] * np.nan_to_num(per_visit)
    return np.where(outcomes.is_tried & (policy.weights < 1), worth, 0.0)


def _chosen_and_twins(outcomes: FittedOutcomes, chosen_by_state: Ints, scores: Floats) -> Flags:
    """Flag each state's chosen pair, and those that differ from it only in their labels."""
    chosen = chosen_by_state[outcomes.space.pair_state]
    signature = outcomes.signatures.pairs
    is_twin = (signature == signature[chosen]) & are_tied(scores, scores[chosen])
    return np.asarray(is_twin & (chosen != NO_PAIR))


def _best_first(outcomes: FittedOutcomes, is_listed: Flags, worth: Floats) -> Ints:
    """Return the flagged pairs, from the highest worth down."""
    ranked = outcomes.rank_pairs(worth)
    return ranked[is_listed[ranked]]


def _as_advice(
    model: EmpiricalModel, pairs: Ints, advantages: Floats, errors: Floats, worth: Floats
) -> list[Advice]:
    """Describe some pairs in the user's labels. The three arrays have a number for every pair."""
    space = model.outcomes.space
    states = space.states.at(space.pair_state[pairs])
    actions = space.actions.at(space.pair_action[pairs])
    tries = model.tries[pairs].astype(int).tolist()
    estimates = advantages[pairs].tolist()
    half_widths = (norm.ppf(UPPER_QUANTILE) * errors[pairs]).tolist()
    worths = worth[pairs].tolist()

    advice = []
    for row, (estimate, half_width) in enumerate(zip(estimates, half_widths, strict=True)):
        advantage = Interval(estimate, low=estimate - half_width, high=estimate + half_width)
        advice.append(
            Advice(
                state=states[row],
                action=actions[row],
                tries=tries[row],
                advantage=advantage,
                worth=worths[row],
            )
        )
    return advice
