"""Columns get their roles from their headings or from the user, in any order."""

from pathlib import Path

import pytest

import bellmap as bm
from tests.support.files import written_rows
from tests.support.layouts import MOVES, PAY, check_machine
from tests.support.tables import HEADINGS, WEAR_ROWS, WEAR_VALUES, refusal, wear_values


def test_files_without_headers(folder):
    written_rows("t.csv", [(s, a, p, t) for s, a, t, p in MOVES])
    written_rows("r.csv", PAY)
    assert "--columns" in refusal("t.csv", reward_table="r.csv")
    order = "state,action,probability,next_state"
    assert "--reward-columns" in refusal("t.csv", reward_table="r.csv", columns=order)
    check_machine(
        "t.csv", reward_table="r.csv", columns=order, reward_columns=["state", "action", "reward"]
    )
    written_rows("t.csv", [("von", "Tat", "nach", "Chance"), *MOVES], ";")
    for said in (HEADINGS, "state=von,action=Tat,next_state=nach"):
        check_machine("t.csv", reward_table="r.csv", columns=said, reward_columns="s,a,r")


@pytest.mark.parametrize("later", [("next_age", "next_health"), ("age'", "Health (next)")])
def test_a_state_of_several_columns(folder, later):
    rows = [
        ("age", "health", "action", *later, "probability", "reward"),
        (1, "well", "wait", 2, "ill", 0.5, 4),
        (1, "well", "wait", "1.0", "Well", 0.5, 4),
        (2, "ill", "treat", 1, "well", 1, -1),
    ]
    for options in ({}, {"state": ["age", "health"]}):
        mdp = bm.load(written_rows("s.csv", rows), gamma=0.5, **options)
        assert (list(mdp.states), mdp.space.variable_names) == (
            [(1, "well"), (2, "ill")],
            ("age", "health"),
        )
        assert pytest.approx([6, 2]) == bm.solve(mdp).V
    written_rows("s.csv", [row[:-1] for row in rows])
    written_rows("r.csv", [("health", "age", "reward"), ("well", 1, 4), ("ill", 2, -1)])
    assert pytest.approx([6, 2]) == bm.solve(bm.load("s.csv", gamma=0.5, reward_table="r.csv")).V


def test_a_variables_next_value_may_be_the_first_column():
    rows = [("next_age", "action", "age", "probability", "reward"), (1, "keep", 1, 1, 5)]
    assert bm.solve(bm.from_table(rows, gamma=0.5)).value(1) == pytest.approx(10)


def test_settings_above_a_state_in_several_columns(folder):
    head = "age", "size", "action", "next_age", "next_size", "probability", "reward"
    written_rows("m.csv", [("# bellmap gamma = 0.5",), head, (1, "big", "keep", 1, "big", 1, 5)])
    assert bm.solve(bm.load("m.csv")).value((1, "big")) == pytest.approx(10)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "headings",
    [
        ("From State", "Action", "To State", "Transition Probability", "Reward (EUR)"),
        ("Current State", "Action Taken", "Next State", "Probability", "Immediate Reward"),
    ],
)
def test_headings_with_spaces(folder, separator, headings):
    assert (
        wear_values(separator.join(headings) + "\n" + WEAR_ROWS.replace(",", separator))
        == WEAR_VALUES
    )


def test_a_refusal_quotes_headings_whole(folder):
    Path("pump.csv").write_text("From Pump State,To good,To bad\ngood,0.5,0.5\nbad,0,1\n")
    with pytest.raises(bm.ModelError, match="no header names"):
        bm.load("pump.csv", gamma=0.8)


@pytest.mark.parametrize("names", [("state", "next_state"), ("wear", "next wear")])
def test_the_state_column_comes_last(folder, names):
    rows = [line.split(",") for line in WEAR_ROWS.splitlines()]
    lines = [f"{to},{action},{p},{reward},{state}" for state, action, to, p, reward in rows]
    assert (
        wear_values("\n".join([f"{names[1]},action,probability,reward,{names[0]}", *lines]))
        == WEAR_VALUES
    )
