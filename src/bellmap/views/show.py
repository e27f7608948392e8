"""`show`: print a result."""

from typing import IO

import numpy as np
from rich.text import Text

from bellmap.model.layout import Layout
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Compared
from bellmap.results.solution import Audit
from bellmap.results.value_table import Agent
from bellmap.views.presenters import comparison as standings
from bellmap.views.presenters.arrangement import chart_for
from bellmap.views.presenters.audit import Judged, remarks, training_summary, verdict
from bellmap.views.presenters.view_data import Viewable, ViewData
from bellmap.views.terminal import grids, lists
from bellmap.views.terminal.printer import Printer

_TALLEST_MAP = 64
_LONGEST_LIST = 120
_LONGEST_Q_LIST = 1000
_SAMPLE = 12
_LARGEST_CHART = 100_000


def show(
    result: Viewable | Compared,
    context: MDP | Audit | None = None,
    *,
    q: bool | None = None,
    file: IO[str] | None = None,
) -> None:
    """Print a solution, a run, an audit, an agent or a comparison, with its verdict.

    Args:
        context: The audit of the result, or the world of an agent.
        q: Whether to print the Q-table too. By default only an agent's is printed.
    """
    out = Printer(file)
    if isinstance(result, Compared):
        _show_comparison(out, result)
        return
    view = ViewData.of(result, context)
    with_q = isinstance(result, Agent) if q is None else q
    out.say(view.heading, "bold")
    if view.run:
        out.say(training_summary(view.run))
    layout = view.table.space.layout
    if not (layout and _show_map(out, view, layout, with_q)):
        _show_without_map(out, view, with_q)
    if view.run and view.run.episodes:
        out.section("While learning, exploration included", lists.reward_blocks(view.run))
    if view.audit:
        out.section("Where to change the policy", lists.mistakes(view.audit))
        out.section("Where it never finishes", lists.endless_states(view.audit))
    if view.judged:
        _conclude(out, view.judged)


def _show_comparison(out: Printer, compared: Compared) -> None:
    out.say(standings.heading(compared), "bold")
    out.say(standings.scope(compared))
    out.section(
        "Results", lists.columns(standings.cells(compared), ("learner", "method", "tied with"))
    )
    _conclude(out, compared)


def _conclude(out: Printer, result: Judged) -> None:
    out.say("")
    out.say(f"Verdict: {verdict(result)}.", "bold")
    for remark in remarks(result):
        out.say(f"Note: {remark}.", "yellow")


def _show_map(out: Printer, view: ViewData, layout: Layout, with_q: bool) -> bool:
    """Print the map's views, and return False if not even its arrows fit."""
    table = view.table
    if layout.shape[0] > _TALLEST_MAP or 2 * layout.shape[1] > out.width:
        return False
    if layout.shape[0] == 1 and len(table.space.actions) <= 4:
        lines = grids.line_rows(view, layout, with_q)
        if out.fits(lines):
            out.section(view.values_title, [*lines, grids.key(view, lines)])
        return out.fits(lines)
    if len(table.space.actions) > 1:
        arrows = grids.policy_map(view, layout)
        if not out.fits(arrows):
            return False
        out.section("Policy", [*arrows, grids.key(view, arrows)])
    values = grids.value_map(table, layout)
    out.section(view.values_title, values if out.fits(values) else lists.overview(table))
    if with_q:
        states = np.arange(min(len(table.V), _LONGEST_Q_LIST))
        out.section(
            "Q-values", [*lists.state_list(table, states, True), *_more(len(table.V) - len(states))]
        )
    return True


def _show_without_map(out: Printer, view: ViewData, with_q: bool) -> None:
    table = view.table
    states, lines = np.arange(len(table.V)), []
    if (
        len(states) > _SAMPLE
        and _show_chart(out, view)
        and not with_q
        and len(states) > _LONGEST_LIST
    ):
        out.section(view.values_title, lists.overview(table))
        return
    if len(states) > (_LONGEST_Q_LIST if with_q else _LONGEST_LIST):
        lines = lists.overview(table)
        known = states[table.visited & ~table.space.terminal]
        spread = known[np.linspace(0, len(known) - 1, min(_SAMPLE, len(known))).astype(int)]
        states = np.union1d(spread, table.start.argmax())
    lines += [*lists.state_list(table, states, with_q), *_more(len(table.V) - len(states))]
    out.section(view.values_title, lines)
    if table.stages is not None and (table.stages.chosen != table.chosen).any():
        out.section("Actions by stage", lists.stage_changes(table, states))


def _show_chart(out: Printer, view: ViewData) -> bool:
    """Print the policy in rows and columns, if its states can be set out so and they fit."""
    space = view.table.space
    if space.layout or len(space.states) > _LARGEST_CHART or len(space.actions) == 1:
        return False
    if view.table.weights is not None:
        return False
    chart = chart_for(view.table)
    if not chart or len(chart.rows) > _TALLEST_MAP or 2 * len(chart.columns) > out.width:
        return False
    panels = grids.chart_panels(view, chart, out.width)
    if out.fits(panels):
        title = f"Policy: {chart.row_name} down, {chart.column_name} across"
        out.section(title, [*panels, grids.key(view, panels)])
    return out.fits(panels)


def _more(count: int) -> list[Text]:
    hint = f"  and {count:,} more states: plot them, or export them as a table"
    return [Text(hint, "dim")] if count else []
