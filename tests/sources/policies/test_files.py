"""Policies and Q-tables are read as people and programs save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.models import LAKE, plan, risky_model, room

MODELS = {
    "plan": plan,
    "room": room,
    "risky": risky_model,
    "lake": lambda: bm.load("FrozenLake-v1"),
    "nested": lambda: bm.from_table(
        [(((1, 2), 3), 0, (1, (2, 3)), 1, 0), ((1, (2, 3)), 0, ((1, 2), 3), 1, 1)], gamma=0.5
    ),
    "line": lambda: bm.lineworld(5, goal=2),
    "stages": lambda: bm.load("inventory"),
    "blackjack": lambda: bm.load("Blackjack-v1"),
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("name", MODELS)
def test_an_export_can_be_audited_again(folder, name, suffix):
    mdp, path = MODELS[name](), f"policy.{suffix}"
    best = bm.solve(mdp)
    bm.save(best, path)
    grade = bm.audit(mdp, policy=bm.read_policy(mdp, path))
    assert (grade.loss, grade.wrong_states) == (0, [])
    if not mdp.horizon:
        np.testing.assert_allclose(bm.read_q(mdp, path), best.Q)


def test_a_mixed_policy_survives_export(folder):
    mixed = bm.evaluate(plan(), "uniform")
    bm.save(mixed, "mixed.csv")
    assert pytest.approx(mixed.V) == bm.evaluate(plan(), bm.read_policy(plan(), "mixed.csv")).V


Q = np.random.default_rng(0).normal(size=(16, 4)).round(4)
NAMED = pd.DataFrame(Q, columns=["Left", "Down", "Right", "Up"])
Q_FILES = {
    "savetxt": lambda path: np.savetxt(path, Q),
    "commas": lambda path: np.savetxt(path, Q, delimiter=",", header="my table"),
    "pandas": pd.DataFrame(Q).to_csv,
    "pandas without index": lambda path: pd.DataFrame(Q).to_csv(path, index=False),
    "pandas without header": lambda path: pd.DataFrame(Q).to_csv(path, header=False),
    "european": lambda path: pd.DataFrame(Q).to_csv(
        path, sep=";", decimal=",", header=False, index=False
    ),
    "letters": NAMED.iloc[:, [3, 1, 0, 2]].set_axis(list("UDLR"), axis=1).to_csv,
    "savetxt with names": lambda path: np.savetxt(
        path, Q[:, ::-1], header="up right down left", footer="done"
    ),
    "names and commas": lambda path: np.savetxt(path, Q[:, ::-1], delimiter=",", header="↑,→,↓,←"),
    "printed": lambda path: path.write_text(NAMED.to_string()),
    "shuffled by name": NAMED.iloc[::-1, ::-1].rename_axis("state").to_csv,
    "long": NAMED.rename_axis(index="state", columns="action").stack().rename("q").to_csv,
}


@pytest.mark.parametrize("way", Q_FILES)
def test_q_tables_as_people_save_them(folder, way):
    lake = bm.load("FrozenLake-v1")
    Q_FILES[way](folder / "q.csv")
    np.testing.assert_allclose(
        bm.read_q(lake, "q.csv"), np.where(lake.space.terminal[:, None], 0, Q)
    )


@pytest.mark.parametrize(
    "text",
    [
        "RRD\nRRD\nRRG\n",
        "My policy\n→ → ↓\n→ → ↓\n→ → G\nDrawn on Monday\n",
        "R,R,D\nR,R,D\nR,R,\n",
        "right,right,down\nright,right,down\nright,right,\n",
        "3\n3\n1\n3\n3\n1\n3\n3\n0\n",
        "Rule\n\nSTATE;Action\n"
        + "".join(f"({r}, {c});{'DOWN' if c == 2 else 'Right'}\n" for r, c in np.ndindex(3, 3)),
    ],
)
def test_policies_as_people_type_them(folder, text):
    (folder / "rule.csv").write_text(text, "utf-8")
    played = bm.evaluate(room(), bm.read_policy(room(), "rule.csv"))
    assert list(played.policy.values()) == ["right", "right", "down"] * 2 + ["right", "right", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,action\nnew,run\nuse,run\n", "line 3: there is no state 'use'"),
        ("state,action\nnew,repair\n", "line 2: state new has no action 'repair'"),
        ("state,action\nnew,run\n", "no action for state usé"),
        ("state,current,best\nusé,run,repair\n", "'current' and 'best' both hold actions"),
        ("state,action,p\nusé,run,0.5\nusé,repair,0.5\nusé,repair,0.5\n", "sum to 1.5"),
        ("state,action\nusé,run\nusé,repair\n", "line 3: state usé already has another action"),
    ],
)
def test_bad_policies(folder, text, cause):
    (folder / "rule.csv").write_text(text, "utf-8")
    with pytest.raises(bm.BellmapError, match=cause):
        bm.read_policy(plan(), "rule.csv")


BEST = bm.solve(LAKE)
ACTIONS = BEST.Q.argmax(axis=1)
POLICY_FILES = {
    "series": pd.Series(ACTIONS).to_csv,
    "series without index": lambda path: pd.Series(ACTIONS).to_csv(path, index=False),
    "square": pd.DataFrame(ACTIONS.reshape(4, 4)).to_csv,
    "chances": pd.DataFrame(np.eye(4)[ACTIONS]).to_csv,
    "named chances": pd.DataFrame(np.eye(4)[ACTIONS], columns=NAMED.columns)
    .iloc[::-1, ::-1]
    .to_csv,
    "letters": pd.Series(np.array(list("LDRU"))[ACTIONS], name="my rule")
    .rename_axis("state")
    .to_csv,
    "savetxt": lambda path: np.savetxt(path, ACTIONS),
}


@pytest.mark.parametrize("way", POLICY_FILES)
def test_policies_as_programs_save_them(folder, way):
    POLICY_FILES[way](folder / "rule.csv")
    assert bm.audit(LAKE, policy=folder / "rule.csv").loss == 0


def test_frames_and_mappings_are_matched_by_name():
    frame = pd.DataFrame(BEST.Q, columns=NAMED.columns).iloc[::-1, [3, 1, 0, 2]]
    for q in (frame, frame.to_dict("index"), frame.stack().to_dict(), pd.DataFrame(BEST.Q)):
        assert bm.audit(LAKE, q=q).loss == 0
    best = bm.solve(plan())
    for policy in (
        best.to_frame(),
        best.to_frame().iloc[::-1],
        pd.Series(best.policy),
        iter(best.policy.values()),
    ):
        assert bm.audit(plan(), policy=policy).loss == 0


def test_a_header_that_is_not_understood_is_not_skipped(folder):
    NAMED.rename(columns={"Right": "Rigth"}).to_csv("q.csv", index=False)
    with pytest.raises(bm.BellmapError, match="must name each action"):
        bm.read_q(LAKE, "q.csv")


def test_a_first_row_of_0_and_1_is_data_if_the_count_says_so(folder):
    (folder / "q.csv").write_text("0,1\n2,3\n4,5\n")
    assert bm.read_q(bm.load("forest"), "q.csv").tolist() == [[0, 1], [2, 3], [4, 5]]


def test_a_pickled_array_is_never_opened(folder):
    np.save("q.npy", np.array([{"q": 1}], object))
    with pytest.raises(bm.BellmapError, match="pickled objects are never opened"):
        bm.read_q(room(), "q.npy")


def test_files_in_another_encoding(folder):
    state, wait, sell = "новый", "ждать", "продать"
    mdp = bm.from_table([(state, wait, state, 1, 0), (state, sell, state, 1, 1)], gamma=0.5)
    Path("policy.csv").write_text(f"state,action\n{state},{wait}\n", "cp1251")
    Path("q.csv").write_text(f"state,{sell},{wait}\n{state},2,1\n", "cp1251")
    assert bm.evaluate(mdp, bm.read_policy(mdp, "policy.csv", encoding="cp1251")).start_value == 0
    assert bm.read_q(mdp, "q.csv", encoding="cp1251").tolist() == [[1, 2]]
    assert bm.audit(mdp, policy=folder / "policy.csv", encoding="cp1251").loss == pytest.approx(2)
    assert bm.audit(mdp, q="q.csv", encoding="cp1251").loss == 0
