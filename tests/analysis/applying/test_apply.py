"""`apply` gives each unit the action of its state and stage, and changes nothing else."""

import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.stages import RandomStages

ROWS = [
    ("new", "use", "worn", 1, 5),
    ("worn", "repair", "new", 0.9, -2),
    ("worn", "repair", "scrap", 0.1, -2),
]


@pytest.fixture(scope="module")
def best():
    return bm.solve(bm.from_table(ROWS, gamma=0.9, terminal=["scrap"]))


@pytest.fixture(scope="module")
def shop():
    def step(state, order, demand):
        stock = np.minimum(state.stock + order, 3)
        sold = np.minimum(stock, demand * state.busy)
        return (stock - sold, 1 - state.busy), 3 * sold - order - 0.1 * stock

    variables = {"stock": range(4), "busy": [0, 1]}
    return bm.solve(bm.from_variables(variables, [0, 1, 2], {1: 0.5, 2: 0.5}, step, gamma=0.9))


def test_rows_columns_and_the_index_stay_as_they_are(best):
    units = pd.DataFrame({"state": ["WORN ", "new"], "id": ["007", "=1+1"]}, index=[9, 4])
    before = units.copy()
    decided = bm.apply(best, units)
    assert decided["action"].tolist() == ["repair", "use"]
    pd.testing.assert_frame_equal(decided.drop(columns="action"), before)
    pd.testing.assert_frame_equal(units, before)


def test_a_unit_without_an_action_gets_a_reason_and_is_counted(best):
    with pytest.warns(UserWarning, match="no action for 2 of 4 rows"):
        decided = bm.apply(best, {"condition": ["rusty", None, "scrap", "new"]})
    assert decided["action"].tolist() == [None, None, None, "use"]
    assert decided["reason"].tolist() == [
        "its condition is unknown to the model",
        "its condition is missing",
        "its state is terminal",
        None,
    ]


def test_an_action_that_the_table_has_already_is_kept(best):
    decided = bm.apply(best, [{"state": "new", "Action": "sell"}])
    assert decided.to_dict("records") == [
        {"state": "new", "Action (given)": "sell", "action": "use"}
    ]


def test_variables_are_matched_by_name_in_any_order_and_spelling(shop):
    units = pd.DataFrame({"Busy": ["yes", "0", True, 1], "STOCK": [0, "03", 1.0, "2,0"]})
    states = [(0, 1), (3, 0), (1, 1), (2, 1)]
    assert bm.apply(shop, units)["action"].tolist() == list(map(shop.action, states))
    renamed = units.set_axis(["b", "s"], axis="columns")
    assert bm.apply(shop, renamed, state=["s", "b"])["action"].equals(
        bm.apply(shop, units.set_index("STOCK"))["action"].reset_index(drop=True)
    )


def test_a_missing_variable_is_refused(shop):
    with pytest.raises(bm.BellmapError, match="no column is headed busy"):
        bm.apply(shop, {"stock": [1]})


def test_two_columns_that_may_be_the_state_are_refused():
    forest = bm.solve(bm.load("forest"))
    units = {"plot": [1, 2, 3], "years": [0, 2, 1]}
    with pytest.raises(bm.BellmapError, match="'plot' or 'years'; name it with --state"):
        bm.apply(forest, units)
    assert bm.apply(forest, units, state="years")["action"].tolist() == ["wait"] * 3


def test_the_state_of_an_address_is_not_the_models(best):
    decided = bm.apply(best, {"State": ["TX"], "condition": ["worn"]})
    assert decided["action"].tolist() == ["repair"]


@pytest.mark.parametrize("seed", range(3))
def test_each_unit_has_the_action_of_its_own_stage(seed):
    plan = bm.solve(RandomStages(seed).model(start=list("abcd")))
    units = pd.DataFrame([(s, t) for t in (4, 0, 2) for s in "dcba"], columns=["state", "Stage"])
    expected = list(map(plan.action, units["state"], units["Stage"]))
    assert bm.apply(plan, units)["action"].tolist() == expected
    assert bm.apply(plan, units, stage=2)["action"].tolist() == expected[8:] * 3
    assert bm.apply(plan, units[["state"]])["action"].tolist() == expected[4:8] * 3


def test_stages_that_are_in_doubt_or_out_of_range(best):
    plan = bm.solve(bm.load("inventory"))
    with pytest.raises(bm.BellmapError, match="--stage month"):
        bm.apply(plan, {"state": [0], "month": [1]})
    with pytest.warns(UserWarning, match="3 of 4"):
        decided = bm.apply(plan, {"state": [0] * 4, "month": [1, 3, -1, 0.5]}, stage="month")
    assert decided["action"].tolist() == [2, None, None, None]
    with pytest.raises(bm.BellmapError, match="no horizon"):
        bm.apply(best, {"state": ["new"]}, stage=1)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_policy_is_shared_out_to_within_one_unit(seed):
    generator = np.random.default_rng(seed)
    policy = {
        state: dict(zip("xyz", generator.dirichlet(np.ones(3)), strict=True)) for state in "abc"
    }
    policy["d"] = {"x": 0, "y": 1}
    units = pd.DataFrame({"state": generator.choice(list("abcd"), 200)})
    decided = bm.apply(policy, units, seed=seed)
    for state, group in decided.groupby("state"):
        for action, chance in policy[state].items():
            assert abs((group["action"] == action).sum() - chance * len(group)) < 1
    assert decided.equals(bm.apply(policy, units, seed=seed))
    assert not decided.equals(bm.apply(policy, units, seed=seed + 1))


def test_each_unit_has_the_policys_chance_wherever_it_stands():
    table = bm.evaluate(bm.load("forest"), [[0.7, 0.3]] * 3).table
    units = pd.DataFrame({"state": [0, 0]})
    cuts = [bm.apply(table, units, seed=seed)["action"] == "cut" for seed in range(300)]
    assert np.mean(cuts, axis=0).tolist() == pytest.approx([0.3, 0.3], abs=0.08)


def test_a_learners_guess_is_not_passed_off_as_an_action():
    run = bm.learn(bm.lineworld(50, start=0), steps=3)
    with warnings.catch_warnings(action="ignore"):
        decided = bm.apply(run, {"state": [40]})
    assert decided["reason"].tolist() == ["the learner never acted in its state"]


def test_results_without_one_policy_over_states_are_refused():
    line = bm.lineworld(3)
    for result in (
        bm.learn(gym.make("CartPole-v1"), gamma=0.9, steps=10),
        bm.estimate(line, "uniform", steps=100),
        bm.audit(line, policy="uniform"),
    ):
        with pytest.raises(bm.BellmapError):
            bm.apply(result, {"state": [0]})


def test_no_units(best):
    assert list(bm.apply(best, pd.DataFrame({"state": []}))) == ["state", "action"]


def test_an_age_is_not_passed_over_under_a_horizon():
    plan = bm.solve(bm.load("forest", horizon=3))
    with pytest.raises(bm.BellmapError, match="the column 'Age' may give"):
        bm.apply(plan, {"state": [1], "Age": [62]})
