"""Drawing lines on shared axes, with their bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Flags, Floats
from bellmap.views.figures import style
from bellmap.views.figures.style import escaped
from bellmap.views.presenters.parts import Curves, Marker, Plot, Series
from bellmap.views.presenters.wording import number

# The palette's last two colours, yellow and grey, are too faint for lines.
_COLOURS = style.PALETTE[:6]
_DASHES = "-", "--", ":", "-."
_MARKERS = "osD^vx+"
# On lines of more points than this, a marker on each point would hide the line.
_MOST_MARKED_POINTS = 14

# "log with zero" stays linear unless the largest value is this many times the smallest above 0.
_LEAST_LOG_RATIO = 30
# It then shows about this many powers of ten, above a linear part that reaches 0.
_LOG_DECADES = 3
# A line that is 0 for more than this share of its points could be taken for the x axis, which is
# therefore lowered by a share of the plot's height.
_SHARE_ALONG_ZERO = 0.3
_ROOM_BELOW_ZERO = 0.04


def draw_curves(ax: Axes, curves: Curves) -> None:
    """Draw some lines, and label and scale their axes."""
    for position in range(len(curves.series)):
        _draw_series(ax, curves.series, position)
    for mark in curves.marks:
        draw_vertical_line(ax, mark)
    if curves.marker:
        _draw_marker(ax, curves.marker)

    # The empty list lets there be no lines at all.
    all_x = np.concatenate([[], *(series.x for series in curves.series)])
    if (all_x == all_x.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))
    style.finish_axes(ax, curves.title, escaped(curves.x_label), curves.y_label)
    _set_scales(ax, curves)
    if curves.scale in ("from zero", "log with zero"):
        _start_at_zero(ax, curves)
    if curves.y_range:
        ax.set_ylim(curves.y_range)


def draw_vertical_line(ax: Axes, x: float) -> None:
    """Mark a place on the x axis with a faint dotted line."""
    ax.axvline(x, color=style.MUTED, linewidth=0.8, linestyle=":")


def _draw_marker(ax: Axes, marker: Marker) -> None:
    """Draw a solid line, with its name at the top, on the side that has more room."""
    ax.axvline(marker.x, color=style.INK, linewidth=1)
    is_on_right = marker.x > np.mean(ax.get_xlim())
    ax.annotate(
        escaped(marker.name),
        (marker.x, 1),
        xycoords=ax.get_xaxis_transform(),
        xytext=(-4 if is_on_right else 4, 0),
        textcoords="offset points",
        ha="right" if is_on_right else "left",
        va="top",
        color=style.INK,
        fontsize="small",
    )


def shared_legend(plots: Sequence[Plot]) -> list[Artist]:
    """Return legend entries for the lines of the first plot that asks for a legend."""
    for plot in plots:
        if isinstance(plot, Curves) and plot.has_legend:
            return [
                Line2D([], [], label=escaped(series.name), **_line_style(position))
                for position, series in enumerate(plot.series)
            ]
    return []


def series_colour(position: int) -> str:
    """Return the colour of the line at this position among a plot's lines."""
    return _COLOURS[position % len(_COLOURS)]


def _line_style(position: int) -> dict[str, Any]:
    """Return a line's style. Dashes and markers vary too, so that it survives printing in grey."""
    # The dashes shift each time that the colours repeat.
    n_repeats, colour_position = divmod(position, len(_COLOURS))
    return {
        "color": series_colour(position),
        "linestyle": _DASHES[(colour_position + n_repeats) % len(_DASHES)],
        "linewidth": 2,
        "marker": _MARKERS[position % len(_MARKERS)],
        "markersize": 6,
        "fillstyle": "none",
    }


def _draw_series(ax: Axes, all_series: Sequence[Series], position: int) -> None:
    """Draw the line at this position, with its band and with marks for any infinite values."""
    series = all_series[position]
    line_style = _line_style(position)
    is_marked = _points_to_mark(all_series, position)
    if not is_marked.any():
        line_style["marker"] = ""
    y = _finite_or_nan(series.y)
    ax.plot(series.x, y, label=escaped(series.name), markevery=is_marked.tolist(), **line_style)

    colour = series_colour(position)
    _mark_infinite_values(ax, series, colour)
    if series.low is not None:
        low = _finite_or_nan(series.low)
        high = _finite_or_nan(series.high)
        ax.fill_between(series.x, low, high, color=colour, alpha=0.2, linewidth=0)


def _points_to_mark(all_series: Sequence[Series], position: int) -> Flags:
    """Flag the points of the line at this position that get a marker."""
    y = all_series[position].y
    if max(len(series.x) for series in all_series) <= _MOST_MARKED_POINTS:
        return np.ones(len(y), bool)

    # A point between two gaps has no line, and would be invisible without a marker.
    is_finite = np.pad(np.isfinite(y), 1)
    is_marked: Flags = is_finite[1:-1] & ~is_finite[:-2] & ~is_finite[2:]
    if len(all_series) > 2 and len(y) > 0:
        # Lines get 4, 5 or 6 markers in turn, so that those that coincide can be told apart.
        n_markers = 4 + position % 3
        is_marked[np.linspace(0, len(y) - 1, n_markers).astype(int)] = True
    return is_marked


def _finite_or_nan(values: Any) -> Floats:
    """Replace infinities with NaN, which matplotlib draws as a gap."""
    return np.where(np.isfinite(values), values, np.nan)


def _mark_infinite_values(ax: Axes, series: Series, colour: str) -> None:
    """Put a triangle on the bottom edge for each -infinity, and on the top edge for each +."""
    for value, edge, marker in (-np.inf, 0, "v"), (np.inf, 1, "^"):
        x = np.asarray(series.x)[np.equal(series.y, value)]
        if len(x) == 0:
            continue
        ax.plot(
            x,
            [edge] * len(x),
            marker,
            color=colour,
            clip_on=False,
            transform=ax.get_xaxis_transform(),
            label=number(value),
        )


def _set_scales(ax: Axes, curves: Curves) -> None:
    """Make the axes logarithmic, if the curves ask for that and their values allow it."""
    all_y = np.concatenate([[], *(series.y for series in curves.series)])
    largest = all_y[np.isfinite(all_y)].max(initial=0)
    if curves.scale in ("log", "log-log") and largest > 0:
        ax.set_yscale("log")
        if curves.scale == "log-log":
            ax.set_xscale("log")
    elif curves.scale == "log with zero":
        smallest_positive = all_y[all_y > 0].min(initial=np.inf)
        if largest > _LEAST_LOG_RATIO * smallest_positive:
            linear_below = 10 ** np.floor(np.log10(largest) - _LOG_DECADES)
            ax.set_yscale("symlog", linthresh=linear_below, linscale=0.4)


def _start_at_zero(ax: Axes, curves: Curves) -> None:
    """Start the y axis at 0, or a little lower if a line runs along 0."""
    ax.set_ylim(bottom=0)
    if any(_runs_along_zero(series) for series in curves.series):
        axes_to_data = (ax.transScale + ax.transLimits).inverted()
        _, bottom = axes_to_data.transform((0, -_ROOM_BELOW_ZERO))
        ax.set_ylim(bottom=bottom)


def _runs_along_zero(series: Series) -> bool:
    return len(series.y) > 0 and bool(np.mean(np.equal(series.y, 0)) > _SHARE_ALONG_ZERO)
