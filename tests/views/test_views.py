"""Every kind of result goes through every output, and they all say the same."""

import dataclasses
import functools
import html
import json
import re
import tempfile
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import openpyxl
import pandas as pd
import pytest

import bellmap as bm
from bellmap.results.result import Reportable
from bellmap.storage.schema import RESULTS
from bellmap.views.presenters.base import Presenter, present, presents
from bellmap.views.presenters.parts import Curves, Series, TextTable
from bellmap.views.presenters.stages import stage_changes_tables
from tests.support.by_hand import exam
from tests.support.files import DATA
from tests.support.logs import steps
from tests.support.models import plan, room, shop
from tests.support.results import printed, words
from tests.support.timed import maintenance


def graded_class():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ana.txt").write_text("RLD/RRD/RRG")
        Path(folder, "ben.py").touch()
        return bm.grade(room(), folder)


MAKERS = {
    "grades": graded_class,
    "solution": lambda: bm.solve(room()),
    "plan": lambda: bm.solve(bm.load("inventory")),
    "gain": lambda: bm.solve(bm.load("forest", average=True)),
    "budget": lambda: bm.solve(shop(gamma=0.9), at_most={"cost": 20}),
    "staged budgets": lambda: bm.solve(shop(horizon=3), at_most={"cost": 5}, at_least={"sales": 1}),
    "advice": lambda: bm.improve(steps(), gamma=0.9),
    "no advice": lambda: bm.improve(steps(1, 6), gamma=0.9),
    "evaluation": lambda: bm.evaluate(plan(), "uniform"),
    "run": lambda: bm.learn(room(), steps=300),
    "binned run": lambda: bm.learn(gym.make("CartPole-v1"), gamma=0.9, steps=200, bins=3),
    "tiled run": lambda: bm.learn(gym.make("MountainCar-v0"), gamma=0.9, steps=200),
    "estimate": lambda: bm.estimate(gym.make("FrozenLake-v1"), "uniform", gamma=0.9, steps=3000),
    "network": lambda: bm.open_result(DATA / "version-1/network.npz"),
    "audit": lambda: bm.audit(room().replace(gamma=1), policy="RLD/RRD/RRG"),
    "staged audit": lambda: bm.audit(bm.load("inventory"), policy="uniform"),
    "audited run": lambda: bm.audit(room(), bm.learn(room(), steps=30)),
    "comparison": lambda: bm.compare(room(), bm.QLearning(), seeds=2, steps=99, journal=False),
    "methods": lambda: bm.compare_methods(room(), ["value-iteration", "policy-iteration"]),
    "simulation": lambda: bm.simulate(room(slip=0.2), "uniform", 50, episode_limit=20),
    "explanation": lambda: bm.explain(
        room(slip=0.2), rules=bm.rules(room(slip=0.2)), sensitivity=made("sensitivity")
    ),
    "staged explanation": lambda: bm.explain(bm.load("inventory"), "uniform"),
    "rules": lambda: bm.rules(bm.load("Blackjack-v1"), max_rules=3),
    "sensitivity": lambda: bm.sensitivity(bm.load("forest"), gamma=(0.1, 0.9), points=5),
    "no breakpoints": lambda: bm.sensitivity(room(), gamma=(0.8, 0.9), points=2),
    "by stage": lambda: bm.solve(exam()),
    "audited run by stage": lambda: bm.audit(exam(), bm.learn(exam(), steps=300)),
    "audit in time": lambda: bm.audit(maintenance(average=True), policy="uniform"),
    "sure simulation": lambda: bm.simulate(room(), bm.solve(room()), 1),
}


@functools.cache
def made(name):
    return MAKERS[name]()


def scene_of(result):
    return json.loads(re.search(r'id="data">(.*?)</script>', bm.report(result).html)[1])


def test_every_kind_that_can_be_saved_is_tried():
    assert {type(made(name)) for name in MAKERS} == {record.kind for record in RESULTS}


@pytest.mark.parametrize("name", MAKERS)
def test_the_terminal_and_the_page_hold_the_whole_description(name):
    presenter = present(made(name)).graded()
    text, scene = printed(presenter.result), scene_of(made(name))
    for part in (
        presenter.heading(),
        presenter.verdict(),
        *presenter.notes(),
        *presenter.summary(),
    ):
        assert part in text
        assert part[1:] in " ".join([scene["heading"], scene["verdict"], *scene["notes"]])
    switches = stage_changes_tables(view.table) if (view := presenter.states()) else []
    for table, on_page in zip([*presenter.tables(), *switches], scene["tables"], strict=True):
        rows = [table.title, *table.cells, *map(" ".join, zip(*table.cells.values(), strict=True))]
        assert words(" ".join([*rows, table.footer])) in text
        assert dict(on_page["columns"]) == table.cells


@pytest.mark.parametrize("name", MAKERS)
def test_the_figure_and_the_notebook_carry_the_verdict(folder, name):
    result = made(name)
    figure = bm.plot(result, path="out.png")
    assert bm.verdict(result)[1:] in words(
        " ".join(each.get_text() for each in figure.texts)
    ).replace("- ", "-")
    assert plt.imread("out.png").std() > 0.05
    assert html.escape(bm.verdict(result)[1:]) in result._repr_html_()


@pytest.mark.parametrize("name", MAKERS)
def test_files_hold_the_same_result(run_cli, name):
    result = made(name)
    bm.save(result, "out.npz")
    status, out, _ = run_cli("show out.npz --json -o out.csv -o out.tsv -o out.xlsx")
    assert (status, json.loads(out, parse_constant=pytest.fail)["model"]) == (
        0,
        present(result).name,
    )
    assert printed(bm.open_result("out.npz")) == printed(result)
    frame = result.to_frame()
    for table in (pd.read_csv("out.csv"), pd.read_table("out.tsv"), pd.read_excel("out.xlsx")):
        assert (list(table), len(table)) == (list(frame), len(frame))
    about = dict(openpyxl.load_workbook("out.xlsx")["about"].values)
    assert list(about) == list(present(result).about())


def test_a_new_result_needs_only_itself_and_its_presenter(folder):
    @dataclasses.dataclass
    class Tally(Reportable):
        name, objective, path = "tally", room().objective, None

        def columns(self):
            return {"count": [1, 2]}

    @presents(Tally)
    class TallyPresenter(Presenter):
        def verdict(self):
            return "two in all"

        def tables(self):
            return [TextTable("Counts", {"count": ["1", "2"]})]

        def plots(self, kind):
            return [Curves("Counts", "place", "count", [Series("count", [0, 1], [1, 2])])]

    bm.save(Tally(), "tally.csv")
    assert (folder / "tally.csv").read_text().split() == ["count", "1", "2"]
    assert "Counts count 1 2 Verdict: two in all." in printed(Tally())
    assert bm.plot(Tally(), path="tally.png").axes[0].lines[0].get_ydata().tolist() == [1, 2]
    assert scene_of(Tally())["charts"][0]["title"] == "Counts: count"
