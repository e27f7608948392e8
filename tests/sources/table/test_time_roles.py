"""A column gives the durations or the rates only where it can be nothing else."""

import json

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from bellmap.cli.main import main
from tests.support.files import written
from tests.support.tables import HEADINGS, fast_or_slow
from tests.support.timed import MAINTENANCE_GAIN
from tests.support.workbooks import workbook

MAINTENANCE = """state,action,1,2,3,4,5,cost,Duration (days)
1,run,0.9,0.1,,,,0,1
2,run,,0.8,0.1,0.05,0.05,0,1
3,run,,,0.7,0.1,0.2,0,1
4,run,,,,0.5,0.5,0,1
2,repair,1,,,,,7,1
3,repair,1,,,,,7,1
4,repair,1,,,,,5,1
5,repair,1,,,,,10,2
"""
HEADER = "state,action,next_state,probability,reward,duration\n"


def test_the_command_line_gives_the_published_cost_of_maintenance(folder, capsys):
    main(["solve", str(written("tijms.csv", MAINTENANCE)), "--average", "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert answer["start_value"] == pytest.approx(MAINTENANCE_GAIN, abs=1e-8)
    assert list(answer["policy"].values()) == ["run", "run", "run", "repair", "repair"]


@pytest.mark.parametrize("heading", ["duration", "Duration (days)", "days_taken", "tau"])
@pytest.mark.parametrize("is_total", [False, True])
def test_a_duration_times_the_steps(heading, is_total):
    timed = fast_or_slow(revenue=[10, 30], cost=1, **{heading: [2, 8]})
    options = {"average": True, "reward": "revenue - cost"}
    best = bm.solve(bm.from_table(timed, totals=[heading] if is_total else [], **options))
    assert best.start_value == pytest.approx(9 / 2)
    assert best.totals.get(heading) == (pytest.approx(1) if is_total else None)
    assert bm.solve(bm.from_table(timed, ignore=heading, **options)).action("up") == "slow"


def test_durations_may_differ_between_outcomes(folder):
    text = HEADER.replace(",", ";") + "s;go;s;0,25;4;0,5\ns;go;s;0,75;8;2,5\n"
    model = bm.load(written("t.csv", text), gamma=0.9)
    discount = 0.25 * 0.9**0.5 + 0.75 * 0.9**2.5
    assert bm.solve(model).start_value == pytest.approx(7 / (1 - discount))


def test_columns_may_name_the_duration():
    timed = fast_or_slow(profit=[9, 29], days=[2, 8])
    with pytest.raises(bm.ModelError, match="--columns duration=days"):
        bm.from_table(timed, average=True)
    model = bm.from_table(timed, average=True, columns="duration=days")
    assert bm.solve(model).start_value == pytest.approx(4.5)
    with pytest.raises(bm.ModelError, match="duration is missing"):
        bm.from_table(timed, gamma=0.9, reward="profit", columns="duration=dais")


def test_a_matrix_for_each_action_may_have_durations(folder):
    def matrix(reward, duration):
        top = "state", "x", "y", "reward", "duration"
        return [top, ("x", 0, 1, reward, duration), ("y", 1, 0, 0, 1)]

    book = workbook("t.xlsx", fast=matrix(6, 1), slow=matrix(10, 4))
    assert bm.solve(bm.load(book, average=True)).start_value == pytest.approx(3)
    book = workbook("u.xlsx", fast=matrix(6, 1), slow=[row[:-1] for row in matrix(10, 4)])
    with pytest.raises(bm.ModelError, match="only one has a duration"):
        bm.load(book, average=True)


def test_durations_go_with_a_table_of_rewards():
    rows = [("a", "go", "b", 1, 2), ("b", "go", "end", 1, 3)]
    moves = pd.DataFrame(rows, columns=[*HEADINGS, "duration"])
    rewards = pd.DataFrame({"state": ["a", "b", "end"], "reward": [1, 10, 100]})
    options = {"terminal": "end", "terminal_rewards": "once", "gamma": 0.5}
    model = bm.from_table(moves, reward_table=rewards, **options)
    assert bm.solve(model).value("a") == pytest.approx(1 + 10 / 4 + 100 / 32)


@pytest.mark.parametrize("heading", ["stage", "duration", "rate"])
def test_free_text_takes_no_role(heading):
    model = bm.from_table(fast_or_slow(reward=[1, 2], **{heading: ["early", "late"]}), gamma=0.5)
    assert np.allclose(bm.solve(model).V, 4)


@pytest.mark.parametrize("options", [{"totals": "rate"}, {"reward": "reward + 0 * rate"}])
def test_a_rate_beside_probabilities_is_asked_about_unless_it_is_named(options):
    table = fast_or_slow(reward=[1, 2], rate=[3, 4])
    with pytest.raises(bm.ModelError, match=r"both probabilities and.*--total rate"):
        bm.from_table(table, gamma=0.5)
    with pytest.warns(UserWarning, match=r"only an amount to add up.*--total rate"):
        assert "rate" in bm.from_table(table, gamma=0.5, reward="reward").rewards
    assert bm.solve(bm.from_table(table, gamma=0.5, **options)).totals["rate"] == pytest.approx(8)
    events = bm.from_table(table, average=True, ignore="probability")
    assert bm.solve(events).start_value == pytest.approx(8)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"duration": [1, -2]}, "row 2: state up action slow has the negative duration -2"),
        ({"duration": [1, None]}, "row 2.*the duration is empty$"),
        ({"duration": ["1 day", "2 days"]}, "'1 day' is not a number"),
        ({"duration": pd.to_timedelta([2, 8], unit="h")}, "row 1: the duration .* is not a number"),
        ({"duration": [1, 0]}, "circle for ever.*row 2"),
        ({"duration": 1, "stage": 0}, "only one of stages, durations and rates"),
        ({"sojourn": 1, "tau": 2}, "could each be the duration"),
        ({"duration": 2, "cost per hour": 1}, "Multiply it by the duration"),
    ],
)
def test_faulty_durations_are_refused(columns, message):
    with pytest.raises(bm.ModelError, match=message):
        bm.from_table(fast_or_slow(reward=1, **columns), gamma=0.9)


def test_a_duration_in_the_reward_times_the_steps_only_if_that_is_said():
    table = fast_or_slow(profit=[10, 30], duration=[2, 8])
    options = {"average": True, "reward": "profit - 2 * duration"}
    with pytest.warns(UserWarning, match="per step.*--columns duration=duration"):
        per_step = bm.from_table(table, **options)
    assert bm.solve(per_step).start_value == pytest.approx(14)
    per_time = bm.from_table(table, columns="duration=duration", **options)
    assert bm.solve(per_time).start_value == pytest.approx(3)
