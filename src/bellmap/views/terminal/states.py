"""The choice of how to print the states: as a map, a chart, a list or a summary.

A map is tried first. Without one that fits, the states are listed, after a chart of their actions
if they have variables to set them out by. Too many to list are summed up.
"""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from bellmap._util.arrays import Ints
from bellmap.model.layout import Chart, Layout
from bellmap.results.occupancy import Occupancy
from bellmap.results.staged_table import present_states
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.arrangement import chart_for
from bellmap.views.presenters.parts import StatesView, TextTable
from bellmap.views.presenters.wording import largest_first
from bellmap.views.terminal import grids, state_lists
from bellmap.views.terminal.printer import Printer, table_lines

# A taller map or chart could not be seen whole on a screen.
_MOST_GRID_ROWS = 64
# A map that is only an aside must not push the tables off the screen.
_MOST_ASIDE_ROWS = 12
# A cell takes at least a character and a space, which rules most wide grids out before they are
# written.
_LEAST_CELL_WIDTH = 2
# A line world is printed as rows if it has few actions, since each may need a row of Q-values.
_MOST_LINE_WORLD_ACTIONS = 4
# A list of up to this many states is as easy to read as a chart.
_MOST_UNCHARTED_STATES = 12
# No chart is tried for more states, since arranging them takes time and it could show few.
_MOST_CHARTED_STATES = 100_000
# A list may fill a few screens, or many if the user asked for the Q-table. Of more states, only a
# sample is listed.
_MOST_LISTED_STATES = 120
_MOST_LISTED_STATES_WITH_Q = 1000
_SAMPLE_SIZE = 12


def show_states(out: Printer, view: StatesView, with_q: bool, changes: list[TextTable]) -> None:
    """Print the policy, the values, their `changes` with the stage, and if asked, the Q-values."""
    if view.is_slice and not with_q:
        return
    layout = view.table.space.layout
    if view.is_estimate:
        _show_estimate(out, view)
        return
    if view.is_aside and not with_q:
        if layout and _may_fit(out, layout.shape, _MOST_ASIDE_ROWS):
            _show_if_it_fits(out, view, view.policy_title, grids.policy_map(view, layout))
        return
    if layout:
        was_shown = _show_map(out, view, layout, with_q, changes)
        if was_shown:
            return
    _show_without_map(out, view, with_q)
    _show_tables(out, changes)


def _show_estimate(out: Printer, view: StatesView) -> None:
    """Print estimated values and any true ones, on their map if that fits, or else as a list."""
    table = view.table
    layout = table.space.layout
    if layout and _may_fit(out, layout.shape, _MOST_GRID_ROWS):
        views = [view] if view.optimal is None else [view, view.optimal]
        maps = {shown.title: grids.value_map(shown.table, layout) for shown in views}
        if all(map(out.fits, maps.values())):
            for title, lines in maps.items():
                out.section(title, lines)
            return
    states = np.arange(len(table.V))
    if len(states) > _MOST_LISTED_STATES:
        states = np.union1d(_sample_states(table, occupancy=None), table.start.argmax())
    out.table(state_lists.estimate_list(view, states))


def _show_map(
    out: Printer, view: StatesView, layout: Layout, with_q: bool, changes: list[TextTable]
) -> bool:
    """Print the policy and the values on the map. Return False if not even the policy fits."""
    table = view.table
    if not _may_fit(out, layout.shape, _MOST_GRID_ROWS):
        return False
    n_rows, _ = layout.shape
    n_actions = len(table.space.actions)
    if n_rows == 1 and n_actions <= _MOST_LINE_WORLD_ACTIONS:
        return _show_if_it_fits(out, view, view.title, grids.line_world_rows(view, layout, with_q))

    if n_actions > 1:
        was_shown = _show_if_it_fits(out, view, view.policy_title, grids.policy_map(view, layout))
        if not was_shown:
            return False
    value_lines = grids.value_map(table, layout)
    if not out.fits(value_lines):
        value_lines = state_lists.overview(view)
    out.section(view.title, value_lines)
    _show_tables(out, changes)
    if with_q:
        states = present_states(table)[:_MOST_LISTED_STATES_WITH_Q]
        out.table(state_lists.state_list("Q-values", table, states, with_q))
    return True


def _show_without_map(out: Printer, view: StatesView, with_q: bool) -> None:
    """Print any chart, and then all the states, or an overview if they are too many."""
    table = view.table
    states = present_states(table)
    n_states = len(states)
    has_chart = False
    if n_states > _MOST_UNCHARTED_STATES:
        has_chart = _show_chart(out, view)

    most_listed = _MOST_LISTED_STATES_WITH_Q if with_q else _MOST_LISTED_STATES
    if n_states <= most_listed:
        lines = _list_lines(table, states, with_q)
    elif has_chart and not with_q:
        lines = state_lists.overview(view)
    else:
        lines = state_lists.overview(view) + _sample_lines(view, with_q)
    out.section(view.title, lines)


def _sample_lines(view: StatesView, with_q: bool) -> list[Text]:
    """List the likeliest start and a few other states."""
    table = view.table
    occupancy = view.occupancy()
    lines = []
    if occupancy:
        lines.append(Text("  the start, and the states in which it spends most time:", "dim"))
    states = np.union1d(_sample_states(table, occupancy), table.start.argmax())
    return lines + _list_lines(table, np.intersect1d(states, present_states(table)), with_q)


def _sample_states(table: ValueTable, occupancy: Occupancy | None) -> Ints:
    """Pick the states in which the policy spends most time, or else evenly spaced visited ones."""
    if occupancy:
        return largest_first(occupancy.by_state(table.space))[:_SAMPLE_SIZE]
    acted_in = np.flatnonzero(table.visited & ~table.space.terminal)
    spaced = np.linspace(0, len(acted_in) - 1, min(_SAMPLE_SIZE, len(acted_in)))
    return np.asarray(acted_in[spaced.astype(int)])


def _list_lines(table: ValueTable, states: Ints, with_q: bool) -> list[Text]:
    return table_lines(state_lists.state_list("", table, states, with_q))


def _show_chart(out: Printer, view: StatesView) -> bool:
    """Print the policy in rows and columns, and return whether that could be done."""
    table = view.table
    space = table.space
    if space.layout or len(space.states) > _MOST_CHARTED_STATES:
        return False
    # A cell has room for one action, and says nothing if there is no choice.
    if table.weights is not None or len(space.actions) <= 1:
        return False
    chart = chart_for(table)
    if not chart or not _may_fit(out, (len(chart.rows), len(chart.columns)), _MOST_GRID_ROWS):
        return False
    title = f"{view.policy_title}: {chart.row_name} down, {chart.column_name} across"
    return _show_if_it_fits(out, view, title, grids.chart_panels(view, chart, out.width), chart)


def _show_tables(out: Printer, tables: list[TextTable]) -> None:
    for table in tables:
        out.table(table)


def _may_fit(out: Printer, shape: tuple[int, int], most_rows: int) -> bool:
    """Whether a grid of this shape is small enough to be worth writing out."""
    n_rows, n_columns = shape
    return n_rows <= most_rows and _LEAST_CELL_WIDTH * n_columns <= out.width


def _show_if_it_fits(
    out: Printer, view: StatesView, title: str, grid: Sequence[Text], chart: Chart | None = None
) -> bool:
    """Print a grid with its legend, unless a line would wrap. Return whether it was printed."""
    if not out.fits(grid):
        return False
    out.section(title, [*grid, grids.legend(view, grid, chart)])
    return True
