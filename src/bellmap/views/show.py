"""`show`: print a result."""

from typing import IO

from bellmap.views.presenters.base import present
from bellmap.views.terminal.printer import Printer
from bellmap.views.terminal.states import show_states


def show(
    result: object, context: object = None, *, q: bool | None = None, file: IO[str] | None = None
) -> None:
    """Print any result, a model or an agent, with its verdict.

    Args:
        context: The audit of the result, or the world of an agent.
        q: Whether to print the Q-table too. By default only an agent's is printed.
    """
    presenter, out = present(result, context), Printer(file)
    out.say(presenter.heading(), "bold")
    for line in presenter.summary():
        out.say(line)
    if view := presenter.states():
        show_states(out, view, view.lists_q if q is None else q)
    for table in presenter.tables():
        out.table(table)
    if verdict := presenter.full_verdict():
        out.say("")
        out.say(f"Verdict: {verdict}.", "bold")
    for note in presenter.notes():
        out.say(f"Note: {note}.", "yellow")
