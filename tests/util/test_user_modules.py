"""The user's own modules are found by name, and an error in one names its line."""

import json
import sys

import pytest

import bellmap as bm
from bellmap._util.user_modules import import_user_module
from tests.support.target_grid import GRID_SOURCE


@pytest.mark.parametrize("call", ["json.loads('{')", "bellmap.QLearning(alpha=7)"])
def test_an_error_inside_a_library_names_the_users_line(folder, call):
    (folder / "faulty.py").write_text(f"import bellmap, json\n{call}")
    with pytest.raises(bm.BellmapError, match=r"\(faulty.py, line 2\)$"):
        import_user_module("faulty.py")


@pytest.mark.parametrize("source", ["own_grid:Grid", "own_grid.py:Grid", "own_grid:own/Grid-v0"])
def test_the_command_line_finds_an_environment(folder, run_cli, monkeypatch, source):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "own_grid", raising=False)
    (folder / "own_grid.py").write_text(GRID_SOURCE)
    line = f"learn {source} --steps 9000 --env-arg size=3 -o run.png -o run.html -o run.csv --json"
    for more, count in ("", 81), (" --state own_grid:offset", 25):
        found = json.loads(run_cli(line + more)[1])
        assert (len(found["values"]), found["greedy_return"]["mean"]) == (count, 1)


MODULE = """
from bellmap import extend

@extend.update_rule
def Half(learner, step, share=0.5):
    extend.td_update(learner, step.pair, share * step.reward)

@extend.exploration
def First(learner, state):
    return extend.pairs_of(learner, state).start
"""


@pytest.mark.parametrize("module", ["own_rules", "own_rules.py"])
def test_the_command_line_finds_a_module_in_the_current_folder(
    folder, run_cli, monkeypatch, module
):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "own_rules", raising=False)
    (folder / "own_rules.py").write_text(MODULE)
    (folder / "loop.csv").write_text(
        "state,action,next_state,probability,reward\na,x,a,1,8\na,y,a,1,100"
    )
    line = f"loop.csv --gamma 0.5 --steps 99 --learner {module}:Half --exploration {module}:First"
    assert json.loads(run_cli(f"learn {line} --set share=0.25 --json")[1])["values"] == {"a": 2}
    assert run_cli(f"compare {line} --seeds 2 --vary share=1,2")[0] == 0
    status, _, error = run_cli(f"learn forest --learner {module}:Hlaf")
    assert (status, "did you mean Half" in error) == (2, True)
