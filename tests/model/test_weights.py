"""A weighted sum of named rewards is read, optimised and totalled."""

import json

import pytest

import bellmap as bm
from bellmap.cli.main import main
from bellmap.model.weights import format_weights, weights_of

PLAN = """state,action,next_state,probability,Revenue ($),set-up cost,hours
s,big,s,1,10,6,2
s,small,s,1,4,1,1
"""


@pytest.fixture
def plan(folder):
    (folder / "plan.csv").write_text(PLAN)
    return bm.load("plan.csv", gamma=0.5, reward="revenue - set-up cost")


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("a - b", {"a": 1, "b": -1}),
        ("-2*a+.5 B", {"a": -2, "b": 0.5}),
        ("a * 1e-3 - set-up", {"a": 0.001, "set-up": -1}),
        ("ab - a - a", {"ab": 1, "a": -2}),
    ],
)
def test_sums_of_names(text, weights):
    names = ["a", "b", "ab", "set-up"]
    assert weights_of(text, names) == weights == weights_of(format_weights(weights), names)


@pytest.mark.parametrize(
    "text", ["a * b", "a / 2", "(a - b)", "a -", "", "__import__('os')", "a + c", "a + 1"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(bm.ModelError):
        weights_of(text, ["a", "b", "ab"])


def test_every_column_is_kept_and_totalled(plan):
    best = bm.solve(plan)
    assert (best.action("s"), best.start_value) == ("big", pytest.approx(8))
    assert best.totals == pytest.approx({"Revenue ($)": 20, "set-up cost": 12, "hours": 4})
    assert bm.evaluate(plan, "uniform").totals["hours"] == pytest.approx(3)
    assert bm.solve(plan.replace(horizon=3, gamma=1)).totals["hours"] == pytest.approx(6)
    assert bm.solve(plan.replace(average=True)).totals["hours"] == pytest.approx(2)
    assert bm.learn(plan, steps=5000).totals == pytest.approx(best.totals)
    bm.save(best, "best.npz")
    assert bm.open_result("best.npz").totals == best.totals


def test_the_reward_changes_without_rebuilding(plan):
    other = plan.replace(reward="revenue - 2 * set-up cost")
    assert other.dynamics.next_state is plan.dynamics.next_state
    assert (bm.solve(other).action("s"), bm.solve(plan).action("s")) == ("small", "big")
    cheap = plan.replace(reward="set-up cost")
    assert (cheap.objective.minimize, cheap.replace(reward="revenue").objective.minimize) == (
        True,
        False,
    )
    with pytest.raises(bm.ModelError, match="did you mean hours"):
        plan.replace(reward="huors")


def test_a_weight_can_be_varied(plan):
    # 10 - 6 w = 4 - w.
    assert bm.sensitivity(plan, set_up_cost=(0, 3)).breakpoints == pytest.approx([1.2], abs=1e-5)
    assert bm.sensitivity(plan, set_up_cost=(-1, 3)).breakpoints == pytest.approx([1.2], abs=1e-5)
    with pytest.raises(bm.BellmapError, match="has no sign"):
        bm.sensitivity(plan, hours=(0, 3))


def test_the_command_line(plan, capsys):
    assert main(["solve", "plan.csv", "--gamma", "0.5"]) == 2
    assert "--reward" in capsys.readouterr().err
    words = ["solve", "plan.csv", "--gamma", "0.5", "--reward", "revenue - set-up cost"]
    assert main([*words, "--at-most", "hours=3", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["start_value"], found["totals"]["hours"]) == pytest.approx((7, 3))
    assert found["shadow_prices"] == pytest.approx({"hours": 1})
