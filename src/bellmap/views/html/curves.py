"""The curves of a page, as data."""

from typing import Any

import numpy as np

from bellmap.results.comparison import Compared, MethodComparison
from bellmap.results.replay import Replay
from bellmap.results.solution import Run
from bellmap.views.html.packing import packed
from bellmap.views.presenters.comparison import method_label

Chart = dict[str, Any]

_POINTS = 150
_MOST_SERIES = 12


def replay_charts(replay: Replay, run: Run | None) -> list[Chart]:
    charts, frames = [], replay.frames
    positions = [frame.position for frame in frames]
    if len(frames) > 1 and frames[0].worth is not None and replay.optimal:
        best = replay.optimal.table.start_value
        series = [
            _series("greedy policy", positions, [frame.worth for frame in frames]),
            _series("optimum", [positions[0], positions[-1]], [best, best]),
        ]
        charts.append(_chart("What the policy is really worth", replay.unit, series))
    elif len(frames) > 1 and run is None:
        values = [frame.table.start_value for frame in frames]
        charts.append(
            _chart("Value of the start", replay.unit, [_series("value", positions, values)])
        )
    if run is not None and run.episodes > 1:
        firsts = np.arange(0, len(run.episode_returns), max(1, len(run.episode_returns) // _POINTS))
        sizes = np.diff(firsts, append=len(run.episode_returns))
        steps = np.cumsum(np.add.reduceat(run.episode_lengths, firsts)) * run.episodes_per_entry
        online = _series(
            f"episode {run.objective.noun}",
            np.minimum(steps, run.steps),
            np.add.reduceat(run.episode_returns, firsts) / sizes,
        )
        charts.append(_chart("While learning, exploration included", "steps", [online]))
    if replay.residuals is not None and np.count_nonzero(replay.residuals[:, 1]) > 1:
        changes = _series("largest change", *replay.residuals.T)
        charts.append(_chart("Convergence", replay.unit or "iteration", [changes], log=True))
    return charts


def comparison_charts(compared: Compared) -> list[Chart]:
    if isinstance(compared, MethodComparison):
        series = [_series(method_label(compared, run), *run.residuals.T) for run in compared.runs]
        return [_chart("Largest change in a value", "iteration", series[:_MOST_SERIES], log=True)]
    rows, x = compared.summary[:_MOST_SERIES], compared.checkpoints
    return [
        _chart(
            f"Mean {compared.measure}, with 95% bands",
            compared.unit,
            [_series(row.entry.label, x, *row.curve) for row in rows],
        ),
        _chart(
            f"Episode {compared.objective.noun} while learning",
            compared.unit,
            [_series(row.entry.label, x, *row.online) for row in rows],
        ),
    ]


def _chart(title: str, unit: str, series: list[dict[str, Any]], log: bool = False) -> Chart:
    return {"title": title, "unit": unit, "series": series, "log": log}


def _series(name: str, x: Any, y: Any, low: Any = None, high: Any = None) -> dict[str, Any]:
    arrays = {"x": x, "y": y, "low": low, "high": high}
    return {"name": name} | {key: packed(array, "f8") for key, array in arrays.items()}
