"""The verdict on a policy within budgets says from where the budgets hold."""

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
