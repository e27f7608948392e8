"""A square matrix of rewards is read by its headings or its stated layout, or refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import bellmap as bm

P = np.full((2, 2, 2), 0.5)
# Rows 0 and 1 pay 0 and 10. At gamma 0.5, each reading gives other values.
MATRIX = np.array([[0, 0], [10, 10]])
ROWS_ARE_ACTIONS = pytest.approx([20, 20])
ROWS_ARE_STATES = pytest.approx([5, 15])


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


def solved(R, **options):
    return bm.solve(bm.from_arrays(P, R, gamma=0.5, **options)).V


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_a_square_array(form):
    assert solved(form(MATRIX), layout="SAS") == ROWS_ARE_STATES
    assert solved(form(MATRIX), layout="SSA") == ROWS_ARE_STATES
    with pytest.raises(bm.ModelError, match="reward_layout"):
        solved(form(MATRIX), layout="ASS")
    assert solved(form(MATRIX), layout="ASS", reward_layout="SA") == ROWS_ARE_STATES
    assert solved(form(MATRIX), layout="ASS", reward_layout="AS") == ROWS_ARE_ACTIONS


def test_a_symmetric_array_reads_alike_either_way():
    assert solved(np.eye(2), layout="ASS") == pytest.approx([2, 2])


@pytest.mark.parametrize("layout", ["SAS", "ASS"])
def test_a_frame_is_read_by_the_names_of_its_axes(layout):
    frame = pd.DataFrame(MATRIX)
    assert solved(frame.rename_axis(index="action"), layout=layout) == ROWS_ARE_ACTIONS
    assert solved(frame.rename_axis(columns="action"), layout=layout) == ROWS_ARE_STATES


def test_a_file_of_arrays(run_cli):
    scipy.io.savemat("m.mat", {"P": P, "R": MATRIX})
    assert "--reward-layout" in run_cli("solve m.mat --gamma 0.5 --layout ASS")[2]
    assert "worth 20" in run_cli("solve m.mat --gamma 0.5 --layout ASS --reward-layout AS")[1]
