"""`plot`: draw a result."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.files import PathLike
from bellmap.views.figures import page
from bellmap.views.figures.panels import panels_for
from bellmap.views.presenters.base import present
from bellmap.views.presenters.parts import ChartSlice

Kind = Literal[
    "auto",
    "values",
    "policy",
    "path",
    "q",
    "shares",
    "audit",
    "learning",
    "epsilon",
    "convergence",
    "trade-off",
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
        context: The audit of the result, or the world of an agent.
        kind: "auto" is a whole slide. On their own: "values", "policy", "path", "q" (a triangle
            for each move), "shares" (of the time), "audit" (beside the optimum), "learning",
            "epsilon", "convergence", "trade-off" (of one budget).
        ax: Your own axes to draw on. A list takes the panels in order; one takes the first.
        path: A .png, .svg or .pdf file to save to. Without it, the figure belongs to pyplot.
        dims: For states of several variables: those of the rows and columns, by name or position.
        at: The values at which to hold the others, such as {"health": "ill"}.
    """
    if kind not in get_args(Kind):
        known = get_args(Kind)
        raise BellmapError(
            f"there is no plot {kind!r}{suggestion(str(kind), known)}; use {', '.join(known)}"
        )
    presenter, section = present(result, context), ChartSlice(dims, at)
    if ax is None:
        figure = page.new_figure(path)
        page.draw(figure, presenter, kind, section)
    else:
        panels = panels_for(presenter, kind, section)
        axes = [ax] if isinstance(ax, Axes) else list(ax)
        for draw, target in zip([*panels.states, *panels.curves], axes, strict=False):
            draw(target)
        page.add_colour_bar(axes[: len(panels.states)], panels)
        figure = axes[0].get_figure(root=True) or Figure()
    if path is not None:
        page.save_figure(figure, path)
    return figure
