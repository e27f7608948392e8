"""Choosing the panels of a result's figure: its states, its other plots, or both."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap.views.figures.curves import shared_legend
from bellmap.views.figures.panels import PLOT_ASPECT, DrawPanel, Panels
from bellmap.views.figures.plots import draw_plot
from bellmap.views.figures.state_panels import state_panels
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice, Curves, Plot, Sketch

# The kinds of figure that show no states, each with the result that has such a figure.
_CURVE_KINDS = {
    "learning": "a run",
    "epsilon": "a run",
    "convergence": "a solution",
    "trade-off": "a solution within one budget",
    "returns": "a comparison",
    "total": "a comparison",
    "lengths": "a comparison",
    "optimal-actions": "a comparison",
    "regret": "a comparison",
}


def panels_for(presenter: Presenter[Any], kind: str, chart_slice: ChartSlice) -> Panels:
    """Return the panels of a figure. `kind` is that of `bellmap.plot`."""
    view = None if kind in _CURVE_KINDS else presenter.states_in(chart_slice)
    plots = presenter.plots(kind)
    if view is not None:
        panels = state_panels(view, kind, chart_slice)
        panels.extra = _plot_panels(plots, legends_inside=True)
        return panels

    if not plots and kind == "stages":
        raise BellmapError("only a result with a horizon has stages")
    if not plots:
        raise BellmapError(f"only {_CURVE_KINDS[kind]} has the plot {kind!r}")
    if isinstance(plots[0], Sketch):
        mdp = plots[0].mdp
        stage, _ = chart_slice.split_stage(mdp.space)
        return Panels(extra=_plot_panels([Sketch(mdp, stage)]))
    if len(plots) == 1 and isinstance(plots[0], Curves):
        return Panels(extra=_plot_panels(plots), legend=shared_legend(plots))
    if kind in _CURVE_KINDS and presenter.states() is not None:
        # The plots of one run have different lines, whereas those of a comparison share theirs.
        return Panels(main=_plot_panels(plots, legends_inside=True), aspect=PLOT_ASPECT)
    return Panels(
        main=_plot_panels(plots),
        aspect=PLOT_ASPECT,
        # Three plots in the usual two columns would leave a gap.
        n_columns=3 if len(plots) == 3 else None,
        legend=shared_legend(plots),
    )


def _plot_panels(plots: Sequence[Plot], legends_inside: bool = False) -> list[DrawPanel]:
    return [
        partial(draw_plot, plot=plot, all_plots=plots, legend_inside=legends_inside)
        for plot in plots
    ]
