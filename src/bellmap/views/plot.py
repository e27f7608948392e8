"""`plot`: draw a result."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, get_args

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.files import PathLike
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Compared
from bellmap.results.network import NetworkRun
from bellmap.results.solution import Audit
from bellmap.views.figures import page
from bellmap.views.figures.comparisons import comparison_panels
from bellmap.views.figures.panels import panels_for
from bellmap.views.presenters import comparison as standings
from bellmap.views.presenters.audit import training_summary, verdict
from bellmap.views.presenters.view_data import Viewable, ViewData
from bellmap.views.wording import sentence

Kind = Literal[
    "auto", "values", "policy", "path", "q", "audit", "learning", "epsilon", "convergence"
]


def plot(
    result: Viewable | Compared,
    context: MDP | Audit | None = None,
    *,
    kind: Kind = "auto",
    ax: Axes | Sequence[Axes] | None = None,
    path: PathLike | None = None,
    dims: Sequence[int] | None = None,
) -> Figure:
    """Draw a solution, a run, an audit, an agent or a comparison, and return the figure.

    Args:
        context: The audit of the result, or the world of an agent.
        kind: "auto" is a whole slide. On their own: "values", "policy", "path", "q" (a triangle
            for each move), "audit" (beside the optimum), "learning", "epsilon", "convergence".
        ax: Your own axes to draw on. A list takes the panels in order; one takes the first.
        path: A .png, .svg or .pdf file to save to. Without it, the figure belongs to pyplot.
        dims: For states that are tuples or continuous: the coordinates of rows and columns.
    """
    if kind not in get_args(Kind):
        known = get_args(Kind)
        raise BellmapError(
            f"there is no plot {kind!r}{suggestion(str(kind), known)}; use {', '.join(known)}"
        )
    if isinstance(result, Compared):
        panels, title = comparison_panels(result, kind), standings.heading(result)
        lines = [f"{verdict(result)}.", standings.scope(result)]
    else:
        view = ViewData.of(result, context)
        if isinstance(result, NetworkRun) and dims is not None:
            view = dataclasses.replace(view, table=result.slice(dims))
        panels, title = panels_for(view, kind, dims), view.heading
        lines = [sentence(verdict(view.judged))] if view.judged and panels.states else []
        lines += [training_summary(view.run)] if view.run else []
    if ax is None:
        figure = page.new_figure(path)
        page.add_heading(figure, page.lay_out(figure, panels), title, lines)
    else:
        axes = [ax] if isinstance(ax, Axes) else list(ax)
        for draw, target in zip([*panels.states, *panels.curves], axes, strict=False):
            draw(target)
        page.add_colour_bar(axes[: len(panels.states)], panels)
        figure = axes[0].get_figure(root=True) or Figure()
    if path is not None:
        page.save_figure(figure, path)
    return figure
