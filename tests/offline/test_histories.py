"""However a log is kept, it gives the same histories, or a question."""

import pytest

import bellmap as bm
from tests.support.log_forms import MONTHS, PLAIN_LOG, WEEKS, dated, fingerprint, shuffled
from tests.support.logs import as_kept, steps


@pytest.mark.parametrize(
    "log",
    [
        dated(created_at=WEEKS.dt.strftime("%Y-%m-%d")),
        dated(when=WEEKS),
        dated(time=WEEKS - WEEKS.min()),
        dated(week=WEEKS.dt.isocalendar().week.astype(int), date=WEEKS, day=WEEKS.dt.day_name()),
        dated(year=MONTHS.dt.year, month=MONTHS.dt.month),
        shuffled(PLAIN_LOG.assign(day=PLAIN_LOG.step % 7)),
        PLAIN_LOG.assign(episode=[f"{'Mm'[at % 2]}{n}" for at, n in enumerate(PLAIN_LOG.episode)]),
        PLAIN_LOG.assign(truncated=False),
        PLAIN_LOG.drop(columns="episode").assign(done=False),
    ],
)
def test_the_same_histories_under_other_columns(log):
    assert fingerprint(log) == fingerprint(PLAIN_LOG)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_a_shuffled_log_with_dates_in_any_spelling(folder, form):
    log = as_kept(played := steps(5))
    clean = bm.from_log(played[played.step < 29], gamma=0.95)
    log.assign(Date=log.Date.dt.strftime(form), Notes="seen to").sample(
        frac=1, random_state=0
    ).to_csv("log.csv", sep=";")
    mdp = bm.from_log("log.csv", gamma=0.95)
    assert (mdp.fingerprint, mdp.objective.minimize) == (clean.fingerprint, True)
