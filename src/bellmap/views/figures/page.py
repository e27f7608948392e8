"""Setting panels out on a figure, and saving it."""

import io
import math
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.views.figures import style
from bellmap.views.figures.panels import Panels, panels_for
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice

_PANEL_INCHES = 5.2
_WIDEST_INCHES = 11.0
_DPI = 130


def new_figure(path: PathLike | None) -> Figure:
    """Return a figure that pyplot will show, or a private one if it is only to be saved."""
    if path is None:
        import matplotlib.pyplot as plt

        return plt.figure(layout="constrained")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BellmapError(f"cannot draw to {path}: end the name in .png, .svg or .pdf")
    return Figure(layout="constrained")


def draw(
    figure: Figure,
    presenter: Presenter[Any],
    kind: str,
    section: ChartSlice = ChartSlice(),  # noqa: B008
) -> None:
    """Fill a figure with a result's panels, under its heading and its verdict."""
    panels = panels_for(presenter, kind, section)
    headline = presenter.headline() if panels.states or kind == "auto" else None
    lines = [*filter(None, [headline]), *presenter.summary()]
    add_heading(figure, lay_out(figure, panels), presenter.heading(), lines)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure in the format that the file's extension names."""
    with replacing(path) as scratch:
        # If a PDF's file cannot be written, matplotlib hides the cause behind an AttributeError.
        drawn = io.BytesIO()
        figure.savefig(drawn, format=scratch.suffix[1:].lower(), dpi=_DPI)
        scratch.write_bytes(drawn.getbuffer())


def add_heading(figure: Figure, size: tuple[float, float], title: str, lines: list[str]) -> None:
    """Size the figure for a body of `size` inches, under a title and some wrapped lines."""
    width = max(size[0], 7.4)
    titles = textwrap.wrap(style.escaped(title, 200), int(width * 6.9))
    wrapped = [
        part
        for line in lines
        for part in textwrap.wrap(style.escaped(line, 600), int(width * 11.3))
    ]
    head = 0.25 + 0.3 * len(titles) + 0.235 * len(wrapped)
    height = size[1] + head
    figure.set_size_inches(width, height)
    figure.get_layout_engine().set(rect=(0.005, 0, 0.99, size[1] / height))  # type: ignore[union-attr,call-arg]
    left = 0.25 / width
    figure.text(
        left,
        1 - 0.15 / height,
        "\n".join(titles),
        va="top",
        size=16,
        weight="bold",
        color=style.INK,
    )
    top = 1 - (0.2 + 0.3 * len(titles)) / height
    figure.text(
        left, top, "\n".join(wrapped), va="top", size=11.5, color=style.MUTED, linespacing=1.35
    )


def lay_out(figure: Figure, panels: Panels) -> tuple[float, float]:
    """Draw the panels, and return the size in inches that suits them."""
    count = len(panels.states)
    if count == 0:
        panels.curves[0](ax := figure.add_subplot())
        if panels.key:
            ax.legend(handles=panels.key, frameon=False)
        return 8.0, 4.4
    across = panels.across or (1 if panels.aspect > 1.7 else min(count, 2))
    down = math.ceil(count / across)
    width = min(
        _PANEL_INCHES * panels.aspect * across * (1.25 if count == 1 else 1),
        _WIDEST_INCHES + 2 * (across == 3),
    )
    height = width / across / panels.aspect * down
    if height > 8.2:
        width, height = width * 8.2 / height, 8.2
    width, height = width + 1.5, height + 0.3 * down + 0.35 * bool(panels.key)
    beside = panels.aspect <= 1.7 and (across == 1 or down > 1)

    if not panels.curves:
        grid = figure.add_gridspec(down, across)
    elif beside:
        halves = figure.add_gridspec(1, 2, width_ratios=[width, 5])
        grid, width = halves[0].subgridspec(down, across), width + 5  # type: ignore[assignment]
    else:
        halves = figure.add_gridspec(2, 1, height_ratios=[height, 2.3])
        grid, height = halves[0].subgridspec(down, across), height + 2.9  # type: ignore[assignment]
    axes = [figure.add_subplot(grid[divmod(place, across)]) for place in range(count)]
    for panel, ax in zip(panels.states, axes, strict=True):
        panel(ax)
    add_colour_bar(axes, panels)
    if panels.curves:
        shape = (len(panels.curves), 1) if beside else (1, len(panels.curves))
        places = halves[1].subgridspec(*shape)
        for place, panel in enumerate(panels.curves):
            panel(ax := figure.add_subplot(places[place]))
            ax.set_box_aspect(0.8 if beside and shape[0] == 1 else None)
    if panels.key:
        longest = max(len(str(each.get_label())) for each in panels.key)
        across_key = max(1, int(11 * width / (6 + longest)))
        height += 0.22 * ((len(panels.key) - 1) // across_key)
        figure.legend(
            handles=panels.key,
            loc="outside lower center",
            ncols=across_key,
            frameon=False,
            columnspacing=1,
            handletextpad=0.4,
        )
    return width, height


def add_colour_bar(axes: list[Axes], panels: Panels) -> None:
    """Put the panels' colour scale beside `axes`, if they have one."""
    if panels.scale is not None:
        shades = ScalarMappable(panels.scale, style.VALUES)
        bar = axes[0].figure.colorbar(
            shades,
            ax=axes,
            label=panels.value_name,
            format=style.Grouped(),
            shrink=0.85,
            pad=0.02,
            aspect=28 / max(1, panels.aspect) ** 0.5,
        )
        bar.outline.set_visible(False)
