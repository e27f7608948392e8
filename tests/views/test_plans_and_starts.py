"""What a solution's JSON and verdict must say for its value to be true."""

import json

import pytest

import bellmap as bm
from bellmap.views.presenters.base import present

WORKS = """state,action,next_state,probability,revenue,cost,breakdown
new,run,new,0.7,100,10,0
new,run,worn,0.3,100,10,0
worn,run,worn,0.6,70,10,0
worn,run,broken,0.4,70,10,1
worn,repair,new,1,0,160,0
broken,replace,new,1,0,200,0
"""


@pytest.fixture
def works(folder):
    (folder / "works.csv").write_text(WORKS)
    return lambda **options: bm.load("works.csv", reward="revenue - cost", **options)


def saved_as_json(folder, result):
    (folder / "plan.json").write_text(json.dumps(present(result).document()))
    return json.loads((folder / "plan.json").read_text())


def test_the_json_holds_the_whole_plan(folder):
    # Puterman's inventory problem, section 4.6.1: order 3, 2 and then 0 with an empty shelf.
    mdp = bm.load("inventory")
    document = saved_as_json(folder, bm.solve(mdp))
    assert document["policy"]["0"] == 3
    assert document["plan"] == {"horizon": 3, "changes": {"1": {"0": 2}, "2": {"0": 0}}}
    assert bm.audit(mdp, policy=folder / "plan.json").policy_value == pytest.approx(67 / 16)
    with pytest.raises(bm.BellmapError, match="needs --horizon 3"):
        bm.read_policy(mdp.replace(horizon=4), "plan.json")


def test_a_plan_that_plays_at_random_is_read_back(folder, works):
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


def test_a_budget_from_any_start_says_that_it_is_an_average(folder, works):
    best = bm.solve(works(gamma=0.95), at_most={"breakdown": 1})
    assert bm.evaluate(works(gamma=0.95, start="worn"), best).totals["breakdown"] > 1.1
    for text in bm.verdict(best), saved_as_json(folder, best)["note"]:
        assert "on average over an equal chance of starting in any state" in text
        assert "--start" in text
    from_worn = bm.solve(works(gamma=0.95, start="worn"), at_most={"breakdown": 1})
    assert "--start" not in bm.verdict(from_worn)


def test_without_goal_marks_a_policy_only_finishes(folder):
    lake = bm.load("FrozenLake-v1")
    bm.save(lake, "lake.csv")
    assert "succeeds 1.4%" in bm.verdict(bm.audit(lake, policy="uniform"))
    grade = bm.audit(bm.load("lake.csv"), policy="uniform")
    assert not grade.success.at_goal
    assert "succeeds" not in bm.verdict(grade)
