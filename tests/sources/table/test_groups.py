"""Tables laid out for reading give the same model as plain ones."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.models import HEADER
from tests.support.tables import WEAR_ROWS, WEAR_VALUES, wear_values
from tests.support.workbooks import workbook


def with_starts(*starts):
    """The plain rows, with their first two cells replaced."""
    rows = [line.split(",", 2)[2] for line in WEAR_ROWS.splitlines()]
    return "\n".join([HEADER, *(f"{start},{row}" for start, row in zip(starts, rows, strict=True))])


@pytest.mark.parametrize(
    "starts",
    [
        ("new,run", ",", "worn,run", ",", ",repair", "broken,replace"),
        ("new,run", ",", "worn,run", ",", "worn,repair", "broken,replace"),
        ("new,run", ",run", "worn,run", ",run", ",repair", "broken,replace"),
        ("new,run", "new,", "worn,run", "worn,", "worn,repair", "broken,replace"),
    ],
)
def test_labels_written_once_for_each_group(folder, starts):
    assert wear_values(with_starts(*starts)) == WEAR_VALUES
    rows = [line.split(",") for line in with_starts(*starts).splitlines()]
    assert bm.solve(bm.load(workbook("t.xlsx", plan=rows), gamma=0.95)).V == WEAR_VALUES
    frame = pd.read_csv("t.csv")
    assert bm.solve(bm.from_table(frame, gamma=0.95)).V == WEAR_VALUES
    assert bm.solve(bm.from_table(frame.iloc[:, ::-1], gamma=0.95)).V == WEAR_VALUES


@pytest.mark.parametrize(
    "starts",
    [
        ("new,run", "new,run", "worn,run", "worn,run", "worn,repair", ",replace"),
        ("new,run", ",", "worn,run", ",", ",repair", "broken,"),
        (",run", ",", "worn,run", ",", ",repair", "broken,replace"),
    ],
)
def test_a_forgotten_label_is_not_filled_in(folder, starts):
    with pytest.raises(bm.ModelError, match="cell is empty"):
        wear_values(with_starts(*starts))


def test_groups_by_action_and_a_declared_terminal_state(folder):
    rows = "go,a,b,0.5,1,\n,,a,0.5,1,\n,b,end,1,4,yes\nwait,a,a,1,0,\n,end,,,,yes\n"
    Path("t.csv").write_text(f"action,state,next_state,probability,reward,terminated\n{rows}")
    best = bm.solve(bm.load("t.csv", gamma=1))
    assert (best.value("a"), best.action("end")) == (pytest.approx(6), None)


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), min_size=1, max_size=4))
def test_leaving_out_repeated_labels_changes_nothing(outcome_counts):
    plain, grouped = [], []
    for state, counts in enumerate(outcome_counts):
        for action, count in enumerate(counts):
            for outcome in range(count):
                rest = f"s{outcome % len(outcome_counts)}", 1 / count, state + action * outcome
                plain.append((f"s{state}", f"a{action}", *rest))
                state_cell = None if action or outcome else f"s{state}"
                grouped.append((state_cell, None if outcome else f"a{action}", *rest))
    models = [bm.from_table(rows, gamma=0.9) for rows in (plain, grouped)]
    assert models[0].fingerprint == models[1].fingerprint


@pytest.mark.parametrize(
    "total",
    ["Total,,,4,60", "TOTAL:,,,,60", "Grand Total,,,4,60", ",,Sum,4,60", "worn,Total,,2,60"],
)
def test_a_row_of_totals_is_left_out(folder, total):
    assert wear_values(f"{HEADER}\n{WEAR_ROWS}{total}\n") == WEAR_VALUES


def test_totals_of_groups_matrices_and_rewards_are_left_out(folder):
    moves = "state,action,new,worn,broken,Total\nnew,run,.7,.3,,1\nnew Total,,.7,.3,,1\n"
    moves += "worn,run,,.6,.4,1\n,repair,1,,,1\nbroken,replace,1,,,1\nTotal,,2.7,.9,.4,4\n"
    pay = "new,run,100\nworn,run,50\n,repair,-40\nbroken,replace,-200\nTotal,,-90\n"
    Path("pay.csv").write_text(f"state,action,reward\n{pay}")
    assert wear_values(moves, reward_table="pay.csv") == WEAR_VALUES


def test_a_state_called_total_is_a_state(folder):
    rows = "total loss,wait,total loss,0.5,-1\n,,ok,0.5,-1\nok,wait,ok,1,0\n"
    Path("t.csv").write_text(f"{HEADER}\n{rows}")
    assert bm.solve(bm.load("t.csv", gamma=1)).value("total loss") == pytest.approx(-2)
