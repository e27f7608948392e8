"""A square matrix of rewards is read by its headings, or is refused."""

from pathlib import Path

import numpy as np
import pytest

import bellmap as bm
from tests.support.tables import ROWS_ARE_ACTIONS, ROWS_ARE_STATES


def values(text):
    rows = "".join(f"{s},{a},{t},0.5\n" for s, a, t in np.ndindex(2, 2, 2))
    Path("t.csv").write_text(f"state,action,next_state,probability\n{rows}")
    Path("rewards.csv").write_text(text)
    return bm.solve(bm.load("t.csv", reward_table="rewards.csv", gamma=0.5)).V


def test_the_corner_says_what_the_rows_are(folder):
    for corner in "action", "Action \\ State", "action/state":
        assert values(f"{corner},0,1\n0,0,0\n1,10,10\n") == ROWS_ARE_ACTIONS
    for corner in "state", "state/action":
        assert values(f"{corner},0,1\n0,0,0\n1,10,10\n") == ROWS_ARE_STATES


@pytest.mark.parametrize("header", ["from\\to,0,1", "state/next_state,0,1", "state,to 0,to 1"])
def test_the_columns_may_be_next_states(folder, header):
    assert values(f"{header}\n0,0,10\n1,0,10\n") == pytest.approx([10, 10])


def test_the_states_come_last(folder):
    assert values("0,1,state\n0,0,0\n10,10,1\n") == ROWS_ARE_STATES


@pytest.mark.parametrize("corner", ["", "reward"])
def test_a_corner_that_does_not_say_is_refused(folder, corner):
    with pytest.raises(bm.ModelError, match=r"state/action or .* in its corner"):
        values(f"{corner},0,1\n0,0,0\n1,10,10\n")


def test_a_cell_that_is_no_state_may_be_listed_without_a_reward(folder):
    assert values("state,reward\n0,0\nwall,None\n1,10\n") == ROWS_ARE_STATES
    with pytest.raises(bm.ModelError, match="no reward is listed for state 1"):
        values("state,reward\n0,0\n1,None\n")
