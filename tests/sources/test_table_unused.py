"""Columns beside the outcomes are kept, passed over or refused for what they are."""

from pathlib import Path

import pandas as pd
import pytest

import bellmap as bm
from tests.support.workbooks import workbook

HEAD = ["state", "action", "next_state", "probability"]


def table(**columns):
    moves = [("up", "fast", "up", 1), ("up", "slow", "up", 1)]
    return pd.DataFrame(moves, columns=HEAD).assign(**columns)


@pytest.mark.parametrize(
    "heading", ["duration", "Duration (days)", "days_taken", "tau", "Stage", "t"]
)
@pytest.mark.parametrize("is_total", [False, True])
def test_a_duration_or_a_stage_is_no_total(heading, is_total):
    timed = table(revenue=[10, 30], cost=1, **{heading: [1, 8]})
    options = {"average": True, "reward": "revenue - cost"}
    with pytest.raises(bm.ModelError, match=r"equally long|one stage only"):
        bm.from_table(timed, totals=[heading] if is_total else [], **options)
    assert bm.solve(bm.from_table(timed, ignore=heading, **options)).action("up") == "slow"


def test_an_average_asks_about_any_column_of_time():
    timed = table(profit=[9, 29], days=[1, 8])
    with pytest.raises(bm.ModelError, match="--total days"):
        bm.from_table(timed, average=True, reward="profit")
    model = bm.from_table(timed, average=True, reward="profit", totals="days")
    assert bm.solve(model).totals["days"] == pytest.approx(8)


def test_a_named_duration_is_a_total_only_where_time_does_not_matter():
    def outcomes(state, action):
        return [(1, "done", {"profit": 9, "duration": 8}, True)]

    with pytest.raises(bm.ModelError, match="equally long"):
        bm.from_function("up", ["go"], outcomes, terminal="done", gamma=0.9, reward="profit")
    model = bm.from_function("up", ["go"], outcomes, terminal="done", gamma=1, reward="profit")
    assert bm.solve(model).totals["duration"] == pytest.approx(8)


def test_a_duration_may_be_what_is_minimised():
    model = bm.from_table(table(duration=[1, 8]), horizon=3, reward="duration", minimize=True)
    assert bm.solve(model).start_value == pytest.approx(3)


def test_a_sheet_of_durations_is_refused(folder):
    plan = [[*HEAD, "reward"], *table(reward=1).to_numpy().tolist()]
    book = workbook("t.xlsx", plan=plan, Durations=[("action", "days"), ("fast", 1), ("slow", 8)])
    with pytest.raises(bm.ModelError, match="--ignore Durations"):
        bm.load(book, gamma=0.5)


@pytest.mark.parametrize("name", ["stage", "Year", "t"])
def test_time_is_not_frozen_in_the_state(name):
    rows = []
    for stage, lasts in enumerate([0.8, 0.25, 0.1]):
        rows += [(stage, "on", "use", "on", lasts, 1), (stage, "on", "use", "off", 1 - lasts, 1)]
        rows += [(stage, "off", "use", "off", 1, 0)]
    staged = pd.DataFrame(rows, columns=[name, *HEAD, "reward"])
    options = {"horizon": 3, "state": ["state", name], "start": ("on", 0)}
    with pytest.raises(bm.ModelError, match=f"next {name}"):
        bm.from_table(staged, **options)
    staged[f"next {name}"] = (staged[name] + 1).clip(upper=2)
    assert bm.solve(bm.from_table(staged, **options)).start_value == pytest.approx(1 + 0.8 + 0.2)


@pytest.mark.parametrize("heading", ["spend", "Turnover", "dividend", "blast"])
def test_a_heading_that_only_looks_like_an_ending_is_kept(heading):
    model = bm.from_table(
        table(delay=[1, 3], **{heading: [5, 0]}), gamma=0.5, reward="delay", minimize=True
    )
    assert bm.solve(model).totals[heading] == pytest.approx(10)


@pytest.mark.parametrize("heading", ["Trend", "Spend", "Turnover"])
def test_high_and_low_are_free_text(heading):
    model = bm.from_table(table(reward=[1, 2], **{heading: ["High", "Low"]}), gamma=0.5)
    assert bm.solve(model).start_value == pytest.approx(4)


def test_high_and_low_are_never_called_true_and_false():
    with pytest.raises(bm.ModelError, match="--ignore") as refusal:
        bm.from_table(table(reward=1, **{"Final risk": ["High", "Low"]}), gamma=0.5)
    assert "true and false" not in str(refusal.value)


def test_a_missing_reward_names_the_reward_table(run_cli):
    table().to_csv("moves.csv", index=False)
    assert "--reward-table" in run_cli("solve moves.csv --gamma 0.5")[2]
    Path("prices.csv").write_text("action,cost\nfast,3\nslow,1\n")
    assert "costs 2" in run_cli("solve moves.csv --gamma 0.5 --reward-table prices.csv")[1]


def test_a_reward_table_beside_a_reward_column_is_not_dropped(folder):
    Path("fees.csv").write_text("state,fast,slow\nup,0,5\n")
    options = {"gamma": 0.5, "reward_table": "fees.csv"}
    with pytest.raises(bm.ModelError, match='--reward "reward - fees"'):
        bm.from_table(table(reward=[1, 2]), **options)
    model = bm.from_table(table(reward=[1, 2]), reward="reward - fees", **options)
    assert bm.solve(model).action("up") == "fast"
