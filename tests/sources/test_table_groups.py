"""Tables laid out for reading give the same model as plain ones."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.workbooks import workbook

HEAD = "state,action,next_state,probability,reward"
PLAIN = """new,run,new,0.7,100
new,run,worn,0.3,100
worn,run,worn,0.6,50
worn,run,broken,0.4,50
worn,repair,new,1,-40
broken,replace,new,1,-200
"""
VALUES = pytest.approx([1378.99, 1270.04, 1110.04], abs=0.01)


def values(text, **options):
    Path("t.csv").write_text(text, "utf-8")
    best = bm.solve(bm.load("t.csv", gamma=0.95, **options))
    return [best.value(state) for state in ("new", "worn", "broken")]


def with_starts(*starts):
    """The plain rows, with their first two cells replaced."""
    rows = [line.split(",", 2)[2] for line in PLAIN.splitlines()]
    return "\n".join([HEAD, *(f"{start},{row}" for start, row in zip(starts, rows, strict=True))])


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
    assert values(with_starts(*starts)) == VALUES
    rows = [line.split(",") for line in with_starts(*starts).splitlines()]
    assert bm.solve(bm.load(workbook("t.xlsx", plan=rows), gamma=0.95)).V == VALUES
    frame = pd.read_csv("t.csv")
    assert bm.solve(bm.from_table(frame, gamma=0.95)).V == VALUES
    assert bm.solve(bm.from_table(frame.iloc[:, ::-1], gamma=0.95)).V == VALUES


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
        values(with_starts(*starts))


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
    assert values(f"{HEAD}\n{PLAIN}{total}\n") == VALUES


def test_totals_of_groups_matrices_and_rewards_are_left_out(folder):
    moves = "state,action,new,worn,broken,Total\nnew,run,.7,.3,,1\nnew Total,,.7,.3,,1\n"
    moves += "worn,run,,.6,.4,1\n,repair,1,,,1\nbroken,replace,1,,,1\nTotal,,2.7,.9,.4,4\n"
    pay = "new,run,100\nworn,run,50\n,repair,-40\nbroken,replace,-200\nTotal,,-90\n"
    Path("pay.csv").write_text(f"state,action,reward\n{pay}")
    assert values(moves, reward_table="pay.csv") == VALUES


def test_a_state_called_total_is_a_state(folder):
    rows = "total loss,wait,total loss,0.5,-1\n,,ok,0.5,-1\nok,wait,ok,1,0\n"
    Path("t.csv").write_text(f"{HEAD}\n{rows}")
    assert bm.solve(bm.load("t.csv", gamma=1)).value("total loss") == pytest.approx(-2)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "headings",
    [
        ("From State", "Action", "To State", "Transition Probability", "Reward (EUR)"),
        ("Current State", "Action Taken", "Next State", "Probability", "Immediate Reward"),
    ],
)
def test_headings_with_spaces(folder, separator, headings):
    assert values(separator.join(headings) + "\n" + PLAIN.replace(",", separator)) == VALUES


def test_a_refusal_quotes_headings_whole(folder):
    Path("pump.csv").write_text("From Pump State,To good,To bad\ngood,0.5,0.5\nbad,0,1\n")
    with pytest.raises(bm.ModelError, match="no header names"):
        bm.load("pump.csv", gamma=0.8)


@pytest.mark.parametrize("names", [("state", "next_state"), ("wear", "next wear")])
def test_the_state_column_comes_last(folder, names):
    rows = [line.split(",") for line in PLAIN.splitlines()]
    lines = [f"{to},{action},{p},{reward},{state}" for state, action, to, p, reward in rows]
    assert values("\n".join([f"{names[1]},action,probability,reward,{names[0]}", *lines])) == VALUES


def test_the_state_column_of_a_matrix_comes_last(folder):
    rows = "run,.7,.3,,100,new\nrun,,.6,.4,50,worn\nrepair,1,,,-40,worn\nreplace,1,,,-200,broken\n"
    assert values(f"action,new,worn,broken,reward,state\n{rows}") == VALUES
