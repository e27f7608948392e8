"""Trouble outside bellmap gives one line, and leaves nothing behind."""

import dataclasses
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import bellmap as bm
from bellmap._util.files import replacing
from tests.support.models import room


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_a_comparison_that_is_killed_leaves_no_workers(folder, needs, signal_number):
    needs(Path("/proc/self/task").exists(), "Linux")
    line = "compare FrozenLake-v1 --live --seeds 500 --steps 20000 --workers 2 --journal kept"
    command = [sys.executable, "-m", "bellmap", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(
            path.read_text() for path in folder.glob("kept/*")
        ):
            time.sleep(0.05)
        lists = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [pid for each in lists for pid in each.read_text().split()]
        process.send_signal(signal_number)
        # Every worker holds this pipe open.
        error = process.communicate(timeout=60)[1]
    time.sleep(0.5)
    assert (len(children) >= 2, list(filter(is_running, children))) == (True, [])
    assert "Traceback" not in error


@pytest.mark.parametrize(
    "line",
    [
        "solve ~nosuchuser/x.csv --gamma 0.9",
        "solve forest -o ~nosuchuser/x.csv",
        "audit forest --q ~nosuchuser/x.csv",
        "show ~nosuchuser/x.npz",
        "compare forest --seeds 1 --steps 10 --journal ~nosuchuser/x",
    ],
)
def test_an_unknown_user(run_cli, folder, line):
    status, _, error = run_cli(line)
    assert (status, error.count("\n"), "~nosuchuser" in error) == (2, 1, True)
    assert list(folder.iterdir()) == []


def test_a_full_disk_under_the_journal(run_cli, monkeypatch):
    def full(path, mode="r", *more, opening=Path.open, **options):
        if mode == "a":
            raise OSError(28, "No space left on device")
        return opening(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", full)
    status, _, error = run_cli("compare forest --seeds 2 --steps 10 --journal kept")
    assert (status, error.count("\n"), "No space left" in error) == (2, 1, True)


def test_save_never_writes_what_cannot_be_opened(folder):
    class Mine(bm.Run):
        pass

    @dataclasses.dataclass(frozen=True)
    class Tagged(bm.Run):
        tag: str = "kept"

    run = bm.learn(room(), steps=50)
    bm.save(Mine(**vars(run)), "mine.npz")
    assert np.array_equal(bm.open_result("mine.npz").Q, run.Q)
    for odd in (
        Tagged(**vars(run)),
        dataclasses.replace(run, visits=np.array([{}])),
        dataclasses.replace(run, table=dataclasses.replace(run.table, V=np.zeros(2))),
    ):
        with pytest.raises(bm.BellmapError):
            bm.save(odd, "odd.npz")
    assert [path.name for path in folder.iterdir()] == ["mine.npz"]


def test_the_scratch_file_is_an_ordinary_sibling(folder):
    (folder / "plain").touch()
    with replacing("out.csv") as scratch:
        assert scratch.parent == folder.resolve()
    assert (folder / "out.csv").stat().st_mode == (folder / "plain").stat().st_mode
    (folder / "out.csv").chmod(0o600)
    with replacing("out.csv") as scratch:
        assert os.name != "posix" or scratch.stat().st_mode & 0o777 == 0o600
