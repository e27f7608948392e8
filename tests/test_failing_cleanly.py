"""Trouble outside bellmap gives one line, and leaves nothing behind."""

import contextlib
import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import bellmap as bm
from bellmap._util.files import replacing
from bellmap.planning.methods import linear_program
from bellmap.storage import export
from tests.support.models import room


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def children_of(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # The thread has ended.
            children += listing.read_text().split()
    return children


def holds_eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


@pytest.fixture
def linux(needs):
    needs(Path("/proc/self/task").exists(), "Linux")
    # A test run in the background ignores these, and the commands that it starts would too.
    handlers = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGHUP)
    }
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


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


@contextlib.contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


WRITERS = {
    "csv": bm.save,
    "npz": bm.save,
    "xlsx": bm.save,
    "html": lambda result, path: bm.report(result, path=path),
    "gif": lambda result, path: bm.report(result, path=path),
    "png": lambda result, path: bm.plot(result, path=path),
    "svg": lambda result, path: bm.plot(result, path=path),
    "pdf": lambda result, path: bm.plot(result, path=path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_write_that_fails_leaves_the_old_file(folder, linux, capfd, suffix):
    best = bm.solve(bm.lineworld(4 if suffix == "gif" else 200, gamma=0.3))
    path = folder / f"out.{suffix}"
    WRITERS[suffix](best, path)
    old = path.read_bytes()
    # The write fails near its start, and as the file is closed.
    for size in 500, len(old) - 60:
        message = rf"cannot write .*out\.{suffix}: File too large"
        with pytest.raises(bm.BellmapError, match=message), files_limited_to(size):
            WRITERS[suffix](best, path)
        assert list(folder.iterdir()) == [path]
        assert path.read_bytes() == old
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("trouble", ["missing", "full"])
def test_a_workbook_needs_no_temporary_files(folder, monkeypatch, capfd, trouble):
    def cells_of(path):
        sheets = openpyxl.load_workbook(path)
        return [(cell.value, cell.quotePrefix) for sheet in sheets for row in sheet for cell in row]

    rows = [("=1+1", "<go> & é", " b", 1, 0.1), (" b", "stay", "=1+1", 1, 2)]
    model = bm.from_table(rows, gamma=0.5)
    bm.save(model, "usual.xlsx")
    monkeypatch.setenv("TMPDIR", str(folder / "missing"))
    if trouble == "full":
        usage = shutil.disk_usage(folder)._replace(free=0)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    bm.save(model, "out.xlsx")
    assert cells_of("out.xlsx") == cells_of("usual.xlsx")
    assert capfd.readouterr().err == ""


def test_temporary_room_that_runs_out_during_a_write(folder, linux, monkeypatch):
    best = bm.solve(bm.lineworld(1500, gamma=0.9))
    monkeypatch.setattr(export, "_has_temporary_room", lambda size: True)
    message = r"cannot write out\.xlsx: File too large in the folder for temporary files"
    with pytest.raises(bm.BellmapError, match=message), files_limited_to(20_000):
        bm.save(best, "out.xlsx")
    assert list(folder.iterdir()) == []


SIGNALLED_WRITE = """
import csv, signal, sys
import bellmap as bm
from bellmap.cli.main import main

def writer(*arguments, usual=csv.writer, **options):
    signal.raise_signal(signal.{name})
    return usual(*arguments, **options)

csv.writer = writer
{call}
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    "call", ["main(['solve', 'forest', '-o', 'out.csv'])", "bm.save(bm.load('forest'), 'out.csv')"]
)
def test_a_signal_during_a_write_leaves_the_old_file(folder, linux, name, call):
    (folder / "out.csv").write_text("old")
    code = SIGNALLED_WRITE.format(name=name, call=call)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (-getattr(signal, name), "")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"out.csv": "old"}


def test_a_program_that_handles_sigterm_goes_on_writing(folder):
    received = []
    usual = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with replacing("out.csv") as scratch:
            signal.raise_signal(signal.SIGTERM)
            scratch.write_text("new")
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert (received, (folder / "out.csv").read_text()) == ([signal.SIGTERM], "new")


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
