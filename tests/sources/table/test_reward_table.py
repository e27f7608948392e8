"""Rewards that are kept apart from the transitions are paid, in each of their layouts."""

from pathlib import Path

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written_rows
from tests.support.layouts import BY_PAIR, MOVES, PAY, REPAIR, RUN, check_machine
from tests.support.tables import HEADINGS, fast_or_slow, refusal
from tests.support.workbooks import workbook


@pytest.fixture
def moves(folder):
    return written_rows("moves.csv", [HEADINGS, *MOVES])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_rewards_in_another_file(folder, moves, separator):
    by_outcome = [(*move[:3], r) for move in MOVES for *pair, r in PAY if pair == [*move[:2]]]
    for rows in (
        [("State", "Action", "Reward"), *PAY[::-1]],
        [("Pay, in dollars",), (), ("s", "a", "s'", "r"), *by_outcome],
        BY_PAIR,
    ):
        check_machine(moves, reward_table=written_rows("pay.csv", rows, separator))


def test_rewards_in_a_data_frame(moves):
    frame = pd.DataFrame(PAY, columns=["state", "action", "reward"])
    check_machine(moves, reward_table=frame)
    check_machine(moves, reward_table=frame.set_index(["state", "action"])["reward"])
    check_machine(moves, reward_table=frame.pivot(index="state", columns="action", values="reward"))


def test_rewards_by_state_are_paid_on_leaving_and_a_terminal_one_is_not_lost(folder):
    written_rows("moves.csv", [HEADINGS, ("a", "go", "b", 1), ("b", "go", "won", 1)])
    written_rows("pay.csv", [("state", "reward"), ("a", 1), ("b", 2), ("won", 10)])
    options = {"reward_table": "pay.csv", "terminal": "won"}
    assert "--terminal-rewards once" in refusal("moves.csv", **options)
    for choice, value in {"once": 1 + 1 + 2.5, "drop": 2}.items():
        mdp = bm.load("moves.csv", gamma=0.5, terminal_rewards=choice, **options)
        assert bm.solve(mdp).value("a") == pytest.approx(value)
    assert list(mdp.actions) == ["go"]
    assert "won has no actions" in refusal("moves.csv", reward_table="pay.csv")


@pytest.mark.parametrize(
    ("rows", "causes"),
    [
        (PAY[:-1], ["no reward is listed for state broken action repair", "--default-reward 0"]),
        ([*PAY, ("wron", "run", 1)], ["pay.csv, line 6", "no state wron", "did you mean worn"]),
        ([*PAY, ("new", "run", 7)], ["pay.csv, line 6", "another reward"]),
        ([*PAY, ("new", "repair", 7)], ["pay.csv, line 6", "has no transitions"]),
        ([*PAY[1:], ("new", "run", "lots")], ["pay.csv", "line 5", "'lots' is not a number"]),
    ],
)
def test_a_faulty_table_of_rewards(folder, moves, rows, causes):
    written_rows("pay.csv", [("state", "action", "reward"), *rows])
    message = refusal(moves, reward_table="pay.csv")
    assert [cause for cause in causes if cause not in message] == []


def test_unlisted_rewards_can_be_given_a_default(folder, moves):
    written_rows("pay.csv", [("state", "action", "reward"), *PAY[:-1]])
    check_machine(moves, reward_table="pay.csv", default_reward=-200)


def test_a_table_of_rewards_is_never_replaced(folder, moves):
    written_rows("pay.csv", BY_PAIR)
    with pytest.raises(bm.BellmapError, match="it is the input"):
        bm.save(bm.solve(bm.load(moves, gamma=0.9, reward_table="pay.csv")), "pay.csv")


@pytest.mark.parametrize(
    ("name", "top", "action"),
    [
        ("CostMatrix.csv", [("state", "A", "B")], "A"),
        ("m.csv", [("Costs per period",), ("state", "A", "B")], "A"),
        ("low_cost_rewards.csv", [("cost", "A", "B")], "A"),
        ("rewards_by_pair.csv", [("state", "A", "B")], "B"),
        ("low_cost_rewards.csv", [("state", "A", "B")], None),
        ("penalties.csv", [("state", "A", "B")], None),
    ],
)
def test_whether_a_matrix_holds_costs(folder, name, top, action):
    written_rows("t.csv", [HEADINGS, ("x", "A", "x", 1), ("x", "B", "x", 1)])
    written_rows(name, [*top, ("x", 1, 50)])
    if action is None:
        assert "--minimize" in refusal("t.csv", reward_table=name)
    else:
        assert bm.solve(bm.load("t.csv", gamma=0.9, reward_table=name)).action("x") == action


def test_rewards_with_a_row_or_a_sheet_for_each_action(folder, moves):
    rows = [
        ("action", "new", "worn", "broken"),
        ("run", 100, 50, "-"),
        ("repair", "n/a", -40, -200),
    ]
    check_machine(moves, reward_table=written_rows("pay.csv", rows))
    lists = {
        f"R_{a}": [("state", "reward"), *((s, r) for s, b, r in PAY if a == b)]
        for a in ("run", "repair")
    }
    check_machine(workbook("m.xlsx", P_run=RUN, P_repair=REPAIR, **lists))


def test_a_reward_of_nan_is_not_listed(folder):
    moves = written_rows("moves.csv", [HEADINGS, *MOVES])
    pay = written_rows("pay.csv", [("state", "action", "reward"), ("new", "run", "NaN"), *PAY[1:]])
    with pytest.raises(bm.ModelError, match="no reward is listed for state new action run"):
        bm.load(moves, gamma=0.9, reward_table=pay)


def test_a_missing_reward_names_the_reward_table(run_cli):
    fast_or_slow().to_csv("moves.csv", index=False)
    assert "--reward-table" in run_cli("solve moves.csv --gamma 0.5")[2]
    Path("prices.csv").write_text("action,cost\nfast,3\nslow,1\n")
    assert "costs 2" in run_cli("solve moves.csv --gamma 0.5 --reward-table prices.csv")[1]


def test_a_reward_table_beside_a_reward_column_is_not_dropped(folder):
    Path("fees.csv").write_text("state,fast,slow\nup,0,5\n")
    options = {"gamma": 0.5, "reward_table": "fees.csv"}
    with pytest.raises(bm.ModelError, match='--reward "reward - fees"'):
        bm.from_table(fast_or_slow(reward=[1, 2]), **options)
    model = bm.from_table(fast_or_slow(reward=[1, 2]), reward="reward - fees", **options)
    assert bm.solve(model).action("up") == "fast"
