"""Workers change no result, lose no finished run, and end with the comparison."""

import builtins
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

import bellmap as bm
from bellmap._util.progress import diverting_notices, notify
from bellmap._util.threads import thread_count
from tests.support.learners import TWO_LEARNERS
from tests.support.models import LAKE, room
from tests.support.processes import children_of, is_running


def outcomes(comparison):
    return [(run.entry, run.seed, run.loss, run.episodes, run.curve) for run in comparison.runs]


def test_results_do_not_depend_on_the_workers():
    one, threads, processes = (
        bm.compare(LAKE, TWO_LEARNERS, seeds=3, steps=10_000, workers=n) for n in (1, 2, 5)
    )
    assert outcomes(one) == outcomes(threads) == outcomes(processes)


@dataclass(frozen=True, kw_only=True)
class ReportingThreads(bm.QLearning):
    def train(self, job):
        notify(f"threads: {thread_count()}")
        return super().train(job)


@pytest.mark.parametrize("workers", [1, 2, 5], ids=["alone", "threads", "processes"])
def test_each_worker_has_one_thread_and_its_notices_reach_the_user(workers):
    notices = []
    with diverting_notices(notices.append):
        bm.compare(LAKE, ReportingThreads(), seeds=2, steps=100, workers=workers, journal=False)
    assert [notice for notice in notices if notice.startswith("threads")] == ["threads: 1"] * 2


@dataclass(frozen=True, kw_only=True)
class Fragile(bm.QLearning):
    fault: str

    def train(self, job):
        if job.seed == 2:
            if self.fault == "crash":
                os._exit(1)
            raise getattr(builtins, self.fault)
        return bm.QLearning().train(job)


@pytest.mark.parametrize(("fault", "workers"), [("ZeroDivisionError", 2), ("crash", 5)])
def test_one_failing_run_loses_none_of_the_others(fault, workers):
    found = bm.compare(
        room(), Fragile(fault=fault), seeds=4, steps=5000, workers=workers, journal=False
    )
    assert [run.loss for run in found.runs] == [0, 0, None, 0]
    assert [run.seed for run in found.failures] == [2]


def test_ctrl_c_returns_what_is_finished(folder):
    found = bm.compare(
        room(), Fragile(fault="KeyboardInterrupt"), seeds=4, steps=100, workers=1, journal=folder
    )
    assert (len(found.runs), found.planned, len(list(folder.iterdir()))) == (2, 4, 1)


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_comparison_that_is_killed_leaves_no_workers(folder, linux, signal_name):
    signal_number = getattr(signal, signal_name)
    line = "compare FrozenLake-v1 --live --seeds 500 --steps 20000 --workers 2 --journal kept"
    command = [sys.executable, "-m", "bellmap", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(
            path.read_text() for path in folder.glob("kept/*")
        ):
            time.sleep(0.05)
        children = children_of(process.pid)
        process.send_signal(signal_number)
        # Every worker holds this pipe open.
        error = process.communicate(timeout=60)[1]
    time.sleep(0.5)
    assert (len(children) >= 2, list(filter(is_running, children))) == (True, []), error
    assert "Traceback" not in error
    if signal_name != "SIGKILL":
        assert (process.returncode, error) == (128 + signal_number, "")
