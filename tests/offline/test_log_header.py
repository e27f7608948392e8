"""The heading of a log's amounts says what they are, or is asked about."""

import pytest

import bellmap as bm
from tests.support.log_forms import PLAIN_LOG, fingerprint


@pytest.mark.parametrize("heading", ["Cumulative cost", "Cost centre"])
def test_a_heading_that_only_mentions_costs_is_not_taken_for_them(heading):
    with pytest.raises(bm.ModelError, match=heading):
        fingerprint(PLAIN_LOG.rename(columns={"cost": heading}))


def test_the_advice_names_the_column_of_costs():
    found = bm.improve(PLAIN_LOG.rename(columns={"cost": "Repair cost"}), gamma=0.9)
    assert "each step's cost is its Repair cost" in found.remarks


@pytest.mark.parametrize("heading", ["Lost profit", "Cost savings", "losses", "Cost avoided"])
def test_a_heading_that_is_not_listed_does_not_say_which_way_is_better(heading):
    log = PLAIN_LOG.rename(columns={"cost": heading})
    with pytest.raises(bm.ModelError, match=f"{heading}.*--maximize or --minimize"):
        fingerprint(log)
    truth = bm.solve(bm.from_log(PLAIN_LOG, gamma=0.9)).start_value
    for options in ({"minimize": True}, {"columns": {"cost": heading}}):
        assert bm.solve(bm.from_log(log, gamma=0.9, **options)).start_value == pytest.approx(truth)
    assert not bm.from_log(log, gamma=0.9, minimize=False).objective.minimize
