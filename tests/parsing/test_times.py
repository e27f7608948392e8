"""The times of a log are put in order however they are spelt."""

import pytest

import bellmap as bm
from tests.support.log_forms import FULL_LOG, MONTHS, PLAIN_LOG, WEEKS, dated, fingerprint


@pytest.mark.parametrize(
    ("times", "form"),
    [
        *((WEEKS, each) for each in ("%d-%b-%y", "%d %b %y", "%a %d/%m/%Y", "%d%m%Y", "%G-W%V")),
        *((MONTHS, each) for each in ("%m.%Y", "%B %y", "%b-%y", "%Y%m", "%YM%m", "%m/%Y")),
    ],
)
def test_dates_in_more_spellings(folder, times, form):
    dated(date=times.dt.strftime(form)).to_csv("log.csv", index=False)
    assert fingerprint("log.csv") == fingerprint(PLAIN_LOG)


def test_a_two_digit_year_that_may_lead_is_asked_about():
    log = dated(date=WEEKS.dt.strftime("%y-%m-%d"))
    with pytest.raises(bm.ModelError, match="--dates ymd"):
        fingerprint(log)
    assert fingerprint(log, dates="ymd") == fingerprint(PLAIN_LOG)


@pytest.mark.parametrize(
    "spelt",
    [
        lambda at: f"Q{at % 4 + 1} {2020 + at // 4}",
        lambda at: f"FY{1990 + at}/{(91 + at) % 100:02}",
        lambda at: f"{1990 + at}-{1991 + at}",
    ],
)
def test_quarters_and_financial_years(spelt):
    assert fingerprint(dated(period=FULL_LOG.step.map(spelt))) == fingerprint(PLAIN_LOG)
