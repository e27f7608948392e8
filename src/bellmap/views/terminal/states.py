"""Printing states in the form that fits: a map, a chart, a list, or a summary."""

import numpy as np
from rich.text import Text

from bellmap.model.layout import Layout
from bellmap.views.presenters.arrangement import chart_for
from bellmap.views.presenters.parts import ViewData
from bellmap.views.presenters.stages import stage_changes
from bellmap.views.terminal import grids, state_lists
from bellmap.views.terminal.printer import Printer, lines_of

_TALLEST_MAP = 64
_LONGEST_LIST, _LONGEST_Q_LIST, _SAMPLE = 120, 1000, 12
_LARGEST_CHART = 100_000


def show_states(out: Printer, view: ViewData, with_q: bool) -> None:
    """Print the policy and the values, and `with_q` the Q-values too."""
    layout = view.table.space.layout
    if view.is_aside and not with_q:
        if layout and layout.shape[0] <= _SAMPLE and 2 * layout.shape[1] <= out.width:
            arrows = grids.policy_map(view, layout)
            out.section(view.policy_title, [*arrows, grids.key(view, arrows)] * out.fits(arrows))
    elif not (layout and _show_map(out, view, layout, with_q)):
        _show_without_map(out, view, with_q)


def _show_map(out: Printer, view: ViewData, layout: Layout, with_q: bool) -> bool:
    """Print the map's views, and return False if not even its arrows fit."""
    table = view.table
    if layout.shape[0] > _TALLEST_MAP or 2 * layout.shape[1] > out.width:
        return False
    if layout.shape[0] == 1 and len(table.space.actions) <= 4:
        lines = grids.line_rows(view, layout, with_q)
        if out.fits(lines):
            out.section(view.title, [*lines, grids.key(view, lines)])
        return out.fits(lines)
    if len(table.space.actions) > 1:
        arrows = grids.policy_map(view, layout)
        if not out.fits(arrows):
            return False
        out.section(view.policy_title, [*arrows, grids.key(view, arrows)])
    values = grids.value_map(table, layout)
    out.section(view.title, values if out.fits(values) else state_lists.overview(view))
    _show_switches(out, view)
    if with_q:
        states = np.arange(min(len(table.V), _LONGEST_Q_LIST))
        out.table(state_lists.state_list("Q-values", table, states, with_q))
    return True


def _show_without_map(out: Printer, view: ViewData, with_q: bool) -> None:
    table = view.table
    states, lines = np.arange(len(table.V)), []
    charted = len(states) > _SAMPLE and _show_chart(out, view)
    if charted and not with_q and len(states) > _LONGEST_LIST:
        out.section(view.title, state_lists.overview(view))
        _show_switches(out, view)
        return
    if len(states) > (_LONGEST_Q_LIST if with_q else _LONGEST_LIST):
        lines = state_lists.overview(view)
        known = states[table.visited & ~table.space.terminal]
        shown = known[np.linspace(0, len(known) - 1, min(_SAMPLE, len(known))).astype(int)]
        if occupancy := view.occupancy():
            shares = occupancy.by_state(table.space)
            shown = np.argsort(-shares, kind="stable")[: min(_SAMPLE, np.count_nonzero(shares))]
            lines.append(Text("  the start, and the states in which it spends most time:", "dim"))
        states = np.union1d(shown, table.start.argmax())
    out.section(view.title, lines + lines_of(state_lists.state_list("", table, states, with_q)))
    _show_switches(out, view)


def _show_switches(out: Printer, view: ViewData) -> None:
    for table in stage_changes(view.table):
        out.table(table)


def _show_chart(out: Printer, view: ViewData) -> bool:
    """Print the policy in rows and columns, if its states can be set out so and they fit."""
    table, space = view.table, view.table.space
    one_action = table.weights is None and len(space.actions) > 1
    if space.layout or len(space.states) > _LARGEST_CHART or not one_action:
        return False
    chart = chart_for(table)
    if not chart or len(chart.rows) > _TALLEST_MAP or 2 * len(chart.columns) > out.width:
        return False
    panels = grids.chart_panels(view, chart, out.width)
    if out.fits(panels):
        title = f"{view.policy_title}: {chart.row_name} down, {chart.column_name} across"
        out.section(title, [*panels, grids.key(view, panels)])
    return out.fits(panels)
