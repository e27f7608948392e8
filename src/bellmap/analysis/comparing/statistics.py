"""Ranking entries, with bootstrap intervals over their seeds."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.audit import is_near
from bellmap.results.comparison import FEWEST_TO_TELL, Entry, EntrySummary, Trial

_RESAMPLES, _RESAMPLES_FOR_CURVES = 5000, 500
_NUMBERS_AT_ONCE = 2_000_000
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
    has_infinite = any(np.isinf(trial.curve).any() for trial in trials)
    iqms = {
        entry: _bootstrap(finals[entry], _interquartile_mean, _RESAMPLES, entry)[0]
        for entry in groups
    }
    sign = 1 if lower_is_better else -1
    ranked = sorted(
        groups, key=lambda entry: (sign * means[entry][0][0], sign * iqms[entry][0], entry)
    )

    def summary(entry: int) -> EntrySummary:
        group, mean, iqm = groups[entry], means[entry][0], iqms[entry]

        def over_seeds(name: str, statistic: Callable[..., Any]) -> Floats:
            samples = np.transpose(np.array([getattr(each, name) for each in group], np.float64))
            return _bootstrap(samples, statistic, _RESAMPLES_FOR_CURVES, entry)[0]

        graded = (trial for trial in group if trial.relative_loss is not None)
        near = [is_near(trial.relative_loss or 0.0, trial.normalized_loss) for trial in graded]
        arrivals = [trial.steps_to_near for trial in group if trial.steps_to_near is not None]
        rivals = ((rank, other) for rank, other in enumerate(ranked, start=1) if other != entry)
        return EntrySummary(
            entries[entry],
            len(group),
            float(mean[0]),
            (float(mean[1]), float(mean[2])),
            float(iqm[0]),
            (float(iqm[1]), float(iqm[2])),
            float(np.mean(near)) if near else None,
            float(np.median(arrivals)) if arrivals else None,
            float(np.median([trial.seconds or 0 for trial in group])),
            tuple(
                rank
                for rank, other in rivals
                if min(len(group), len(groups[other])) < FEWEST_TO_TELL
                or _alike(means[entry][1], means[other][1])
            ),
            over_seeds("curve", np.mean),
            over_seeds("online", np.nanmean),
            over_seeds("regrets", np.mean) if all(trial.regrets for trial in group) else None,
            over_seeds("online_return", np.nanmean),
            over_seeds("curve", np.median) if has_infinite else None,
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
    # One infinite loss shows that the true mean is infinite.
    infinite = [each.mean() > _HUGE * 1e-12 for each in (ours, theirs)]
    if any(infinite):
        return all(infinite)
    low, high = np.percentile(ours - theirs, [2.5, 97.5])
    slack = 1e-12 * float(min(np.abs(ours).max(), np.abs(theirs).max()))
    return bool(low <= slack and high >= -slack)
