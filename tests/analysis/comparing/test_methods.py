"""Solver methods are compared by their iterations and errors."""

import json

import pytest

import bellmap as bm
from tests.support.by_hand import exam
from tests.support.timed import maintenance


def test_solver_methods(run_cli, folder):
    line = "compare FrozenLake-v1 --method value-iteration --method policy-iteration"
    line += " --vary gamma=0.9,0.99"
    runs = json.loads(run_cli(f"{line} --json -o m.png -o m.html -o m.npz")[1])["runs"]
    assert runs[1]["iterations"] < runs[0]["iterations"] < runs[2]["iterations"]
    assert all(run["error"] <= run["error_bound"] + 1e-12 for run in runs)


def test_methods_are_compared_without_the_linear_program_on_a_large_model():
    found = bm.compare_methods(bm.lineworld(10_100, goal=5, gamma=0.5))
    assert {each.method for each in found.runs} >= {"auto", "value-iteration"}
    assert "linear-program" not in {each.method for each in found.runs}


@pytest.mark.parametrize("mdp", [exam(), maintenance(gamma=0.9), maintenance(average=True)])
def test_methods_agree_on_stages_and_time(mdp):
    comparison = bm.compare_methods(mdp)
    assert comparison.objective == mdp.objective
    for run in comparison.runs:
        assert run.error <= 1e-6
        assert run.gamma == mdp.gamma
