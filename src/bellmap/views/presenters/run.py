"""The description of what `learn` and `estimate` return.

A run has too many episodes to show singly, so its table and its curves give the means of blocks
of episodes. The `edges` of the blocks are counts of episodes, from 0 to the number in the run.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import require_number
from bellmap.analysis.replay import run_replay
from bellmap.learning.settling import NOT_SETTLED
from bellmap.results.audit import Audit
from bellmap.results.continuous import ContinuousRun
from bellmap.results.features import TileFeatures
from bellmap.results.linear import LinearRun
from bellmap.results.replay import Replay
from bellmap.results.run import Run
from bellmap.views.presenters.arrangement import locate_variable
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import (
    ChartSlice,
    Curves,
    Dims,
    Plot,
    Series,
    StatesView,
    TextTable,
    later_range,
)
from bellmap.views.presenters.value_table import TablePresenter
from bellmap.views.presenters.wording import (
    GIVEN,
    LEARNED,
    aligned_numbers,
    counted,
    number,
    sentences,
    values_noun,
    worth_clause,
)

ONLINE_TITLE = "While learning, exploration included"

# More settings than this would not fit the summary's one line, so then none is listed.
_MOST_SETTINGS = 6
# The table of returns has about this many rows, and bars of up to this many characters, so that
# it shows the trend at a glance.
_TABLE_ROWS = 10
_LONGEST_BAR = 24
# A curve of returns has about this many points: fewer would hide changes, and more would be noisy.
_RETURN_POINTS = 120
# Exploration follows a schedule and has no noise to average away, so its curve can have more.
_EXPLORATION_POINTS = 1000
# A block that takes more than this share of all steps is wide enough for its slope to mislead.
_LONG_BLOCK_SHARE = 0.05
# A longer list of dimensions would push the returns off the screen.
_MOST_LISTED_DIMENSIONS = 16


class RunPresenter(TablePresenter[Run]):
    """Describes what a learner found, and how its episodes went."""

    def summary(self) -> list[str]:
        """Name the learner with the settings that the user gave, the run's length and its seed."""
        run = self.result
        learner = run.learner
        if len(run.given) <= _MOST_SETTINGS:
            for name in run.given:
                learner += f", {name} {run.settings[name]}"
        steps = counted(run.steps, "step")
        episodes = counted(run.episodes, "episode")
        line = f"{learner}: {steps}, {episodes}, seed {run.seed}"
        if run.interrupted:
            line += ", interrupted"
        return [line]

    def verdict(self) -> str:
        """Say what greedy play earned after a live run, or else what the learner believes."""
        run = self.result
        value = number(run.start_value)
        if self._is_unsettled:
            estimate = f"the estimate so far is {value}, which is not yet the policy's value"
            return sentences(run.note, estimate)
        if run.is_estimate:
            return worth_clause(f"by this estimate, {GIVEN}", self.objective, value)
        greedy_return = run.greedy_return
        if greedy_return is None:
            return sentences(
                f"audit {LEARNED} before you rely on it",
                worth_clause("by its own estimate, it", self.objective, value),
                "a learner's estimate can be far from the truth",
            )
        verb = "costs" if self.objective.minimize else "earns"
        unit = "a step" if self.objective.average else "an episode, undiscounted"
        episodes = counted(greedy_return.count, "fresh episode")
        return sentences(
            f"{LEARNED} {verb} {greedy_return} {unit}",
            f"that is the mean of greedy play, with no exploring, over {episodes}",
            "it does not show how much better a policy could be",
        )

    def notes(self) -> list[str]:
        # The verdict already gives the note of an unsettled run.
        if self.result.note and not self._is_unsettled:
            return [self.result.note]
        return []

    @property
    def _is_unsettled(self) -> bool:
        """Whether the estimates were still moving when the run stopped."""
        note = self.result.note
        return note is not None and note.startswith(NOT_SETTLED)

    @property
    def _has_learning_curve(self) -> bool:
        """Whether the returns are worth drawing unasked."""
        return self.result.episodes > 1 and not self.result.is_estimate

    def states(self, dims: Dims = None) -> StatesView:
        view = super().states(dims)
        if not self.result.is_estimate:
            return view
        return dataclasses.replace(
            view, title=f"Estimated {values_noun(self.table)}", is_estimate=True
        )

    def tables(self) -> list[TextTable]:
        """Return the mean return of about ten blocks of episodes, each with a bar."""
        run = self.result
        # An estimate's policy never changes, so its returns have no trend.
        if run.episodes == 0 or run.is_estimate:
            return []
        edges = _round_edges(run.episodes)
        means = run.means_between(run.episode_returns, edges)
        cells: dict[str, Sequence[str]] = {
            "episodes": [f"{first + 1:,}-{last:,}" for first, last in itertools.pairwise(edges)],
            f"mean {self.objective.noun}": aligned_numbers(means),
            "": _bars(means),
        }
        return [TextTable(ONLINE_TITLE, cells, text_columns=[""])]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the exploration, or the returns while learning, against episodes."""
        run = self.result
        if kind == "epsilon":
            edges = _equal_edges(run.episodes, _EXPLORATION_POINTS)
            series = self._block_means(run.epsilons, edges)
            y_label = self._exploration_noun()
            return [Curves("Exploration", "episode", y_label, [series], scale="from zero")]

        shows_returns = kind == "learning" or (kind == "auto" and self._has_learning_curve)
        if not shows_returns:
            return []
        edges = _equal_edges(run.episodes, _RETURN_POINTS)
        block_size = run.episodes // max(1, len(edges) - 1)
        x_label = "episode"
        if block_size > 1:
            x_label += f" (each point is the mean of {block_size:,})"
        returns = self._block_means(run.episode_returns, edges)
        return [self._online_curves(returns, x_label)]

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        if animated:
            return run_replay(self.result, grade)
        return super().replay(animated, grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        curves = super().curves(replay)
        if self._has_learning_curve:
            curves.append(self._online_curves(self._returns_by_step(), "steps"))
        return curves

    def about(self) -> dict[str, Any]:
        facts = super().about()
        facts |= self._result_facts("learner", "seed", "steps", "episodes", "note")
        facts.update(self.result.settings)
        return facts

    def document(self) -> dict[str, Any]:
        greedy_return = self.result.greedy_return
        document = super().document()
        document |= self._result_facts(
            "learner", "steps", "episodes", "seed", "interrupted", "note"
        )
        document["settings"] = dict(self.result.settings)
        document["live"] = greedy_return is not None
        document["greedy_return"] = None if greedy_return is None else vars(greedy_return)
        # The presenter of an audit fills this in.
        document["audit"] = None
        return document

    def _online_curves(self, returns: Series, x_label: str) -> Curves:
        """Plot the returns while learning, and after a live run, what greedy play then earned."""
        lines = [dataclasses.replace(returns, name="while learning")]
        greedy_return = self.result.greedy_return
        if greedy_return and len(returns.x) and not self.objective.average:
            ends = [returns.x[0], returns.x[-1]]
            level = [greedy_return.mean, greedy_return.mean]
            lines.append(Series("greedy play at the end", ends, level))
        return Curves(
            title=ONLINE_TITLE,
            x_label=x_label,
            y_label=f"episode {self.objective.noun}",
            series=lines,
            has_legend=len(lines) > 1,
            y_range=later_range(lines),
        )

    def _block_means(self, history: Floats, edges: Ints) -> Series:
        """Return the mean of a history in each block, against the block's middle episode."""
        middles = (edges[1:] + edges[:-1]) / 2
        means = self.result.means_between(history, edges)
        return Series(f"episode {self.objective.noun}", middles, means)

    def _returns_by_step(self) -> Series:
        """Return each block's mean return against steps, which a page's timeline counts."""
        run = self.result
        edges = _equal_edges(run.episodes, _RETURN_POINTS)
        returns = self._block_means(run.episode_returns, edges)
        block_steps = run.means_between(run.episode_lengths, edges) * np.diff(edges)
        last_steps = np.cumsum(block_steps)
        first_steps = last_steps - block_steps + 1

        # A long block gets a second point at its first step, so that it is drawn level. A slope
        # would show a gradual change that did not happen.
        long_blocks = np.flatnonzero(block_steps > _LONG_BLOCK_SHARE * block_steps.sum())
        steps = np.insert(last_steps, long_blocks, first_steps[long_blocks]).round()
        means = np.insert(returns.y, long_blocks, returns.y[long_blocks])
        return dataclasses.replace(returns, x=steps, y=means)

    def _exploration_noun(self) -> str:
        """Name what `run.epsilons` holds, which depends on how the learner explored."""
        run = self.result
        for name in ("temperature", "bonus"):
            if name in run.given:
                return name
        if run.settings.get("exploration") in ("softmax", "count-bonus"):
            return "share of the spread of Q"
        return "epsilon"


@presents(ContinuousRun)
class ContinuousRunPresenter(RunPresenter):
    """Describes a run over continuous observations, of which any slice can be drawn."""

    result: ContinuousRun

    def summary(self) -> list[str]:
        lines = super().summary()
        run = self.result
        if isinstance(run, LinearRun):
            lines.append(_describe_features(run))
        return lines

    def states(self, dims: Dims = None) -> StatesView:
        return self.states_in(ChartSlice(dims))

    def states_in(self, section: ChartSlice) -> StatesView:
        """Work out the slice that is asked for. Its other dimensions are held at their medians."""
        view = dataclasses.replace(super().states(), is_slice=True)
        if section.dims is None and not section.at:
            return view
        variables = self.table.space.variables
        _, point, _ = self.result.extent.tolist()
        held_dims = []
        for key, value in (section.at or {}).items():
            dim = locate_variable(variables, key)
            point[dim] = require_number(f"at[{key!r}]", value)
            held_dims.append(dim)
        if section.dims is None:
            dims = [dim for dim in range(len(variables)) if dim not in held_dims][-2:]
        else:
            dims = [locate_variable(variables, key) for key in section.dims]
        return dataclasses.replace(view, table=self.result.slice(dims, point))

    def tables(self) -> list[TextTable]:
        """Return where the later observations lay, and then the returns."""
        variables = self.table.space.variables
        if len(variables) > _MOST_LISTED_DIMENSIONS:
            return super().tables()
        cells: dict[str, Sequence[str]] = {"dimension": [variable.name for variable in variables]}
        for header, row in zip(("1%", "median", "99%"), self.result.extent.tolist(), strict=True):
            cells[header] = [number(value, 3) for value in row]
        footer = "Plot the values or the policy to see them over any two dimensions."
        observations = TextTable(
            "Observations, late in learning",
            cells,
            text_columns=["dimension"],
            footer=footer if len(variables) > 2 else "",
        )
        return [observations, *super().tables()]


def _describe_features(run: LinearRun) -> str:
    """Say what the values of a run are linear in."""
    assert run.weights is not None
    if not isinstance(run.features, TileFeatures):
        return f"features: {len(run.weights):,}, from the function {run.features.name}"
    tilings = counted(len(run.features.tilings.offsets), "tiling")
    # One row of the weights stands for all the tiles that were never met.
    return f"features: {counted(len(run.weights) - 1, 'tile')} visited, in {tilings}"


def _equal_edges(n_episodes: int, n_blocks: int) -> Ints:
    """Cut the episodes into about `n_blocks` equal blocks. The last also takes the remainder."""
    size = max(1, n_episodes // n_blocks)
    firsts = np.arange(0, n_episodes - size + 1, size)
    return np.append(firsts, n_episodes)


def _round_edges(n_episodes: int) -> Ints:
    """Cut the episodes into a block for each row of the table, of a round size such as 1,200."""
    least_size = _divide_up(n_episodes, _TABLE_ROWS)
    # The size is rounded up to two significant digits.
    unit = 10 ** max(0, len(str(least_size)) - 2)
    size = _divide_up(least_size, unit) * unit
    # A remainder of up to half a block joins the last block.
    firsts = np.arange(0, max(n_episodes - size // 2, 1), size)
    return np.append(firsts, n_episodes)


def _divide_up(count: int, divisor: int) -> int:
    return (count + divisor - 1) // divisor


def _bars(means: Floats) -> list[str]:
    """Draw a bar for each mean, from 0, or from the lowest mean if that is negative."""
    baseline = min(means.min(), 0)
    height = means.max() - baseline
    if height == 0:
        height = 1
    lengths = np.round(_LONGEST_BAR * (means - baseline) / height).astype(int)
    return ["▇" * length for length in lengths]
