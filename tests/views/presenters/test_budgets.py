"""A policy within budgets says where they hold, and keeps them when it is saved."""

import html

import pytest

import bellmap as bm
from tests.support.results import saved_as_json
from tests.support.tables import works


def test_a_budget_from_any_start_says_that_it_is_an_average(folder):
    best = bm.solve(works(gamma=0.95), at_most={"breakdown": 1})
    assert bm.evaluate(works(gamma=0.95, start="worn"), best).totals["breakdown"] > 1.1
    for text in bm.verdict(best), saved_as_json(folder, best)["note"]:
        assert "on average over an equal chance of starting in any state" in text
        assert "--start" in text
    from_worn = bm.solve(works(gamma=0.95, start="worn"), at_most={"breakdown": 1})
    assert "--start" not in bm.verdict(from_worn)


def test_limits_by_stage_are_shown_saved_and_exported(folder):
    limits = [0, 0.05, 0.1, None]
    mdp = works(horizon=4, start="new")
    best = bm.solve(mdp, at_most={"breakdown": limits}, each_stage=True)
    assert "breakdown at most its limit (0 to 0.1) in each of 3 stages" in bm.verdict(best)
    document = saved_as_json(folder, best)
    assert [each["stage"] for each in document["budgets"]] == [0, 1, 2]
    assert document["shadow_prices"] == best.shadow_prices
    assert "Each stage's breakdown" in html.unescape(bm.report(best).html)

    bm.save(best, "best.npz")
    assert list(bm.open_result("best.npz").budgets) == list(best.budgets)
    bm.save(best, "best.csv")
    exported = bm.evaluate(mdp, bm.read_policy(mdp, "best.csv"))
    assert exported.start_value == pytest.approx(best.start_value)
