"""Costs that may be a ledger's are refused until the user says what their sign means."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.files import written

HEAD = "state,action,next_state,probability"


@pytest.mark.parametrize("costs", [("(10)", "(900)"), ("-10", "-900"), ("-$10", "($900.00)")])
@pytest.mark.parametrize(
    ("reward", "spent", "earned"), [("revenue - cost", 400, 9600), ("cost", 100, -9000)]
)
def test_a_ledger(folder, costs, reward, spent, earned):
    rows = f"ok,run,ok,1,50,{costs[0]}\nok,renew,ok,1,60,{costs[1]}\n"
    table = written("t.csv", f"{HEAD},revenue,cost\n{rows}")
    with pytest.raises(bm.ModelError, match="--negative-costs spent"):
        bm.load(table, gamma=0.9, reward=reward)
    for answer, value in ("spent", spent), ("earned", earned):
        model = bm.load(table, gamma=0.9, reward=reward, negative_costs=answer)
        assert bm.solve(model).start_value == pytest.approx(value)


def test_a_refund_among_costs_is_asked_about_only_in_brackets(folder):
    rows = "a,keep,a,1,10\na,mend,a,1,20\na,sell,a,1,"
    plain = written("plain.csv", f"{HEAD},cost\n{rows}-5\n")
    assert bm.solve(bm.load(plain, gamma=0.5)).start_value == pytest.approx(-10)
    with pytest.raises(bm.ModelError, match="brackets"):
        bm.load(written("brackets.csv", f"{HEAD},cost\n{rows}(5)\n"), gamma=0.5)


def test_negative_rewards_and_bare_numbers_are_not_asked_about(folder):
    table = written("t.csv", f"{HEAD},reward\na,x,a,1,(10)\na,y,a,1,-900\n")
    assert bm.solve(bm.load(table, gamma=0.5)).start_value == pytest.approx(-20)
    with pytest.raises(bm.ModelError, match="negative-costs"):
        bm.load(table, gamma=0.5, minimize=True)
    bare = bm.from_table([("a", "x", "a", 1, -10)], gamma=0.5, minimize=True)
    assert bm.solve(bare).start_value == pytest.approx(-20)


def ledgers():
    """Each source of the costs -10 and -900, as a function of the options."""
    P = np.ones((1, 2, 1))
    costs = np.array([[-10.0, -900]])
    np.savez("m.npz", P=P, C=costs)
    moves = written("moves.csv", f"{HEAD}\n0,x,0,1\n0,y,0,1\n")
    matrix = written("costs.csv", "state,x,y\n0,(10),(900)\n")
    prices = written("prices.csv", "action,cost\nx,-10\ny,-900\n")

    def outcomes(state, action):
        return [(1, state, {"cost": costs[0, action]})]

    def step(state, action, event):
        return state.x, {"cost": costs[0, action]}

    return [
        lambda **options: bm.load("m.npz", layout="SAS", **options),
        lambda **options: bm.load(moves, reward_table=matrix, **options),
        lambda **options: bm.load(moves, reward_table=prices, **options),
        lambda **options: bm.from_function(0, [0, 1], outcomes, **options),
        lambda **options: bm.from_variables({"x": [0]}, [0, 1], {0: 1}, step, **options),
        lambda **options: bm.from_arrays(
            P, {"cost": costs}, layout="SAS", reward="cost", **options
        ),
    ]


def test_every_source_asks(folder):
    for source in ledgers():
        with pytest.raises(bm.ModelError, match="negative_costs="):
            source(gamma=0.5)
        assert bm.solve(source(gamma=0.5, negative_costs="spent")).start_value == pytest.approx(20)
        assert bm.solve(source(gamma=0.5, minimize=False)).start_value == pytest.approx(-20)
        with pytest.raises(bm.ModelError, match="asks for more"):
            source(gamma=0.5, minimize=False, negative_costs="spent")


def test_a_kept_cost_is_turned_too_so_that_a_budget_binds(folder):
    table = written("t.csv", f"{HEAD},revenue,cost\na,x,a,1,10,0\na,y,a,1,30,-100\n")
    model = bm.load(table, gamma=0.5, reward="revenue", negative_costs="spent")
    assert bm.solve(model, at_most={"cost": 100}).start_value == pytest.approx(40)


def test_an_answer_is_not_asked_for_again(folder):
    table = written("t.csv", f"{HEAD},revenue,cost,fees\na,x,a,1,10,-1,-2\n")
    model = bm.load(table, gamma=0.5, reward="revenue - cost", negative_costs="earned")
    bm.save(model, "saved.csv")
    assert bm.solve(bm.load("saved.csv")).start_value == pytest.approx(22)
    assert bm.solve(model.replace(reward="revenue - 2 * cost")).start_value == pytest.approx(24)
    with pytest.raises(bm.ModelError, match="'fees' counts as a cost"):
        model.replace(reward="revenue - fees")
    told = model.replace(reward="revenue - fees", negative_costs="spent")
    assert bm.solve(told).start_value == pytest.approx(16)
    assert bm.solve(told).totals["cost"] == pytest.approx(-2)


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=6), st.integers(0, 50))
def test_a_ledger_is_the_same_model_as_its_positive_costs(spending, refund):
    costs = [*spending, -refund]
    rows = [
        {"state": 0, "action": action, "next_state": 0, "probability": 1, "cost": -cost}
        for action, cost in enumerate(costs)
    ]
    model = bm.from_table(rows, gamma=0.5, negative_costs="spent")
    assert [model.outcomes(0, action)[0].reward for action in model.actions] == costs


def test_thousands_are_not_added_to_units(folder):
    table = written("t.csv", f"{HEAD},Revenue ($k),Cost ($)\na,x,a,1,2,500\n")
    with pytest.raises(bm.ModelError, match="different units"):
        bm.load(table, gamma=0, reward="revenue - cost")
    for reward in "1000 * revenue - cost", "1000 * Revenue ($k) - Cost ($)":
        assert bm.solve(bm.load(table, gamma=0, reward=reward)).start_value == pytest.approx(1500)
