"""Drawing each kind of plot that a presenter can describe, apart from the states."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bellmap.views.figures import style
from bellmap.views.figures.curves import draw_curves, draw_vertical_line, series_colour
from bellmap.views.figures.sketch import draw_model
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.parts import (
    Bars,
    Curves,
    Heatmap,
    Lines,
    Plot,
    Ranges,
    Shares,
    Sketch,
)
from bellmap.views.presenters.wording import number, percent

_WHITE = (1, 1, 1)
# An axis is this many times as long as its longest bar, which leaves room for the bar's label.
_ROOM_FOR_LABEL = 1.9
_ROOM_FOR_PERCENTAGE = 1.2
# Lines of text are set in a grid of at least this size, so that a few short ones are not huge.
_LEAST_TEXT_ROWS = 5
_LEAST_TEXT_COLUMNS = 40


def draw_plot(ax: Axes, plot: Plot, all_plots: Sequence[Plot], legend_inside: bool) -> None:
    """Draw one plot.

    Args:
        ax: The axes to draw on.
        plot: What to draw.
        all_plots: All the plots of the figure, since its heatmaps share one colour scale.
        legend_inside: Whether curves get their own legend, and do not rely on the figure's.
    """
    match plot:
        case Curves():
            draw_curves(ax, plot)
            if legend_inside and plot.has_legend:
                ax.legend(frameon=False)
        case Heatmap():
            _draw_heatmap(ax, plot, all_plots)
        case Bars():
            _draw_bars(ax, plot)
        case Shares():
            _draw_shares(ax, plot)
        case Ranges():
            _draw_ranges(ax, plot)
        case Lines():
            _draw_text_lines(ax, plot)
        case Sketch():
            draw_model(ax, plot.mdp, plot.stage)


def _draw_heatmap(ax: Axes, heatmap: Heatmap, all_plots: Sequence[Plot]) -> None:
    """Draw a coloured cell that holds each number. Better numbers are always lighter."""
    all_values = [plot.values for plot in all_plots if isinstance(plot, Heatmap)]
    scale = style.colour_scale(*all_values)
    colour_map = mpl.colormaps["viridis_r" if heatmap.lower_is_better else "viridis"]
    colour_map = colour_map.with_extremes(bad=style.UNVISITED)
    image = ax.imshow(heatmap.values, cmap=colour_map, norm=scale, aspect="auto", origin="lower")

    for y, x in np.argwhere(~np.isnan(heatmap.values)):
        value = heatmap.values[y, x]
        background = colour_map(scale(value)) if np.isfinite(value) else _WHITE
        ink = style.ink_on(background)
        ax.add_artist(CellText(x, y, number(value, 2), height=0.2, char_width=0.11, color=ink))

    for axis, (name, labels) in zip((ax.yaxis, ax.xaxis), heatmap.axes.items(), strict=True):
        axis.set_ticks(range(len(labels)), style.escaped_apart(labels, width=24))
        axis.set_label_text(name)
    ax.set_title(escaped(heatmap.title))
    ax.figure.colorbar(image, ax=ax, label=heatmap.value_name)


def _draw_bars(ax: Axes, bars: Bars) -> None:
    """Draw each bar in the colour of its line in the curves, so that one legend serves both."""
    rows = range(len(bars.lengths))
    rectangles = ax.barh(rows, bars.lengths, color=[series_colour(row) for row in rows])
    ax.bar_label(rectangles, [escaped(label) for label in bars.labels], padding=4)
    style.finish_axes(ax, bars.title, bars.unit)
    ax.set(yticks=[], xlim=(0, _ROOM_FOR_LABEL * max(bars.lengths)))
    ax.invert_yaxis()


def _draw_shares(ax: Axes, shares: Shares) -> None:
    rows = range(len(shares.names))
    rectangles = ax.barh(rows, shares.shares, height=0.7, color=series_colour(0))
    ax.bar_label(rectangles, [percent(share) for share in shares.shares], padding=4)
    ax.set_yticks(rows, style.escaped_apart(shares.names, width=24))
    largest = max(shares.shares, default=1)
    ax.set(title=shares.title, xticks=[], xlim=(0, _ROOM_FOR_PERCENTAGE * largest))
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.invert_yaxis()


def _draw_ranges(ax: Axes, ranges: Ranges) -> None:
    """Draw each estimate as a dot on a line that spans its interval."""
    rows = range(len(ranges.names))
    estimates, lows, highs = np.transpose(ranges.ranges)
    errors = [estimates - lows, highs - estimates]
    colour = series_colour(0)
    ax.errorbar(estimates, rows, xerr=errors, fmt="o", color=colour, capsize=5, linewidth=2)
    if ranges.has_zero:
        draw_vertical_line(ax, 0)
    style.finish_axes(ax, ranges.title)
    ax.set_yticks(rows, style.escaped_apart(ranges.names, width=40))
    style.limit_to_rows(ax, len(rows))
    ax.xaxis.set_major_locator(MaxNLocator(nbins=5))


def _draw_text_lines(ax: Axes, lines: Lines) -> None:
    """Write lines of text as large as fits, on axes that have one cell for each character."""
    texts = [escaped(line, width=90) for line in lines.lines]
    n_rows = max(len(texts), _LEAST_TEXT_ROWS)
    n_columns = max(style.longest_length(texts), _LEAST_TEXT_COLUMNS)
    ax.set(title=lines.title, xlim=(0, n_columns), ylim=(n_rows - 0.5, -0.5))
    ax.axis("off")
    for row, text in enumerate(texts):
        label = CellText(0, row, text, height=0.75, char_width=1.1, color=style.INK)
        label.set_horizontalalignment("left")
        ax.add_artist(label)
