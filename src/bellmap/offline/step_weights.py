"""How much each row of a log counts, so that endings count as often as they truly occur.

`censoring_weights` makes up for the steps whose outcomes a cut hides. `discounted_weights` adjusts
those weights if histories end at a limit, and `as_whole_steps` then gathers fractions of steps.
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.log_rows import LogRows
from bellmap.offline.stops import Stops
from bellmap.sources.table.cells import BLANK

# The floor of gamma^t. It keeps a late step from vanishing, and is too small to move an estimate.
_MIN_WEIGHT = 1e-9
# Running sums of weights are rounded to this many decimals, which is coarser than their errors.
_SUM_DECIMALS = 6


def censoring_weights(rows: LogRows, stops: Stops, ended: Flags) -> Floats:
    """Return each row's weight, which is 0 for a step whose outcome is not known.

    A step that goes on is of use only if the log shows its next state, but one that ends always
    is. So an ending counts by the chance that its step would have been of use had it gone on
    (inverse probability of censoring weighting; Robins and Rotnitzky 1992).

    That chance is 0 at the length or the date where the record is cut. Elsewhere it is
    known / (known + unknown) among the steps of the same state and action that went on. The share
    of endings is then ended / (ended + known + unknown), as if no row had been left out. No weight
    is above 1, so weights never claim more evidence than there is.
    """
    is_unknown = rows.is_step & ~ended & (rows.next_state == BLANK)
    is_known = rows.is_step & ~ended & ~is_unknown

    # The record is cut past the last length or time at which any step is seen to go on.
    is_seen_to_go_on = is_known & ~rows.reaches_terminal
    is_at_cut = np.zeros(len(ended), bool)
    for readings in (stops.step_number.astype(np.float64), stops.time):
        last_reading = readings[is_seen_to_go_on].max(initial=-np.inf)
        is_beyond = rows.is_step & (readings > last_reading)
        if is_unknown[is_beyond].any():
            is_at_cut |= is_beyond

    n_known = rows.count_by_pair(is_known & ~is_at_cut)
    n_unknown = rows.count_by_pair(is_unknown & ~is_at_cut)
    chance_of_use = np.where(n_unknown > 0, n_known / np.maximum(n_known + n_unknown, 1), 1)
    weights = np.where(ended, chance_of_use[rows.pair], 1.0)
    weights[is_unknown | is_at_cut] = 0
    return weights


def discounted_weights(rows: LogRows, step_number: Ints, weights: Floats, gamma: float) -> Floats:
    """Weigh step t by gamma^t, for histories that end at a limit which their states do not show.

    Plain counts would spread that ending over all steps, and so bring it too early. With these
    weights the counts satisfy the flow equations of the discounted occupancy (Puterman 1994,
    section 6.9), so the fitted value of the logged behaviour is its mean discounted return. Only
    the ratios within a state matter, so each state's earliest step keeps the weight 1.
    """
    is_counted = weights > 0
    earliest_step = np.full(len(rows.states), step_number.max())
    np.minimum.at(earliest_step, rows.state[is_counted], step_number[is_counted])
    delay = np.maximum(step_number - earliest_step[rows.state], 0)
    discounted = weights * np.maximum(gamma**delay, _MIN_WEIGHT)

    # A pair whose weights sum to less than 1 is scaled up, since it was tried once at least.
    tries = np.bincount(rows.pair, weights=discounted)
    divisors = np.clip(tries, _MIN_WEIGHT, 1)
    return np.asarray(discounted / divisors[rows.pair])


def as_whole_steps(rows: LogRows, ended: Flags, weights: Floats) -> Floats:
    """Move the weight of each outcome to as many of its rows as it amounts to.

    The estimates deal whole steps into folds, so ten rows of weight 0.5 must become five of weight
    1. Those are taken evenly from the rows in the order of their amounts (systematic sampling),
    which neither labels nor the order of the file can change. Each outcome keeps its total weight.
    Here an outcome is a pair with a next state or an ending, whatever it pays.
    """
    counted_rows = np.flatnonzero(weights > 0)
    if (weights[counted_rows] == 1).all():
        return weights

    # Adding 1 makes room for an ending, whose next state is BLANK, or -1.
    next_state = np.where(ended, BLANK, rows.next_state)[counted_rows]
    outcome_keys = rows.pair[counted_rows] * np.int64(len(rows.states) + 1) + next_state + 1
    # The last key of `lexsort` counts most.
    amounts = (column[counted_rows] for column in rows.amounts.values())
    order = np.lexsort([weights[counted_rows], *amounts, outcome_keys])
    counted_rows = counted_rows[order]
    _, first_rows, outcome = np.unique(outcome_keys[order], return_index=True, return_inverse=True)

    whole_weights = np.zeros(len(weights))
    whole_weights[counted_rows] = _sample_systematically(weights[counted_rows], outcome, first_rows)
    return whole_weights


def _sample_systematically(weights: Floats, outcome: Ints, first_rows: Ints) -> Floats:
    """Return new weights for rows that are sorted by `outcome`, each starting at its `first_rows`.

    A row is taken whenever the running sum of its outcome's weights passes 0.5, 1.5, 2.5 and so on.
    The rows taken share the outcome's total. If that is below 0.5, all keep their weights.
    """
    running_sum = np.cumsum(weights)
    sum_before_outcome = (running_sum - weights)[first_rows]
    # Rounding first keeps the sums of other outcomes from tipping an exact half.
    running_sum = np.round(running_sum - sum_before_outcome[outcome], _SUM_DECIMALS)
    n_taken_so_far = np.floor(running_sum + 0.5)
    n_taken_before = np.append(0, n_taken_so_far[:-1])
    n_taken_before[first_rows] = 0
    times_taken = n_taken_so_far - n_taken_before

    outcome_weight = np.bincount(outcome, weights=weights)[outcome]
    outcome_taken = np.bincount(outcome, weights=times_taken)[outcome]
    shares = times_taken * outcome_weight / np.maximum(outcome_taken, 1)
    return np.where(outcome_taken > 0, shares, weights)
