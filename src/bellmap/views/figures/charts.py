"""Drawing a chart, which sets states without a map out in rows and columns by two variables."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgba

from bellmap._util.arrays import Flags, Ints
from bellmap.model.layout import Chart
from bellmap.results.staged_table import absent_states
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.action_colours import action_colours
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.shortening import action_symbols
from bellmap.views.presenters.wording import aligned_numbers

# With more panels than this, each is too small for labelled axes, or to be drawn twice.
MOST_LARGE_PANELS = 4
# With more cells than this on a side, text in them could not be read.
_MAX_SIDE_FOR_TEXT = 26
# A mistake's frame lies this far from the centre of its cell, so that neighbours stay apart.
_FRAME_HALF_WIDTH = 0.44

# An axis has room for a few labels of any length, or for more if they are short.
_MOST_LONG_TICKS = 6
_MOST_SHORT_TICKS = 12
_SHORT_TICK_LENGTH = 3
# Otherwise it shows about this many.
_THINNED_TICKS = 5


def draw_chart_panel(
    ax: Axes,
    table: ValueTable,
    chart: Chart,
    panel: int,
    scale: Normalize | None,
    *,
    writes_values: bool = False,
    wrong: Flags | None = None,
) -> None:
    """Draw one panel of a chart.

    Args:
        ax: The axes to draw on.
        table: The values and the policy.
        chart: The places of the states.
        panel: The position of the panel in the chart.
        scale: The scale on which cells are coloured by value, or None to colour them by action.
        writes_values: Whether a cell's text is its value, and not its action.
        wrong: For each state, whether to frame it as playing a worse action.
    """
    state_at = chart.state_at[panel]
    has_state = (state_at >= 0) & ~absent_states(table)[state_at]
    is_coloured = has_state & coloured_states(table)[state_at]
    states = state_at[is_coloured]

    colours = np.full((*state_at.shape, 4), to_rgba(style.UNVISITED))
    colours[~has_state] = to_rgba("none")
    if scale is None:
        colours[is_coloured] = action_colours(table)[table.chosen_action[states]]
    else:
        colours[is_coloured] = style.VALUE_COLOURS(scale(table.V[states]))
    ax.imshow(colours, interpolation="nearest", aspect="auto")
    _label_axes(ax, chart, panel)

    if max(state_at.shape) <= _MAX_SIDE_FOR_TEXT:
        if writes_values:
            texts = aligned_numbers(table.V[states], digits=2)
        else:
            texts = _action_texts(table, chart, states)
        _write_in_cells(ax, np.argwhere(is_coloured), texts, style.ink_on(colours[is_coloured]))
    _draw_fences(ax, chart)
    if wrong is not None:
        # The usual orange could be one of the actions' colours.
        frame_colour = style.INK if scale is None else style.WRONG
        _frame_cells(ax, np.argwhere(has_state & wrong[state_at]), frame_colour)


def _action_texts(table: ValueTable, chart: Chart, states: Ints) -> list[str]:
    """Return the symbol, or else the shortened name, of the action that each state plays."""
    symbols = list(map(escaped, action_symbols(table.space, chart)))
    return [symbols[action] for action in table.chosen_action[states]]


def _write_in_cells(ax: Axes, cells: Ints, texts: list[str], inks: Any) -> None:
    """Write a text in each cell, which is given as a row and a column, all at one size."""
    char_width = 0.8 / style.longest_length(texts)
    for (row, column), text, ink in zip(cells, texts, inks, strict=True):
        ax.add_artist(CellText(column, row, text, height=0.55, char_width=char_width, color=ink))


def _draw_fences(ax: Axes, chart: Chart) -> None:
    for row, column in chart.fences:
        right_edge = [column + 0.5, column + 0.5]
        top_and_bottom = [row - 0.5, row + 0.5]
        ax.plot(right_edge, top_and_bottom, color="w", linewidth=2.5, scalex=False, scaley=False)


def _frame_cells(ax: Axes, cells: Ints, colour: str) -> None:
    """Draw a frame inside each cell, which is given as a row and a column."""
    centres_xy = cells[:, ::-1]
    corners = centres_xy[:, None] + _FRAME_HALF_WIDTH * style.SQUARE
    frames = PolyCollection(corners, facecolors="none", edgecolors=colour, linewidths=2)
    ax.add_collection(frames, autolim=False)


def _label_axes(ax: Axes, chart: Chart, panel: int) -> None:
    """Give a panel its title and, unless it is one of many, its ticks and the variables' names."""
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, colors=style.MUTED)
    if len(chart.titles) > MOST_LARGE_PANELS:
        ax.set(xticks=[], yticks=[], aspect="equal")
        ax.set_title(chart.titles[panel], size=10, pad=3)
        return
    for axis, labels in (ax.xaxis, chart.columns), (ax.yaxis, chart.rows):
        stride = _tick_stride(labels)
        positions = range(0, len(labels), stride)
        axis.set_ticks(positions, [escaped(label) for label in labels[::stride]])
    ax.set_xlabel(escaped(chart.column_name))
    ax.set_ylabel(escaped(chart.row_name))
    ax.set_title(escaped(chart.titles[panel]))


def _tick_stride(labels: tuple[str, ...]) -> int:
    """Return n such that there is room to show every nth label."""
    are_short = len(labels[0]) <= _SHORT_TICK_LENGTH
    most_ticks = _MOST_SHORT_TICKS if are_short else _MOST_LONG_TICKS
    if len(labels) <= most_ticks:
        return 1
    return round(len(labels) / _THINNED_TICKS)
