"""Child processes that never outlive their parent, and running one call in such a process."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import IO, Any, TypeVar, cast

ResultT = TypeVar("ResultT")

# How often `show_activity` is called: often enough for a progress bar to move smoothly.
_PULSE_SECONDS = 0.1


def follow_parent(read_pipe: Callable[[], object]) -> None:
    """In a child process, leave Ctrl-C to the parent, and exit as soon as the parent is gone.

    `read_pipe` reads from a pipe that only the parent holds open, and to which it writes nothing.
    Every operating system closes that pipe when the parent ends, even if it is killed outright.
    """

    def exit_when_closed() -> None:
        with contextlib.suppress(EOFError, OSError):
            read_pipe()
        os._exit(1)

    # Ctrl-C reaches every process in the terminal.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_closed, daemon=True).start()


def call_in_process(function: Callable[[], ResultT], show_activity: Callable[[], None]) -> ResultT:
    """Return `function()` from a new process, which is killed if Ctrl-C ends the wait.

    This is for native code that cannot be interrupted. `show_activity` is called while waiting, and
    any failure is an OSError. Unlike a pool, it also works in the daemonic workers of other pools.
    """
    # The child runs `_serve`, and imports from this process's path. -P keeps it from adding the
    # current folder.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    requests = cast(IO[bytes], child.stdin)
    replies = cast(IO[bytes], child.stdout)

    def exchange() -> Any:
        try:
            pickle.dump(function, requests)
            requests.flush()
            return pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ChildProcessError("its process died") from None

    # Another thread waits on the pipes, so that this one is free for Ctrl-C and for
    # `show_activity`.
    thread = ThreadPoolExecutor(1)
    try:
        reply = thread.submit(exchange)
        while not wait([reply], _PULSE_SECONDS).done:
            show_activity()
        return cast(ResultT, reply.result())
    finally:
        child.kill()
        child.wait()
        thread.shutdown()
        replies.close()
        with contextlib.suppress(OSError):  # Part of the request may be unsent.
            requests.close()


def _serve() -> None:
    """In the child, read one pickled function from stdin, and write its result to stdout."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What native code prints must not get into the reply.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    function = pickle.load(sys.stdin.buffer)
    follow_parent(lambda: os.read(sys.stdin.fileno(), 1))
    pickle.dump(function(), replies)
    replies.flush()


if __name__ == "__main__":
    _serve()
