"""The public function `plot`, which draws a result with matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.files import PathLike
from bellmap.views.figures import page
from bellmap.views.figures.panels import Panels
from bellmap.views.figures.result_panels import panels_for
from bellmap.views.presenters.base import present
from bellmap.views.presenters.parts import ChartSlice

Kind = Literal[
    "auto",
    "values",
    "policy",
    "path",
    "q",
    "shares",
    "stages",
    "audit",
    "learning",
    "epsilon",
    "convergence",
    "trade-off",
    "returns",
    "total",
    "lengths",
    "optimal-actions",
    "regret",
]


def plot(
    result: object,
    context: object = None,
    *,
    kind: Kind = "auto",
    ax: Axes | Sequence[Axes] | None = None,
    path: PathLike | None = None,
    dims: Sequence[int | str] | None = None,
    at: Mapping[int | str, Any] | None = None,
) -> Figure:
    """Draw any result, a model or an agent, and return the figure.

    Args:
        result: Any result, an agent, or a model that has not been solved.
        context: The audit of the result, or the model that an agent acts in.
        kind: What to draw. "auto" is a whole slide. The others are parts of one: "values",
            "policy", "path" (the likeliest from the start), "q" (a triangle for each move),
            "shares" (of the time), "stages" (a plan by stage and state), "audit" (beside the
            optimum), "learning", "epsilon", "convergence" and "trade-off" (of one budget). A
            comparison also has "returns", "total" (the cumulative return), "lengths" (of
            episodes), "optimal-actions" and "regret".
        ax: Your own axes to draw on. A list takes the panels in order, and a single one takes
            the first panel. No heading is added.
        path: A .png, .svg or .pdf file to save to. Without it or `ax`, the figure belongs to
            pyplot.
        dims: For states of several variables, the two that give the rows and the columns, by
            name or by position.
        at: The values at which to hold the other variables, such as `{"health": "ill"}`.
            Under a horizon, `{"stage": 3}` draws that stage.

    Returns:
        The matplotlib figure that was drawn on.

    Raises:
        BellmapError: If `kind` is unknown or does not suit the result, if `dims` or `at` does not
            suit the states, or if the file cannot be written.

    Example:
        >>> import bellmap as bm
        >>> from matplotlib.figure import Figure
        >>> solution = bm.solve(bm.gridworld("S.G", gamma=0.9))
        >>> ax = Figure().add_subplot()
        >>> figure = bm.plot(solution, kind="values", ax=ax)
        >>> ax.get_title()
        'Optimal values'
    """
    kinds = get_args(Kind)
    if kind not in kinds:
        raise BellmapError(
            f"there is no plot {kind!r}{suggestion(str(kind), kinds)}; use {', '.join(kinds)}"
        )
    presenter = present(result, context)
    chart_slice = ChartSlice(dims, at)
    if ax is None:
        figure = page.new_figure(path)
        page.draw(figure, presenter, kind, chart_slice)
    else:
        figure = _draw_on_axes(ax, panels_for(presenter, kind, chart_slice))
    if path is not None:
        page.save_figure(figure, path)
    return figure


def _draw_on_axes(ax: Axes | Sequence[Axes], panels: Panels) -> Figure:
    """Draw as many panels as the user gave axes for, and return the figure of those axes."""
    axes = [ax] if isinstance(ax, Axes) else list(ax)
    for draw_panel, panel_ax in zip([*panels.main, *panels.extra], axes, strict=False):
        draw_panel(panel_ax)
    main_axes = axes[: len(panels.main)]
    has_colour_bar = panels.scale is not None and len(main_axes) > panels.first_scaled
    if has_colour_bar:
        page.add_colour_bar(main_axes, panels)

    lines = [handle for handle in panels.legend if isinstance(handle, Line2D)]
    if lines:
        axes[0].legend(handles=lines, frameon=False)
    elif panels.legend and main_axes and not has_colour_bar:
        # A chart fills its axes, so the names of its colours go where a colour bar would be.
        main_axes[-1].legend(
            handles=panels.legend, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
    figure = axes[0].get_figure(root=True)
    # Axes that were removed from their figure have none.
    return Figure() if figure is None else figure
