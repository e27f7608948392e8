"""Policies, plans and Q-tables are read as programs dump them to JSON."""

import json

import numpy as np
import pytest

import bellmap as bm
from tests.support.results import saved_as_json
from tests.support.tables import works


def test_q_tables_and_policies_in_json(folder):
    mdp = bm.load("russell-norvig")
    best, moves = bm.solve(mdp), list(mdp.actions)
    rows = {state: best.Q[at].tolist() for at, state in enumerate(mdp.states)}
    tables = [
        best.Q.tolist(),
        {str(state): row for state, row in rows.items()},
        {4 * r + c: row for (r, c), row in rows.items()},
        {at: {c: row for (r, c), row in rows.items() if r == at} for at in range(3)},
        {
            "epsilon": 0.1,
            "q_table": {
                f"{r}_{c}": dict(zip(moves, row, strict=True)) for (r, c), row in rows.items()
            },
        },
        {
            str((tuple(map(np.int64, s)), a)): q
            for s, row in rows.items()
            for a, q in zip(moves, row, strict=True)
        },
        {
            f"{r},{c}|{a}": q
            for (r, c), row in rows.items()
            for a, q in zip(moves, row, strict=True)
        },
        [
            {"state": s, "action": a, "q": q}
            for s, row in rows.items()
            for a, q in zip(moves, row, strict=True)
        ],
    ]
    for table in tables:
        (folder / "q.json").write_text(json.dumps(table))
        assert bm.read_q(mdp, "q.json") == pytest.approx(best.Q)
    for policy in (
        {str(list(state)): action for state, action in best.policy.items()},
        {"policy": {f"{r},{c}": best.probabilities((r, c)) for r, c in mdp.states}},
        [moves.index(action or "up") for action in best.policy.values()],
    ):
        (folder / "p.json").write_text(json.dumps(policy))
        assert bm.audit(mdp, policy=bm.read_policy(mdp, "p.json")).loss == 0


def test_blackjack_keys_as_python_prints_them(folder):
    mdp = bm.load("Blackjack-v1", gamma=1)
    best = bm.solve(mdp)
    hands = [(at, state) for at, state in enumerate(mdp.states) if len(state) == 3]
    table = {str((np.int64(s[0]), s[1], bool(s[2]))): best.Q[at].tolist() for at, s in hands}
    (folder / "q.json").write_text(json.dumps(table | {"(25, 3, False)": [0, 0]}))
    assert bm.audit(mdp, q=bm.read_q(mdp, "q.json")).loss == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{'0': [1, 2]}", "line 1, column 2"),
        ('{"0": [1, 2], "0": [2, 1]}', "twice"),
        ('{"0": {"wait": NaN, "cut": 1}}', "NaN"),
        ('{"9": [1, 2]}', "no state '9'"),
    ],
)
def test_faulty_json(folder, content, cause):
    (folder / "q.json").write_text(content)
    with pytest.raises(bm.BellmapError, match=f"q.json.*{cause}"):
        bm.read_q(bm.load("forest"), "q.json")


def test_the_json_holds_the_whole_plan(folder):
    # Puterman's inventory problem, section 4.6.1: order 3, 2 and then 0 with an empty shelf.
    mdp = bm.load("inventory")
    document = saved_as_json(folder, bm.solve(mdp))
    assert document["policy"]["0"] == 3
    assert document["plan"] == {"horizon": 3, "changes": {"1": {"0": 2}, "2": {"0": 0}}}
    assert bm.audit(mdp, policy=folder / "plan.json").policy_value == pytest.approx(67 / 16)
    with pytest.raises(bm.BellmapError, match="needs --horizon 3"):
        bm.read_policy(mdp.replace(horizon=4), "plan.json")


def test_a_plan_that_plays_at_random_is_read_back(folder):
    mdp = works(horizon=8, start="new")
    best = bm.solve(mdp, at_most={"breakdown": 0.7})
    assert best.table.stages.mixes
    saved_as_json(folder, best)
    played = bm.evaluate(mdp, bm.read_policy(mdp, "plan.json"))
    assert played.start_value == pytest.approx(best.start_value)
    assert played.totals["breakdown"] == pytest.approx(0.7)


def test_a_plan_on_a_map_is_read_back(folder):
    road = bm.gridworld("TS...G\nT = goal 1", goal_reward=8, horizon=5, gamma=0.9)
    saved_as_json(folder, bm.solve(road))
    assert bm.audit(road, policy=folder / "plan.json").wrong_states == []
