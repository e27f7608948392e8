"""HiGHS can be stopped, and another method finishes if it fails."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy import optimize

import bellmap as bm
from bellmap.planning.methods import linear_program
from tests.support.processes import children_of, holds_eventually, is_running


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"gamma": 1}, {"average": True}])
def test_when_highs_fails_another_method_finishes(monkeypatch, objective):
    failure = SimpleNamespace(success=False, message="The problem is infeasible.")
    monkeypatch.setattr(optimize, "linprog", lambda *_, **__: failure)
    mdp = bm.load("russell-norvig" if "gamma" in objective else "forest", **objective)
    found = bm.solve(mdp, "linear-program")
    assert (found.worth, found.converged) == (pytest.approx(bm.solve(mdp).worth), True)
    assert "HiGHS failed (The problem is infeasible)" in found.note


# HiGHS needs many minutes for a random model of this size.
HARD_PROGRAM = """
import numpy as np
import bellmap as bm

def outcomes(state, action):
    random = np.random.default_rng([state, action])
    return [(0.1, int(to), random.random()) for to in random.integers(8000, size=10)]

model = bm.from_function(0, [0, 1, 2], outcomes, gamma=0.99)
"""


def is_solving(pid):
    """Whether a process has loaded HiGHS and started the thread that watches its parent."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    return "highs" in Path(f"/proc/{pid}/maps").read_text() and len(threads) > 1


@pytest.mark.parametrize(("signal_name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_highs_ends_with_the_command(folder, linux, signal_name, status):
    (folder / "hard.py").write_text(HARD_PROGRAM)
    command = [sys.executable, "-m", "bellmap", "solve", "hard.py", "--method", "linear-program"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert holds_eventually(lambda: any(map(is_solving, children_of(process.pid))))
            children = children_of(process.pid)
        finally:
            process.send_signal(getattr(signal, signal_name))
        error = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert error == ("bellmap: interrupted\n" if status == 130 else "")
    assert holds_eventually(lambda: not any(map(is_running, children)))


def test_ctrl_c_stops_highs_in_a_program_that_lives_on(folder, linux, monkeypatch):
    def press_ctrl_c(_):
        signal.raise_signal(signal.SIGINT)

    (folder / "hard.py").write_text(HARD_PROGRAM)
    model = bm.load("hard.py")
    monkeypatch.setattr("bellmap.planning.tracker.Tracker.show_activity", press_ctrl_c)
    children = set(children_of(os.getpid()))
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        bm.solve(model, "linear-program")
    assert set(children_of(os.getpid())) <= children
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"average": True}])
def test_highs_gives_the_same_answer_from_another_process(monkeypatch, objective):
    model = bm.load("forest", **objective)
    here = bm.solve(model, "linear-program")
    monkeypatch.setattr(linear_program, "_MAX_ENTRIES_IN_THIS_PROCESS", 0)
    there = bm.solve(model, "linear-program")
    assert there.note is None
    assert there.V.tolist() == here.V.tolist()
    assert there.worth == pytest.approx(bm.solve(model).worth)


def test_a_solve_is_finished_if_the_process_of_highs_dies(linux, monkeypatch):
    monkeypatch.setattr(linear_program, "_MAX_ENTRIES_IN_THIS_PROCESS", 0)
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    best = bm.solve(bm.load("forest"), "linear-program")
    assert best.converged
    assert "its process died" in best.note
