"""Ranking entries, with bootstrap intervals over their seeds.

Every interval is a 95% percentile bootstrap. An entry's position seeds its resampling, so the same
runs always give the same intervals, and two entries are resampled independently. With many seeds, a
statistic is nearly normal, and resampling would take longer than the runs. Its resamples are then
drawn from that normal distribution.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.audit import is_near
from bellmap.results.comparison import MIN_SEEDS_TO_SEPARATE, Entry, EntrySummary, Trial

# The final scores decide the ties, so their intervals get many resamples: 125 in each tail.
_RESAMPLES_FOR_SCORES = 5000
# A curve's band is only drawn, and has to be found at every checkpoint, so it gets fewer.
_RESAMPLES_FOR_CURVES = 500
# With more seeds than this, the normal approximation stands in for resampling.
_MAX_SEEDS_RESAMPLED = 99
_NORMAL_95 = 1.959964
# The interquartile mean leaves out this share of the seeds at each end.
_TRIMMED_SHARE = 0.25
# Resamples are made in batches of about this many numbers, which take 16 MB.
_NUMBERS_PER_BATCH = 2_000_000
# This stands in for an infinite loss, which the bootstrap's arithmetic cannot take. Even its square
# is finite.
_STAND_IN_FOR_INFINITY = 1e140
# A statistic above this has such a stand-in in it, however many seeds it was averaged with.
_INFINITE_ABOVE = _STAND_IN_FOR_INFINITY * 1e-12
# Means that differ by less than this share of their size differ only by rounding.
_RELATIVE_ROUNDING = 1e-12

Statistic = Callable[..., Any]
"""A function such as `np.mean`, which takes samples and an `axis`."""


class _BootstrapEstimate(NamedTuple):
    """A statistic over seeds, with its uncertainty."""

    rows: Floats
    """The statistic, the low end of its interval, and the high end."""
    resampled: Floats | None
    """The statistic of each resample. One seed gives none, and NaN for the interval."""

    @property
    def value(self) -> float:
        """The statistic, where that is one number."""
        return float(self.rows[0])

    @property
    def interval(self) -> tuple[float, float]:
        """The ends of the interval, where the statistic is one number."""
        return float(self.rows[1]), float(self.rows[2])


class _EntryScores:
    """The successful trials of one entry, and the statistics of their final scores."""

    def __init__(self, position: int, trials: Sequence[Trial]) -> None:
        self.position = position
        self.trials = trials
        scores = np.array([trial.curve[-1] for trial in trials])
        self.mean = _bootstrap(scores, np.mean, _RESAMPLES_FOR_SCORES, seed=position)
        self.iqm = _bootstrap(scores, _interquartile_mean, _RESAMPLES_FOR_SCORES, seed=position)

    def over_seeds(self, field: str, statistic: Statistic) -> Floats:
        """Return a statistic of one field of the trials, and the ends of its interval, as rows."""
        by_seed = np.array([getattr(trial, field) for trial in self.trials], np.float64)
        return _bootstrap(by_seed.T, statistic, _RESAMPLES_FOR_CURVES, seed=self.position).rows


def rank_entries(
    entries: Sequence[Entry], trials: Sequence[Trial], lower_is_better: bool
) -> list[EntrySummary]:
    """Summarize each entry that has a successful trial, and return the best first.

    They are ranked by their mean final score, and then by the interquartile mean, which follows
    Agarwal et al. (2021).
    """
    trials_by_entry: dict[int, list[Trial]] = {}
    for trial in trials:
        if trial.error is None:
            trials_by_entry.setdefault(trial.entry, []).append(trial)
    ranked = [_EntryScores(position, group) for position, group in trials_by_entry.items()]
    sign = 1 if lower_is_better else -1
    ranked.sort(
        key=lambda scores: (sign * scores.mean.value, sign * scores.iqm.value, scores.position)
    )

    # One infinite loss makes a mean curve infinite, so the median curves are then given too.
    with_median = any(math.inf in trial.curve for trial in trials)
    return [
        _summarize(entries[scores.position], scores, _tied_ranks(scores, ranked), with_median)
        for scores in ranked
    ]


def _summarize(
    entry: Entry, scores: _EntryScores, tied_with: tuple[int, ...], with_median: bool
) -> EntrySummary:
    """Return one row of the ranked table, with its curves."""
    trials = scores.trials
    ended_near = [
        is_near(trial.relative_loss, trial.normalized_loss)
        for trial in trials
        if trial.relative_loss is not None
    ]
    steps_to_near = [trial.steps_to_near for trial in trials if trial.steps_to_near is not None]
    has_regrets = all(trial.regrets for trial in trials)
    return EntrySummary(
        entry=entry,
        runs=len(trials),
        mean=scores.mean.value,
        mean_interval=scores.mean.interval,
        iqm=scores.iqm.value,
        iqm_interval=scores.iqm.interval,
        share_near=float(np.mean(ended_near)) if ended_near else None,
        steps_to_near=float(np.median(steps_to_near)) if steps_to_near else None,
        seconds=float(np.median([trial.seconds or 0 for trial in trials])),
        tied_with=tied_with,
        curve=scores.over_seeds("curve", np.mean),
        online=scores.over_seeds("online", np.nanmean),
        regrets=scores.over_seeds("regrets", np.mean) if has_regrets else None,
        online_return=scores.over_seeds("online_return", np.nanmean),
        median_curve=scores.over_seeds("curve", np.median) if with_median else None,
        optimal_shares=scores.over_seeds("optimal_shares", np.nanmean) if has_regrets else None,
        lengths=scores.over_seeds("lengths", np.nanmean),
        totals=scores.over_seeds("totals", np.mean),
    )


def _tied_ranks(scores: _EntryScores, ranked: Sequence[_EntryScores]) -> tuple[int, ...]:
    """Return the ranks, from 1, of the other entries whose mean cannot be told from this one's."""
    ranks = []
    for rank, other in enumerate(ranked, start=1):
        if other is not scores and _are_tied(scores, other):
            ranks.append(rank)
    return tuple(ranks)


def _are_tied(first: _EntryScores, second: _EntryScores) -> bool:
    """Whether seeds are too few, or the 95% interval of the difference of two means holds 0."""
    if min(len(first.trials), len(second.trials)) < MIN_SEEDS_TO_SEPARATE:
        return True
    first_means = first.mean.resampled
    second_means = second.mean.resampled
    assert first_means is not None
    assert second_means is not None
    # One infinite loss shows that the true mean is infinite.
    is_infinite = [means.mean() > _INFINITE_ABOVE for means in (first_means, second_means)]
    if any(is_infinite):
        return all(is_infinite)
    low, high = np.percentile(first_means - second_means, [2.5, 97.5])
    size = float(min(np.abs(first_means).max(), np.abs(second_means).max()))
    rounding = _RELATIVE_ROUNDING * size
    return bool(low <= rounding and high >= -rounding)


def _interquartile_mean(samples: Floats, axis: int) -> Any:
    """Return the mean of the middle half of the samples."""
    n_samples = samples.shape[axis]
    n_trimmed = int(_TRIMMED_SHARE * n_samples)
    middle = np.arange(n_trimmed, n_samples - n_trimmed)
    return np.sort(samples, axis=axis).take(middle, axis=axis).mean(axis=axis)


def _standard_error(samples: Floats, statistic: Statistic) -> Floats:
    """Return the standard error of a mean or an interquartile mean over the last axis.

    The latter's is that of the winsorised samples, scaled up (Tukey and McLaughlin, 1963).
    """
    kept_share = 1.0
    if statistic is _interquartile_mean:
        low, high = np.quantile(samples, [_TRIMMED_SHARE, 1 - _TRIMMED_SHARE])
        samples = np.clip(samples, low, high)
        kept_share = 1 - 2 * _TRIMMED_SHARE
    counts = np.count_nonzero(~np.isnan(samples), axis=-1)
    return np.asarray(np.nanstd(samples, axis=-1, ddof=1) / np.sqrt(counts) / kept_share)


def _bootstrap(
    samples: Floats, statistic: Statistic, n_resamples: int, seed: int
) -> _BootstrapEstimate:
    """Estimate a statistic over the last axis of `samples`, which runs over the seeds."""
    samples = np.clip(samples, -_STAND_IN_FOR_INFINITY, _STAND_IN_FOR_INFINITY)
    with warnings.catch_warnings():
        # Seeds that all agree, and checkpoints before any episode has ended, are both usual.
        warnings.simplefilter("ignore", RuntimeWarning)
        estimate = statistic(samples, axis=-1)
        if samples.shape[-1] < 2:
            unknown = estimate * np.nan
            rows = np.array([estimate, unknown, unknown])
            resampled = None
        elif samples.shape[-1] > _MAX_SEEDS_RESAMPLED and statistic is not np.median:
            error = _standard_error(samples, statistic)
            # A mean lies between the least and the greatest sample.
            low = np.maximum(estimate - _NORMAL_95 * error, np.nanmin(samples, axis=-1))
            high = np.minimum(estimate + _NORMAL_95 * error, np.nanmax(samples, axis=-1))
            rows = np.array([estimate, low, high])
            resampled = None
            if samples.ndim == 1:
                resampled = np.random.default_rng(seed).normal(estimate, error, n_resamples)
        else:
            from scipy.stats import bootstrap

            result: Any = bootstrap(
                (samples,),
                statistic,
                n_resamples=n_resamples,
                batch=max(1, _NUMBERS_PER_BATCH // samples.size),
                axis=-1,
                method="percentile",
                rng=np.random.default_rng(seed),
            )
            low, high = result.confidence_interval
            rows = np.array([estimate, low, high])
            resampled = result.bootstrap_distribution
    rows = np.where(np.abs(rows) > _INFINITE_ABOVE, np.inf, rows)
    return _BootstrapEstimate(rows, resampled)
