"""Choosing the panels that a figure needs."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Chart, Layout, Mark
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import charts, style
from bellmap.views.figures.maps import MapDrawing
from bellmap.views.figures.plots import draw_plot, key_of
from bellmap.views.presenters.arrangement import as_numbers, chart_for, coloured_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice, Curves, Sketch, StatesView
from bellmap.views.presenters.wording import state_names

_ONLY_CURVES = {
    "learning": "a run",
    "epsilon": "a run",
    "convergence": "a solution",
    "trade-off": "a solution within one budget",
}
Draw = Callable[[Axes], Any]


@dataclass
class Panels:
    """Equally sized panels of states, then any curves."""

    states: list[Draw] = field(default_factory=list)
    curves: list[Draw] = field(default_factory=list)
    scale: Normalize | None = None
    """What the colour bar shows."""
    value_name: str = "value"
    aspect: float = 1.0
    """A panel's width over its height."""
    across: int | None = None
    """How many panels belong in a row, if it matters."""
    key: list[Artist] = field(default_factory=list)


def panels_for(presenter: Presenter[Any], kind: str, section: ChartSlice) -> Panels:
    """Return the panels of a figure of `kind`: the states, other plots, or both."""
    view, plots = (
        None if kind in _ONLY_CURVES else presenter.states(section.dims),
        presenter.plots(kind),
    )
    draws: list[Draw] = [partial(draw_plot, plot=plot, among=plots) for plot in plots]
    if view is not None:
        keyed: list[Draw] = [partial(draw_plot, plot=each, among=plots, key=True) for each in plots]
        return dataclasses.replace(state_panels(view, kind, section), curves=keyed)
    if not plots:
        raise BellmapError(f"only {_ONLY_CURVES[kind]} has a {kind} plot")
    if len(plots) == 1 and isinstance(plots[0], Curves | Sketch):
        return Panels(curves=draws, key=key_of(plots))
    if kind in _ONLY_CURVES and presenter.states() is not None:
        return Panels(
            [partial(draw_plot, plot=each, among=plots, key=True) for each in plots], aspect=1.3
        )
    return Panels(draws, aspect=1.3, across=3 if len(plots) == 3 else None, key=key_of(plots))


def state_panels(view: StatesView, kind: str, section: ChartSlice) -> Panels:
    """Draw the states on their map, in a chart, along a number, or else by name."""
    if kind == "audit" and view.optimal is None:
        raise BellmapError("pass the audit too, as in plot(run, grade)")
    value_name = view.table.objective.value_noun
    if kind == "shares" or (kind == "auto" and view.colours_shares):
        view, kind, value_name = _by_shares(view), "auto", "% of the time"
    table = view.table
    if table.space.layout:
        panels = _map_panels(view, table.space.layout, kind)
    elif kind in ("path", "q"):
        raise BellmapError(f"a {kind} plot needs a map, which {table.name} lacks")
    elif chart := chart_for(table, section):
        panels = _chart_panels(view, chart, kind)
        placed = np.min([each.codes for each in table.space.variables], axis=0) >= 0
        panels.key += _left_out(table, placed | bool(table.space.chart))
    elif (x := _positions_along(table)) is not None:
        draws = {"values": _values_along, "policy": _actions_along}
        chosen = [draws[kind]] if kind in draws else draws.values()
        panels = Panels([partial(draw, view=view, x=x) for draw in chosen], aspect=1.3)
        panels.key += _left_out(table, ~np.isnan(x))
    else:
        rows = min(int(coloured_states(table).sum()), charts.MOST_BARS)
        panels = Panels(
            [partial(_bars, view=view)], aspect=float(np.clip(24 / (rows + 1), 0.9, 2.6))
        )
    panels.value_name = value_name
    if not table.visited[~table.space.terminal].all() and panels.scale:
        panels.key.append(Patch(color=style.UNVISITED, label="never visited"))
    return panels


def _positions_along(table: ValueTable) -> Floats | None:
    """Return the states as numbers, unless that would leave out some of a few."""
    x = as_numbers(table.space.states) if len(table.V) > 2 else None
    if x is None or (len(x) <= charts.MOST_BARS and np.isnan(x[~table.space.terminal]).any()):
        return None
    return x


def _left_out(table: ValueTable, placed: Flags) -> list[Artist]:
    states = np.flatnonzero(~placed & ~table.space.terminal)
    names = ", ".join(state_names(table, states[:3])) + ", ..." * (len(states) > 3)
    return [Patch(visible=False, label=style.escaped(f"not drawn: {names}"))] if names else []


def _by_shares(view: StatesView) -> StatesView:
    """Put each state's percentage of the time in the place of its value."""
    if (occupancy := view.occupancy()) is None:
        raise BellmapError("shares need the model; explain(model, result) has them")
    shares = 100 * occupancy.by_state(view.table.space)
    table = dataclasses.replace(
        view.table, V=shares, gain=None, visited=view.table.visited | (shares > 0)
    )
    return StatesView(table, "Percent of the time")


def _sides(view: StatesView, kind: str) -> list[StatesView]:
    return [view, view.optimal] if view.optimal and kind in ("auto", "audit") else [view]


def _wrong_key(view: StatesView, colour: str = style.WRONG) -> list[Artist]:
    mistaken = view.wrong is not None and view.wrong.any()
    return (
        [Patch(fill=False, color=colour, linewidth=2, label="a worse action")] if mistaken else []
    )


def _map_panels(view: StatesView, layout: Layout, kind: str) -> Panels:
    sides = _sides(view, kind)
    shown = [(side.table, coloured_states(side.table)) for side in sides]
    scale = style.scale_of(
        *(
            t.pair_values[flags[t.space.pair_state]] if kind == "q" else t.V[flags]
            for t, flags in shown
        )
    )
    has_arrows = kind != "values" and any(layout.directions)

    def draw(ax: Axes, side: StatesView) -> None:
        drawing, title = MapDrawing(ax, side.table, layout, scale), side.title
        ax.set_title(
            {"q": "Q-values", "path": "The likeliest path", "policy": view.policy_title}.get(
                kind, title
            )
        )
        has_numbers = drawing.has_room_for_numbers and (
            kind not in ("policy", "path") or not has_arrows
        )
        if kind == "q":
            drawing.triangles()
        elif has_numbers:
            drawing.numbers(below_arrows=has_arrows)
        if has_arrows and kind != "q":
            drawing.arrows(above_numbers=has_numbers)
        if kind == "path" or (kind == "auto" and max(layout.shape) > 48):
            drawing.path()
        if side.wrong is not None:
            drawing.mistakes(side.wrong)

    key = _wrong_key(view)
    for mark, colour in (Mark.WALL, style.WALL), (Mark.HOLE, style.HOLE):
        if (layout.marks == mark).any() and (mark == Mark.WALL or max(layout.shape) > 24):
            key.append(Patch(color=colour, label=mark.name.lower()))
    if np.isinf(view.table.V).any():
        key.append(Patch(color=style.LOST, label="endless loss"))
    draws: list[Draw] = [partial(draw, side=side) for side in sides]
    return Panels(
        draws,
        scale=scale,
        aspect=float(np.clip(layout.shape[1] / layout.shape[0], 0.3, 8)),
        key=key,
    )


def _chart_panels(view: StatesView, chart: Chart, kind: str) -> Panels:
    """Draw policy and values; or with an audit, the policy beside the optimal one."""
    sides, count = _sides(view, kind), len(chart.titles)
    table, wrong = view.table, view.wrong
    scale = style.scale_of(
        table.V[np.intersect1d(chart.state_at, np.flatnonzero(coloured_states(table)))]
    )
    if count > 4:
        draws: list[Draw] = [
            partial(
                charts.chart_panel, table=table, chart=chart, panel=panel, scale=scale, wrong=wrong
            )
            for panel in range(count)
        ]
        names = zip(chart.symbols or (), table.space.action_names or (), strict=False)
        key: list[Artist] = [Patch(visible=False, label=f"{sign} {name}") for sign, name in names]
        return Panels(draws, scale=scale, across=4, key=[*key, *_wrong_key(view)])

    def draw(
        ax: Axes, panel: int, table: ValueTable, title: str, wrong: Flags | None, values: bool
    ) -> None:
        written = "value" if values else "action"
        charts.chart_panel(
            ax, table, chart, panel, scale if values else None, written=written, wrong=wrong
        )
        ax.set_title(f"{title}\n{style.escaped(chart.titles[panel])}".strip())

    rows = (
        []
        if kind == "values" or len(table.space.actions) == 1
        else [(table, view.policy_title, wrong, False)]
    )
    if len(sides) > 1:
        rows.append((sides[1].table, "Optimal policy", None, False))
    elif kind != "policy" or not rows:
        rows.append((table, view.title, None, True))
    return Panels(
        [
            partial(draw, panel=panel, table=t, title=title, wrong=w, values=v)
            for t, title, w, v in rows
            for panel in range(count)
        ],
        scale=scale if rows[-1][3] else None,
        key=[] if rows[0][3] else [*charts.action_key(table), *_wrong_key(view, style.INK)],
    )


def _axis_name(view: StatesView) -> str:
    return style.escaped((view.table.space.variable_names or ["state"])[0])


def _values_along(ax: Axes, view: StatesView, x: Floats) -> None:
    if view.optimal:
        charts.values_along(ax, view.optimal.table, x, "optimal", style.PALETTE[1])
    charts.values_along(ax, view.table, x, view.title.lower(), style.PALETTE[0])
    style.tidy(ax, view.title, _axis_name(view), "")
    if view.optimal:
        ax.legend(frameon=False)


def _actions_along(ax: Axes, view: StatesView, x: Floats) -> None:
    if view.optimal:
        charts.actions_along(ax, view.optimal.table, x, "optimal", style.PALETTE[1], ties=True)
    charts.actions_along(ax, view.table, x, "played", style.PALETTE[0], ties=not view.optimal)
    style.tidy(ax, view.policy_title, _axis_name(view), "action")
    if len(ax.get_legend_handles_labels()[0]) > 1:
        ax.legend(frameon=False)


def _bars(ax: Axes, view: StatesView) -> None:
    style.tidy(
        ax, f"{view.title}, and the {'first ' * bool(view.table.stages)}action played", "", ""
    )
    charts.bars(ax, view.table, view.optimal.table if view.optimal else None, view.wrong)
    if view.optimal:
        ax.set_xlabel("the black mark is the optimal value", color=style.MUTED)
