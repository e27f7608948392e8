"""How much of each advantage that a log shows is to be believed.

This is empirical Bayes (Efron and Morris 1975). True advantages over the behaviour are taken to
scatter around 0 with a variance tau^2, which is estimated from the whole log. A pair's mean target
has the sampling variance v(s, a), which is the variance of one target divided by its tries. An
apparent advantage A is then believed to be k A, give or take sqrt(k Var A), where

    k     = min(tau^2 / (tau^2 + v(s, a)), n / (n + 1)), for a pair with n tries
    Var A = sum of b(a' | s)^2 v(s, a') + (1 - 2 b(a | s)) v(s, a)

The second line follows from A = Q(s, a) - sum of b(a' | s) Q(s, a'), with independent errors in Q.
If the log shows no more differences between actions than chance would, tau^2 and every k are 0.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.offline.estimates import EmpiricalModel

# `_prior_variance` tests twice whether actions differ. Its second test is a second chance of a
# false alarm, so it needs this many standard errors where the first needs one.
_SECOND_TEST_ERRORS = 3
# This keeps 0 / 0 out of a log without any variance.
_TINY_VARIANCE = 1e-300


class Shrinkage(NamedTuple):
    """Per pair: what its apparent advantage is to be taken for."""

    factor: Floats
    """The share k of it that is believed."""
    standard_error: Floats
    """The standard error of the shrunk advantage."""

    @classmethod
    def of(cls, model: EmpiricalModel, values: Floats, optimistic: bool = False) -> "Shrinkage":
        """Return the shrinkage of the advantages that follow from the behaviour's `values`.

        If `optimistic`, a tau^2 that cannot be told from 0 is taken to be its own standard error.
        """
        outcomes = model.outcomes
        behaviour = model.behaviour
        tries = model.tries
        prior_variance = _prior_variance(model, values, optimistic)
        mean_variance = model.target_variance(values).smoothed / np.maximum(tries, 1)

        factor = prior_variance / np.maximum(prior_variance + mean_variance, _TINY_VARIANCE)
        # Cap k below 1, so that tries that only happened to be identical are not fully believed.
        factor = np.minimum(factor, tries / (tries + 1))

        baseline_variance = outcomes.sum_by_state(behaviour**2 * mean_variance)
        advantage_variance = baseline_variance[outcomes.space.pair_state]
        advantage_variance += (1 - 2 * behaviour) * mean_variance
        standard_error = np.sqrt(factor * np.maximum(advantage_variance, 0))
        return cls(factor=factor, standard_error=standard_error)


def _prior_variance(model: EmpiricalModel, values: Floats, optimistic: bool) -> float:
    """Estimate tau^2, the variance of the true advantages, as 0 if it is within its standard error.

    The noise of a few states can hide what the others show plainly. So before tau^2 is taken as 0,
    a second test weights the states by their precision (DerSimonian and Laird 1986).
    """
    outcomes = model.outcomes
    advantages = model.advantages(values)
    variances = model.target_variance(values, allow_for_tails=False).smoothed

    equal_weights = np.ones(len(advantages))
    estimate, error = _analyse_variance(model, advantages, variances, equal_weights)
    if estimate > error:
        return estimate

    state_variance = outcomes.sum_by_state(model.behaviour * variances)[outcomes.space.pair_state]
    precision = np.zeros(len(advantages))
    np.divide(1, state_variance, out=precision, where=state_variance > 0)
    weighted_estimate, weighted_error = _analyse_variance(model, advantages, variances, precision)
    if weighted_estimate > _SECOND_TEST_ERRORS * weighted_error:
        return weighted_estimate
    return error if optimistic else 0.0


def _analyse_variance(
    model: EmpiricalModel, advantages: Floats, variances: Floats, pair_weights: Floats
) -> tuple[float, float]:
    """Return tau^2 by a weighted analysis of variance, and its standard error if it is truly 0.

    For pairs with the weight w, n tries, the share b, the advantage A and the target variance u:

        tau^2   = (sum of w n A^2 - sum of w u (1 - b)) / sum of w n (1 - b)
        error = sqrt(2 sum of (w u)^2 (1 - b))        / sum of w n (1 - b)

    The sum that is subtracted is what the first sum comes to by chance alone.
    """
    weighted_tries = pair_weights * model.tries
    weighted_variances = pair_weights * variances
    other_actions_share = 1 - model.behaviour

    squares_between = weighted_tries @ advantages**2
    squares_by_chance = np.where(model.tries > 0, weighted_variances * other_actions_share, 0.0)
    error_of_squares = np.sqrt((2 * weighted_variances) @ squares_by_chance)
    effective_tries = float(weighted_tries @ other_actions_share)
    if effective_tries == 0:
        effective_tries = 1
    estimate = (squares_between - squares_by_chance.sum()) / effective_tries
    return float(estimate), float(error_of_squares / effective_tries)
