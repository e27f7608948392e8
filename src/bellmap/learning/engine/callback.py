"""Python code that the compiled loop calls, and whose errors wait until the loop has stopped.

The loop writes the details of a request into a message, and calls `ask`. A Python handler reads
the message, may write to it, and returns a number, which is the answer. An exception cannot pass
through compiled code. So it is kept, every answer from then on is `FAILED`, the loop stops on
seeing that, and the trainer raises the exception.
"""

import ctypes
from collections.abc import Callable, Generator
from enum import IntEnum
from typing import NamedTuple

from bellmap._util.jit import inlined
from bellmap._util.records import Record

# The loop takes any negative state or pair for a failure.
FAILED = -1


class CallbackRequest(IntEnum):
    """What the loop asks of a live environment or of an agent in Python."""

    RESET = 0
    """Start an episode, and answer with its first state."""
    STEP = 1
    """Play `pair`. Set `reward`, `terminated` and `truncated`, and answer with the next state."""
    ACT = 2
    """Answer with the pair to play in `state`."""
    LEARN = 3
    """Learn from `state`, `pair`, `reward`, `next_state` and `terminated`."""


class CallbackMessage(Record):
    """The record that both sides share. Each `CallbackRequest` says which fields it uses."""

    answer: int
    state: int
    pair: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


Handler = Callable[[int, CallbackMessage], int]


class Channel(NamedTuple):
    """The compiled loop's end of a callback."""

    call: Callable[[int], None]
    """A C pointer to the Python function that takes the request."""
    message: CallbackMessage


@inlined
def ask(channel: Channel, request: CallbackRequest) -> int:
    """Have Python handle a request, and return its answer, or `FAILED`."""
    channel.message.answer = FAILED
    channel.call(request.value)
    return channel.message.answer


class Callback:
    """Python's end of a callback, which passes each request to `handler(request, message)`."""

    def __init__(self, handler: Handler) -> None:
        self._failures: list[BaseException] = []
        compiled_message, python_message = CallbackMessage.zeros_with_view()
        server = _serve(handler, python_message, self._failures)
        next(server)
        c_function_type = ctypes.CFUNCTYPE(None, ctypes.c_int64)
        self.channel = Channel(c_function_type(server.send), compiled_message)

    def raise_failure(self) -> None:
        """Raise whatever stopped the answers, if anything did."""
        if self._failures:
            raise self._failures[0]


def _serve(
    handler: Handler, message: CallbackMessage, failures: list[BaseException]
) -> Generator[None, int]:
    """Answer each request that is sent in, until something is raised. Then ignore the rest.

    A Ctrl-C that arrives during compiled code is raised as soon as Python runs again. A plain
    function would not yet be inside its `try` then, but a generator resumes inside it.
    """
    try:
        while True:
            request = yield
            message.answer = handler(request, message)
    except GeneratorExit:
        raise
    except BaseException as error:
        failures.append(error)
    while True:
        yield
