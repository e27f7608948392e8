"""The sheets of a workbook that hold rewards are found, and none is dropped."""

import pandas as pd
import pytest

import bellmap as bm
from tests.support.layouts import BY_PAIR, MOVES, PAY, check_machine
from tests.support.tables import HEADINGS, refusal
from tests.support.workbooks import workbook


def test_rewards_on_another_sheet(folder):
    pay = [("state", "action", "reward"), *PAY]
    check_machine(workbook("a.xlsx", cover=[["Read me"]], pay=pay, moves=[HEADINGS, *MOVES]))
    check_machine(
        workbook("b.xlsx", moves=[HEADINGS, *MOVES], Rewards=BY_PAIR), reward_table="rewards"
    )


def test_a_sheet_called_r_may_be_an_action_and_costs_are_minimised(folder):
    stay, move = [("", 0, 1), (0, 1, 0), (1, 0, 1)], [("", 0, 1), (0, 0, 1), (1, 1, 0)]
    costs = [("", "L", "R"), (0, 5, 1), (1, 0, 3)]
    best = bm.solve(bm.load(workbook("m.xlsx", L=stay, R=move, costs=costs), gamma=0.5))
    assert (best.policy, best.V.tolist()) == ({"0": "R", "1": "L"}, pytest.approx([1, 0]))


def test_no_sheet_of_costs_is_dropped(folder):
    paid = [(*HEADINGS, "reward"), *((*move, 1) for move in MOVES)]
    assert "both a reward and a cost" in refusal(workbook("a.xlsx", plan=paid, costs=BY_PAIR))
    assert bm.load("a.xlsx", gamma=0.9, reward="reward - cost").rewards == {"reward": 1, "cost": -1}
    assert bm.load("a.xlsx", gamma=0.9, sheet="plan").rewards == {}
    fees = [("action", "fee"), ("run", 5)]
    assert "--ignore fees" in refusal(
        workbook("b.xlsx", plan=[HEADINGS, *MOVES], rewards=BY_PAIR, fees=fees)
    )


def test_rewards_in_a_data_frame_beside_a_chosen_sheet(folder):
    moves = [(*HEADINGS, "cost"), *((*move, 0) for move in MOVES)]
    workbook(folder / "m.xlsx", Moves=moves, Notes=[("checked",)])
    frame = pd.DataFrame(PAY, columns=["state", "action", "reward"])
    check_machine("m.xlsx", sheet="Moves", reward_table=frame, reward="reward - cost")
