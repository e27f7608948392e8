"""Columns beside the outcomes are kept, passed over or refused for what they are."""

import io
import json

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written_rows
from tests.support.models import HEADER, plan, plan_text
from tests.support.tables import HEADINGS, fast_or_slow, refusal, solved
from tests.support.workbooks import workbook


def test_an_average_asks_about_any_column_of_time():
    timed = fast_or_slow(profit=[9, 29], days=[1, 8])
    with pytest.raises(bm.ModelError, match="--total days"):
        bm.from_table(timed, average=True, reward="profit")
    model = bm.from_table(timed, average=True, reward="profit", totals="days")
    assert bm.solve(model).totals["days"] == pytest.approx(8)


def test_a_named_duration_is_a_total_only_where_time_does_not_matter():
    def outcomes(state, action):
        return [(1, "done", {"profit": 9, "duration": 8}, True)]

    with pytest.raises(bm.ModelError, match=r"equally long.*duration="):
        bm.from_function("up", ["go"], outcomes, terminal="done", gamma=0.9, reward="profit")
    model = bm.from_function("up", ["go"], outcomes, terminal="done", gamma=1, reward="profit")
    assert bm.solve(model).totals["duration"] == pytest.approx(8)


def test_a_duration_may_be_what_is_minimised():
    model = bm.from_table(
        fast_or_slow(duration=[1, 8]), horizon=3, reward="duration", minimize=True
    )
    assert bm.solve(model).start_value == pytest.approx(3)


def test_a_sheet_of_durations_is_refused(folder):
    plan = [[*HEADINGS, "reward"], *fast_or_slow(reward=1).to_numpy().tolist()]
    book = workbook("t.xlsx", plan=plan, Durations=[("action", "days"), ("fast", 1), ("slow", 8)])
    with pytest.raises(bm.ModelError, match="--ignore Durations"):
        bm.load(book, gamma=0.5)


@pytest.mark.parametrize("name", ["stage", "Year", "t"])
def test_time_is_not_frozen_in_the_state(name):
    rows = []
    for stage, lasts in enumerate([0.8, 0.25, 0.1]):
        rows += [(stage, "on", "use", "on", lasts, 1), (stage, "on", "use", "off", 1 - lasts, 1)]
        rows += [(stage, "off", "use", "off", 1, 0)]
    staged = pd.DataFrame(rows, columns=[name, *HEADINGS, "reward"])
    options = {"horizon": 3, "state": ["state", name], "start": ("on", 0)}
    with pytest.raises(bm.ModelError, match=f"next {name}"):
        bm.from_table(staged, **options)
    staged[f"next {name}"] = (staged[name] + 1).clip(upper=2)
    assert bm.solve(bm.from_table(staged, **options)).start_value == pytest.approx(1 + 0.8 + 0.2)


@pytest.mark.parametrize("heading", ["spend", "Turnover", "dividend", "blast"])
def test_a_heading_that_only_looks_like_an_ending_is_kept(heading):
    model = bm.from_table(
        fast_or_slow(delay=[1, 3], **{heading: [5, 0]}), gamma=0.5, reward="delay", minimize=True
    )
    assert bm.solve(model).totals[heading] == pytest.approx(10)


@pytest.mark.parametrize("heading", ["Trend", "Spend", "Turnover"])
def test_high_and_low_are_free_text(heading):
    model = bm.from_table(fast_or_slow(reward=[1, 2], **{heading: ["High", "Low"]}), gamma=0.5)
    assert bm.solve(model).start_value == pytest.approx(4)


def test_high_and_low_are_never_called_true_and_false():
    with pytest.raises(bm.ModelError, match="--ignore") as refusal:
        bm.from_table(fast_or_slow(reward=1, **{"Final risk": ["High", "Low"]}), gamma=0.5)
    assert "true and false" not in str(refusal.value)


def with_column(name, cells):
    rows = (f"s,a{at},s,1,{at},{cell}" for at, cell in enumerate(cells))
    return "\n".join([f"{HEADER},{name}", *rows])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("days", [1, 2, 3]),
        ("sojourn cost", [0, 1, 2]),
        ("revenue", ["$100", "", "$0"]),
        ("lead time", ["5 days", "2 days", "1 day"]),
        ("is_final", ["", "", "x"]),
        ("over", ["no", "no", "yes"]),
        ("fertig", ["FALSCH", "WAHR", "FALSCH"]),
        ("owner", ["north", "500", "south"]),
        ("id", [1, 1, 2]),
        ("id", [500, 2]),
        ("number", [25, 500]),
        ("income", ["R$ 100", "R$ 0"]),
        ("fee", ["US$30", "Rs. 30", "kr 30", "EUR30", "30 per unit", "tbd"]),
        ("weight", ["np.float64(1.5)", "tensor(1.5)"]),
        ("takes", ["1h30", "0 days 01:00:00", "n/a"]),
        ("koniec", ["FAŁSZ", "PRAWDA"]),
        ("flag", ["", "np.True_"]),
        ("is_last", ["", "sure"]),
        ("remark", ["", "done"]),
        ("late", [""] * 600 + ["TRUE"]),
    ],
)
def test_an_unused_column_is_refused_until_it_is_ignored(folder, name, cells):
    text = with_column(name, cells)
    with pytest.raises(bm.ModelError, match=f"the column '{name}'.*--ignore"):
        solved(text)
    with pytest.raises(bm.ModelError, match=f"the column '{name}'"):
        bm.from_table(pd.read_csv(io.StringIO(text)), gamma=0.9)
    assert solved(text, ignore=[name.upper()]).start_value == pytest.approx(10 * (len(cells) - 1))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("notes", ["first try", "", "2nd try, 3 days late"]),
        ("wind", ["N", "SW", "E"]),
        ("checked on", ["2024-01-05", "05/01/2024", "n/a"]),
        ("Row", [1, 2, 3]),
        ("transition id", [10, 20, 30]),
        ("comment", ["note 1", "note 2", "see M12"]),
        ("remark", ["", "check", ""]),
        ("code", ["M12", "INV-2024-001", "R1"]),
    ],
)
def test_free_text_and_a_row_index_pass(folder, name, cells):
    text = with_column(name, (f'"{cell}"' for cell in cells))
    assert solved(text).start_value == pytest.approx(20)


def test_the_index_that_pandas_writes_passes(folder):
    frame = pd.read_csv(io.StringIO(plan_text()), keep_default_na=False, dtype=str)
    twice = pd.read_csv(io.StringIO(frame.to_csv()), keep_default_na=False, dtype=str).to_csv()
    for text in (frame.set_axis([0, 1, 2, 0, 1, 2, 9]).to_csv(), twice):
        assert solved(text, gamma=0.95).table.fingerprint == plan().fingerprint


def test_revenue_beside_cost(folder, run_cli):
    text = "state,action,next_state,probability,revenue,cost\ns,make,s,1,100,30\ns,rest,s,1,0,0\n"
    with pytest.raises(bm.ModelError, match="'revenue'"):
        solved(text)
    assert json.loads(run_cli("solve t.csv --gamma 0.9 --ignore revenue --json")[1])["values"] == {
        "s": 0
    }
    assert solved(text.replace("revenue", "reward"), ignore="cost").value("s") == pytest.approx(
        1000
    )
    with pytest.raises(bm.ModelError, match=r"no column 'revenu' .*did you mean revenue"):
        solved(text, ignore=["revenu"])


def test_text_that_is_part_of_the_state_is_not_passed_over(folder):
    head = "state", "weather", "action", "next_state", "next_weather", "probability", "reward"
    written_rows(
        "w.csv",
        [head, ("a", "sun", "go", "a", "rain", 1, 1), ("a", "rain", "stay", "a", "sun", 1, 10)],
    )
    assert "--state state,weather" in refusal("w.csv")
    head = "region", "stock", "action", "next_stock", "probability", "reward"
    rows = [
        (r, s, a, 1 - s, 1, pay)
        for r, a, pay in (("north", "a", 1), ("west", "b", 5))
        for s in (0, 1)
    ]
    assert "--state stock,region" in refusal(written_rows("r.txt", [head, *rows], "\t"))
    assert (
        pytest.approx([2, 2, 10, 10])
        == bm.solve(bm.load("r.txt", gamma=0.5, state=["region", "stock"])).V
    )
