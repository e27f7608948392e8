"""The summaries of a comparison agree with their definitions."""

import numpy as np
import pytest
from scipy import stats

from bellmap.analysis.comparing.statistics import rank_entries
from bellmap.results.comparison import Entry, Trial


def ranked(*samples):
    entries = [Entry(str(at), "", {}) for at in range(len(samples))]
    history = {"online": (0,), "lengths": (1,), "totals": (0,)}
    trials = [
        Trial(at, seed, relative_loss=loss, seconds=1, curve=(loss,), **history)
        for at, losses in enumerate(samples)
        for seed, loss in enumerate(losses)
    ]
    return rank_entries(entries, trials, lower_is_better=True)


@pytest.mark.parametrize("n_seeds", [96, 200])
def test_statistics_agree_with_their_definitions(n_seeds):
    losses = np.random.default_rng(0).normal(5, 1, n_seeds)
    row = ranked(losses)[0]
    assert (row.mean, row.iqm) == pytest.approx((losses.mean(), stats.trim_mean(losses, 0.25)))
    assert row.mean_interval == pytest.approx(
        stats.ttest_1samp(losses, 0).confidence_interval(), abs=0.02
    )
    assert row.iqm_interval == pytest.approx(
        stats.mstats.trimmed_mean_ci(losses, (0.25, 0.25)), abs=0.04
    )


def test_entries_that_cannot_be_told_apart():
    noise = np.random.default_rng(0).normal(size=30)
    rows = ranked(9 + noise, 5 + noise, 5.05 - noise, [np.inf, *noise[1:]])
    assert [(row.entry.label, row.tied_with) for row in rows[:3]] == [
        ("1", (2,)),
        ("2", (1,)),
        ("0", ()),
    ]
    assert (rows[3].mean, rows[3].tied_with) == (np.inf, ())
    assert ranked([1, 1.1], [5, 5.1])[0].tied_with == (2,)
