"""A write that fails or is stopped leaves the old file whole, and a bad path gets one line."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import bellmap as bm
from bellmap._util.files import replacing
from tests.support.files import files_limited_to
from tests.support.models import plan_text, room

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


def test_the_scratch_file_is_an_ordinary_sibling(folder):
    (folder / "plain").touch()
    with replacing("out.csv") as scratch:
        assert scratch.parent == folder.resolve()
    assert (folder / "out.csv").stat().st_mode == (folder / "plain").stat().st_mode
    (folder / "out.csv").chmod(0o600)
    with replacing("out.csv") as scratch:
        assert os.name != "posix" or scratch.stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_file(folder, monkeypatch):
    (folder / "kept.npz").write_text("old")

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(bm.BellmapError, match="No space"):
        bm.save(bm.solve(room()), "kept.npz")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"kept.npz": "old"}


def test_the_input_is_never_replaced(folder):
    (folder / "plan.csv").write_text(plan_text(), "utf-8")
    mdp = bm.load("plan.csv", gamma=0.9)
    bm.save(bm.solve(mdp), "kept.npz")
    compared = bm.compare(mdp, bm.QLearning(), seeds=1, steps=10)
    for result in (bm.solve(mdp), compared, bm.open_result("kept.npz")):
        with pytest.raises(bm.BellmapError, match="it is the input"):
            bm.save(result, folder / "plan.csv")
    assert (folder / "plan.csv").read_text("utf-8") == plan_text()
