"""The commands that say what a policy does give the library's answers."""

import json

import pytest

import bellmap as bm
from tests.support.logs import as_kept, machine, steps


def test_the_explain_command(run_cli):
    status, out, _ = run_cli("explain russell-norvig --vary step-reward=-0.06:-0.03 --json")
    found = json.loads(out)
    assert (status, found["breakpoints"]) == (0, [pytest.approx(-0.0448, abs=1e-4)])
    assert found["endings"]["0,3"] + found["endings"]["1,3"] == pytest.approx(
        sum(found["shares"].values())
    )
    assert (
        pytest.approx(2 * found["endings"]["0,3"] - 1 - 0.04 * found["steps"], abs=1e-4) == 0.7053
    )
    assert len(found["rules"]) == 3
    assert "What to do" not in run_cli("explain forest --policy uniform")[1]
    assert "is empty" in run_cli("explain forest --vary gamma=0.9:0.5")[2]


def test_the_improve_command(run_cli, folder):
    as_kept(steps()).to_excel("maintenance_log.xlsx", index=False)
    status, out, _ = run_cli(
        "improve maintenance_log.xlsx --gamma 0.95 -o advice.html -o advice.csv"
    )
    text = " ".join(out.split())
    assert (status, "proved" in text, text.count("assumes")) == (0, False, 1)
    assert "Today's practice costs" in text
    assert bm.read_policy(machine(), "advice.csv")
    found = json.loads(run_cli("improve maintenance_log.xlsx --gamma 0.95 --json")[1])
    assert (found["policy"]["worn"], found["gain"]["low"] > 0) == ("service", True)
    assert run_cli("improve maintenance_log.xlsx --gamma 0.95 -o maintenance_log.xlsx")[0] == 2
