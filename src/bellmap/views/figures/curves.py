"""How learning or solving went."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from bellmap._util.arrays import Floats
from bellmap.results.solution import Run, Solution
from bellmap.views.figures import style

_POINTS = 120


def block_means(run: Run, history: Floats, points: int = _POINTS) -> tuple[Floats, Floats, int]:
    """Return the middle episode and the mean of each block of a history, and the block's size."""
    size = max(1, len(history) // points)
    means = history[: len(history) // size * size].reshape(-1, size).mean(axis=1)
    episodes = size * run.episodes_per_entry
    return (np.arange(len(means)) + 0.5) * episodes, means, episodes


def learning_curve(ax: Axes, run: Run) -> None:
    x, means, size = block_means(run, run.episode_returns)
    ax.plot(x, means, color=style.PALETTE[0], linewidth=2, label=run.learner)
    xlabel = f"episode (each point is the mean of {size:,})" if size > 1 else "episode"
    style.tidy(ax, "While learning, exploration included", xlabel, f"episode {run.objective.noun}")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def epsilon_curve(ax: Axes, run: Run) -> None:
    x, means, _ = block_means(run, run.epsilons, 1000)
    ax.plot(x, means, color=style.PALETTE[1], linewidth=2)
    named = (name for name in ("temperature", "bonus") if run.settings.get(name) is not None)
    is_epsilon = run.settings.get("exploration") in (None, "epsilon-greedy")
    style.tidy(
        ax,
        "Exploration",
        "episode",
        next(named, "epsilon" if is_epsilon else "share of the spread of Q"),
    )
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def convergence_curve(ax: Axes, solution: Solution) -> None:
    """Plot the largest change of each iteration. A change of 0 has no place on the log scale."""
    iteration, change = solution.residuals[solution.residuals[:, 1] > 0].T
    ax.plot(
        iteration,
        change,
        linewidth=2,
        marker="o" if len(change) <= 30 else "",
        label=solution.method,
    )
    style.tidy(ax, "Convergence", "iteration", "largest change in a value")
    if len(change):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
