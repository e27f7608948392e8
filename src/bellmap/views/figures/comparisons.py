"""Figures of comparisons: curves with confidence bands, heatmaps, and solvers side by side."""

import itertools
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from bellmap.results.comparison import Compared, Comparison, MethodComparison
from bellmap.views.figures import style
from bellmap.views.figures.panels import Panels
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.comparison import method_label
from bellmap.views.wording import number

_DASHES = "-", "--", ":", "-."
_MOST_CURVES = 12
_COLOURS = style.PALETTE[:6]


def comparison_panels(compared: Compared, kind: str) -> Panels:
    """Two varied settings give a heatmap for each learner, unless `kind` asks for "learning"."""
    if isinstance(compared, MethodComparison):
        labels = [method_label(compared, run) for run in compared.runs]
        draws = _residuals, _seconds
        return Panels(
            [partial(draw, compared=compared) for draw in draws], aspect=1.3, key=_key(labels)
        )
    learners = dict.fromkeys(
        row.entry.learner
        for row in compared.summary
        if compared.varied.keys() <= row.entry.settings.keys()
    )
    if len(compared.varied) == 2 and learners and kind != "learning":
        scale = style.scale_of(np.array([row.mean for row in compared.summary]))
        return Panels(
            [partial(_heatmap, compared=compared, learner=each, scale=scale) for each in learners],
            aspect=1.25,
        )
    labels = [row.entry.label for row in compared.summary[:_MOST_CURVES]]
    return Panels(
        [partial(_curves, compared=compared, online=online) for online in (False, True)],
        aspect=1.3,
        key=_key(labels),
    )


def _look(position: int) -> dict[str, Any]:
    """Vary dashes as well as colours, so that the figure survives printing in grey."""
    turn, place = divmod(position, len(_COLOURS))
    return {
        "color": _COLOURS[place],
        "linestyle": _DASHES[(place + turn) % len(_DASHES)],
        "linewidth": 2,
    }


def _key(labels: list[str]) -> list[Artist]:
    return [Line2D([], [], label=escaped(label), **_look(at)) for at, label in enumerate(labels)]


def _curves(ax: Axes, compared: Comparison, online: bool) -> None:
    for position, row in enumerate(compared.summary[:_MOST_CURVES]):
        mean, low, high = np.where(
            np.isfinite(values := row.online if online else row.curve), values, np.nan
        )
        ax.plot(compared.checkpoints, mean, label=escaped(row.entry.label), **_look(position))
        ax.fill_between(
            compared.checkpoints, low, high, color=_look(position)["color"], alpha=0.2, linewidth=0
        )
    exact = compared.measure != "greedy return"
    if online:
        style.tidy(
            ax,
            "While learning, exploration included",
            compared.unit,
            f"episode {compared.objective.noun}",
        )
    else:
        style.tidy(
            ax,
            "Distance from the optimum" if exact else "Greedy play",
            compared.unit,
            f"{compared.measure}" + " of the greedy policy" * exact,
        )
    worst = max(
        (row.curve[0][np.isfinite(row.curve[0])].max(initial=0) for row in compared.summary),
        default=0,
    )
    if exact and not online and worst > 0:
        # Logarithmic for the most part, yet with room for a loss of exactly 0.
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(worst) - 3), linscale=0.4)
        ax.set_ylim(bottom=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def _heatmap(ax: Axes, compared: Comparison, learner: str, scale: Normalize) -> None:
    rows = [row for row in compared.summary if row.entry.learner == learner]
    (down, heights), (across, widths) = (
        (
            name,
            list(
                dict.fromkeys(
                    entry.settings[name] for entry in compared.entries if name in entry.settings
                )
            ),
        )
        for name in compared.varied
    )
    means = np.full((len(heights), len(widths)), np.nan)
    for row in rows:
        means[heights.index(row.entry.settings[down]), widths.index(row.entry.settings[across])] = (
            row.mean
        )
    lower_is_better = compared.measure != "greedy return" or compared.objective.minimize
    shades = mpl.colormaps["viridis_r" if lower_is_better else "viridis"].with_extremes(
        bad=style.UNVISITED
    )
    image = ax.imshow(means, shades, scale, aspect="auto", origin="lower")
    for y, x in itertools.product(range(len(heights)), range(len(widths))):
        if not np.isnan(means[y, x]):
            ink = style.ink_on(
                shades(scale(means[y, x])) if np.isfinite(means[y, x]) else (1, 1, 1)
            )
            ax.add_artist(CellText(x, y, number(means[y, x], 2), (0.2, 0.11), color=ink))
    ax.set_xticks(range(len(widths)), [escaped(str(value), 24) for value in widths])
    ax.set_yticks(range(len(heights)), [escaped(str(value), 24) for value in heights])
    ax.set(title=learner, xlabel=across, ylabel=down)
    ax.figure.colorbar(image, ax=ax, label=f"mean {compared.measure}")


def _residuals(ax: Axes, compared: MethodComparison) -> None:
    for position, run in enumerate(compared.runs):
        iteration, change = run.residuals[run.residuals[:, 1] > 0].T
        ax.plot(
            iteration,
            change,
            marker="o" if len(change) < 15 else "",
            markersize=4,
            **_look(position),
        )
    style.tidy(ax, "Convergence", "iteration", "largest change in a value")
    if any(run.residuals[:, 1].any() for run in compared.runs):
        ax.set(xscale="log", yscale="log")


def _seconds(ax: Axes, compared: MethodComparison) -> None:
    places = range(len(compared.runs))
    bars = ax.barh(
        places, [run.seconds for run in compared.runs], color=[_look(at)["color"] for at in places]
    )
    ax.bar_label(
        bars,
        [f"{run.iterations:,} iterations, error {run.error:.0e}" for run in compared.runs],
        padding=4,
    )
    style.tidy(ax, "Time", "seconds", "")
    ax.set(yticks=[], xlim=(0, 1.9 * max(run.seconds for run in compared.runs)))
    ax.invert_yaxis()
