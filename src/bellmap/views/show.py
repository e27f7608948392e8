"""The public function `show`, which prints a result."""

from typing import IO

from bellmap.views.presenters.base import present
from bellmap.views.presenters.stages import stage_changes_tables, view_at_stage
from bellmap.views.terminal.printer import Printer
from bellmap.views.terminal.states import show_states


def show(
    result: object,
    context: object = None,
    *,
    q: bool | None = None,
    stage: int | None = None,
    file: IO[str] | None = None,
) -> None:
    """Print any result, a model or an agent, with its verdict.

    Args:
        result: Any result, an agent, or a model that has not been solved.
        context: The audit of the result, or the model that an agent acts in.
        q: Whether to print the Q-table too. By default, only an agent's or a bandit's is.
        stage: Under a horizon, the stage whose values and actions to print, in place of the first.
            For a model, it is the stage from which outcomes are listed.
        file: The text stream to print to. The default is standard output.

    Raises:
        BellmapError: If `result` is not a result, a model or an agent, or has no such stage.

    Example:
        >>> import io
        >>> import bellmap as bm
        >>> text = io.StringIO()
        >>> bm.show(bm.solve(bm.gridworld("S.G", gamma=0.9)), file=text)
        >>> text.getvalue().splitlines()[0]
        'grid world: maximise discounted reward, gamma 0.9'
    """
    presenter = present(result, context)
    view = presenter.states()
    if view is None and stage is not None:
        presenter = presenter.at_stage(stage)
    stage_view = None if view is None else view_at_stage(view, stage)
    printer = Printer(file)
    printer.say(presenter.heading(), "bold")
    for line in presenter.summary():
        printer.say(line)

    if view is not None and stage_view is not None:
        lists_q = q
        if lists_q is None:
            lists_q = view.lists_q or (view.is_bandit and not view.is_aside)
        show_states(printer, stage_view, lists_q, stage_changes_tables(view.table))
    for table in presenter.tables():
        printer.table(table)

    verdict = presenter.full_verdict()
    if verdict:
        printer.say("")
        printer.paragraph(f"Verdict: {verdict}.", "bold")
    for note in presenter.notes():
        printer.paragraph(f"Note: {note}.", "yellow")
