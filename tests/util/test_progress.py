"""Bars and notices reach a terminal or a notebook, and never a pipe."""

import io
import sys
import threading

import pytest

from bellmap._util import progress
from bellmap._util.progress import Progress, diverting_notices, notify


class Terminal(io.StringIO):
    def isatty(self):
        return True


class OutStream(io.StringIO):
    """A stand-in for the stderr of a Jupyter kernel."""

    __module__ = "ipykernel.iostream"


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(progress, "_screen", progress._Screen())
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def as_displayed(text):
    """Return the lines that remain, where a carriage return starts writing over its line."""
    lines = []
    for line in text.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


@pytest.mark.parametrize(("kind", "shown"), [(Terminal, 1), (OutStream, 1), (io.StringIO, 0)])
def test_a_notice_comes_once_from_any_thread(kind, shown, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", kind())
    thread = threading.Thread(target=notify, args=["Wait."])
    thread.start()
    thread.join()
    assert sys.stderr.getvalue() == "Wait.\n" * shown
    notify("Wait.")
    assert sys.stderr.getvalue() == "Wait.\n" * shown
    assert capsys.readouterr().out == ""


def test_a_pipe_gets_no_bar(capsys):
    with Progress("Solving") as bar:
        bar.update(0.5)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_shows_one_line_below_any_notice_and_then_erases_it(monkeypatch):
    monkeypatch.setattr(sys, "stderr", OutStream())
    with Progress("Varying") as bar:
        bar.update(0.25, "a rather long detail")
        notify("Wait.")
        with Progress("Solving") as inner:
            inner.update(None)
        bar.update(0.5, "short")
        notice, status = as_displayed(sys.stderr.getvalue())
        assert notice == "Wait."
        assert status.startswith("Varying: 50%, short, ")
        assert status.endswith(" s")
    assert as_displayed(sys.stderr.getvalue()) == ["Wait.", ""]


def test_on_a_terminal_a_notice_erases_the_bar_and_draws_it_again_below(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with Progress("Solving") as bar:
        bar.update(0.5)
        notify("Wait [here].")
    before, after = terminal.getvalue().split("Wait [here].\n")
    erase_line = "\r\x1b[2K"
    assert "Solving" in before
    assert before.endswith(erase_line)
    assert "Solving" in after


def test_a_diverted_notice_can_still_be_shown_later(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    received = []
    with diverting_notices(received.append):
        notify("Wait.")
    assert (received, sys.stderr.getvalue()) == (["Wait."], "")
    notify("Wait.")
    assert sys.stderr.getvalue() == "Wait.\n"
