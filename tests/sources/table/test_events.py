"""A table with rates is a model in continuous time, paid by the event and by the unit of time."""

import math

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written
from tests.support.timed import RandomTimes, every_policy
from tests.support.workbooks import workbook

LABELS = ["state", "action", "next_state"]
# The machine is down a fifth of the time, and is mended once in 5 hours.
MACHINE = pd.DataFrame([("up", "run", "down", 0.25), ("down", "mend", "up", 1)])
MACHINE.columns = [*LABELS, "rate"]


def gain(table, **options):
    best = bm.solve(bm.from_table(table, average=True, **options))
    return best.start_value * (-1 if best.table.objective.minimize else 1)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_events_give_the_textbook_values(seed):
    random = RandomTimes(seed, in_continuous_time=True, spread=1e4)
    rows = []
    for (state, action, to), chance in np.ndenumerate(random.chances):
        pair = state, action
        rate = chance / random.duration[pair]
        rows.append((state, action, to, rate, random.revenue[pair], random.cost[pair]))
    table = pd.DataFrame(rows, columns=[*LABELS, "rate", "revenue", "cost_rate"])
    table = table.sample(frac=1, random_state=seed)
    best_gain = max(map(random.gain, every_policy()))
    assert gain(table, reward="revenue - cost") == pytest.approx(best_gain)
    best_values = np.max([random.values(policy, 0.8) for policy in every_policy()], axis=0)
    model = bm.from_table(table, reward="revenue - cost_rate", gamma=0.8)
    assert np.allclose(bm.solve(model).V, best_values)


@pytest.mark.parametrize(
    "heading", ["cost_rate", "Cost per hour", "Cost (per hour)", "cost/h", "hourly cost"]
)
@pytest.mark.parametrize("options", [{}, {"reward": "cost"}])
def test_a_cost_rate_is_paid_by_the_unit_of_time(heading, options):
    table = MACHINE.assign(**{heading: [5, 10]})
    assert gain(table, **options) == pytest.approx(-6)
    assert gain(table.assign(cost=[0, 20]), **options) == pytest.approx(-10)


def test_columns_may_name_the_rate_and_a_cost_rate():
    table = MACHINE.rename(columns={"rate": "lambda"}).assign(**{"outlay per day": [5, 10]})
    assert gain(table, columns="rate=lambda,cost=outlay per day") == pytest.approx(-6)


def test_a_ledger_of_cost_rates_is_asked_about(folder):
    path = written("t.csv", MACHINE.assign(cost_rate=["(5)", "(10)"]).to_csv(index=False))
    with pytest.raises(bm.ModelError, match="brackets"):
        bm.load(path, average=True)
    model = bm.load(path, average=True, negative_costs="spent")
    assert bm.solve(model).start_value == pytest.approx(6)
    assert model.timing.reward_rate.amounts.tolist() == [5, 10]


def test_a_state_without_events_pays_its_rate_for_ever():
    table = MACHINE.assign(rate=[0.25, 0], reward_rate=[0, 3])
    best = bm.solve(bm.from_table(table, gamma=math.exp(-0.1)))
    assert best.value("down") == pytest.approx(30)


@pytest.mark.parametrize("heading", ["cost rate", "cost per hour"])
def test_a_sheet_may_hold_the_reward_rates(folder, heading):
    events = [list(MACHINE), *MACHINE.to_numpy().tolist()]
    by_state = [("state", heading), ("up", 5), ("down", 10)]
    assert gain(workbook("t.xlsx", events=events, more=by_state)) == pytest.approx(-6)
    matrix = [(heading, "run", "mend"), ("up", 5, None), ("down", None, 10)]
    assert gain(workbook("u.xlsx", events=events, costs=matrix)) == pytest.approx(-6)


def test_a_cost_by_state_must_say_what_it_is_paid_for():
    costs = pd.DataFrame({"state": ["up", "down"], "cost": [5, 10]})
    with pytest.raises(bm.ModelError, match="'cost rate' or 'cost per event'"):
        gain(MACHINE, reward_table=costs)
    per_event = costs.rename(columns={"cost": "cost per event"})
    assert gain(MACHINE, reward_table=per_event) == pytest.approx(-3)


def test_two_spellings_of_a_state_keep_all_its_events():
    table = pd.concat([MACHINE, MACHINE[1:].assign(state="Down")]).assign(cost_rate=[0, 9, 9])
    assert gain(table) == pytest.approx(-1)
    with pytest.raises(bm.ModelError, match="stray mark"):
        gain(table.replace("Down", "down."))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (MACHINE.assign(rate=[1, -2], cost=1), {}, "row 2: .*negative rate -2"),
        (MACHINE.assign(rate=[1, None], cost=1), {}, "row 2.*the rate is empty$"),
        (MACHINE.assign(cost=1), {"horizon": 3}, "a horizon counts steps"),
        (MACHINE.assign(cost=1, duration=1), {}, "only one of"),
        (MACHINE.assign(cost=1, reward_rate=1), {}, "both a reward and a cost"),
        (MACHINE.assign(cost=1, discount_rate=1), {}, "'discount_rate' holds numbers"),
        (MACHINE.assign(cost=1), {"terminal": "down", "terminal_rewards": "once"}, "no last step"),
        (MACHINE.iloc[[0, 1, 1]].assign(cost_rate=[1, 2, 3]), {}, "row 3: .*3 here, but 2 before"),
        (
            MACHINE.rename(columns={"rate": "rate per day"}).assign(cost_per_hour=1),
            {},
            "different units of time",
        ),
    ],
)
def test_faulty_events_are_refused(table, options, message):
    with pytest.raises(bm.ModelError, match=message):
        bm.from_table(table, gamma=0.9, **options)
