"""The entry point of the `bellmap` command, which turns errors into messages and exit statuses."""

import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from bellmap import __version__
from bellmap._util.errors import BellmapError
from bellmap._util.keywords import OPTION_BY_SYNONYM
from bellmap._util.spelling import escape_controls
from bellmap._util.user_modules import user_imports
from bellmap.cli import commands
from bellmap.cli.exit_status import ExitStatus
from bellmap.model.objective import INTEREST_RATE_HINT

app = App(
    name="bellmap",
    help="Solve, learn, audit and show finite Markov decision processes.",
    version=__version__,
    help_format="plaintext",
    # Flags get no opposites such as --no-json, unless they ask for one.
    default_parameter=Parameter(negative=()),
    # `main` sees to the exit status, and to Ctrl-C.
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, command in enumerate(commands.ALL):
    app.command(command, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or else in `sys.argv`, and return its exit status."""
    return int(_run_reporting_errors(arguments))


def _run_reporting_errors(arguments: Sequence[str] | None) -> ExitStatus:
    """Run a command. Whatever the user can mend is printed as a message, without a traceback."""
    try:
        return _run(arguments)
    except UnknownOptionError as error:
        _print_message(_unknown_option_message(error))
        return ExitStatus.BAD_INPUT
    except BrokenPipeError:
        # Python would report the closed pipe again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.BROKEN_PIPE
    except (BellmapError, CycloptsError, OSError) as error:
        _print_message(str(error))
        return ExitStatus.BAD_INPUT
    except MemoryError:
        _print_message("there is not enough memory for this model")
        return ExitStatus.BAD_INPUT
    except KeyboardInterrupt:
        _print_message("interrupted")
        return ExitStatus.INTERRUPTED


def _run(arguments: Sequence[str] | None) -> ExitStatus:
    # The user's modules stay importable for the whole command, since workers import them too, and
    # a user's function may import another when it is called.
    with user_imports(), warnings.catch_warnings():
        warnings.showwarning = _show_warning
        status = app(arguments, exit_on_error=False, print_error=False)
    # A command that can only succeed or raise returns nothing.
    return ExitStatus.SUCCESS if status is None else ExitStatus(status)


def _unknown_option_message(error: UnknownOptionError) -> str:
    """Suggest the option that means the same, as --gamma does for --discount.

    If the command has none, return the parser's message, which suggests the nearest spelling.
    """
    typed = error.token.keyword or error.token.value
    typed_option = typed.partition("=")[0]
    typed_keyword = typed_option.lstrip("-").replace("-", "_")
    if typed_keyword not in OPTION_BY_SYNONYM:
        return str(error)
    synonym = "--" + OPTION_BY_SYNONYM[typed_keyword].replace("_", "-")
    if not any(synonym in argument.names for argument in error.argument_collection):
        return str(error)

    message = f"Unknown option: {typed_option}. Did you mean {synonym}?"
    # A rate of interest is not a discount factor, so the user must convert it.
    if synonym == "--gamma" and typed_option.endswith(("rate", "interest")):
        message += f" ({INTEREST_RATE_HINT})"
    return message


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning like any other message, without the line of code that gave it."""
    _print_message(str(message))


def _print_message(message: str) -> None:
    """Print to stderr. A message may quote a file, so its control characters are escaped."""
    text = escape_controls(message, keep="\n")
    print(f"bellmap: {text}", file=sys.stderr)
