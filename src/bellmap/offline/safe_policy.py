"""Leaving the logged behaviour only where the evidence supports it.

An action's advantage A over the behaviour b is seen with a standard error se. If true advantages
have the variance t^2, which the whole log shows, then it is believed to be k A, give or take
sqrt(k) se, where k = t^2 / (t^2 + se^2) (empirical Bayes; Efron and Morris 1975). So an action
counts as the mixture k a + (1 - k) b, less a margin. Policy iteration then chooses in each state
between those and b, the baseline of SPIBB (Laroche, Trichelair and Tachet des Combes 2019).
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.estimates import EmpiricalModel

# By how many standard errors a change must be ahead. Held-out steps pick one of these.
MARGINS = 1.0, 0.6, 0.3
# A second look at whether actions differ needs this many standard errors.
_PLAINLY = 3
# Among many states a few always still change, so stop once a round adds this share of the gains.
_MOST_ROUNDS, _MANY_STATES, _SETTLED = 30, 200, 0.03


class CandidatePolicy(NamedTuple):
    """A policy that keeps to the behaviour, but for some states."""

    changed: Ints
    """Per state: the pair to play instead, or the likeliest of several; or -1."""
    weights: Floats
    believed: Floats
    """The mixture with the behaviour that the policy is believed to be worth as much as."""


class Shrinkage(NamedTuple):
    """Per pair: what its advantage in the log is to be taken for."""

    trust: Floats
    """The share k of it that is believed."""
    error: Floats
    """The standard error of the belief."""

    @classmethod
    def of(cls, model: EmpiricalModel, values: Floats, at_most: bool = False) -> "Shrinkage":
        """Estimate t^2 by the analysis of variance; as 0 if that is within its standard error.

        The noise of a few states can hide what the others show plainly, so before t^2 is taken as
        0, the states are weighted by their precision (DerSimonian and Laird 1986). With
        `at_most`, an estimate of 0 gives way to its standard error.
        """
        counts, behaviour, tries = model.counts, model.behaviour, model.tries
        state, q, variance = (
            counts.space.pair_state,
            model.q_values(values),
            model.spread(values)[1],
        )
        advantages = q - counts.per_state(behaviour * q)[state]
        usual = model.spread(values, wary=False)[1]
        true, noise = _variance_of_advantages(model, advantages, usual, np.ones(len(q)))
        if true <= noise:
            true = noise if at_most else 0.0
            state_variance = counts.per_state(behaviour * usual)[state]
            precision = np.divide(1, state_variance, np.zeros(len(q)), where=state_variance > 0)
            weighted, noise = _variance_of_advantages(model, advantages, usual, precision)
            if weighted > _PLAINLY * noise:
                true = weighted
        own = variance / np.maximum(tries, 1)
        errors = counts.per_state(behaviour**2 * own)[state] + (1 - 2 * behaviour) * own
        # One try in reserve keeps a loop that the log happened not to leave from looking certain.
        trust = np.minimum(true / np.maximum(true + own, 1e-300), tries / (tries + 1))
        return cls(trust, np.sqrt(trust * np.maximum(errors, 0)))


def _variance_of_advantages(
    model: EmpiricalModel, advantages: Floats, variances: Floats, weights: Floats
) -> tuple[float, float]:
    """Return t^2 by a weighted analysis of variance, and its standard error if it is truly 0."""
    tries = model.tries
    others = 1 - model.behaviour
    by_chance = weights * variances * others * (tries > 0)
    between = (weights * tries) @ advantages**2
    noise = np.sqrt(2 * (weights * variances) @ by_chance)
    size = (weights * tries) @ others or 1
    return float((between - by_chance.sum()) / size), float(noise / size)


def keeping(
    model: EmpiricalModel, changed: Ints, is_advised: Flags, trust: Floats
) -> CandidatePolicy:
    """Return the behaviour of `model`, but for even shares of the advised pairs where `changed`."""
    state = model.counts.space.pair_state
    n_advised = model.counts.per_state(is_advised.astype(np.float64))
    advised = is_advised / np.maximum(n_advised, 1)[state]
    weights = np.where(changed[state] < 0, model.behaviour, advised)
    share = np.append(trust, 0)[changed][state]
    return CandidatePolicy(changed, weights, share * weights + (1 - share) * model.behaviour)


def unchanged(model: EmpiricalModel) -> CandidatePolicy:
    """Return the behaviour itself."""
    return CandidatePolicy(np.full(len(model.start), -1), model.behaviour, model.behaviour)


def safe_choices(
    model: EmpiricalModel, today: Floats, margins: Iterable[float]
) -> Iterator[CandidatePolicy]:
    """Improve on the behaviour, whose values are `today`, with each of some falling margins."""
    counts, space, (trust, errors) = model.counts, model.counts.space, Shrinkage.of(model, today)
    choice, values, least = unchanged(model), today, 1e-6 * (np.abs(today).max() or 1.0)
    for margin in margins:
        error = margin * np.append(errors, 0)
        for _ in range(_MOST_ROUNDS):
            q = model.q_values(values)
            advantages = q - counts.per_state(model.behaviour * q)[space.pair_state]
            bounds = np.append(trust * advantages, 0) - error
            best = counts.best_pairs(bounds[:-1])
            best[bounds[best] <= least] = -1
            changed = np.where(bounds[best] > bounds[choice.changed] + least, best, choice.changed)
            # Actions with the same evidence share the advice, since only their labels differ.
            is_advised = counts.are_tied(bounds[:-1], bounds[changed][space.pair_state])
            improved = keeping(model, changed, is_advised, trust)
            if np.array_equal(improved.weights, choice.weights):
                break
            step = (bounds[changed] - bounds[choice.changed]).sum()
            choice = improved
            values = model.values(choice.believed, values, error[changed], accuracy=0.02)
            if len(values) > _MANY_STATES and step < _SETTLED * bounds[changed].sum():
                break
        yield _ending(model, choice, trust)


def _ending(model: EmpiricalModel, choice: CandidatePolicy, trust: Floats) -> CandidatePolicy:
    """At gamma 1, take back any advice that leads into a loop which the log never left."""
    while (stuck := model.endless(choice.weights) & (choice.changed >= 0)).any():
        choice = keeping(model, np.where(stuck, -1, choice.changed), choice.weights > 0, trust)
    return choice
