"""Putting a signal off, or cleaning up before it ends the process, for the length of a block.

Python runs signal handlers in the main thread only, and only that thread may set them. In any
other thread these blocks do nothing.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

Handler = Callable[[int, FrameType | None], Any]


def _available_signals(*names: str) -> list[int]:
    """Return those of the named signals that exist here. Windows has no SIGHUP or SIGALRM."""
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


_TERMINATING = _available_signals("SIGTERM", "SIGHUP")
# The signals whose handlers usually raise an exception: Ctrl-C, a time limit or a request to exit.
_INTERRUPTING = _available_signals("SIGINT", "SIGALRM") + _TERMINATING
# By the shells' convention, a process that a signal ends has this status plus the signal's number.
_SIGNAL_EXIT_STATUS = 128

# The handlers that `deferring_signals` has replaced. This is empty outside such a block.
_usual_handlers: dict[int, Handler] = {}
# The signals that have arrived and wait to be handled, with the frames that they interrupted.
_deferred: dict[int, FrameType | None] = {}


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _defer(number: int, frame: FrameType | None) -> None:
    _deferred[number] = frame


@contextmanager
def deferring_signals() -> Iterator[None]:
    """Put off Ctrl-C and its like until the block ends, for code that cannot take an exception.

    Where such blocks are nested, the outermost one does the work.
    """
    if _usual_handlers or not _in_main_thread():
        yield
        return
    try:
        for number in _INTERRUPTING:
            handler = signal.getsignal(number)
            if callable(handler):
                _usual_handlers[number] = handler
                signal.signal(number, _defer)
        yield
    finally:
        handlers = _usual_handlers.copy()
        _usual_handlers.clear()
        # Ctrl-C comes back last, so that it cannot cut this loop short.
        for number in reversed(handlers):
            signal.signal(number, handlers[number])
        _run_deferred(handlers)


def handle_deferred_signals() -> None:
    """Run the handlers that were put off. Call this where an exception does no harm."""
    if _usual_handlers and _in_main_thread():
        _run_deferred(_usual_handlers)


def _run_deferred(handlers: dict[int, Handler]) -> None:
    """Run the handler of every signal that waits, even if some of the handlers raise."""
    if not _deferred:
        return
    number, frame = _deferred.popitem()
    try:
        handlers[number](number, frame)
    finally:
        _run_deferred(handlers)


@contextmanager
def unwinding_on_termination(*, exit_normally: bool = False) -> Iterator[None]:
    """Let the block's `finally` clauses run before SIGTERM or SIGHUP ends the process.

    The process then dies of that signal, as it would have. With `exit_normally`, a SystemExit
    travels on instead, so that exit handlers run too. A signal that the program handles or ignores
    is left to it.
    """
    if not _in_main_thread():
        yield
        return
    received: list[int] = []

    def unwind(number: int, frame: FrameType | None) -> None:
        received.append(number)
        # A second signal must not cut the cleaning short.
        if len(received) == 1:
            raise SystemExit(_SIGNAL_EXIT_STATUS + number)

    unhandled = [number for number in _TERMINATING if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in unhandled:
            signal.signal(number, unwind)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
        if received and not exit_normally:
            signal.raise_signal(received[0])
