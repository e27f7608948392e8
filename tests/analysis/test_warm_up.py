"""A warm-up leaves nothing for ordinary use to compile, and fails if its work would be lost.

These tests share the suite's cache, so they compile only what no earlier run has.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import ROOT

# It runs in a new process, since other tests have compiled kernels in this one.
AFTER_A_WARM_UP = """
import json, multiprocessing
import bellmap as bm
from bellmap._util.jit_cache import record
from bellmap.cli.main import main
from tests.support.planner_kernels import kernels_called_from_python, names_of_uncompiled

status = main(["warm-up"])
kernels = kernels_called_from_python()
missed = names_of_uncompiled(kernels)

n_functions = record.n_loaded + record.n_compiled
for name in ("forest", "gambler", "inventory", "windy-grid", "FrozenLake8x8-v1", "Taxi-v4"):
    mdp = bm.load(name)
    bm.verdict(bm.audit(mdp, policy="uniform"))
    bm.simulate(mdp, bm.explain(mdp), episodes=2)
    if mdp.horizon is None:
        bm.audit(mdp, bm.learn(mdp, steps=10))
bm.learn(bm.load("CliffWalking-v1"), bm.Sarsa(alpha=0.5, epsilon=0.1), episodes=1)
print(json.dumps({
    "status": status,
    "n_kernels": len(kernels),
    "missed": missed,
    "n_further_functions": record.n_loaded + record.n_compiled - n_functions,
    "n_children": len(multiprocessing.active_children()),
}))
"""
FAILING = """
import sys
from numba.core import caching
from bellmap.cli.main import main
def fail(*_):
    raise OSError(28, "No space left on device")
caching.{method} = fail
sys.exit(main(["warm-up"]))
"""


def run(*arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def warmed_up():
    done = run("-c", AFTER_A_WARM_UP)
    assert (done.returncode, done.stderr) == (0, "")
    *printed, findings = done.stdout.splitlines()
    return json.loads(findings) | {"printed": "\n".join(printed)}


def test_every_kernel_that_python_calls_is_compiled(warmed_up):
    assert warmed_up["n_kernels"] > 0
    assert warmed_up["missed"] == [], "add a model that reaches these to analysis/warm_up.py"


def test_other_models_need_no_further_code(warmed_up):
    assert warmed_up["n_further_functions"] == 0


def test_it_says_what_it_did_and_where_the_code_is(warmed_up):
    printed = warmed_up["printed"]
    assert (warmed_up["status"], warmed_up["n_children"]) == (0, 0)
    assert printed.startswith("[1/")
    assert "NUMBA_CACHE_DIR" in printed
    folder = printed.split("The code is under ")[1].splitlines()[0]
    assert any(Path(folder).rglob("*.nbc"))


def test_a_named_folder_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").write_text("")
    folder = str(tmp_path / "file" / "cache")
    done = run("-m", "bellmap", "warm-up", NUMBA_CACHE_DIR=folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot be saved in {folder}" in done.stderr


def test_it_is_refused_without_any_folder():
    done = run("-c", FAILING.format(method="_CacheLocator.ensure_cache_path"), NUMBA_CACHE_DIR="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "set NUMBA_CACHE_DIR" in done.stderr


def test_it_stops_when_the_disk_is_full(tmp_path):
    one_quick_step = """
import importlib
import numpy as np
from bellmap._util.sampling import AliasTable
module = importlib.import_module("bellmap.analysis.warm_up")
module._planning_steps = lambda: [("Sampling", lambda: AliasTable.of([0, 1], np.ones(1)))]
"""
    code = one_quick_step + FAILING.format(method="IndexDataCacheFile._save_data")
    done = run("-c", code, NUMBA_CACHE_DIR=str(tmp_path))
    assert done.returncode == 2
    assert "No space left on device" in done.stderr


def test_it_is_refused_if_numba_is_switched_off():
    done = run("-m", "bellmap", "warm-up", NUMBA_DISABLE_JIT="1")
    assert done.returncode == 2
    assert "NUMBA_DISABLE_JIT" in done.stderr
