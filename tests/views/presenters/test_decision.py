"""A verdict says what to do, then what that is worth and over what period, then how firm it is."""

import dataclasses
import json

import pytest

import bellmap as bm
from bellmap.views.presenters.base import present
from tests.support.logs import steps
from tests.support.models import room
from tests.support.results import printed
from tests.support.timed import RandomTimes

POOR = {"active": "offer", "quiet": "wait"}


def customers(reward="revenue - cost", **objective):
    rows = [
        ("active", "wait", "active", 0.85, 40, 0),
        ("active", "wait", "quiet", 0.15, 40, 0),
        ("active", "offer", "active", 0.9, 40, 25),
        ("active", "offer", "quiet", 0.1, 40, 25),
        ("quiet", "wait", "quiet", 0.7, 10, 0),
        ("quiet", "wait", "lost", 0.3, 10, 0),
        ("quiet", "offer", "active", 0.5, 10, 60),
        ("quiet", "offer", "quiet", 0.4, 10, 60),
        ("quiet", "offer", "lost", 0.1, 10, 60),
    ]
    names = ["state", "action", "next_state", "probability", "revenue", "cost"]
    columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    options = objective or {"gamma": 0.99}
    return bm.from_table(columns, reward=reward, terminal=["lost"], start="active", **options)


def test_an_explanation_gives_advice_worth_and_firmness(run_cli):
    mdp = customers()
    varied = bm.sensitivity(mdp, cost=(0.2, 4), points=9)
    story = bm.explain(mdp, rules=bm.rules(mdp), sensitivity=varied)
    assert bm.verdict(story) == (
        "choose wait in active, and offer in quiet. The advised policy is worth 752.9 from the "
        "start, summed over all future steps and discounted at gamma 0.99. It stays optimal while "
        "cost is 0.401 to 2.17 times today's"
    )
    bm.save(story, "story.npz")
    assert json.loads(run_cli("show story.npz --json")[1])["verdict"] == bm.verdict(story)
    text = printed(story)
    assert "how often this case arises" in text
    assert "falls below 0.4009 times today's from wait to offer in active" in text
    assert "rises above 2.1726 times today's from offer to wait in quiet" in text
    assert "multiplies" not in text
    # The two changes are those that solving beyond them gives.
    assert bm.solve(customers("revenue - 0.39 * cost")).action("active") == "offer"
    assert bm.solve(customers("revenue - 2.18 * cost")).action("quiet") == "wait"


@pytest.mark.parametrize(
    ("objective", "period"),
    [
        ({"gamma": 1}, "summed over a whole episode"),
        ({"horizon": 12}, "summed over 12 steps. "),
        ({"horizon": 12, "gamma": 0.9}, "summed over 12 steps and discounted at gamma 0.9"),
        ({"gamma": 0}, "in one step"),
    ],
)
def test_a_value_comes_with_its_period(objective, period):
    assert period in bm.verdict(bm.solve(customers(**objective)))


def test_changes_are_told_outwards_from_the_chosen_value_which_the_chart_marks():
    high = bm.sensitivity(customers(), gamma=(0.5, 0.999), points=5)
    low = bm.sensitivity(customers(gamma=0.6), gamma=(0.5, 0.999), points=5)
    assert "falls below 0.85077 from offer to wait in quiet" in printed(high)
    assert "rises above 0.85077 from wait to offer in quiet" in printed(low)
    assert [present(each).plots("auto")[0].marker.x for each in (high, low)] == [0.99, 0.6]


def test_a_range_that_looks_like_amounts_gets_a_hint():
    varied = bm.sensitivity(customers(), cost=(20, 100), points=3)
    assert "100 means 100 times each cost" in printed(varied)


def test_a_weight_other_than_1_is_not_called_a_multiple_of_todays():
    varied = bm.sensitivity(customers("revenue - 2 * cost"), cost=(0.2, 4), points=5)
    assert "while the weight of cost is 0.401 to 2.173." in bm.verdict(varied)
    assert "times today's" not in printed(varied)


def test_a_given_policy_is_never_called_advice(folder):
    mdp = customers()
    rules = bm.rules(mdp, POOR)
    varied = bm.sensitivity(mdp, gamma=(0.5, 0.999), policy=POOR, points=3)
    for result in (rules, varied, bm.explain(mdp, POOR, rules=rules), bm.audit(mdp, policy=POOR)):
        bm.save(result, "out.npz")
        text = printed(bm.open_result("out.npz"))
        assert "Verdict: change the given policy" in text
        assert ("What to do" in text, "advised" in text) == (False, False)


def test_a_budget_gives_advice_and_what_the_limit_costs():
    mdp = customers()
    best = bm.solve(mdp, at_most={"cost": 200})
    assert best.unlimited_value == pytest.approx(bm.solve(mdp).start_value)
    verdict = bm.verdict(best)
    assert verdict.startswith("choose wait in active, and at random (offer 69%, wait 31%) in quiet")
    assert "Keeping to the limit loses 235.5" in verdict
    assert "loses nothing" in bm.verdict(bm.solve(mdp, at_most={"cost": 500}))


@pytest.mark.parametrize("objective", [{"average": True}, {"gamma": 0.9}])
def test_the_value_with_no_limit_is_in_the_users_time(objective):
    mdp = RandomTimes(0).model(**objective)
    free = bm.solve(mdp)
    name, total = next(iter(free.totals.items()))
    best = bm.solve(mdp, at_most={name: total + 1})
    assert best.unlimited_value == pytest.approx(free.start_value)


def test_a_saving_whose_interval_passes_0_may_be_a_loss():
    advice = bm.improve(steps(), gamma=0.9)
    assert "may be" not in bm.verdict(advice)
    doubtful = dataclasses.replace(advice, gain=type(advice.gain)(160, -460, 780))
    verdict = bm.verdict(doubtful)
    assert verdict.startswith("consider choosing")
    assert "-460 to 780, so the saving may be a loss" in verdict


def test_a_worse_policy_for_a_log_is_not_headed_what_to_change():
    graded = bm.improve(steps(), gamma=0.9, policy={"poor": "run"})
    assert graded.gain.high < 0
    assert bm.verdict(graded).startswith("keep to today's practice")
    assert "What to change" not in printed(graded)


def test_each_gamma_has_its_own_winner_or_tie():
    vary = {"gamma": [0.5, 0.9]}
    learners = [bm.QLearning(), bm.Sarsa()]
    found = bm.compare(room(), learners, vary=vary, seeds=2, steps=2000, journal=False, workers=1)
    assert {row.mean for row in found.summary} == {0}
    assert bm.verdict(found).count("it is a tie") == 2
    assert [table.cells["rank"] for table in present(found).tables()] == [["1", "1"]] * 2

    methods = bm.compare_methods(room(), ["value-iteration", "policy-iteration"], vary=vary)
    seconds = {(0.5, "value-iteration"): 1, (0.5, "policy-iteration"): 2}
    seconds |= {(0.9, "value-iteration"): 9, (0.9, "policy-iteration"): 3}
    runs = [
        dataclasses.replace(run, seconds=seconds[run.gamma, run.method], noise=0)
        for run in methods.runs
    ]
    verdict = bm.verdict(dataclasses.replace(methods, runs=runs))
    assert "at gamma=0.5, use value-iteration, which" in verdict
    assert "At gamma=0.9, use policy-iteration, which" in verdict
