"""Rounded numbers do not mislead."""

import numpy as np

import bellmap as bm
from bellmap.views.presenters.wording import aligned_numbers, percent
from tests.support.results import printed
from tests.support.timed import RandomTimes


def test_rounding_does_not_mislead():
    assert [percent(share) for share in (0, 0.0004, 0.863, 0.9996, 1)] == [
        "0%",
        "0.04%",
        "86%",
        "99.96%",
        "100%",
    ]
    assert aligned_numbers(np.array([1e-12, 2e-12])) == ["1e-12", "2e-12"]
    assert aligned_numbers(np.array([1000.1, 1000.2, -np.inf])) == ["1,000.1", "1,000.2", "-inf"]


def test_gains_and_totals_are_per_unit_of_time_if_steps_take_time():
    mdp = RandomTimes(0).model(average=True)
    for result in (bm.solve(mdp), bm.audit(mdp, policy="uniform"), bm.rules(mdp)):
        assert "per unit of time from the start" in bm.verdict(result)
        assert "a step" not in printed(result)
    assert "Averages per unit of time" in printed(bm.solve(mdp))
