"""How much each row of a log counts, so that endings count as often as they truly occur."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.endings import Logged
from bellmap.offline.stops import Stops
from bellmap.sources.table.cells import BLANK

_LEAST_WEIGHT = 1e-9


def censoring_weights(log: Logged, stops: Stops, ended: Flags) -> Floats:
    """Return each row's weight, which is 0 for a step whose outcome is not known.

    A step that goes on is of use only if the log shows its next state, but one that ends always
    is. So an ending counts by the chance that its step would have been of use had it gone on
    (inverse probability of censoring weighting; Robins and Rotnitzky 1992).

    That chance is 0 at the length or the date where the record is cut. Elsewhere it is
    known / (known + unknown) among the steps of the same state and action that went on. The share
    of endings is then ended / (ended + known + unknown), as if no row had been left out. No weight
    is above 1, so weights never claim more evidence than there is.
    """
    is_unknown = log.is_step & ~ended & (log.next_state == BLANK)
    is_known = log.is_step & ~ended & ~is_unknown
    goes_on = is_known & ~log.reaches_terminal
    is_at_cut = np.zeros(len(ended), bool)
    for readings in (stops.position.astype(np.float64), stops.time):
        is_beyond = log.is_step & (readings > readings[goes_on].max(initial=-np.inf))
        if is_unknown[is_beyond].any():
            is_at_cut |= is_beyond

    known = np.bincount(log.pair, is_known & ~is_at_cut)
    unknown = np.bincount(log.pair, is_unknown & ~is_at_cut)
    chance_of_use = np.where(unknown > 0, known / np.maximum(known + unknown, 1), 1)
    weights = np.where(ended, chance_of_use[log.pair], 1.0)
    weights[is_unknown | is_at_cut] = 0
    return weights


def discounted_weights(log: Logged, position: Ints, weights: Floats, gamma: float) -> Floats:
    """Weigh step t by gamma^t, for histories that end at a limit which their states do not show.

    Plain counts would spread that ending over all steps, and so bring it too early. With these
    weights the counts satisfy the flow equations of the discounted occupancy (Puterman 1994,
    section 6.9), so the fitted value of the logged behaviour is its mean discounted return. Only
    the ratios within a state matter, so each state's earliest step keeps the weight 1.
    """
    earliest = np.full(len(log.states), position.max())
    np.minimum.at(earliest, log.state[weights > 0], position[weights > 0])
    delay = np.maximum(position - earliest[log.state], 0)
    discounted = weights * np.maximum(gamma**delay, _LEAST_WEIGHT)
    # A pair that was tried counts as one try at least.
    tries = np.bincount(log.pair, discounted)
    return np.asarray(discounted / np.clip(tries, _LEAST_WEIGHT, 1)[log.pair])


def as_whole_steps(log: Logged, ended: Flags, weights: Floats) -> Floats:
    """Move the weight of each outcome to as many of its rows as it amounts to.

    The estimates deal whole steps into folds, so ten rows of weight 0.5 must become five of weight
    1. Those are taken evenly from the rows in the order of their amounts (systematic sampling),
    which neither labels nor the order of the file can change. Each outcome keeps its total weight.
    """
    rows = np.flatnonzero(weights > 0)
    if (weights[rows] == 1).all():
        return weights
    reached = np.where(ended, BLANK, log.next_state)[rows]
    keys = log.pair[rows] * np.int64(len(log.states) + 1) + reached + 1
    order = np.lexsort([weights[rows], *(part[rows] for part in log.amounts.values()), keys])
    rows = rows[order]
    _, first, outcome = np.unique(keys[order], return_index=True, return_inverse=True)

    sums = np.cumsum(weights[rows])
    sums_before = sums - weights[rows]
    # Rounding first keeps the sums of other outcomes from tipping an exact half.
    after = np.floor(np.round(sums - sums_before[first][outcome], 6) + 0.5)
    before = np.append(0, after[:-1])
    before[first] = 0
    total = np.bincount(outcome, weights[rows])[outcome]
    taken = np.bincount(outcome, after - before)[outcome]

    whole = np.zeros(len(weights))
    whole[rows] = np.where(
        taken > 0, (after - before) * total / np.maximum(taken, 1), weights[rows]
    )
    return whole
