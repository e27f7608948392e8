"""Ranking entries, with bootstrap intervals over their seeds."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.comparison import NEAR, Entry, EntrySummary, Trial

_RESAMPLES, _RESAMPLES_FOR_CURVES = 5000, 500
_NUMBERS_AT_ONCE = 2_000_000
# A bootstrap over fewer seeds is far too sure of itself.
_FEWEST_TO_TELL = 5
# Stands in for an infinite loss, which the bootstrap's arithmetic cannot take.
_HUGE = 1e140


def summaries(
    entries: Sequence[Entry], trials: Sequence[Trial], lower_is_better: bool
) -> list[EntrySummary]:
    """Rank the entries by their mean, with percentile bootstrap intervals over seeds.

    The interquartile mean beside it follows Agarwal et al. (2021).
    """
    groups: dict[int, list[Trial]] = {}
    for trial in trials:
        if trial.error is None:
            groups.setdefault(trial.entry, []).append(trial)
    finals = {
        entry: np.array([trial.curve[-1] for trial in group]) for entry, group in groups.items()
    }
    means = {entry: _bootstrap(finals[entry], np.mean, _RESAMPLES, entry) for entry in groups}
    iqms = {
        entry: _bootstrap(finals[entry], _interquartile_mean, _RESAMPLES, entry)[0]
        for entry in groups
    }
    sign = 1 if lower_is_better else -1
    ranked = sorted(
        groups, key=lambda entry: (sign * means[entry][0][0], sign * iqms[entry][0], entry)
    )

    def summary(entry: int) -> EntrySummary:
        group, (mean, resampled), iqm = groups[entry], means[entry], iqms[entry]
        shares = [trial.relative_loss for trial in group if trial.relative_loss is not None]
        arrivals = [trial.steps_to_near for trial in group if trial.steps_to_near is not None]
        rivals = ((rank, other) for rank, other in enumerate(ranked, start=1) if other != entry)
        return EntrySummary(
            entries[entry],
            len(group),
            float(mean[0]),
            (float(mean[1]), float(mean[2])),
            float(iqm[0]),
            (float(iqm[1]), float(iqm[2])),
            float(np.mean(np.less_equal(shares, NEAR))) if shares else None,
            float(np.median(arrivals)) if arrivals else None,
            float(np.median([trial.seconds or 0 for trial in group])),
            tuple(
                rank
                for rank, other in rivals
                if min(len(group), len(groups[other])) < _FEWEST_TO_TELL
                or _alike(resampled, means[other][1])
            ),
            _bootstrap(
                np.transpose([trial.curve for trial in group]),
                np.mean,
                _RESAMPLES_FOR_CURVES,
                entry,
            )[0],
            _bootstrap(
                np.transpose([trial.online for trial in group]),
                np.nanmean,
                _RESAMPLES_FOR_CURVES,
                entry,
            )[0],
        )

    return [summary(entry) for entry in ranked]


def _interquartile_mean(samples: Floats, axis: int) -> Any:
    from scipy.stats import trim_mean

    return trim_mean(samples, 0.25, axis=axis)


def _bootstrap(
    samples: Floats, statistic: Callable[..., Any], resamples: int, seed: int
) -> tuple[Floats, Floats | None]:
    """Return the statistic over the last axis with the ends of its interval, and its resamples."""
    from scipy.stats import bootstrap

    samples = np.clip(samples, -_HUGE, _HUGE)
    with warnings.catch_warnings():
        # Seeds that all agree, and checkpoints before any episode has ended, are both usual.
        warnings.simplefilter("ignore", RuntimeWarning)
        centre = statistic(samples, axis=-1)
        if samples.shape[-1] < 2:
            ends, resampled = (centre * np.nan, centre * np.nan), None
        else:
            found: Any = bootstrap(
                (samples,),
                statistic,
                n_resamples=resamples,
                batch=max(1, _NUMBERS_AT_ONCE // samples.size),
                axis=-1,
                method="percentile",
                rng=np.random.default_rng(seed),
            )
            ends, resampled = found.confidence_interval, found.bootstrap_distribution
    result = np.array([centre, *ends])
    return np.where(np.abs(result) > _HUGE * 1e-12, np.inf, result), resampled


def _alike(ours: Floats | None, theirs: Floats | None) -> bool:
    """Whether the 95% interval of the difference between two means holds 0."""
    if ours is None or theirs is None:
        return True
    low, high = np.percentile(ours - theirs, [2.5, 97.5])
    slack = 1e-12 * float(min(np.abs(ours).max(), np.abs(theirs).max()))
    if min(ours.mean(), theirs.mean()) > _HUGE * 1e-12:
        return True
    return bool(low <= slack and high >= -slack)
