"""How large a loss, too rare to have shown in a log, would cancel a policy's gain.

An event with the chance p = 1 - 0.05^(1/n), or about 3 / n, is missing from n tries one time in
twenty (the rule of three; Hanley and Lippman-Hand 1983). If the policy plays the pair d more times
than today's practice does, in discounted plays, then a loss of gain / (d p) cancels the gain. The
pair for which that loss is smallest is the one that the gain relies on most.
"""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.offline.estimates import EmpiricalModel
from bellmap.results.improvement import RareLoss

# One time in twenty, to match the 95% intervals.
_CHANCE_OF_NOT_SHOWING = 0.05
# Fewer extra plays than this are rounding.
_NEGLIGIBLE_PLAYS = 1e-9


def cancelling_loss(model: EmpiricalModel, weights: Floats, gain: float) -> RareLoss | None:
    """Return the smallest such loss for a policy, or None if it has no gain to cancel."""
    outcomes = model.outcomes
    space = outcomes.space
    plays = model.visits(weights)[space.pair_state] * weights
    behaviour_plays = model.visits(model.behaviour)[space.pair_state] * model.behaviour
    extra_plays = np.where(outcomes.is_tried, plays - behaviour_plays, 0.0)
    if gain <= 0 or extra_plays.max() <= _NEGLIGIBLE_PLAYS:
        return None

    chances = 1 - _CHANCE_OF_NOT_SHOWING ** (1 / np.maximum(model.tries, 1))
    extra_events = extra_plays * chances
    pair = int(outcomes.rank_pairs(extra_events)[0])
    return RareLoss(
        state=space.states[space.pair_state[pair]],
        action=space.actions[space.pair_action[pair]],
        tries=int(model.tries[pair]),
        chance=float(chances[pair]),
        size=float(gain / extra_events[pair]),
    )
