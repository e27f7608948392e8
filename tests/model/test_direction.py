"""Which way is better is settled by one closed list of names, in every source."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.model import direction
from tests.support.files import ROOT
from tests.support.tables import HEADINGS
from tests.support.workbooks import workbook

MOVES = [("ok", "low", "ok", 1), ("ok", "high", "ok", 1)]
AMOUNTS = {"low": 10, "high": 500}


def from_heading(name, **options):
    table = pd.DataFrame(MOVES, columns=HEADINGS).assign(**{name: list(AMOUNTS.values())})
    table.to_csv("table.csv", index=False)
    return bm.load("table.csv", gamma=0.5, reward={name: 1}, **options)


def from_function(name, **options):
    def outcomes(state, action):
        return [(1, state, {name: AMOUNTS[action]})]

    return bm.from_function("ok", list(AMOUNTS), outcomes, gamma=0.5, **options)


def from_variables(name, **options):
    def step(state, action, event):
        return state.x, {name: np.where(action == "low", 10, 500)}

    return bm.from_variables({"x": [0]}, list(AMOUNTS), {0: 1}, step, gamma=0.5, **options)


def from_arrays(name, **options):
    options |= {"layout": "SAS", "actions": list(AMOUNTS), "reward": {name: 1}, "gamma": 0.5}
    return bm.from_arrays(np.ones((1, 2, 1)), {name: np.array([[10, 500]])}, **options)


def from_series(name, **options):
    column = pd.Series(list(AMOUNTS.values()), name=name)
    return bm.from_pairs(np.ones((2, 1)), column, [0, 0], list(AMOUNTS), gamma=0.5, **options)


def from_member(name, **options):
    np.savez("m.npz", P=np.ones((1, 2, 1)), actions=list(AMOUNTS), **{name: [[10, 500]]})
    return bm.load("m.npz", layout="SAS", members={"R": name}, gamma=0.5, **options)


def from_file_name(name, **options):
    pd.DataFrame(MOVES, columns=HEADINGS).to_csv("moves.csv", index=False)
    Path(f"{name}.csv").write_text("state,low,high\nok,10,500\n")
    return bm.load("moves.csv", reward_table=f"{name}.csv", gamma=0.5, **options)


def from_sheet(name, **options):
    sheets = {"moves": [HEADINGS, *MOVES], name: [("state", *AMOUNTS), ("ok", 10, 500)]}
    return bm.load(workbook("book.xlsx", **sheets), reward_table=name, gamma=0.5, **options)


def from_corner(name, **options):
    pd.DataFrame(MOVES, columns=HEADINGS).to_csv("moves.csv", index=False)
    Path("pay.csv").write_text(f"{name},low,high\nok,10,500\n")
    return bm.load("moves.csv", reward_table="pay.csv", gamma=0.5, **options)


def from_frame(name, **options):
    matrix = pd.DataFrame([AMOUNTS], pd.Index(["ok"], name="state")).rename_axis(columns=name)
    moves = pd.DataFrame(MOVES, columns=HEADINGS)
    return bm.from_table(moves, reward_table=matrix, gamma=0.5, **options)


SOURCES = [
    from_corner,
    from_frame,
    from_heading,
    from_function,
    from_variables,
    from_arrays,
    from_series,
    from_member,
    from_file_name,
    from_sheet,
]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("reward", 1000),
        ("Net profit", 1000),
        ("Revenue (EUR)", 1000),
        ("Costs", 20),
        ("repair_cost", 20),
        ("TotalCost per week", 20),
    ],
)
def test_a_listed_name_needs_no_question(folder, source, name, value):
    assert bm.solve(source(name)).start_value == pytest.approx(value)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "name",
    ["deaths", "fees", "Lost profit", "Cost savings", "Cost (avoided)", "Cost of revenue", "Spend"],
)
def test_any_other_name_is_asked_about(folder, source, name):
    with pytest.raises(bm.ModelError, match="--maximize or --minimize"):
        source(name)
    assert bm.solve(source(name, minimize=True)).start_value == pytest.approx(20)
    assert bm.solve(source(name, minimize=False)).start_value == pytest.approx(1000)


@pytest.mark.parametrize("name", ["Total Cost (USD)", "cost_per_week", "MaintenanceCost"])
def test_a_lone_listed_heading_needs_no_option(name):
    moves = pd.DataFrame(MOVES, columns=HEADINGS)
    prices = pd.DataFrame({"action": list(AMOUNTS), name: list(AMOUNTS.values())})
    for model in (
        bm.from_table(moves.merge(prices), gamma=0.5),
        bm.from_table(moves, reward_table=prices, gamma=0.5),
        bm.from_arrays(np.ones((1, 2, 1)), {name: [[10, 500]]}, layout="SAS", gamma=0.5),
    ):
        assert bm.solve(model).start_value == pytest.approx(20)


@pytest.mark.parametrize(
    ("title", "is_asked"), [("Deaths per year", True), ("Penalty points", True), ("Plant 2", False)]
)
def test_a_title_about_other_amounts_unsettles_a_file(folder, title, is_asked):
    Path("rewards.csv").write_text(f"{title}\nstate,low,high\nok,10,500\n")
    options = {"reward_table": "rewards.csv", "gamma": 0.5}
    if is_asked:
        with pytest.raises(bm.ModelError, match=title):
            bm.from_table(pd.DataFrame(MOVES, columns=HEADINGS), **options)
        options["minimize"] = False
    model = bm.from_table(pd.DataFrame(MOVES, columns=HEADINGS), **options)
    assert bm.solve(model).start_value == pytest.approx(1000)


@given(st.text("bfjqvwxz", min_size=2, max_size=8), st.sampled_from(["cost", "profit"]))
def test_an_unknown_word_unsettles_a_name(word, noun):
    assert direction.direction_of(f"{word} {noun}") is None
    assert direction.direction_of(f"{noun} ({word})") is None


def shop(**options):
    def outcomes(stock, order):
        for demand, chance in enumerate([0.25, 0.5, 0.25]):
            left = stock + order - demand
            paid = {"holding": max(left, 0), "shortage": 9 * max(-left, 0)}
            yield chance, max(left, 0), paid | {"revenue": 3, "cost": order}

    return bm.from_function(0, lambda stock: range(4 - stock), outcomes, gamma=0.95, **options)


@pytest.mark.parametrize(
    ("reward", "minimize"),
    [
        ("revenue - cost", False),
        ("cost - revenue", True),
        ("-cost", False),
        ("cost + 100 * shortage", True),
        ("revenue - holding - shortage", False),
    ],
)
def test_listed_names_settle_a_sum(reward, minimize):
    assert shop(reward=reward).objective.minimize is minimize


@pytest.mark.parametrize("reward", ["holding + shortage", "revenue + cost", "-holding"])
def test_an_open_sum_is_asked_about(reward):
    with pytest.raises(bm.ModelError, match="minimize=True"):
        shop(reward=reward)
    with pytest.raises(bm.ModelError, match="minimize=True"):
        shop(reward="revenue - cost").replace(reward=reward)


def test_a_new_sum_keeps_what_the_user_said_of_its_names():
    costs = shop(reward="holding + shortage", minimize=True)
    # Ordering up to 2 is never short, and holds 1 on average.
    assert bm.solve(costs).start_value == pytest.approx(20)
    assert bm.solve(costs.replace(reward="2 * holding + shortage")).start_value == pytest.approx(40)
    assert not costs.replace(reward="-shortage").objective.minimize


def test_the_command_line_takes_either_direction(run_cli):
    from_heading("deaths", minimize=True)
    command = "solve table.csv --gamma 0.5 --reward deaths"
    assert "--maximize or --minimize" in run_cli(command)[2]
    assert "1,000" in run_cli(command, "--maximize")[1]
    assert "costs 20" in run_cli(command, "--minimize")[1]
    assert "not both" in run_cli(command, "--minimize", "--maximize")[2]


def test_a_saved_model_keeps_its_direction_until_its_heading_is_changed(folder):
    bm.save(from_heading("deaths", minimize=True), "deaths.csv")
    assert bm.solve(bm.load("deaths.csv")).start_value == pytest.approx(20)
    bm.save(bm.from_table([(*move, AMOUNTS[move[1]]) for move in MOVES], gamma=0.5), "plan.csv")
    text = Path("plan.csv").read_text("utf-8").replace(",reward", ",cost")
    Path("plan.csv").write_text(text, "utf-8")
    with pytest.raises(bm.ModelError, match="settings say to maximise"):
        bm.load("plan.csv")
    assert bm.solve(bm.load("plan.csv", minimize=True)).start_value == pytest.approx(20)


def test_the_manual_holds_the_whole_list():
    manual = (ROOT / "docs" / "objectives.md").read_text("utf-8")
    section = manual.split("## Which way is better")[1].split("\n## ")[0]
    listed = [direction.GAIN_WORDS, direction.COST_WORDS, direction.QUALIFIERS, *direction.TITLES]
    assert set(" ".join(listed).split()) <= set(re.findall(r"\w+", section.casefold()))
