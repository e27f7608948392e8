"""Measuring the gain of advice on steps that had no part in choosing it.

A policy's true value is its fitted one, plus the sum over pairs of visits x the mean Bellman
residual of new steps (the doubly robust estimator; Jiang and Li 2016). One step adds

    correction = d(s) pi(a | s) / n(s, a) x (r + gamma V(next state) - V(s))

A policy that was chosen on the log has flattering residuals in it. So the steps are dealt into K
folds, and each fold grades the policy that the other folds choose (cross-fitting; Kallus and Uehara
2020). V and d are then those of the shrunk policy in the other folds' model, and n counts the whole
log. With x = the policy's correction - the behaviour's correction for a held-out step:

    gain     = sum over folds of (start . (V - V of the behaviour) / K + sum of the fold's x)
    variance = sum over all steps of x^2

The variance is that simple because steps are independent, given their state and action.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.progress import Progress
from bellmap.offline.estimates import EmpiricalModel, FittedOutcomes
from bellmap.offline.safe_policy import MARGINS, CandidatePolicy, safe_policies

# The folds' policies share most of their data, so their errors do not average out in full. This
# factor on the variance was set on simulated logs.
SHARED_DATA_FACTOR = 1.6
# With more folds, their policies are more like that of the whole log, but each fold costs a search.
_N_FOLDS = 10
# The steps are dealt up to this many times and the results averaged, so that the seed matters less.
_MAX_SPLITS = 4
# To save time, a large log is dealt less often: only as often as its outcomes go into this number.
_OUTCOME_BUDGET = 400_000
# A state whose steps are all held out keeps this share of them, so that it still has a value.
_TRACE = 1e-12
# A fold's solves may be this rough, since the held-out residuals make up for what they leave.
_FOLD_RTOL = 3e-3
# A margin narrower than the first needs a gain of this many standard errors: a one-sided 5% test.
_ONE_SIDED_ERRORS = 1.645


class HeldOutGain(NamedTuple):
    """The gain of choosing with one margin on some steps, as measured on the others."""

    gain: float
    variance: float
    """The variance of the gain, before `SHARED_DATA_FACTOR` is applied."""
    margin: float


def cross_fit(
    model: EmpiricalModel, behaviour_values: Floats, seed: int, progress: Progress
) -> HeldOutGain:
    """Measure the gain of each margin, and return that whose lower confidence bound is highest.

    If no bound is above 0, return the gain of the first margin, which is the most cautious.
    """
    random = np.random.default_rng(seed)
    affordable_splits = _OUTCOME_BUDGET // len(model.counts)
    n_splits = min(max(affordable_splits, 1), _MAX_SPLITS)

    gains = np.zeros(len(MARGINS))
    variances = np.zeros(len(MARGINS))
    for split in range(n_splits):
        for fold, fold_counts in enumerate(_deal_folds(model.outcomes, random)):
            fold_gains, fold_variances = _grade_fold(model, behaviour_values, fold_counts)
            gains += fold_gains
            variances += fold_variances
            progress.update((split + (fold + 1) / _N_FOLDS) / n_splits)
    gains /= n_splits
    variances /= n_splits

    lower_bounds = gains - _ONE_SIDED_ERRORS * np.sqrt(SHARED_DATA_FACTOR * variances)
    best = 0
    if lower_bounds.max() > 0:
        best = int(lower_bounds.argmax())
    return HeldOutGain(
        gain=float(gains[best]), variance=float(variances[best]), margin=MARGINS[best]
    )


def _deal_folds(outcomes: FittedOutcomes, random: np.random.Generator) -> Iterator[Ints]:
    """Deal the steps into folds at random, and yield how many of each outcome a fold holds.

    There is one draw for each signature, so that draws stay with their outcomes under any labels.
    """
    signature = outcomes.signatures.outcomes
    undealt = np.zeros(signature.max() + 1, np.int64)
    undealt[signature] = outcomes.times_seen
    for folds_to_fill in range(_N_FOLDS, 0, -1):
        dealt = random.binomial(undealt, 1 / folds_to_fill)
        undealt -= dealt
        yield dealt[signature]


def _grade_fold(
    model: EmpiricalModel, behaviour_values: Floats, fold_counts: Ints
) -> tuple[Floats, Floats]:
    """Return what one fold adds to the gain and to its variance, each with a number per margin."""
    training, held_out = _hold_out(model, fold_counts)
    baseline = CandidatePolicy.unchanged(training)
    baseline_values = training.values(training.behaviour, behaviour_values, rtol=_FOLD_RTOL)
    baseline_corrections = _corrections(model, training, baseline, baseline_values)

    gains = np.zeros(len(MARGINS))
    variances = np.zeros(len(MARGINS))
    for index, policy in enumerate(safe_policies(training, baseline_values)):
        if not policy.is_changed.any():
            continue
        values = training.values(policy.shrunk_weights, baseline_values, rtol=_FOLD_RTOL)
        fitted_gain = model.start @ (values - baseline_values)
        gain_corrections = _corrections(model, training, policy, values) - baseline_corrections
        gains[index] = fitted_gain / _N_FOLDS + held_out @ gain_corrections
        variances[index] = held_out @ gain_corrections**2
    return gains, variances


def _hold_out(model: EmpiricalModel, held_out: Ints) -> tuple[EmpiricalModel, Ints]:
    """Return the model without some steps, and how many of each outcome were in fact held out.

    At gamma 1, a state keeps its steps if it would otherwise have no way to an ending.
    """
    outcomes = model.outcomes
    while True:
        training_counts = np.maximum(model.counts - held_out, _TRACE * model.counts)
        training = EmpiricalModel(outcomes, training_counts, model.start)
        is_endless = training.endless_states(training.behaviour)
        must_keep = is_endless[outcomes.space.pair_state][outcomes.pair]
        if not held_out[must_keep].any():
            return training, held_out
        held_out = np.where(must_keep, 0, held_out)


def _corrections(
    model: EmpiricalModel, training: EmpiricalModel, policy: CandidatePolicy, values: Floats
) -> Floats:
    """Return for each outcome what one held-out step of it adds to a policy's fitted value.

    The `policy` and its `values` come from the `training` model. Where the policy keeps the
    behaviour, pi(a | s) / n(s, a) is 1 / n(s), since every logged step there is a sample of it.
    """
    outcomes = model.outcomes
    pair_state = outcomes.space.pair_state
    is_changed = policy.is_changed[pair_state]
    visits = training.visits(policy.shrunk_weights, _FOLD_RTOL)[pair_state]
    plays = np.where(is_changed, visits * policy.weights, visits)
    n_samples = np.where(is_changed, model.tries, model.decisions[pair_state])
    plays_per_step = plays / np.maximum(n_samples, 1)
    residuals = outcomes.targets(values) - values[pair_state][outcomes.pair]
    return np.asarray(plays_per_step[outcomes.pair] * residuals)
