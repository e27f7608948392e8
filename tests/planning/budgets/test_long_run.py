"""Budgets under average reward, against dense linear programs and closed forms."""

import numpy as np
import pytest

import bellmap as bm
from tests.support import budgets
from tests.support.timed import N_ACTIONS, N_STATES, RandomTimes, every_policy


def check_random_model(seed, density, n_budgets):
    """Return whether the model was solved, had no answer, or was refused."""
    P, R = budgets.random_arrays(seed, density)
    mdp = budgets.model_of(P, R, average=True)
    usual = budgets.averages(P, R, np.full(P.shape[:2], 1 / P.shape[1]))
    at_most = {name: 0.97 * usual[name][0] for name in budgets.NAMES[1 : n_budgets + 1]}
    value, prices = budgets.best_average(P, R, at_most)
    if value is None:
        with pytest.raises(bm.BudgetError) as refusal:
            bm.solve(mdp, at_most=at_most)
        assert budgets.best_average(P, R, refusal.value.nearest)[0] is not None
        return "unmet"
    try:
        best = bm.solve(mdp, at_most=at_most)
    except bm.ModelError as error:
        if "decides by chance, once" not in str(error):
            raise
        return "refused"
    earned = budgets.averages(P, R, budgets.probabilities(best, P.shape[:2]))
    assert best.converged
    assert (best.start_value, earned["gain"][0]) == pytest.approx((value, value), abs=1e-7)
    for budget in best.budgets:
        assert budget.amount == pytest.approx(earned[budget.name][0], abs=1e-8)
        assert budget.amount == pytest.approx(best.totals[budget.name], abs=1e-8)
        assert budget.amount <= budget.limit + 1e-8
    if density == 1:
        assert [budget.price for budget in best.budgets] == pytest.approx(prices, abs=1e-6)
    return "solved"


@pytest.mark.parametrize("n_budgets", [1, 3])
def test_a_model_in_which_all_states_recur_is_never_refused(n_budgets):
    assert {check_random_model(seed, 1, n_budgets) for seed in range(12)} <= {"solved", "unmet"}


@pytest.mark.parametrize("n_budgets", [1, 3])
def test_a_multichain_model_is_solved_rightly_or_refused(n_budgets):
    outcomes = [check_random_model(seed, 0.2, n_budgets) for seed in range(25)]
    assert outcomes.count("solved") > outcomes.count("refused")


def from_rows(*rows, **options):
    head = "state", "action", "next_state", "probability", "gain", "cost"
    options = {"start": rows[0][0], "terminal": [], **options}
    return bm.from_table([head, *rows], reward="gain", average=True, **options)


def two_towns(fare):
    return from_rows(
        ("rich", "stay", "rich", 1, 1, 1),
        ("rich", "move", "poor", 1, 1 - fare, 1),
        ("poor", "stay", "poor", 1, 0, 0),
        ("poor", "move", "rich", 1, -fare, 0),
    )


def test_two_classes_are_joined_if_that_costs_nothing():
    best = bm.solve(two_towns(fare=0), at_most={"cost": 0.3})
    assert best.gain == pytest.approx([0.3, 0.3])
    assert (best.totals["cost"], best.note) == (pytest.approx(0.3), None)


def test_two_classes_that_no_policy_can_share_out_are_refused_by_name():
    with pytest.raises(bm.ModelError, match=r"by chance, once.*rich.*poor.*gamma below 1"):
        bm.solve(two_towns(fare=1), at_most={"cost": 0.3})


def test_a_choice_between_classes_is_made_on_the_way_and_the_verdict_warns():
    mdp = from_rows(
        ("port", "wait", "port", 1, -1, 1),
        ("port", "north", "rich", 1, 0, 0),
        ("port", "south", "poor", 1, 0, 0),
        ("rich", "stay", "rich", 1, 2, 1),
        ("poor", "stay", "poor", 1, 1, 0),
    )
    best = bm.solve(mdp, at_most={"cost": 0.3})
    assert best.probabilities("port") == pytest.approx({"north": 0.3, "south": 0.7})
    assert best.start_value == pytest.approx(1.3)
    assert "may be broken for ever" in bm.verdict(best)


@pytest.mark.parametrize("start", ["home", "away"])
def test_a_state_that_is_never_visited_leads_to_the_rest(start):
    # Staying away is as good at the budget's price, but it would break the budget.
    mdp = from_rows(
        ("away", "stay", "away", 1, 2, 2),
        ("away", "return", "home", 1, -1, 0),
        ("home", "rest", "home", 1, 0, 0),
        ("home", "work", "home", 1, 1, 1),
        start=start,
    )
    best = bm.solve(mdp, at_most={"cost": 0.5})
    assert bm.evaluate(mdp.replace(start="away"), best).totals["cost"] <= 0.5 + 1e-9
    assert best.start_value == pytest.approx(0.5)


@pytest.mark.parametrize("in_continuous_time", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_random_times(seed, in_continuous_time):
    drawn = RandomTimes(seed, in_continuous_time=in_continuous_time, spread=1000)
    corners = np.array(
        [[drawn.gain(each), drawn.gain(each, revenue=0, cost=1)] for each in every_policy()]
    )
    gains, costs = corners.T
    limit = (costs.min() + costs[gains.argmax()]) / 2 + 1e-6
    value, prices = budgets.maximum(gains, [costs], [limit], [np.ones(len(gains))], [1])

    best = bm.solve(drawn.model(average=True), at_most={"cost": limit})
    policy = budgets.probabilities(best, (N_STATES, N_ACTIONS))
    assert (best.start_value, drawn.gain(policy)) == pytest.approx((value, value))
    assert drawn.gain(policy, revenue=0, cost=1) == pytest.approx(best.totals["cost"])
    assert best.totals["cost"] <= limit * (1 + 1e-8)
    assert best.shadow_prices["cost"] == pytest.approx(prices[0], abs=1e-6)
    assert np.interp(limit, *best.curve.T) == pytest.approx(value)
    assert "per unit of time, the advised policy" in bm.verdict(best)


@pytest.mark.parametrize("in_continuous_time", [False, True])
def test_random_times_under_a_discount(in_continuous_time):
    drawn = RandomTimes(1, in_continuous_time=in_continuous_time)
    values = np.array([drawn.values(each, 0.9)[0] for each in every_policy()])
    revenues = np.array([drawn.values(each, 0.9, cost=0)[0] for each in every_policy()])
    limit = (revenues.min() + revenues[values.argmax()]) / 2
    value, _ = budgets.maximum(values, [revenues], [limit], [np.ones(len(values))], [1])

    best = bm.solve(drawn.model(gamma=0.9), at_most={"revenue": limit})
    policy = budgets.probabilities(best, (N_STATES, N_ACTIONS))
    assert (best.start_value, drawn.values(policy, 0.9)[0]) == pytest.approx((value, value))
    assert drawn.values(policy, 0.9, cost=0)[0] == pytest.approx(limit)


@pytest.mark.parametrize("lost", [2e-2, 1e-4, 1e-8])
@pytest.mark.parametrize("price", [1e-6, 1e9])
def test_a_limit_on_lost_calls(lost, price):
    """Calls come at the rate 1 and are served at 2, so n places lose 1 / (2^(n + 1) - 1)."""

    def events(length, action):
        yield (1, length + 1) if action == "admit" else (1, length, {"lost": 1})
        if length > 0:
            yield 2, length - 1

    queue = bm.from_rates(
        0,
        lambda length: ["admit", "refuse"] if length < 40 else ["refuse"],
        events,
        reward_rate=lambda length, action: {"cost": price * length},
        reward="cost",
        average=True,
    )
    shares = [0.5 ** np.arange(places + 1) / (2 - 0.5**places) for places in range(40, -1, -1)]
    losses = [each[-1] for each in shares]
    costs = [price * each @ np.arange(len(each)) for each in shares]
    best = bm.solve(queue, at_most={"lost": lost})
    assert best.converged
    assert best.totals["lost"] == pytest.approx(lost, rel=1e-6)
    assert best.start_value == pytest.approx(np.interp(lost, losses, costs), rel=1e-8)
