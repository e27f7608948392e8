"""Describing what `learn` and `estimate` return."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis.replay import run_replay
from bellmap.learning.settling import NOT_SETTLED
from bellmap.results.audit import Audit
from bellmap.results.network import NetworkRun
from bellmap.results.replay import Replay
from bellmap.results.run import Run
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import (
    Curves,
    Dims,
    Plot,
    Series,
    TextTable,
    ViewData,
    later_range,
)
from bellmap.views.presenters.value_table import TablePresenter
from bellmap.views.presenters.wording import counted, number, numbers, worth

ONLINE = "While learning, exploration included"
_MOST_SETTINGS = 6
_ROWS, _POINTS, _LONGEST_BAR = 10, 120, 24
_LONG_BLOCK = 0.05


@presents(Run)
class RunPresenter(TablePresenter[Run]):
    """What a learner found, and how its episodes went."""

    def summary(self) -> list[str]:
        run = self.result
        listed = [f", {name} {run.settings[name]}" for name in run.given]
        given = "".join(listed) if len(listed) <= _MOST_SETTINGS else ""
        spent = f"{counted(run.steps, 'step')}, {counted(run.episodes, 'episode')}"
        return [
            f"{run.learner}{given}: {spent}, seed {run.seed}{', interrupted' * run.interrupted}"
        ]

    def verdict(self) -> str:
        if self._is_unsettled:
            so_far = worth(self.objective, number(self.result.start_value))
            return f"{self.result.note}; so far {so_far}, which is not yet the policy's value"
        run, greedy = self.result, self.result.greedy_return
        if greedy is None:
            return f"by its own estimate, {worth(self.objective, number(run.start_value))}"
        unit = "a step" if self.objective.average else "an episode, undiscounted"
        return (
            f"greedy play {'costs' if self.objective.minimize else 'earns'} {greedy} {unit}, "
            f"over {counted(greedy.count, 'fresh episode')}"
        )

    def notes(self) -> list[str]:
        return [self.result.note] if self.result.note and not self._is_unsettled else []

    @property
    def _is_unsettled(self) -> bool:
        return (self.result.note or "").startswith(NOT_SETTLED)

    def tables(self) -> list[TextTable]:
        """Return the mean return of about ten blocks of episodes, of a round size."""
        run = self.result
        if run.episodes == 0:
            return []
        least = -(-run.episodes // _ROWS)
        unit = 10 ** max(0, len(str(least)) - 2)
        size = -(-least // unit) * unit
        # A few episodes that are left over join the last block.
        edges = np.append(np.arange(0, max(run.episodes - size // 2, 1), size), run.episodes)
        means = run.means_between(run.episode_returns, edges)
        floor = min(means.min(), 0)
        lengths = np.round(_LONGEST_BAR * (means - floor) / (means.max() - floor or 1)).astype(int)
        cells: dict[str, Sequence[str]] = {
            "episodes": [f"{first + 1:,}-{last:,}" for first, last in itertools.pairwise(edges)],
            f"mean {self.objective.noun}": numbers(means),
            "": ["▇" * length for length in lengths],
        }
        return [TextTable(ONLINE, cells, [""])]

    def plots(self, kind: str) -> Sequence[Plot]:
        run = self.result
        if kind == "epsilon":
            series = self._by_block(run.epsilons, self._edges(1000))
            return [
                Curves("Exploration", "episode", self._exploration_noun(), [series], "from zero")
            ]
        if kind != "learning" and (kind != "auto" or run.episodes < 2):
            return []
        edges = self._edges(_POINTS)
        size = run.episodes // max(1, len(edges) - 1)
        x_label = f"episode (each point is the mean of {size:,})" if size > 1 else "episode"
        series = self._by_block(run.episode_returns, edges)
        return [self._online(series, x_label)]

    def _online(self, series: Series, x_label: str) -> Curves:
        """After a live run, what greedy play then earned stands beside the curve."""
        lines, greedy = (
            [dataclasses.replace(series, name="while learning")],
            self.result.greedy_return,
        )
        if greedy and len(series.x) and not self.objective.average:
            ends = [series.x[0], series.x[-1]]
            lines.append(Series("greedy play at the end", ends, [greedy.mean] * 2))
        noun = f"episode {self.objective.noun}"
        return Curves(
            ONLINE, x_label, noun, lines, has_key=len(lines) > 1, y_range=later_range(lines)
        )

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        return run_replay(self.result, grade) if animated else super().replay(animated, grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        run, edges = self.result, self._edges(_POINTS)
        spans = run.means_between(run.episode_lengths, edges) * np.diff(edges)
        series, ends = self._by_block(run.episode_returns, edges), np.cumsum(spans)
        # A long block is drawn level: a slope would show a gradual change that did not happen.
        long = np.flatnonzero(spans > _LONG_BLOCK * spans.sum())
        steps = np.insert(ends, long, (ends - spans + 1)[long]).round()
        series = dataclasses.replace(series, x=steps, y=np.insert(series.y, long, series.y[long]))
        return super().curves(replay) + [self._online(series, "steps")] * (run.episodes > 1)

    def about(self) -> dict[str, Any]:
        facts = self._fields("learner seed steps episodes note")
        return super().about() | facts | dict(self.result.settings)

    def document(self) -> dict[str, Any]:
        greedy = self.result.greedy_return
        return (
            super().document()
            | self._fields("learner steps episodes seed interrupted note")
            | {"settings": dict(self.result.settings), "live": greedy is not None}
            | {"greedy_return": greedy and vars(greedy), "audit": None}
        )

    def _edges(self, points: int) -> Ints:
        """Cut the episodes into equal blocks; the last also takes the few that are left over."""
        episodes = self.result.episodes
        size = max(1, episodes // points)
        return np.append(np.arange(0, episodes - size + 1, size), episodes)

    def _by_block(self, history: Floats, edges: Ints) -> Series:
        means = self.result.means_between(history, edges)
        return Series(f"episode {self.objective.noun}", (edges[1:] + edges[:-1]) / 2, means)

    def _exploration_noun(self) -> str:
        settings = self.result.settings
        named = (name for name in ("temperature", "bonus") if name in self.result.given)
        is_epsilon = settings.get("exploration") not in ("softmax", "count-bonus")
        return next(named, "epsilon" if is_epsilon else "share of the spread of Q")


@presents(NetworkRun)
class NetworkRunPresenter(RunPresenter):
    """A run over continuous observations, of which any slice can be drawn."""

    result: NetworkRun

    def states(self, dims: Dims = None) -> ViewData:
        view = super().states()
        places: Any = dims
        return view if dims is None else dataclasses.replace(view, table=self.result.slice(places))
