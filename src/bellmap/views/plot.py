"""`plot`: draw a result."""

from collections.abc import Sequence
from typing import Literal, get_args

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmap.core.errors import BellmapError, suggestion
from bellmap.core.files import PathLike
from bellmap.core.model import MDP
from bellmap.core.results import Audit
from bellmap.views.figures import page
from bellmap.views.figures.panels import panels_for
from bellmap.views.subject import Subject, Viewable
from bellmap.views.verdict import training_summary, verdict

Kind = Literal[
    "auto", "values", "policy", "path", "q", "audit", "learning", "epsilon", "convergence"
]


def plot(
    result: Viewable,
    context: MDP | Audit | None = None,
    *,
    kind: Kind = "auto",
    ax: Axes | Sequence[Axes] | None = None,
    path: PathLike | None = None,
    dims: Sequence[int] | None = None,
) -> Figure:
    """Draw a solution, a run, an audit or an agent, and return the figure.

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
    subject = Subject.of(result, context)
    panels = panels_for(subject, kind, dims)
    value_name = "cost" if subject.table.objective.minimize else "value"
    if ax is None:
        figure = page.new_figure(path)
        size = page.lay_out(figure, panels, value_name)
        said = [verdict(subject.judged)] if subject.judged and panels.states else []
        lines = [f"{line[0].upper()}{line[1:]}." for line in said]
        page.add_heading(
            figure,
            size,
            subject.heading,
            lines + [training_summary(run) for run in [subject.run] if run],
        )
    else:
        axes = [ax] if isinstance(ax, Axes) else list(ax)
        for draw, target in zip([*panels.states, *panels.curves], axes, strict=False):
            draw(target)
        page.add_colour_bar(axes[: len(panels.states)], panels, value_name)
        figure = axes[0].get_figure(root=True) or Figure()
    if path is not None:
        page.save_figure(figure, path)
    return figure
