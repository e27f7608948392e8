"""Telling a user who waits what is going on, by progress bars and by notices.

Both go to stderr, and only where a person is watching: on a terminal or in a notebook. A bar
appears only once work proves slow, and is erased when the work ends.
"""

import contextlib
import math
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Self

from bellmap._util.cancelling import stop_if_cancelled
from bellmap._util.notebook import is_notebook_stream
from bellmap._util.threads import requested_threads

# Work that ends sooner shows no bar, which would only flicker, and does not pay to import rich.
_PATIENCE_SECONDS = 0.5
# A notebook sends output to its page at about this interval, so drawing more often is of no use.
_REDRAW_SECONDS = 0.2


class _TerminalBar:
    """A bar that rich draws. Without a total it pulses, and does not fill."""

    def __init__(self, description: str, has_total: bool) -> None:
        # Importing rich draws from `random`, which would change a seeded run at a chance moment.
        random_state = random.getstate()
        from rich import console, progress

        random.setstate(random_state)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            # To keep the bar moving between updates, rich starts a thread.
            auto_refresh=requested_threads() != 1,
        )
        self._task = self._bar.add_task(description, total=1.0 if has_total else None, detail="")
        self._bar.start()

    def update(self, fraction: float | None, detail: str, redraw: bool) -> None:
        """Take in the share that is done. Without `redraw`, it shows when the bar next moves."""
        self._bar.update(self._task, completed=fraction, detail=detail, refresh=redraw)

    def print_above(self, text: str) -> None:
        """Print a line that stays, and keep the bar below it."""
        self._bar.console.out(text, highlight=False)

    def erase(self) -> None:
        """Take the bar away."""
        self._bar.stop()


class _NotebookLine:
    """A line of text that is written over and over, since a notebook cannot move the cursor up."""

    def __init__(self, description: str, start_time: float) -> None:
        self._description = description
        self._start_time = start_time
        self._stream = sys.stderr
        self._text = ""

    def update(self, fraction: float | None, detail: str, redraw: bool) -> None:
        """With `redraw`, show the share that is done and the time so far."""
        if not redraw:
            return
        share = "" if fraction is None else f"{fraction:.0%}"
        elapsed = f"{time.monotonic() - self._start_time:.0f} s"
        status = ", ".join(part for part in (share, detail, elapsed) if part)
        self._overwrite(f"{self._description}: {status}")

    def print_above(self, text: str) -> None:
        """Print a line that stays, and keep this one below it."""
        status = self._text
        self._overwrite(text, end="\n")
        self._text = ""
        self._overwrite(status)

    def erase(self) -> None:
        """Take the line away."""
        self._overwrite("", end="\r")

    def _overwrite(self, text: str, end: str = "") -> None:
        self._stream.write("\r" + text.ljust(len(self._text)) + end)
        self._stream.flush()
        self._text = text


class _Screen:
    """What the process shows on stderr. Notices may come from any thread."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.bar: _TerminalBar | _NotebookLine | None = None
        self.shown_notices: set[str] = set()
        self.divert_notice: Callable[[str], object] | None = None


_screen = _Screen()


class Progress:
    """Use as a context manager, and call `update` as work goes on.

    No bar is shown if `quiet` is set, from any thread but the main one, or while another is shown.
    """

    def __init__(self, description: str, quiet: bool = False) -> None:
        self._description = description
        self._start_time = time.monotonic()
        if quiet or threading.current_thread() is not threading.main_thread():
            self._next_draw_time = math.inf
        else:
            self._next_draw_time = self._start_time + _PATIENCE_SECONDS
        self._detail = ""
        self._bar: _TerminalBar | _NotebookLine | None = None

    def update(self, fraction: float | None, detail: str = "") -> None:
        """Report the share that is done, or None if that is unknown."""
        stop_if_cancelled()
        self._detail = detail or self._detail
        now = time.monotonic()
        is_due = now >= self._next_draw_time
        if self._bar is None and not is_due:
            return
        with _screen.lock:
            if _screen.bar is None and _is_watched():
                self._bar = self._new_bar(has_total=fraction is not None)
                _screen.bar = self._bar
            if self._bar is not None:
                self._bar.update(fraction, self._detail, redraw=is_due)
        if is_due:
            self._next_draw_time = now + _REDRAW_SECONDS

    def _new_bar(self, has_total: bool) -> _TerminalBar | _NotebookLine:
        if is_notebook_stream(sys.stderr):
            return _NotebookLine(self._description, self._start_time)
        return _TerminalBar(self._description, has_total)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._bar is not None:
            with _screen.lock:
                _screen.bar = None
                self._bar.erase()


def notify(text: str) -> None:
    """Give notice of a wait. It goes to `show_once`, unless notices are being diverted."""
    receive = _screen.divert_notice or show_once
    receive(text)


def show_once(text: str) -> None:
    """Show a line to a user who is watching, unless this process has shown it already."""
    # A stream that is closed or broken must not stop the work.
    with _screen.lock, contextlib.suppress(OSError, ValueError):
        if text in _screen.shown_notices:
            return
        if _screen.bar is not None:
            _screen.bar.print_above(text)
        elif _is_watched():
            print(text, file=sys.stderr, flush=True)
        else:
            return
        _screen.shown_notices.add(text)


@contextlib.contextmanager
def diverting_notices(receive: Callable[[str], object]) -> Iterator[None]:
    """Within a block, hand the notices of all threads to `receive` instead of showing them."""
    previous = _screen.divert_notice
    _screen.divert_notice = receive
    try:
        yield
    finally:
        _screen.divert_notice = previous


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook, and not a pipe or a log."""
    return sys.stderr is not None and (is_notebook_stream(sys.stderr) or sys.stderr.isatty())
