"""The `bellmap` command. Commands import what they need when they run, so that help is instant."""

import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from bellmap import __version__
from bellmap._util.errors import BellmapError
from bellmap._util.keywords import OWN_NAMES
from bellmap._util.spelling import visible
from bellmap._util.user_modules import user_imports
from bellmap.cli import commands
from bellmap.model.objective import FROM_INTEREST

BAD_INPUT, BROKEN_PIPE = 2, 141


app = App(
    name="bellmap",
    help="Solve, learn, audit and show finite Markov decision processes.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, command in enumerate(commands.ALL):
    app.command(command, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        # Workers import the user's modules too, and a user's function may import when it is called.
        with user_imports(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except UnknownOptionError as error:
        return _fail(_unknown(error), BAD_INPUT)
    except (BellmapError, CycloptsError) as error:
        return _fail(str(error), BAD_INPUT)
    except MemoryError:
        return _fail("there is not enough memory for this model", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", commands.INTERRUPTED)
    except BrokenPipeError:
        # Python would report the closed pipe again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        return _fail(str(error), BAD_INPUT)


def _unknown(error: UnknownOptionError) -> str:
    """Prefer the option that means the same to the one that is spelt most alike."""
    typed = (error.token.keyword or error.token.value).partition("=")[0]
    own = "--" + OWN_NAMES.get(typed.lstrip("-").replace("-", "_"), "").replace("_", "-")
    if not any(own in each.names for each in error.argument_collection):
        return str(error)
    is_rate = own == "--gamma" and typed.endswith(("rate", "interest"))
    return f"Unknown option: {typed}. Did you mean {own}?" + f" ({FROM_INTEREST})" * is_rate


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning like any other message, without the line of code that gave it."""
    _tell(str(message))


def _tell(message: str) -> None:
    print(f"bellmap: {visible(message, keep=chr(10))}", file=sys.stderr)


def _fail(message: str, status: int) -> int:
    _tell(message)
    return status
