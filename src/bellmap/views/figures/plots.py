"""Drawing curves with their bands, heatmaps and bars."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bellmap.views.figures import style
from bellmap.views.figures.sketch import draw_model
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.parts import (
    Bars,
    Curves,
    Heatmap,
    Lines,
    Plot,
    Ranges,
    Series,
    Shares,
    Sketch,
)
from bellmap.views.presenters.wording import number, percent

_DASHES = "-", "--", ":", "-."
_MARKERS = "osD^vx+"
_COLOURS = style.PALETTE[:6]
_DOTTED_UP_TO = 14


def draw_plot(ax: Axes, plot: Plot, among: Sequence[Plot], key: bool = False) -> None:
    """Draw one plot. Heatmaps share their colour scale with the others that it is `among`.

    With `key`, lines are named inside it.
    """
    match plot:
        case Curves():
            _curves(ax, plot)
            if key and plot.has_legend:
                ax.legend(frameon=False)
        case Heatmap():
            _heatmap(ax, plot, [each for each in among if isinstance(each, Heatmap)])
        case Bars():
            _bars(ax, plot)
        case Shares():
            _shares(ax, plot)
        case Ranges():
            _ranges(ax, plot)
        case Lines():
            _lines(ax, plot)
        case Sketch():
            draw_model(ax, plot.mdp)


def key_of(plots: Sequence[Plot]) -> list[Artist]:
    """Return the legend's entries."""
    named = next(
        (each.series for each in plots if isinstance(each, Curves) and each.has_legend), []
    )
    return [Line2D([], [], label=escaped(each.name), **_look(at)) for at, each in enumerate(named)]


def _look(position: int) -> dict[str, Any]:
    """Vary dashes as well as colours, so that the figure survives printing in grey."""
    turn, place = divmod(position, len(_COLOURS))
    dashes = _DASHES[(place + turn) % len(_DASHES)]
    marker = {"marker": _MARKERS[position % len(_MARKERS)], "markersize": 6, "fillstyle": "none"}
    return {"color": _COLOURS[place], "linestyle": dashes, "linewidth": 2, **marker}


def _finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.nan)


def _curves(ax: Axes, curves: Curves) -> None:
    for position, line in enumerate(curves.series):
        look, y = _look(position), _finite(line.y)
        is_short = max(len(each.x) for each in curves.series) <= _DOTTED_UP_TO
        # A point between two gaps has no line, and lines that coincide differ in their markers.
        known = np.pad(np.isfinite(y), 1)
        marked = is_short | (known[1:-1] & ~known[:-2] & ~known[2:])
        if len(curves.series) > 2 and len(y):
            marked[np.linspace(0, len(y) - 1, 4 + position % 3).astype(int)] = True
        look["marker"] *= bool(marked.any())
        ax.plot(line.x, y, label=escaped(line.name), markevery=marked.tolist(), **look)
        _mark_infinite(ax, line, look["color"])
        if line.low is not None:
            band = _finite(line.low), _finite(line.high)
            ax.fill_between(line.x, *band, color=look["color"], alpha=0.2, linewidth=0)
    for place in curves.marks:
        ax.axvline(place, color=style.MUTED, linewidth=0.8, linestyle=":")
    x, y = (np.concatenate([[], *(getattr(line, axis) for line in curves.series)]) for axis in "xy")
    if (x == x.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))
    style.tidy(ax, curves.title, escaped(curves.x_label), curves.y_label)
    top = y[np.isfinite(y)].max(initial=0)
    if curves.scale in ("log", "log-log") and top > 0:
        ax.set(yscale="log", **({"xscale": "log"} if curves.scale == "log-log" else {}))
    elif curves.scale == "log with zero" and top > 30 * y[y > 0].min(initial=np.inf):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(top) - 3), linscale=0.4)
    if curves.scale in ("from zero", "log with zero"):
        # A little room below, so that a line along 0 is not taken for the axis.
        along_zero = any(
            np.mean(np.equal(line.y, 0)) > 0.3 for line in curves.series if len(line.y)
        )
        ax.set_ylim(bottom=0)
        if along_zero:
            ax.set_ylim(bottom=(ax.transScale + ax.transLimits).inverted().transform((0, -0.04))[1])
    if curves.y_range:
        ax.set_ylim(curves.y_range)


def _mark_infinite(ax: Axes, line: Series, colour: str) -> None:
    """Put a mark on the edge for each value that is off the scale without end."""
    for edge, value in enumerate([-np.inf, np.inf]):
        if len(x := np.asarray(line.x)[np.equal(line.y, value)]):
            ax.plot(
                x,
                [edge] * len(x),
                "v^"[edge],
                color=colour,
                clip_on=False,
                transform=ax.get_xaxis_transform(),
                label=number(value),
            )


def _heatmap(ax: Axes, heatmap: Heatmap, among: Sequence[Heatmap]) -> None:
    scale = style.scale_of(*(each.values for each in among))
    ramp = mpl.colormaps["viridis_r" if heatmap.lower_is_better else "viridis"]
    shades = ramp.with_extremes(bad=style.UNVISITED)
    image = ax.imshow(heatmap.values, shades, scale, aspect="auto", origin="lower")
    for y, x in np.argwhere(~np.isnan(heatmap.values)):
        value = heatmap.values[y, x]
        ink = style.ink_on(shades(scale(value)) if np.isfinite(value) else (1, 1, 1))
        ax.add_artist(CellText(x, y, number(value, 2), (0.2, 0.11), color=ink))
    for axis, (name, labels) in zip((ax.yaxis, ax.xaxis), heatmap.axes.items(), strict=True):
        axis.set_ticks(range(len(labels)), [escaped(label, 24) for label in labels])
        axis.set_label_text(name)
    ax.set_title(escaped(heatmap.title))
    ax.figure.colorbar(image, ax=ax, label=heatmap.value_name)


def _bars(ax: Axes, bars: Bars) -> None:
    places = range(len(bars.lengths))
    drawn = ax.barh(places, bars.lengths, color=[_look(at)["color"] for at in places])
    ax.bar_label(drawn, [escaped(label) for label in bars.labels], padding=4)
    style.tidy(ax, bars.title, bars.unit, "")
    ax.set(yticks=[], xlim=(0, 1.9 * max(bars.lengths)))
    ax.invert_yaxis()


def _shares(ax: Axes, shares: Shares) -> None:
    drawn = ax.barh(range(len(shares.names)), shares.shares, 0.7, color=_COLOURS[0])
    ax.bar_label(drawn, list(map(percent, shares.shares)), padding=4)
    ax.set_yticks(range(len(shares.names)), [escaped(name, 24) for name in shares.names])
    ax.set(title=shares.title, xticks=[], xlim=(0, 1.2 * max(shares.shares, default=1)))
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.invert_yaxis()


def _ranges(ax: Axes, ranges: Ranges) -> None:
    (middle, low, high), places = np.transpose(ranges.ranges), range(len(ranges.names))
    reach = middle - low, high - middle
    ax.errorbar(middle, places, xerr=reach, fmt="o", color=_COLOURS[0], capsize=5, linewidth=2)
    if ranges.has_zero:
        ax.axvline(0, color=style.MUTED, linewidth=0.8, linestyle=":")
    style.tidy(ax, ranges.title, "", "")
    ax.set_yticks(places, [escaped(name, 40) for name in ranges.names])
    ax.set_ylim(len(places) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(5))


def _lines(ax: Axes, lines: Lines) -> None:
    texts, rows = [escaped(line, 90) for line in lines.lines], max(len(lines.lines), 5)
    ax.set(title=lines.title, xlim=(0, max(*map(len, texts), 40)), ylim=(rows - 0.5, -0.5))
    ax.axis("off")
    for at, text in enumerate(texts):
        ax.add_artist(line := CellText(0, at, text, (0.75, 1.1), color=style.INK))
        line.set_horizontalalignment("left")
