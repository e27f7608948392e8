"""What a policy from a log is truly worth, with intervals.

A policy's true value is its fitted one, plus the sum over pairs of visits x the mean Bellman
residual r + gamma V(next) - V(s) of new steps (the doubly robust estimator; Jiang and Li 2016). A
policy that was chosen on the log has flattering residuals in it, so each tenth of the steps grades
the policy that the rest would choose (cross-fitting; Kallus and Uehara 2020). Given the state and
the action, steps are independent, so the variance is the sum of each one's squared influence.

Where values are skewed, a log that looks tame has both a low estimate and a low standard error. So
each end of a value's interval allows for the standard error that would hold if that end were the
truth, as a score interval does (Wilson 1927). The log is tilted towards that end in the least
favourable direction, which is that of the steps' influence (DiCiccio and Romano 1990).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bellmap._util.arrays import Floats, Ints
from bellmap._util.progress import Progress
from bellmap.offline.estimates import EmpiricalModel, FittedOutcomes
from bellmap.offline.safe_policy import MARGINS, CandidatePolicy, safe_choices, unchanged
from bellmap.results.intervals import Interval

_FOLDS, _MOST_SPLITS, _WORK = 10, 4, 400_000
# A state whose steps are all held out keeps this trace of them, so that it still has a value.
_TRACE = 1e-12
# The residuals of held-out steps make up for what a fold's own solves leave.
_ROUGH = 3e-3
# The folds' choices share most of their data, so their errors do not average out in full. This
# factor on the variance was set on simulated logs.
_SHARED_DATA = 1.6
# A narrower margin than the first needs a gain of this many standard errors.
_SURE = 1.645
# A 95% interval reaches this many standard errors, if they are known.
_NORMAL = 1.96
# A spread of this share of the largest value is only the rounding of the solves.
_ROUNDING = 1e-7


class PolicyIntervals(NamedTuple):
    """From the start, with rewards signed to maximise."""

    value: Interval
    current: Interval
    gain: Interval


class HeldOutGain(NamedTuple):
    """The gain of choosing with some margin on some steps, as measured on the others."""

    gain: float
    variance: float
    margin: float


def cross_fitted(
    model: EmpiricalModel, today: Floats, seed: int, progress: Progress
) -> HeldOutGain:
    """Let each fold grade the choices of the rest; return the margin whose gain is the surest."""
    counts, random = model.counts, np.random.default_rng(seed)
    splits, sums = min(max(_WORK // len(counts.seen), 1), _MOST_SPLITS), np.zeros((len(MARGINS), 2))
    for split in range(splits):
        for fold, held in enumerate(_folds(counts, random)):
            sums += _graded_fold(model, today, *_without(model, held))
            progress.update((split + (fold + 1) / _FOLDS) / splits)
    gains, variances = sums.T / splits
    lower = gains - _SURE * np.sqrt(_SHARED_DATA * variances)
    best = int(lower.argmax()) if lower.max() > 0 else 0
    return HeldOutGain(float(gains[best]), float(variances[best]), MARGINS[best])


def _folds(counts: FittedOutcomes, random: np.random.Generator) -> Iterator[Ints]:
    """Deal the steps into folds at random, and yield how many of each outcome a fold holds.

    The draws go by signature, so that they stay with their outcomes under any labels.
    """
    signature = counts.signatures.outcomes
    left = np.zeros(signature.max() + 1, np.int64)
    left[signature] = counts.times_seen
    for fold in range(_FOLDS):
        held = random.binomial(left, 1 / (_FOLDS - fold))
        left -= held
        yield held[signature]


def _graded_fold(model: EmpiricalModel, today: Floats, rest: EmpiricalModel, held: Ints) -> Floats:
    """Return, for each margin, what the `held` steps add to the gain and to its variance."""
    usual, found = rest.values(rest.behaviour, today, accuracy=_ROUGH), np.zeros((len(MARGINS), 2))
    kept = _held_out(model, rest, unchanged(rest), usual)
    for at, choice in enumerate(safe_choices(rest, usual, MARGINS)):
        if (choice.changed >= 0).any():
            values = rest.values(choice.believed, usual, accuracy=_ROUGH)
            influence = _held_out(model, rest, choice, values) - kept
            found[at] = (
                model.start @ (values - usual) / _FOLDS + held @ influence,
                held @ influence**2,
            )
    return found


def _without(model: EmpiricalModel, held: Ints) -> tuple[EmpiricalModel, Ints]:
    """Hold some steps out, but for those of states that would be left with no way to an ending."""
    counts = model.counts
    while True:
        rest = EmpiricalModel(
            counts, np.maximum(counts.seen - held, _TRACE * counts.seen), model.start
        )
        stuck = rest.endless(rest.behaviour)[counts.space.pair_state][counts.pair]
        if not held[stuck].any():
            return rest, held
        held = held * ~stuck


def _held_out(
    model: EmpiricalModel, rest: EmpiricalModel, choice: CandidatePolicy, values: Floats
) -> Floats:
    """Return what each outcome adds to the value of a choice that was made without it."""
    counts, state = model.counts, model.counts.space.pair_state
    is_kept = choice.changed[state] < 0
    tries = np.where(is_kept, counts.per_state(model.tries)[state], model.tries)
    shares = rest.visits(choice.believed, _ROUGH)[state] * np.where(is_kept, 1, choice.weights)
    residuals = counts.targets(values) - values[state][counts.pair]
    return np.asarray((shares / np.maximum(tries, 1))[counts.pair] * residuals)


def intervals(
    model: EmpiricalModel, today: Floats, choice: CandidatePolicy, graded: HeldOutGain | None
) -> PolicyIntervals:
    """Return the intervals of a choice, which was `graded` if it was made on the log.

    Even with no change the gain has a width, since the logged shares are a sample.
    """
    values = model.values(choice.believed, today)
    new = _Influence.of(model, values, model.visits(choice.believed), choice.weights)
    old = _Influence.of(model, today, model.visits(model.behaviour), model.behaviour, pooled=True)
    current, gain = float(model.start @ today), float(model.start @ (values - today))
    difference = _Influence(*(ours - theirs for ours, theirs in zip(new, old, strict=True)))
    unseen = np.maximum(_unseen_variance(model, values), _unseen_variance(model, today))
    # Today's practice is measured by state, so what one pair does not show, the others do.
    by_state = np.where(
        model.counts.per_state(model.tries)[model.counts.space.pair_state] > 1, 0, unseen
    )
    if model.spread(today)[1].max() <= (_ROUNDING * np.abs(today).max()) ** 2:
        # With no spread to go by, the rule of three: up to 3 in n tries may yet pay nothing.
        unseen = (1.5 * model.reward / np.maximum(model.tries, 1)) ** 2 * model.counts.is_known
        by_state = unseen
    of_value, of_current, of_gain = (
        each.variance(model, missing)
        for each, missing in ((new, unseen), (old, by_state), (difference, unseen))
    )
    extra = 0.0
    if graded:
        gain, extra = graded.gain, _SHARED_DATA * max(graded.variance, of_gain[0]) - of_gain[0]
    value_interval = _interval(current + gain, of_value[0] + extra, of_value[1])
    current_interval = _interval(current, *of_current)
    return PolicyIntervals(
        _allowing_for_skew(value_interval, model, new, of_value[0], choice),
        _allowing_for_skew(current_interval, model, old, of_current[0], None),
        _interval(gain, of_gain[0] + extra, of_gain[1]),
    )


class _Influence(NamedTuple):
    """How much an estimate moves with each part of the log."""

    steps: Floats
    """Per outcome: with one more step that has it."""
    pairs: Floats
    """Per pair: with its mean reward."""
    starts: Floats
    """Per state: with all histories starting there."""

    @classmethod
    def of(
        cls,
        model: EmpiricalModel,
        values: Floats,
        visits: Floats,
        weights: Floats,
        pooled: bool = False,
    ) -> "_Influence":
        """If `pooled`, the policy is the behaviour, whose shares are estimated too."""
        counts, state = model.counts, model.counts.space.pair_state
        plays, means = visits[state] * weights, values[state] if pooled else model.q_values(values)
        shares = plays * counts.is_known / np.maximum(model.tries, 1)
        steps = shares[counts.pair] * (counts.targets(values) - means[counts.pair])
        return cls(steps, plays, values - model.start @ values)

    def variance(self, model: EmpiricalModel, unseen: Floats) -> tuple[float, float]:
        """Return the variance, and its degrees of freedom (Satterthwaite 1946)."""
        counts, starts = model.counts, model.counts.fit.starts
        parts = [(counts.seen, self.steps**2), (np.ones(len(unseen)), self.pairs**2 * unseen)]
        if not counts.fit.is_start_given:
            # One more history, from any logged step, stands for the starts that were not seen.
            visits = counts.per_state(model.tries)
            doubt = np.count_nonzero(starts) > 1 or starts.sum() < 3
            parts.append(
                (starts + doubt * visits / visits.sum(), (self.starts / starts.sum()) ** 2)
            )
        total = float(sum(times @ squares for times, squares in parts))
        kurtosis = sum(times @ (squares / (total or 1)) ** 2 for times, squares in parts)
        return total, max(2 / (float(kurtosis) or 1), 3)


def _allowing_for_skew(
    interval: Interval,
    model: EmpiricalModel,
    influence: _Influence,
    variance: float,
    choice: CandidatePolicy | None,
) -> Interval:
    """Move out each end at which the steps would vary more. No `choice` means today's practice.

    If the variance grows by the share g for each unit of distance, then an end that was at the
    distance r moves to the d that solves d^2 = r^2 (1 + g d).
    """
    logged = float(model.seen @ influence.steps**2)
    if logged <= (_ROUNDING * interval.estimate) ** 2 or variance == 0:
        return interval
    reach = interval.high - interval.estimate
    distances = []
    for direction in (-1, 1):
        tilted = _tilted(model, direction * _NORMAL * influence.steps / np.sqrt(variance), choice)
        added_share = max(_variance_of_steps(tilted, choice) / logged - 1, 0)
        growth = added_share / (_NORMAL * np.sqrt(variance))
        shift = reach**2 * growth / 2
        distances.append(float(shift + np.hypot(shift, reach)))
    below, above = distances
    return Interval(interval.estimate, interval.estimate - below, interval.estimate + above)


def _tilted(model: EmpiricalModel, tilts: Floats, choice: CandidatePolicy | None) -> EmpiricalModel:
    """Make each outcome about 1 + its tilt times as common, with no more decisions in all."""
    counts = model.counts
    factors = (1 + np.abs(tilts)) ** np.sign(tilts)
    # Today's shares of the actions are estimates too, so they tilt with the outcomes.
    group = counts.space.pair_state[counts.pair] if choice is None else counts.pair
    seen = model.seen * factors
    seen *= np.bincount(group, model.seen)[group] / np.bincount(group, seen)[group]
    return EmpiricalModel(counts, seen, model.start)


def _variance_of_steps(model: EmpiricalModel, choice: CandidatePolicy | None) -> float:
    played = choice or unchanged(model)
    values = model.values(played.believed)
    visits = model.visits(played.believed)
    influence = _Influence.of(model, values, visits, played.weights, pooled=choice is None)
    return float(model.seen @ influence.steps**2)


def _unseen_variance(model: EmpiricalModel, values: Floats) -> Floats:
    """Return the variance of each pair's mean that its own tries cannot show, as a single one."""
    counts, tries = model.counts, model.tries
    seen, likely = model.spread(values)
    # A state that was never acted in could be worth as much or as little as the others.
    visits = counts.per_state(tries)
    among = np.average((values - np.average(values, weights=visits)) ** 2, weights=visits)
    leak = 1 - model.moves.sum(axis=1)
    missing = np.maximum(likely - seen, 0) / np.maximum(tries, 1)
    return np.where(counts.is_known, missing, (among + likely) * leak**2)


def _interval(estimate: float, variance: float, freedom: float) -> Interval:
    reach = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return Interval(estimate, estimate - reach, estimate + reach)
