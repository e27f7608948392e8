"""Stopping work that runs in another thread, which Ctrl-C cannot reach.

Long work reports its progress often, and each report checks whether the work is still wanted.
"""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar

_cancel: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


class _Cancelled(BaseException):
    """Like KeyboardInterrupt it is no `Exception`, so no handler of failures can swallow it."""


@contextlib.contextmanager
def until_cancelled(cancel: threading.Event) -> Iterator[None]:
    """Leave the block at its first report of progress after `cancel` has been set."""
    token = _cancel.set(cancel)
    try:
        with contextlib.suppress(_Cancelled):
            yield
    finally:
        _cancel.reset(token)


def stop_if_cancelled() -> None:
    """Leave the enclosing `until_cancelled` block, if there is one and it has been cancelled."""
    cancel = _cancel.get()
    if cancel is not None and cancel.is_set():
        raise _Cancelled
