"""A plan for a model that varies by stage is read from mappings, tables and other results."""

import json

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written

HEADINGS = ["stage", "state", "action", "next_state", "probability", "reward"]
# Each stage lacks some state, and scrap is reached only as the horizon runs out.
ROWS = [
    (0, "new", "use", "new", 0.5, 4),
    (0, "new", "use", "worn", 0.5, 4),
    (0, "new", "rest", "new", 1, 0),
    (1, "new", "use", "worn", 1, 1),
    (1, "new", "rest", "worn", 1, 2),
    (1, "worn", "use", "worn", 1, 1),
    (2, "worn", "use", "scrap", 1, 1),
    (2, "worn", "sell", "scrap", 1, 3),
]
PLAN = {("new", 0): "use", ("new", 1): "rest", ("worn", 1): "use", ("worn", 2): "sell"}
BEST_VALUE = pytest.approx(4 + 1.5 + 3)


def machine(rows=ROWS):
    return bm.from_table(pd.DataFrame(rows, columns=HEADINGS))


def value_of(policy):
    return bm.evaluate(machine(), policy).start_value


def test_a_mapping_may_omit_the_states_that_never_act():
    assert value_of({"new": "use", "worn": "use"}) == pytest.approx(6)
    with pytest.raises(bm.BellmapError, match=r"at stage 1, the policy has no action for .*worn"):
        value_of({"new": "use"})


def test_a_mapping_may_be_keyed_by_state_and_stage():
    assert value_of(PLAN) == BEST_VALUE
    with pytest.raises(bm.BellmapError, match="the stages are 0 to 2"):
        value_of(PLAN | {("worn", 3): "use"})
    with pytest.raises(bm.BellmapError, match=r"at stage 1, .*sell"):
        value_of(PLAN | {("worn", 1): "sell"})


def test_keys_that_are_states_are_not_taken_for_stages():
    corridor = bm.gridworld("S.G", horizon=2, goal_reward=1)
    by_state = {(0, 0): "right", (0, 1): "right"}
    by_stage = {(state, stage): "right" for state in by_state for stage in range(2)}
    assert bm.evaluate(corridor, by_state).start_value == pytest.approx(1)
    assert bm.evaluate(corridor, by_stage).start_value == pytest.approx(1)


def test_a_table_lists_only_the_states_that_each_stage_has(folder):
    rows = [(stage, state, action) for (state, stage), action in PLAN.items()]
    frame = pd.DataFrame(rows, columns=["stage", "state", "action"])
    assert value_of(frame) == BEST_VALUE
    assert value_of(frame.set_index(["state", "stage"]).action) == BEST_VALUE
    path = written("plan.csv", frame.to_csv(index=False))
    assert value_of(bm.read_policy(machine(), path)) == BEST_VALUE
    with pytest.raises(bm.BellmapError, match=r"at stage 1, the policy has no action for .*worn"):
        value_of(frame.drop(index=2))


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([0, 2, 2, 4], "stages run from 0 to 4"),
        ([0, 1, 1, "inf"], "the stage inf is not a finite number"),
        ([0], "at stage 1, .*"),
    ],
)
def test_a_tables_stages_must_be_the_models(stages, message):
    frame = pd.DataFrame({"state": [state for state, _ in PLAN], "action": list(PLAN.values())})
    assert value_of(frame.assign(stage=[1, 2, 2, 3])) == BEST_VALUE
    with pytest.raises(bm.BellmapError, match=message):
        value_of(frame[: len(stages)].assign(stage=stages))


def test_a_table_needs_no_rows_for_stages_that_no_episode_reaches():
    def outcomes(state, action, stage):
        return [(1, state + 1, 1 / (2 - stage))]

    def actions(state, stage):
        return [f"go{state}"] if state == stage else []

    model = bm.from_function(0, actions, outcomes, by_stage=True, horizon=4, terminal=[2])
    frame = pd.DataFrame({"stage": [0, 1], "state": [0, 1], "action": ["go0", "go1"]})
    assert bm.evaluate(model, frame).start_value == pytest.approx(1.5)


def test_a_plan_in_json_may_have_empty_choices(folder):
    changes = {"1": {"new": "rest", "worn": "use"}, "2": {"new": {}, "worn": "sell"}}
    document = {"policy": {"new": "use", "worn": None}, "plan": {"horizon": 3, "changes": changes}}
    path = written("plan.json", json.dumps(document))
    assert value_of(bm.read_policy(machine(), path)) == BEST_VALUE


def test_the_result_of_another_model_is_played_by_its_labels():
    assert value_of(bm.solve(machine(ROWS[::-1]))) == BEST_VALUE
    assert value_of(bm.solve(machine([*ROWS, (2, "new", "sell", "scrap", 1, 9)]))) == BEST_VALUE
    steady = [("new", "use", "worn", 1, 1), ("worn", "use", "worn", 1, 1)]
    assert value_of(bm.solve(bm.from_table(steady, gamma=0.9))) == pytest.approx(6)


@pytest.mark.parametrize("step", [1, -1])
def test_a_plan_that_lacks_a_state_does_not_fit_a_model_that_always_has_it(step):
    rows = [("new", "use", "worn", 1, 1), ("worn", "use", "worn", 1, 1)]
    plan = bm.solve(machine([(0, *rows[0]), (1, *rows[1])]))
    with pytest.raises(bm.BellmapError, match="no action for state worn"):
        bm.evaluate(bm.from_table(rows[::step], horizon=2), plan)
