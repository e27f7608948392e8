"""Choosing the panels that show a result's states.

The states are drawn in the first of four ways that suits them: on their map, in a chart of two
variables, along a number line, or as named bars. A bandit has a bar for each arm instead, and
`stage_panels.py` draws all the stages of a plan at once.
Throughout, `kind` is that of `bellmap.plot`.
"""

import dataclasses
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Chart, Layout, Mark
from bellmap.results.staged_table import absent_states, varies_by_stage
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import number_line, style
from bellmap.views.figures.action_colours import action_legend
from bellmap.views.figures.charts import MOST_LARGE_PANELS, draw_chart_panel
from bellmap.views.figures.maps import MAX_SIDE_FOR_ARROWS, MAX_SIDE_FOR_LETTERS, MapDrawing
from bellmap.views.figures.panels import PLOT_ASPECT, DrawPanel, Panels
from bellmap.views.figures.stage_panels import stage_panels
from bellmap.views.figures.state_bars import MOST_BARS, draw_arms, draw_bars
from bellmap.views.presenters.arrangement import as_numbers, chart_for, coloured_states
from bellmap.views.presenters.parts import ChartSlice, StatesView
from bellmap.views.presenters.stages import view_at_stage
from bellmap.views.presenters.wording import state_names

# A panel's width over its height follows its contents between these limits, and so leaves room
# for a title and labels.
_NARROWEST_MAP = 0.3
_WIDEST_MAP = 8
_NARROWEST_BARS = 0.9
_WIDEST_BARS = 2.6
# A square panel has room for this many rows of bars.
_BAR_ROWS_IN_SQUARE = 24
# A chart's small panels go in rows of this many, which sets sixteen of them out in a square.
_SMALL_PANEL_COLUMNS = 4
# A legend's entry has room to name this many of the states that are not drawn.
_MOST_NAMED_STATES = 3


def state_panels(view: StatesView, kind: str, chart_slice: ChartSlice) -> Panels:
    """Return the panels that show the states, with their colour scale and their legend."""
    if kind == "audit" and view.optimal is None:
        raise BellmapError("pass the audit too, as in plot(run, grade)")
    if view.is_estimate and kind in ("policy", "path", "q"):
        raise BellmapError(f"an estimate has only values, and so no {kind} plot")
    stage, chart_slice = chart_slice.split_stage(view.table.space)
    if kind == "stages" and stage is not None:
        raise BellmapError("the plot 'stages' has every stage; choose another for one stage")
    shows_all_stages = stage is None and varies_by_stage(view.table) and kind not in ("path", "q")
    if kind == "stages" or shows_all_stages:
        return stage_panels(view, kind, chart_slice)

    view = view_at_stage(view, stage)
    value_name = view.table.objective.value_noun
    if kind == "shares" or (kind == "auto" and view.colours_shares):
        view = _view_of_shares(view)
        kind = "auto"
        value_name = "% of the time"

    panels = _arrange_states(view, kind, chart_slice)
    panels.value_name = value_name
    table = view.table
    has_unvisited_states = not table.visited[~table.space.terminal].all()
    if has_unvisited_states and panels.scale is not None:
        panels.legend.append(Patch(color=style.UNVISITED, label="never visited"))
    return panels


def _view_of_shares(view: StatesView) -> StatesView:
    """Return a view with each state's percentage of the time in the place of its value."""
    occupancy = view.occupancy()
    if occupancy is None:
        raise BellmapError("shares need the model; explain(model, result) has them")
    percentages = 100 * occupancy.by_state(view.table.space)
    percentages[absent_states(view.table)] = np.nan
    visited = view.table.visited | (percentages > 0)
    table = dataclasses.replace(view.table, V=percentages, gain=None, visited=visited)
    title = f"Time spent in each state (%) {view.when}".strip()
    return StatesView(table, title, is_estimate=view.is_estimate, when=view.when)


def _arrange_states(view: StatesView, kind: str, chart_slice: ChartSlice) -> Panels:
    """Return the panels of the first way of drawing that suits the states."""
    table = view.table
    space = table.space
    if space.layout:
        return _map_panels(view, space.layout, kind)
    if view.is_bandit and kind != "path":
        return Panels(main=[partial(draw_arms, view=view)], aspect=PLOT_ASPECT)
    if kind in ("path", "q"):
        raise BellmapError(f"a {kind} plot needs a map, which {table.name} lacks")

    chart = chart_for(table, chart_slice)
    if chart is not None:
        panels = _chart_panels(view, chart, kind)
        if not space.chart:
            # A state that lacks a variable has the code -1 for it, and no place in the chart.
            has_variables = np.min([variable.codes for variable in space.variables], axis=0) >= 0
            panels.legend += _undrawn_legend(table, is_drawn=has_variables)
        return panels

    x = _number_line_positions(table)
    if x is not None:
        return _number_line_panels(view, x, kind)
    return _bar_panels(view)


def _optimum_to_show(view: StatesView, kind: str) -> StatesView | None:
    """Return the optimal values and policy, if they are known and this figure shows them."""
    return view.optimal if kind in ("auto", "audit") else None


def _map_panels(view: StatesView, layout: Layout, kind: str) -> Panels:
    """Return the map, and after an audit the optimum's map too, on one colour scale."""
    optimum = _optimum_to_show(view, kind)
    views = [view] if optimum is None else [view, optimum]
    scale = style.colour_scale(*(_coloured_numbers(drawn.table, kind) for drawn in views))
    n_rows, n_columns = layout.shape
    return Panels(
        main=[
            partial(_draw_map, view=drawn, layout=layout, scale=scale, kind=kind) for drawn in views
        ],
        scale=scale,
        aspect=float(np.clip(n_columns / n_rows, _NARROWEST_MAP, _WIDEST_MAP)),
        legend=_map_legend(view, layout),
    )


def _coloured_numbers(table: ValueTable, kind: str) -> Floats:
    """Return the numbers that a map's colours stand for: Q-values or values."""
    is_coloured = coloured_states(table)
    if kind == "q":
        return table.pair_values[is_coloured[table.space.pair_state]]
    return table.V[is_coloured]


def _draw_map(ax: Axes, view: StatesView, layout: Layout, scale: Normalize, kind: str) -> None:
    """Draw a map with the layers that a figure of this kind shows."""
    drawing = MapDrawing(ax, view.table, layout, scale)
    titles = {"q": "Q-values", "path": "The likeliest path", "policy": view.policy_title}
    ax.set_title(titles.get(kind, view.title))

    if kind == "q":
        drawing.draw_q_triangles()
    else:
        has_moves = any(direction is not None for direction in layout.directions)
        shows_arrows = has_moves and kind != "values"
        shows_only_arrows = shows_arrows and kind in ("policy", "path")
        shows_values = drawing.has_room_for_values and not shows_only_arrows
        if shows_values:
            drawing.draw_values(below_arrows=shows_arrows)
        if shows_arrows:
            drawing.draw_arrows(above_values=shows_values)

    # Where arrows are only the means of blocks, the path shows what the policy really does.
    has_mean_arrows = max(layout.shape) > MAX_SIDE_FOR_ARROWS
    if kind == "path" or (kind == "auto" and has_mean_arrows):
        drawing.draw_path()
    if view.wrong is not None:
        drawing.draw_mistakes(view.wrong)


def _map_legend(view: StatesView, layout: Layout) -> list[Artist]:
    """Return an entry for each colour on the map that neither the scale nor a letter explains."""
    legend = _mistake_legend(view, style.WRONG)
    if (layout.marks == Mark.WALL).any():
        legend.append(Patch(color=style.WALL, label="wall"))
    if (layout.marks == Mark.HOLE).any() and max(layout.shape) > MAX_SIDE_FOR_LETTERS:
        legend.append(Patch(color=style.HOLE, label="hole"))
    if np.isinf(view.table.V).any():
        legend.append(Patch(color=style.ENDLESS_LOSS, label="endless loss"))
    return legend


def _chart_panels(view: StatesView, chart: Chart, kind: str) -> Panels:
    """Return a chart of the policy, then one of the optimal policy or else of the values."""
    table = view.table
    charted_states = np.intersect1d(chart.state_at, np.flatnonzero(coloured_states(table)))
    scale = style.colour_scale(table.V[charted_states])
    if len(chart.titles) > MOST_LARGE_PANELS:
        return _small_chart_panels(view, chart, scale)

    optimum = _optimum_to_show(view, kind)
    if view.is_estimate and optimum is not None:
        return _estimate_chart_panels(view, optimum, chart)
    shows_policy = kind != "values" and len(table.space.actions) != 1
    panels = Panels()
    if shows_policy:
        panels.main += _titled_chart(table, chart, view.policy_title, wrong=view.wrong)
    if optimum is not None:
        panels.main += _titled_chart(optimum.table, chart, "Optimal policy")
    elif kind != "policy" or not shows_policy:
        panels.main += _titled_chart(table, chart, view.title, value_scale=scale)
        panels.scale = scale
    if shows_policy or optimum is not None:
        panels.legend = [*action_legend(table), *_mistake_legend(view, style.INK)]
    return panels


def _estimate_chart_panels(estimate: StatesView, truth: StatesView, chart: Chart) -> Panels:
    """Return a chart of the estimated values and one of the true values, on one colour scale."""
    states = np.intersect1d(chart.state_at, np.flatnonzero(coloured_states(truth.table)))
    scale = style.colour_scale(estimate.table.V[states], truth.table.V[states])
    panels = Panels(scale=scale)
    for view in (estimate, truth):
        panels.main += _titled_chart(view.table, chart, view.title, value_scale=scale)
    return panels


def _titled_chart(
    table: ValueTable,
    chart: Chart,
    title: str,
    *,
    value_scale: Normalize | None = None,
    wrong: Flags | None = None,
) -> list[DrawPanel]:
    """Return every panel of a chart. They show the values if given a scale, or else the actions."""
    shows_values = value_scale is not None

    def draw(ax: Axes, panel: int) -> None:
        draw_chart_panel(
            ax, table, chart, panel, value_scale, writes_values=shows_values, wrong=wrong
        )
        ax.set_title(f"{title}\n{style.escaped(chart.titles[panel])}".strip())

    return [partial(draw, panel=panel) for panel in range(len(chart.titles))]


def _small_chart_panels(view: StatesView, chart: Chart, scale: Normalize) -> Panels:
    """Return each of a chart's many panels once, coloured by value and with the actions written."""
    table = view.table
    draw = partial(draw_chart_panel, table=table, chart=chart, scale=scale, wrong=view.wrong)
    legend: list[Artist] = []
    if chart.symbols and table.space.action_names:
        for symbol, name in zip(chart.symbols, table.space.action_names, strict=False):
            legend.append(Patch(visible=False, label=f"{symbol} {name}"))
    return Panels(
        main=[partial(draw, panel=panel) for panel in range(len(chart.titles))],
        scale=scale,
        n_columns=_SMALL_PANEL_COLUMNS,
        legend=legend + _mistake_legend(view, style.WRONG),
    )


def _number_line_positions(table: ValueTable) -> Floats | None:
    """Return each state's number, or None if bars suit the states better than a line does."""
    n_states = len(table.V)
    if n_states <= 2:
        return None
    x = as_numbers(table.space.states)
    if x is None:
        return None
    line_omits_states = np.isnan(x[~table.space.terminal]).any()
    if line_omits_states and n_states <= MOST_BARS:
        return None
    return x


def _number_line_panels(view: StatesView, x: Floats, kind: str) -> Panels:
    panels = Panels(aspect=PLOT_ASPECT, legend=_undrawn_legend(view.table, is_drawn=~np.isnan(x)))
    if kind != "policy":
        panels.main.append(partial(number_line.draw_values, view=view, x=x))
    if kind != "values" and not view.is_estimate:
        panels.main.append(partial(number_line.draw_policy, view=view, x=x))
    return panels


def _bar_panels(view: StatesView) -> Panels:
    n_states = int(np.count_nonzero(coloured_states(view.table)))
    n_bars = min(n_states, MOST_BARS)
    aspect = np.clip(_BAR_ROWS_IN_SQUARE / (n_bars + 1), _NARROWEST_BARS, _WIDEST_BARS)
    return Panels(main=[partial(draw_bars, view=view)], aspect=float(aspect))


def _mistake_legend(view: StatesView, colour: str) -> list[Artist]:
    """Return the entry that explains the frames around mistakes, if there are any."""
    if view.wrong is None or not view.wrong.any():
        return []
    return [Patch(fill=False, color=colour, linewidth=2, label=view.wrong_meaning)]


def _undrawn_legend(table: ValueTable, is_drawn: Flags) -> list[Artist]:
    """Return an entry that names the non-terminal states that are not drawn, if there are any."""
    states = np.flatnonzero(~is_drawn & ~table.space.terminal)
    names = ", ".join(state_names(table, states[:_MOST_NAMED_STATES]))
    if not names:
        return []
    if len(states) > _MOST_NAMED_STATES:
        names += ", ..."
    return [Patch(visible=False, label=style.escaped(f"not drawn: {names}"))]
