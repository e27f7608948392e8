"""What the log shows for each change, and where more of it would help most."""

import numpy as np
from scipy.stats import norm

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.estimates import EmpiricalModel, FittedOutcomes
from bellmap.offline.safe_policy import CandidatePolicy, Shrinkage
from bellmap.results.improvement import Advice
from bellmap.results.intervals import Interval

_TRIALS = 5


def evidence(
    model: EmpiricalModel, today: Floats, choice: CandidatePolicy, values: Floats, gain: float
) -> tuple[list[Advice], list[Advice]]:
    """Return the changes of a policy that has `values`, and the pairs that are worth trying more.

    The gain is the sum over states of today's visits x the policy's advantage there, which gives
    each change its part. A trial's worth is the expected value of perfect information
    (Howard 1966). The doubts are those by which the changes were chosen, from `today`'s values.
    """
    counts, space = model.counts, model.counts.space
    state, q, weights = space.pair_state, model.q_values(values), choice.weights
    usual, (trust, errors) = counts.per_state(model.behaviour * q), Shrinkage.of(model, today)
    if not trust.any():
        # A log that shows no difference at all has the most need of trials.
        trust, errors = Shrinkage.of(model, today, at_most=True)
    advantage = trust * (q - usual[state])

    def listed(is_listed: Flags, worth: Floats, most: int | None = None) -> list[Advice]:
        ranked = counts.ranked(worth)
        pairs = ranked[is_listed[ranked]][:most]
        reach = norm.ppf(0.975) * errors[pairs]
        ends = (
            each.tolist()
            for each in (advantage[pairs], advantage[pairs] - reach, advantage[pairs] + reach)
        )
        labels = space.states.at(state[pairs]), space.actions.at(space.pair_action[pairs])
        tries = model.tries[pairs].astype(int).tolist()
        return list(map(Advice, *labels, tries, map(Interval, *ends), worth[pairs].tolist()))

    parts = model.visits(model.behaviour) * (values - usual)
    parts *= gain / parts.sum() if gain * parts.sum() > 0 else 1
    is_change = _with_twins(counts, choice.changed, weights)
    n_changes = counts.per_state(is_change.astype(np.float64))
    changes = listed(is_change, (parts / np.maximum(n_changes, 1))[state])

    played = counts.per_state(weights * advantage)[state]
    behind, doubt = np.abs(advantage - played), errors
    with np.errstate(invalid="ignore", divide="ignore"):
        unit = np.nan_to_num(doubt * norm.pdf(behind / doubt) - behind * norm.sf(behind / doubt))
    worth = model.visits(choice.believed)[state] * unit * (weights < 1) * counts.is_known
    least_worth = 1e-3 * max(abs(gain), 1e-3 * abs(float(model.start @ values)))
    is_trial = _with_twins(counts, counts.best_pairs(worth), worth) & (worth > least_worth)
    return changes, listed(is_trial, worth, _TRIALS)


def _with_twins(counts: FittedOutcomes, chosen: Ints, scores: Floats) -> Flags:
    """Flag each state's chosen pair, and those that differ from it only in their labels."""
    pair = chosen[counts.space.pair_state]
    signature = counts.signatures.pairs
    is_twin = (signature == signature[pair]) & counts.are_tied(scores, scores[pair])
    return np.asarray(is_twin & (pair >= 0))
