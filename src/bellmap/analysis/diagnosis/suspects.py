"""The usual mistakes, each as a reading of the table and an update rule, with how well it fits."""

import dataclasses
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.analysis.diagnosis.estimates import Estimates
from bellmap.analysis.diagnosis.fixed_points import fixed_point
from bellmap.analysis.diagnosis.likelihood import log_likelihoods
from bellmap.analysis.diagnosis.readings import Reading
from bellmap.analysis.diagnosis.targets import Backups, Targets, Update
from bellmap.analysis.diagnosis.visits import expected_visits
from bellmap.results.audit import Cause

# A sample of this many entries shows a mistake that is in all of them. Few pairs may end an
# episode, so some of those are added.
_SAMPLED_PAIRS = 400
_SAMPLED_ENDINGS = 50
_USUAL_GAMMAS = (0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 1.0)
_USUAL_EPSILONS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)
# A gamma or an epsilon that is read off the table is tried if most entries agree on it this well.
_AGREEMENT = 1e-3
_DECIMALS = 3
# Smaller factors on the rewards cannot be told from the effects of noise and of other mistakes.
_SMALLEST_REWARD_SCALE = 2
# An entry may be off its target by this share of its size, even where nothing is random.
_SLACK = 0.03
# It may also be off by this share of the mean distance that the entries have come.
_REMAINDER = 1e-3


@dataclass(frozen=True, eq=False)
class Suspect:
    """One account of how a table came about, fitted to a sample of its learned entries."""

    cause: Cause | None
    """It is None for Q-learning itself, and for the mistakes that have no name of their own."""
    reading: Reading
    update: Update
    backups: Backups
    targets: Targets
    scores: Floats
    """For each entry, its log-likelihood."""

    @cached_property
    def is_greedy(self) -> Flags:
        """For each entry, whether it is its state's highest. Those are updated the most."""
        estimates = self.backups.estimates
        states = estimates.truth.mdp.space.pair_state[self.backups.pairs]
        return np.asarray(self.backups.q == estimates.best_values[states])

    @cached_property
    def is_telling(self) -> Flags:
        """The greedy entries, or all if no greedy one was learned."""
        if self.is_greedy.any():
            return self.is_greedy
        return np.ones(len(self.is_greedy), bool)

    @cached_property
    def sizes(self) -> Floats:
        """For each entry, its distance from 0 or from its initial value, whichever is less."""
        q = self.backups.q
        return np.minimum(np.abs(q), np.abs(q - self.backups.estimates.initial))

    @cached_property
    def residuals(self) -> Floats:
        """For each entry, Q less its target."""
        return self.backups.q - self.targets.mean

    @cached_property
    def scatter(self) -> Floats:
        """For each entry, its distance from its target, in standard deviations of the target."""
        allowance = self.targets.deviation + _SLACK * self.sizes
        # An entry whose target is 0 never quite gets there from another initial value.
        allowance += _REMAINDER * self.size
        distance = np.abs(self.residuals)
        scatter = np.where(distance > 0, np.inf, 0.0)
        return np.asarray(np.divide(distance, allowance, out=scatter, where=allowance > 0))

    @cached_property
    def greedy_scatter(self) -> float:
        """The median `scatter` of the telling entries."""
        return float(np.median(self.scatter[self.is_telling]))

    @cached_property
    def overall_scatter(self) -> float:
        """The median `scatter` of all entries."""
        return float(np.median(self.scatter))

    @cached_property
    def share_behind(self) -> float:
        """The share of the entries that lie on the initial value's side of their targets."""
        towards_start = np.sign(self.backups.estimates.initial - self.targets.mean)
        return float(np.mean(np.sign(self.residuals) == towards_start))

    @cached_property
    def visits(self) -> Floats:
        """For each entry, how often an episode is likely to have played it."""
        return expected_visits(self.backups.estimates)[self.backups.pairs]

    @cached_property
    def typical_deviation(self) -> float:
        """The median standard deviation of the telling entries' targets."""
        return float(np.median(self.targets.deviation[self.is_telling]))

    @cached_property
    def size(self) -> float:
        """The mean distance of the entries from their initial value, or 1 if that is 0."""
        return float(np.abs(self.backups.q - self.backups.estimates.initial).mean()) or 1.0

    @cached_property
    def typical_distance(self) -> float:
        """The median of the `distances`, which must exist."""
        assert self.distances is not None
        return float(np.median(self.distances))

    @cached_property
    def solution(self) -> Floats | None:
        """For every pair, the value at which this update would settle, if there is one."""
        estimates = self.backups.estimates
        truth = estimates.truth
        scale = self.update.reward_scale
        if scale > 0 and self.update == Update(truth.mdp.gamma, reward_scale=scale):
            return scale * estimates.true_q
        return fixed_point(truth.mdp, self.update, estimates.initial)

    @cached_property
    def distances(self) -> Floats | None:
        """For each telling entry, its distance from the `solution`."""
        if self.solution is None:
            return None
        return np.abs(self.backups.q - self.solution[self.backups.pairs])[self.is_telling]


def fit_suspects(
    estimates: Estimates, reading: Reading, causes: Collection[Cause | None], span: float
) -> list[Suspect]:
    """Fit the updates that go with a reading, if they have one of `causes`.

    For the table as given, Q-learning itself comes first. There are none if nothing was learned.
    """
    pairs = _sample(estimates)
    if len(pairs) == 0:
        return []
    backups = Backups(estimates, pairs)
    updates = [pair for pair in _updates(backups, reading) if pair[0] in causes]
    if reading.kind == "as given":
        updates.insert(0, (None, Update(estimates.truth.mdp.gamma)))
    if not updates:
        return []

    all_targets = [backups.targets(update) for _, update in updates]
    scores = log_likelihoods(backups.q, estimates.initial, all_targets, span)
    suspects = []
    for index, (cause, update) in enumerate(updates):
        suspects.append(Suspect(cause, reading, update, backups, all_targets[index], scores[index]))
    return suspects


def _sample(estimates: Estimates) -> Ints:
    """Return the learned pairs that an episode can reach, or a fixed sample of them."""
    pairs = np.flatnonzero(estimates.compared)
    if len(pairs) <= _SAMPLED_PAIRS:
        return pairs
    shuffled = np.random.default_rng(0).permutation(pairs)
    endings = shuffled[estimates.truth.mdp.dynamics.ending[shuffled] > 0]
    return np.union1d(shuffled[:_SAMPLED_PAIRS], endings[:_SAMPLED_ENDINGS])


def _updates(backups: Backups, reading: Reading) -> Iterator[tuple[Cause | None, Update]]:
    """Yield the faulty updates that are tried on a reading, each with its cause."""
    mdp = backups.estimates.truth.mdp
    sound = Update(mdp.gamma)
    if reading.cause is not None:
        yield reading.cause, sound
    if mdp.horizon is not None:
        # The table holds one stage, and not the values that its updates read.
        return
    if reading.kind == "as given":
        yield from _faulty_updates(backups, sound)
        yield "negated", dataclasses.replace(sound, reward_scale=-1)
    if reading.kind == "negated" and mdp.objective.minimize:
        # With both signs turned, this is the maximum over costs, in place of the minimum.
        yield "negated", dataclasses.replace(sound, reward_scale=-1)


def _faulty_updates(backups: Backups, sound: Update) -> Iterator[tuple[Cause | None, Update]]:
    mdp = backups.estimates.truth.mdp
    implied_gammas = _implied(backups, Update(0.0), Update(1.0))
    for gamma in dict.fromkeys([*_USUAL_GAMMAS, *implied_gammas]):
        if gamma != round(sound.gamma, _DECIMALS):
            yield "gamma", Update(gamma)

    by_mean = dataclasses.replace(sound, epsilon=1.0)
    yield "mean-for-max", by_mean
    for epsilon in dict.fromkeys([*_USUAL_EPSILONS, *_implied(backups, sound, by_mean)]):
        if 0 < epsilon < 1:
            yield "on-policy", dataclasses.replace(sound, epsilon=epsilon, samples_action=True)

    if backups.is_random:
        if mdp.layout is not None:
            yield "no-slip", dataclasses.replace(sound, outcomes="intended")
        yield "no-slip", dataclasses.replace(sound, outcomes="likeliest")
    if backups.can_end:
        yield "past-the-end", dataclasses.replace(sound, after_end="last state")
        yield "past-the-end", dataclasses.replace(sound, after_end="first state")

    yield None, dataclasses.replace(sound, takes_argmax=True)
    scale = _reward_scale(backups)
    if scale >= _SMALLEST_REWARD_SCALE:
        yield None, dataclasses.replace(sound, reward_scale=scale)


def _implied(backups: Backups, at_zero: Update, at_one: Update) -> list[float]:
    """Return the parameter from 0 to 1 on which many entries agree, if there is one.

    The target is linear in gamma and in epsilon, so each entry can be solved for it.
    """
    lowest = backups.targets(at_zero).mean
    slopes = backups.targets(at_one).mean - lowest
    depends = np.abs(slopes) > _AGREEMENT * np.abs(backups.q)
    parameters = (backups.q - lowest)[depends] / slopes[depends]
    values, counts = np.unique(parameters.round(_DECIMALS), return_counts=True)
    if len(counts) == 0 or counts.max() < max(2, len(parameters) / 3):
        return []
    value = float(values[counts.argmax()])
    return [value] if 0 < value < 1 else []


def _reward_scale(backups: Backups) -> float:
    """Return the median ratio of the entries to their true values, to two digits."""
    true_q = backups.estimates.true_q[backups.pairs]
    is_large = np.abs(true_q) > np.abs(true_q).max() / 10
    if not is_large.any():
        return 1.0
    return float(f"{np.median(backups.q[is_large] / true_q[is_large]):.2g}")
