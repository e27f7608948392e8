"""What the log shows for each change, and where more of it would help most."""

import numpy as np
from scipy.stats import norm

from bellmap._util.arrays import Floats, Ints, group_argmax
from bellmap.offline.estimates import Estimates
from bellmap.offline.safe_policy import Choice, Doubt
from bellmap.results.improvement import Advice
from bellmap.results.intervals import Interval

_TRIALS = 5


def evidence(
    model: Estimates, today: Floats, choice: Choice, values: Floats, gain: float
) -> tuple[list[Advice], list[Advice]]:
    """Return the changes of a policy that has `values`, and the pairs that are worth trying more.

    The gain is the sum over states of today's visits x the policy's advantage there, which gives
    each change its part. A trial's worth is the expected value of perfect information
    (Howard 1966). The doubts are those by which the changes were chosen, from `today`'s values.
    """
    counts, space = model.counts, model.counts.space
    state, q, weights = space.pair_state, model.q_values(values), choice.weights
    usual, (trust, errors) = counts.per_state(model.behaviour * q), Doubt.of(model, today)
    if not trust.any():
        # A log that shows no difference at all has the most need of trials.
        trust, errors = Doubt.of(model, today, at_most=True)
    advantage = trust * (q - usual[state])

    def listed(pairs: Ints, worth: Floats) -> list[Advice]:
        pairs = pairs[np.argsort(-worth[pairs], kind="stable")]
        reach = norm.ppf(0.975) * errors[pairs]
        ends = (
            each.tolist()
            for each in (advantage[pairs], advantage[pairs] - reach, advantage[pairs] + reach)
        )
        labels = space.states.at(state[pairs]), space.actions.at(space.pair_action[pairs])
        tries = counts.fit.tries[pairs].astype(int).tolist()
        return list(map(Advice, *labels, tries, map(Interval, *ends), worth[pairs].tolist()))

    parts = model.visits(model.behaviour) * (values - usual)
    parts *= gain / parts.sum() if gain * parts.sum() > 0 else 1
    changes = listed(choice.changed[choice.changed >= 0], parts[state])

    played = counts.per_state(weights * advantage)[state]
    behind, doubt = np.abs(advantage - played), errors
    with np.errstate(invalid="ignore", divide="ignore"):
        unit = np.nan_to_num(doubt * norm.pdf(behind / doubt) - behind * norm.sf(behind / doubt))
    worth = model.visits(choice.believed)[state] * unit * (weights < 1) * counts.is_known
    best = group_argmax(worth, space.pair_offsets)[~space.terminal]
    best = best[np.argsort(-worth[best], kind="stable")[:_TRIALS]]
    return changes, listed(
        best[worth[best] > 1e-3 * max(abs(gain), 1e-3 * abs(float(model.start @ values)))], worth
    )
