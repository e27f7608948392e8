"""Policies and Q-tables may give the state as the model's own table does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bellmap as bm

RULE = {
    (1, "good"): "wait",
    (1, "very ill"): "treat",
    (2, "good"): "treat",
    (2, "very ill"): "wait",
}
OUTCOMES = [
    (age, health, action, 3 - age, health, 1, age * len(health) * len(action))
    for age, health in RULE
    for action in ("wait", "treat")
]
HEADINGS = ["age", "health", "action", "next_age", "next_health", "probability", "reward"]
CLINIC = bm.from_table(pd.DataFrame(OUTCOMES, columns=HEADINGS), gamma=0.5)
FRAME = pd.DataFrame([(*state, action) for state, action in RULE.items()], columns=HEADINGS[:3])


def policy_in(mdp, text, name="policy.csv"):
    Path(name).write_text(text, "utf-8")
    return bm.evaluate(mdp, bm.read_policy(mdp, name)).policy


@pytest.mark.parametrize(
    "text",
    [
        "age,health,action\n1,good,wait\n1,very ill,treat\n2,good,treat\n2,very ill,wait",
        "Action;HEALTH;Age\nwait;Good;1\ntreat;very ill;1.0\ntreat;good;2\nwait;very ill;2",
        "Our rule\nAge (years),Health,Best action\n1,good,wait\n,very ill,treat\n2,good,treat\n"
        ",very ill,wait",
        "action,age,health\nwait,1,good\n,2,very ill\ntreat,1,very ill\n,2,good",
        "age,health,action,probability\n1,good,wait,1\n,,treat,0\n,very ill,treat,1\n"
        "2,good,treat,1\n,very ill,wait,1",
        "health,age,treat,wait\ngood,1,0,1\n,2,1,0\nvery ill,1,1,0\n,2,0,1",
        'action,state\nwait,"1,good"\ntreat,"1,very ill"\ntreat,"2,good"\nwait,"2,very ill"',
        "What to do;State of the patient\nwait;1,good\ntreat;1,very ill\ntreat;2,good\n"
        "wait;2,very ill",
        "wait;1,good\ntreat;1,very ill\ntreat;2,good\nwait;2,very ill",
    ],
)
def test_a_policy_file(folder, text):
    assert policy_in(CLINIC, text) == RULE


def test_frames_and_records(folder):
    assert policy_in(CLINIC, json.dumps(FRAME.to_dict("records")), "policy.json") == RULE
    indexed = FRAME.set_index(["health", "age"])
    for frame in FRAME, FRAME.iloc[::-1, ::-1], indexed, indexed["action"], FRAME.set_index("age"):
        assert bm.evaluate(CLINIC, frame).policy == RULE


def test_q_tables(folder):
    exact = bm.solve(CLINIC).Q
    index = pd.MultiIndex.from_tuples(list(CLINIC.states), names=["age", "health"])
    wide = pd.DataFrame(exact, index, list(CLINIC.actions)).rename_axis(columns="action")
    long = wide.stack().rename("Q value")
    for frame in wide.reset_index(), long.reset_index():
        frame.iloc[::-1, ::-1].rename(columns=str.title).to_csv("q.csv", index=False)
        assert bm.read_q(CLINIC, "q.csv").tolist() == exact.tolist()
    for q in wide, wide.swaplevel(), long, long.swaplevel(0, 2), long.reset_index():
        assert bm.audit(CLINIC, q=q).believed.Q.tolist() == exact.tolist()
    grouped = long.reset_index().astype({"age": object})
    grouped.loc[grouped.duplicated(["age", "health"]), "health"] = None
    grouped.loc[grouped.duplicated("age"), "age"] = None
    grouped.to_csv("q.csv", index=False)
    assert bm.read_q(CLINIC, "q.csv").tolist() == exact.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("age,action\n1,wait\n2,treat", "no column is headed health"),
        ("age,health,action\n3,good,wait", "line 2: there is no state '3,good'"),
        ("age,health,action\n1,good,wait\n,,treat", "line 3.*already has another action"),
        (
            "action,age,health\nwait,1,good\nwait,2,very ill\ntreat,1,very ill\n,2,good",
            r"no action for state \(2,good\)",
        ),
    ],
)
def test_faulty_files(folder, text, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        policy_in(CLINIC, text)


def test_a_frame_of_variables_without_rows_is_refused():
    with pytest.raises(bm.BellmapError, match=r"no action for state \(1,good\)"):
        bm.evaluate(CLINIC, FRAME.iloc[:0])


def test_rows_and_columns_of_a_map(folder):
    room = bm.gridworld("S.#\n..G")
    text = "Action,Column,Row\nD,0,0\nleft,1,0\n#,2,0\nright,0,1\nup,1,1\nG,2,1"
    assert list(policy_in(room, text).values()) == ["down", "left", "right", "up", None]
    lake = bm.load("FrozenLake-v1")
    best = bm.solve(lake)
    cells = pd.DataFrame(np.ndindex(4, 4), columns=["row", "col"])
    cells.assign(action=best.Q.argmax(axis=1)).iloc[::-1, ::-1].to_csv("policy.csv", index=False)
    cells.join(pd.DataFrame(best.Q)).iloc[::-1].to_csv("q.csv", index=False)
    assert bm.audit(lake, policy=folder / "policy.csv").loss == 0
    assert bm.read_q(lake, "q.csv").tolist() == best.Q.tolist()


def test_the_variables_of_blackjack_and_taxi(folder):
    game = bm.load("Blackjack-v1", gamma=1)
    hands = pd.DataFrame(np.ndindex(32, 11, 2), columns=["Total", "Dealer", "usable_ace"])
    hands = hands.assign(action=np.where(hands.Total < 17, "hit", "stick"))
    hands.astype({"usable_ace": bool}).to_csv("policy.csv", index=False)
    rule = bm.evaluate(game, lambda hand: int(hand[0] < 17))
    assert bm.evaluate(game, bm.read_policy(game, "policy.csv")).policy == rule.policy
    taxi = bm.load("Taxi-v4", gamma=0.9)
    parts = pd.DataFrame(np.ndindex(5, 5, 5, 4), columns=["row", "col", "passenger", "destination"])
    parts["action"] = bm.solve(taxi).Q.argmax(axis=1)
    assert bm.audit(taxi, policy=parts.iloc[::-1, ::-1]).loss == 0


def test_a_state_without_parts_and_variables_without_names(folder):
    rows = [
        ((0, 1), "go", (1, 0), 1, 1),
        ((1, 0), "go", "lost", 1, 1),
        ("lost", "go", "lost", 1, 0),
    ]
    mdp = bm.from_table([*rows, ((1, 0), "stop", "lost", 1, 0)], gamma=0.5)
    played = policy_in(mdp, "x,y,action\n0,1,go\nlost,,go\n1,0,stop")
    assert played == {(0, 1): "go", (1, 0): "stop", "lost": "go"}
