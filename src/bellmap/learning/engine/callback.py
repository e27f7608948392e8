"""Python code that the compiled loop calls, and whose errors wait until the loop has stopped."""

import ctypes
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats

# The position in a mailbox that the caller sets to -1, and that a failure leaves so.
ANSWER = 0
_MAILBOX_SIZE = 8


class Channel(NamedTuple):
    """A C pointer to a Python function of one number, and the mailbox that it writes to."""

    ask: Callable[[int], None]
    mailbox: Floats


class Callback:
    """Serves `answer(question, mailbox)`, whose result is put at `ANSWER`."""

    def __init__(self, answer: Callable[[int, Any], int]) -> None:
        self._failure: list[BaseException] = []
        mailbox = np.zeros(_MAILBOX_SIZE)
        server = _serve(answer, mailbox.data, self._failure)
        next(server)
        self.channel = Channel(ctypes.CFUNCTYPE(None, ctypes.c_int64)(server.send), mailbox)

    def check(self) -> None:
        """Raise whatever stopped the answers."""
        if self._failure:
            raise self._failure[0]


def _serve(
    answer: Callable[[int, Any], int], mailbox: Any, failure: list[BaseException]
) -> Generator[None, int]:
    """As a generator, it catches even a Ctrl-C that arrives between two calls."""
    try:
        while True:
            mailbox[ANSWER] = answer((yield), mailbox)
    except GeneratorExit:
        raise
    except BaseException as error:
        failure.append(error)
    while True:
        yield
