"""The statuses with which the `bellmap` command exits."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """How a command ended. As in a shell, a signal gives 128 plus the signal's number."""

    SUCCESS = 0
    SOME_RUNS_FAILED = 1
    """A comparison finished, but some of its runs raised an error."""
    BAD_INPUT = 2
    INTERRUPTED = 130
    """The user pressed Ctrl-C, which is SIGINT."""
    BROKEN_PIPE = 141
    """Whatever read the output closed it early, as `head` does, which is SIGPIPE."""
