"""Setting panels out on a figure under a heading, and saving the figure.

A figure has a heading, and below it a body. The body holds a grid of main panels with their colour
bar, any extra plots beside or below the grid, and a legend at the bottom. Matplotlib's constrained
layout places all that, so the sizes here only have to give it a page of a good shape. They are in
inches, and were chosen by eye so that a figure suits a slide.
"""

import io
import math
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecBase, SubplotSpec

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.views.figures import style
from bellmap.views.figures.panels import DrawPanel, Panels
from bellmap.views.figures.result_panels import panels_for
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice


class Inches(NamedTuple):
    """The size of a part of a figure."""

    width: float
    height: float


# This is sharp on a screen, and keeps a file small.
_DPI = 130
_LONE_PLOT_SIZE = Inches(8.0, 4.4)

# A main panel gets this height if the grid then stays within the limits below.
_PANEL_HEIGHT = 5.2
_LONE_PANEL_ENLARGEMENT = 1.25
_MAX_GRID_WIDTH = 11.0
_MAX_THREE_COLUMN_WIDTH = 13.0
_MAX_GRID_HEIGHT = 8.2
# Panels with more than this width for their height are stacked, with the extra plots below them.
_WIDE_ASPECT = 1.7

# The room that the parts around the main panels take.
_COLOUR_BAR_WIDTH = 1.5
_PANEL_TITLE_HEIGHT = 0.3
_EXTRA_PLOTS_WIDTH = 5
_EXTRA_PLOTS_HEIGHT = 2.3
_EXTRA_PLOTS_HEIGHT_WITH_LABELS = 2.9
_FIRST_LEGEND_ROW_HEIGHT = 0.35
_FURTHER_LEGEND_ROW_HEIGHT = 0.22

# A narrower figure would wrap its heading into too many lines.
_MIN_FIGURE_WIDTH = 7.4
# Text is wrapped by counting characters, so these estimate what each font needs.
_TITLE_CHARS_PER_INCH = 6.9
_TITLE_LINE_HEIGHT = 0.3
_TEXT_CHARS_PER_INCH = 11.3
_TEXT_LINE_HEIGHT = 0.235
_LEGEND_CHARS_PER_INCH = 11
_LEGEND_SWATCH_CHARS = 6
# The heading's margins. Each of the last two includes the one before it.
_LEFT_MARGIN = 0.25
_SPACE_ABOVE_TITLE = 0.15
_SPACE_ABOVE_TEXT = 0.2
_SPACE_ABOVE_BODY = 0.25


class _FigureShownOnce(Figure):
    """A figure of pyplot's, which a notebook does not show twice if it is a cell's last value."""

    def _repr_html_(self) -> Any:
        import matplotlib.pyplot as plt

        # A notebook calls this to show a value. It later shows and closes every open figure.
        if plt.get_backend().endswith("inline"):
            plt.close(self)
        return super()._repr_html_()


def new_figure(path: PathLike | None) -> Figure:
    """Return a figure that pyplot will show, or a private one if it is only to be saved."""
    if path is None:
        # Pyplot is slow to load, and is not needed to save a figure.
        import matplotlib.pyplot as plt

        return plt.figure(FigureClass=_FigureShownOnce, layout="constrained")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BellmapError(f"cannot draw to {path}: end the name in .png, .svg or .pdf")
    return Figure(layout="constrained")


def draw(
    figure: Figure,
    presenter: Presenter[Any],
    kind: str,
    chart_slice: ChartSlice = ChartSlice(),  # noqa: B008
) -> None:
    """Fill a figure with a result's panels, under its heading and its verdict."""
    panels = panels_for(presenter, kind, chart_slice)
    lines = []
    if panels.main or kind == "auto":
        headline = presenter.headline()
        if headline:
            lines.append(headline)
    lines.extend(presenter.summary())
    body_size = lay_out(figure, panels)
    add_heading(figure, body_size, presenter.heading(), lines)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure in the format that the file's extension names."""
    with replacing(path) as scratch:
        # The figure is drawn in memory first. If a PDF's file cannot be written, matplotlib hides
        # the cause behind an AttributeError.
        contents = io.BytesIO()
        figure.savefig(contents, format=scratch.suffix.removeprefix(".").lower(), dpi=_DPI)
        scratch.write_bytes(contents.getbuffer())


def add_heading(figure: Figure, body: Inches, title: str, lines: list[str]) -> None:
    """Size the figure to hold its body, and write a title and some lines of text above that."""
    width = max(body.width, _MIN_FIGURE_WIDTH)
    title_lines = textwrap.wrap(style.escaped(title, width=200), int(width * _TITLE_CHARS_PER_INCH))
    text_columns = int(width * _TEXT_CHARS_PER_INCH)
    text_lines = []
    for line in lines:
        text_lines.extend(textwrap.wrap(style.escaped(line, width=1500), text_columns))

    title_height = _TITLE_LINE_HEIGHT * len(title_lines)
    heading_height = _SPACE_ABOVE_BODY + title_height + _TEXT_LINE_HEIGHT * len(text_lines)
    height = body.height + heading_height
    figure.set_size_inches(width, height)

    # From here on, positions are shares of the figure, measured from its bottom left corner.
    layout_engine: Any = figure.get_layout_engine()
    layout_engine.set(rect=(0.005, 0, 0.99, body.height / height))
    left = _LEFT_MARGIN / width
    title_top = 1 - _SPACE_ABOVE_TITLE / height
    text_top = 1 - (_SPACE_ABOVE_TEXT + title_height) / height
    wrapped_title = "\n".join(title_lines)
    figure.text(left, title_top, wrapped_title, va="top", size=16, weight="bold", color=style.INK)
    text = "\n".join(text_lines)
    figure.text(left, text_top, text, va="top", size=11.5, color=style.MUTED, linespacing=1.35)


def lay_out(figure: Figure, panels: Panels) -> Inches:
    """Draw the panels, and return the size of body that suits them."""
    if not panels.main:
        ax = figure.add_subplot()
        panels.extra[0](ax)
        if panels.legend:
            ax.legend(handles=panels.legend, frameon=False)
        return _LONE_PLOT_SIZE

    n_rows, n_columns = _grid_shape(panels)
    width, height = _grid_size(panels, n_rows, n_columns)
    is_wide = panels.aspect > _WIDE_ASPECT or (n_rows == 1 and n_columns > 1)
    if not panels.extra:
        _draw_main_panels(figure, figure.add_gridspec(n_rows, n_columns), panels)
    elif is_wide:
        halves = figure.add_gridspec(2, 1, height_ratios=[height, _EXTRA_PLOTS_HEIGHT])
        _draw_main_panels(figure, halves[0].subgridspec(n_rows, n_columns), panels)
        _draw_extra_plots(figure, halves[1], panels.extra, in_column=False)
        height += _EXTRA_PLOTS_HEIGHT_WITH_LABELS
    else:
        halves = figure.add_gridspec(1, 2, width_ratios=[width, _EXTRA_PLOTS_WIDTH])
        _draw_main_panels(figure, halves[0].subgridspec(n_rows, n_columns), panels)
        _draw_extra_plots(figure, halves[1], panels.extra, in_column=True)
        width += _EXTRA_PLOTS_WIDTH

    if panels.legend:
        n_legend_rows = _add_legend(figure, panels.legend, width)
        height += _FURTHER_LEGEND_ROW_HEIGHT * (n_legend_rows - 1)
    return Inches(width, height)


def _grid_shape(panels: Panels) -> tuple[int, int]:
    """Return the numbers of rows and columns of main panels."""
    n_panels = len(panels.main)
    if panels.n_columns is not None:
        n_columns = panels.n_columns
    elif panels.aspect > _WIDE_ASPECT:
        n_columns = 1
    else:
        n_columns = min(n_panels, 2)
    return math.ceil(n_panels / n_columns), n_columns


def _grid_size(panels: Panels, n_rows: int, n_columns: int) -> Inches:
    """Return the size of the main panels, with their titles, colour bar and a row of legend."""
    width = _PANEL_HEIGHT * panels.aspect * n_columns
    if len(panels.main) == 1:
        width *= _LONE_PANEL_ENLARGEMENT
    max_width = _MAX_THREE_COLUMN_WIDTH if n_columns == 3 else _MAX_GRID_WIDTH
    width = min(width, max_width)
    height = width / n_columns / panels.aspect * n_rows
    if height > _MAX_GRID_HEIGHT:
        width = width * _MAX_GRID_HEIGHT / height
        height = _MAX_GRID_HEIGHT

    width += _COLOUR_BAR_WIDTH
    height += _PANEL_TITLE_HEIGHT * n_rows
    if panels.legend:
        height += _FIRST_LEGEND_ROW_HEIGHT
    return Inches(width, height)


def _draw_main_panels(figure: Figure, grid: GridSpecBase, panels: Panels) -> None:
    """Draw the main panels in a grid, row by row, and add their colour bar."""
    axes = [figure.add_subplot(grid[position]) for position in range(len(panels.main))]
    for draw_panel, ax in zip(panels.main, axes, strict=True):
        draw_panel(ax)
    add_colour_bar(axes, panels)


def _draw_extra_plots(
    figure: Figure, area: SubplotSpec, plots: list[DrawPanel], in_column: bool
) -> None:
    """Draw the extra plots in an area of the figure, in one column or in one row."""
    n_plots = len(plots)
    shape = (n_plots, 1) if in_column else (1, n_plots)
    grid = area.subgridspec(*shape)
    for position, draw_plot in enumerate(plots):
        ax = figure.add_subplot(grid[position])
        draw_plot(ax)
        if in_column and n_plots == 1:
            # It would otherwise be stretched to the height of the main panels.
            ax.set_box_aspect(0.8)


def _add_legend(figure: Figure, entries: list[Artist], width: float) -> int:
    """Put a legend below the panels, in as many columns as fit, and return its number of rows."""
    longest_label = max(len(str(entry.get_label())) for entry in entries)
    chars_per_entry = _LEGEND_SWATCH_CHARS + longest_label
    n_columns = max(1, int(_LEGEND_CHARS_PER_INCH * width / chars_per_entry))
    figure.legend(
        handles=entries,
        loc="outside lower center",
        ncols=n_columns,
        frameon=False,
        columnspacing=1,
        handletextpad=0.4,
    )
    return math.ceil(len(entries) / n_columns)


def add_colour_bar(axes: list[Axes], panels: Panels) -> None:
    """Put the panels' colour scale beside `axes`, if they have one."""
    if panels.scale is None:
        return
    # Beside a wide panel the bar is short, and would be too thin if it kept its proportions.
    length_over_width = 28 / max(1, panels.aspect) ** 0.5
    bar = axes[0].figure.colorbar(
        ScalarMappable(panels.scale, style.VALUE_COLOURS),
        ax=axes,
        label=panels.value_name,
        format=style.ThousandsFormatter(),
        shrink=0.85,
        pad=0.02,
        aspect=length_over_width,
    )
    bar.outline.set_visible(False)
