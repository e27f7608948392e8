"""Budgets in each stage, and in models that vary by stage, against a dense linear program."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.budgets import generation, occupation, solve
from tests.support import budgets
from tests.support.stages import RandomStages


@pytest.fixture(params=[False, True], ids=["columns", "program"])
def either_method(request, monkeypatch):
    monkeypatch.setattr(solve, "suits_program", lambda *_: request.param)


def policy_of(solution):
    return lambda state, stage: solution.probabilities(state, stage=stage)


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("seed", range(8))
def test_a_limit_in_each_stage(seed):
    drawn = RandomStages(seed, gamma=[0.9, 1][seed % 2])
    limits = budgets.costs_by_stage(drawn, drawn.uniform) * (1.001 if seed % 4 else 0.8)
    if budgets.best_by_stage(drawn, dict(enumerate(limits)))[0] is None:
        with pytest.raises(
            bm.BudgetError, match=r"can be met is cost at most .* at stage"
        ) as unmet:
            bm.solve(drawn.model(), at_most={"cost": limits}, each_stage=True)
        limits = unmet.value.nearest["cost"]
    value, prices = budgets.best_by_stage(drawn, dict(enumerate(limits)))

    best = bm.solve(drawn.model(), at_most={"cost": limits}, each_stage=True)
    earned, _ = drawn.truth(policy_of(best))
    amounts = budgets.costs_by_stage(drawn, policy_of(best))
    assert best.converged
    assert (best.start_value, earned("a", 0)) == pytest.approx((value, value))
    assert [budget.amount for budget in best.budgets] == pytest.approx(amounts)
    assert (amounts <= np.add(limits, 1e-8)).all()
    if seed % 4:
        assert best.shadow_prices["cost"] == pytest.approx(prices, abs=1e-6)


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("seed", range(6))
def test_a_limit_on_the_total_of_a_model_that_varies(seed):
    drawn = RandomStages(seed, gamma=[0.9, 1][seed % 2])
    limit = 0.95 * drawn.truth(drawn.uniform, {"cost": 1})[0]("a", 0)
    value, prices = budgets.best_by_stage(drawn, {None: limit})
    best = bm.solve(drawn.model(), at_most={"cost": limit})
    assert best.converged
    assert (best.start_value, best.shadow_prices["cost"]) == pytest.approx((value, prices[0]))
    assert drawn.truth(policy_of(best), {"cost": 1})[0]("a", 0) <= limit + 1e-9
    assert np.interp(limit, *best.curve.T) == pytest.approx(value)


def shop(**objective):
    pay = {"open": {"profit": 3, "spend": 2}, "shut": {"profit": 0, "spend": 0}}
    return bm.from_function(
        "shop", list(pay), lambda state, action: [(1, state, pay[action])], reward="profit",
        **objective,
    )  # fmt: skip


def test_amounts_are_not_discounted_and_a_stage_may_have_no_limit():
    best = bm.solve(shop(horizon=3, gamma=0.5), at_most={"spend": [1, None, 0.5]}, each_stage=True)
    assert best.start_value == pytest.approx(1.5 + 0.5 * 3 + 0.25 * 0.75)
    assert best.probabilities("shop", stage=2)["open"] == pytest.approx(0.25)
    assert best.shadow_prices == {"spend": [pytest.approx(1.5), None, pytest.approx(0.375)]}
    assert best.curve is None


@pytest.mark.usefixtures("either_method")
def test_a_refusal_names_the_stage_that_cannot_be_met():
    message = "can be met is spend at least 2 at stage 1, with the other limits as they are$"
    with pytest.raises(bm.BudgetError, match=message) as refusal:
        bm.solve(shop(horizon=3), at_least={"spend": [1, 5, 2]}, each_stage=True)
    assert refusal.value.nearest == {"spend": pytest.approx([1, 2, 2])}


@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        ({"gamma": 0.9}, {"at_most": {"spend": 1}}, "each_stage needs a horizon"),
        ({"average": True}, {"at_most": {"spend": 1}}, "each_stage needs a horizon"),
        ({"horizon": 3}, {}, "each_stage needs a limit"),
        ({"horizon": 3}, {"at_most": {"spend": [1, 2]}}, "each of the 3 stages, and has 2"),
        ({"horizon": 2}, {"at_most": {"spend": [1, np.nan]}}, "at stage 1 must be a finite"),
        ({"horizon": 2}, {"at_most": {"spend": {0: 1, 1: 2}}}, "must be a finite number"),
        ({"horizon": 2}, {"at_most": {"spend": [1, 2]}, "each_stage": False}, "add each_stage"),
    ],
)
def test_limits_that_do_not_fit_are_refused(objective, options, message):
    with pytest.raises(bm.BellmapError, match=message):
        bm.solve(shop(**objective), **{"each_stage": True, **options})


def test_a_search_that_runs_out_of_solves_says_so(monkeypatch):
    monkeypatch.setattr(solve, "suits_program", lambda *_: False)
    monkeypatch.setattr(generation, "MOST_SOLVES", 3)
    best = bm.solve(shop(horizon=4), at_most={"spend": [0.2, 0.6, 1, 1.4]}, each_stage=True)
    assert not best.converged
    assert "stopped at its limit" in best.note
    assert "not converged" in bm.verdict(best)
    assert best.start_value < 1.5 * 3.2 <= best.start_value + best.gap


def test_column_generation_takes_over_if_the_program_fails(monkeypatch):
    monkeypatch.setattr(occupation.OccupationProgram, "_minimise", lambda *_: None)
    best = bm.solve(shop(horizon=4), at_most={"spend": [0.2, 0.6, 1, 1.4]}, each_stage=True)
    assert (best.converged, best.method) == (True, "column-generation")
    assert best.start_value == pytest.approx(1.5 * 3.2)
