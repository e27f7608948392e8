"""A table with a column of stages is a model that varies over its horizon."""

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written
from tests.support.stages import STATES, RandomStages
from tests.support.tables import HEADINGS

HEADER = "stage,state,action,next_state,probability,reward\n"
TWO_STAGES = "0,on,use,on,0.5,4\n0,on,use,off,0.5,4\n1,on,use,on,1,2\n"


def loaded(rows, header=HEADER, **options):
    return bm.load(written("t.csv", header + rows), **options)


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_rows_give_the_values_of_backward_induction(seed):
    random = RandomStages(seed)
    rows = [
        (stage, state, action, to, chance, paid["revenue"], paid["cost"])
        for (state, stage), actions in random.table.items()
        for action, outcomes in actions.items()
        for chance, to, paid in outcomes
    ]
    table = pd.DataFrame(rows, columns=["Stage", *HEADINGS, "revenue", "cost"])
    table = table.assign(final_value=table.state.map(random.final_values))
    table = table.sample(frac=1, random_state=seed)
    best = bm.solve(bm.from_table(table, gamma=0.9, terminal="end", reward="revenue - cost"))
    value, _ = random.truth()
    for stage in range(random.horizon):
        for state in STATES:
            assert best.value(state, stage) == pytest.approx(value(state, stage))


@pytest.mark.parametrize(
    ("options", "value"), [({}, 5.5), ({"gamma": 0.5}, 4.75), ({"horizon": 1}, 4)]
)
def test_the_horizon_is_the_number_of_stages_unless_it_is_shortened(folder, options, value):
    model = loaded(TWO_STAGES + "1,off,idle,off,1,1\n", **options)
    assert bm.solve(model).start_value == pytest.approx(value)
    assert model.actions_in("off", stage=0) == []


def test_all_stands_for_every_stage(folder):
    best = bm.solve(loaded(TWO_STAGES + "All,off,idle,off,1,1\n"))
    assert [best.value("on"), best.value("off")] == pytest.approx([5.5, 2])


def test_a_stage_may_be_written_once_for_its_group(folder):
    rows = "0,on,use,on,0.5,4\n,,,off,0.5,4\n,off,idle,off,1,0\n"
    rows += "1,on,use,on,0.9,2\n,,,off,0.1,2\n,off,idle,off,1,1\n"
    assert bm.solve(loaded(rows)).value("on") == pytest.approx(5.5)


def test_a_state_that_is_reached_only_at_the_end_may_have_a_final_value(folder):
    rows = "0,new,use,worn,1,3,\n1,worn,use,scrap,1,2,\n,scrap,,,,,10\n"
    header = HEADER.replace("\n", ",final_value\n")
    assert bm.solve(loaded(rows, header)).start_value == pytest.approx(15)
    with pytest.raises(bm.ModelError, match="line 4: a row without an action pays nothing"):
        loaded(rows.replace(",,10", ",5,10"), header)


def test_spellings_are_merged_stage_by_stage(folder):
    model = loaded("0,worn,use,worn,1,3\n1,Worn,Use,worn,1,2\n2,worn,use,worn,1,1\n")
    assert (list(model.states), list(model.actions)) == (["worn"], ["use"])


def test_a_table_of_rewards_holds_at_every_stage(folder):
    moves = "0,on,use,on,0.5\n0,on,use,off,0.5\n1,on,use,on,1\n"
    options = {"header": HEADER.replace(",reward", ""), "terminal": "off"}
    rewards = pd.DataFrame({"state": ["on", "off"], "reward": [4, 1]})
    model = loaded(moves, reward_table=rewards, terminal_rewards="once", **options)
    assert bm.solve(model).start_value == pytest.approx(4 + 2 + 0.5)
    with pytest.raises(bm.ModelError, match="not from a table of rewards"):
        loaded(moves, reward_table=rewards.assign(stage=[0, 1]), reward="reward", **options)


@pytest.mark.parametrize(
    ("stages", "options", "message"),
    [
        ("1 2", {}, "from 1 to 2.*Subtract 1 from each"),
        ("2025 2026", {}, "Subtract 2025"),
        ("0 2", {}, "no row is for stage 1"),
        ("0 1", {"horizon": 3}, "stages 0 to 1, which do not cover a horizon of 3"),
        ("0 1", {"average": True}, "no long-run average"),
        ("0 0.5", {}, "line 3: the stage '0.5' is not a whole number"),
        ("May June", {"gamma": 0.9}, "line 2: the stage 'May' is not a whole number"),
        ("0 -1", {}, "line 3: the stage '-1' is not a whole number"),
        ("0 1e30", {}, "line 3: .* is not a whole number"),
        ("0 ", {}, "line 3: the stage is empty; write its number, or all"),
    ],
)
def test_faulty_stages_are_refused(folder, stages, options, message):
    rows = "".join(f"{stage},on,use,on,1,1\n" for stage in stages.split(" "))
    with pytest.raises(bm.ModelError, match=message):
        loaded(rows, **options)


def test_a_step_into_a_state_that_the_next_stage_lacks_is_refused(folder):
    with pytest.raises(bm.ModelError, match=r"line 3: .*off, which has no actions at stage 1"):
        loaded(TWO_STAGES)
