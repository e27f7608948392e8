"""The parts that a result is described in, and that every view knows how to draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.wording import stage_phrase

# The first tenth of a learning curve often lies far from the rest, and may be cut off.
_EARLY_SHARE = 0.1
# The later values get at least this share of their size on each side, so that their noise does
# not fill the axis.
_LEAST_ROOM = 0.25
# Cutting hides data, so it is done only if it magnifies the rest by more than this factor.
_LEAST_MAGNIFICATION = 2
# This share of the range is added at each end, so that no line runs along the frame.
_AXIS_MARGIN = 0.05


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are already written as text."""

    title: str
    cells: dict[str, Sequence[str]]
    """The cells of each column, under its header."""
    text_columns: Sequence[str] = ()
    """The headers of the columns that are set flush left. The others hold numbers."""
    footer: str = ""
    shown: int | None = None
    """The most rows to print, if the first are those that matter. A page has them all."""


@dataclass(frozen=True, eq=False)
class Series:
    """One line, with the ends of its band if it has one."""

    name: str
    x: Any
    y: Any
    low: Floats | None = None
    high: Floats | None = None


@dataclass(frozen=True)
class Marker:
    """The place on an x axis that the user chose, with its name."""

    x: float
    name: str


@dataclass(frozen=True)
class Curves:
    """Lines on shared axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    scale: Literal["linear", "from zero", "log", "log-log", "log with zero"] = "linear"
    has_legend: bool = False
    """Whether a legend names the lines."""
    y_range: tuple[float, float] | None = None
    """The part of the y axis to show, where early values would dwarf the rest."""
    marks: Sequence[float] = ()
    """The places on the x axis at which to draw a vertical line."""
    marker: Marker | None = None


def later_range(series: Sequence[Series]) -> tuple[float, float] | None:
    """Return a range for the y axis that cuts off the lines' early values, if they dwarf the rest.

    The result is None if the whole of the lines should be shown.
    """
    # The empty list lets there be no lines at all.
    x = np.concatenate([[], *(line.x for line in series)])
    y = np.concatenate([[], *(line.y for line in series)])
    is_finite = np.isfinite(y)
    x = x[is_finite]
    y = y[is_finite]

    later = y[x >= _EARLY_SHARE * x.max(initial=0)]
    if len(later) < 2:
        return None
    room = max(float(np.ptp(later)), _LEAST_ROOM * float(np.abs(later).max()))
    low = max(y.min(), later.min() - room)
    high = min(y.max(), later.max() + room)
    if room == 0 or np.ptp(y) <= _LEAST_MAGNIFICATION * (high - low):
        return None
    margin = _AXIS_MARGIN * (high - low)
    return low - margin, high + margin


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A number for each of two settings' values, with NaN where there is none."""

    title: str
    axes: dict[str, Sequence[str]]
    """The labels of the rows, from the bottom, and then of the columns, under their names."""
    values: Floats
    value_name: str
    lower_is_better: bool


@dataclass(frozen=True)
class Bars:
    """A labelled bar for each line of the curves beside it."""

    title: str
    unit: str
    names: Sequence[str]
    lengths: Sequence[float]
    labels: Sequence[str]
    """The text to write beside each bar."""


@dataclass(frozen=True)
class Shares:
    """A named bar for each of some parts of a whole."""

    title: str
    names: Sequence[str]
    shares: Sequence[float]


@dataclass(frozen=True)
class Lines:
    """Some lines of text."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True, eq=False)
class Sketch:
    """A model before it is solved: on its map, as a graph, or as the pattern of its transitions."""

    mdp: MDP
    stage: int | None = None
    """Of a model that varies by stage, the one to draw, if the user chose it."""


@dataclass(frozen=True)
class Ranges:
    """Some named estimates, each with the ends of its interval."""

    title: str
    names: Sequence[str]
    ranges: Sequence[tuple[float, float, float]]
    """The estimate, the low end and the high end."""
    has_zero: bool = False
    """Whether to draw a line at 0, as for a gain."""


Plot = Curves | Heatmap | Bars | Shares | Ranges | Lines | Sketch
# The two variables, by position or by name, that give a chart's rows and columns.
Dims = Sequence[int | str] | None


@dataclass(frozen=True)
class ChartSlice:
    """Which of the states to draw, where they have more than two variables."""

    dims: Dims = None
    at: Mapping[int | str, Any] | None = None
    """The values at which to hold other variables, by their position or name."""

    def split_stage(self, space: Space) -> "tuple[int | None, ChartSlice]":
        """Return any stage that `at` gives, and the rest. A variable of that name comes first."""
        if not self.at or "stage" not in self.at or "stage" in (space.variable_names or ()):
            return None, self
        others = dict(self.at)
        stage = others.pop("stage")
        return stage, ChartSlice(self.dims, others)


def _no_occupancy() -> None:
    """Stand in where a view does not show where the policy spends its time."""
    return


@dataclass(frozen=True, eq=False)
class StatesView:
    """Values and a policy to draw over their states. `arrangement.py` says where each goes."""

    table: ValueTable
    title: str
    """The title of a drawing of the values, such as "Optimal values"."""
    learned: bool = False
    """Whether they are a learner's beliefs, and not true values."""
    lists_q: bool = False
    """Whether the Q-values are worth printing unasked."""
    wrong: Flags | None = None
    """After an audit: the reachable states that choose a worse action."""
    wrong_meaning: str = "a worse action"
    """What a legend says of those states."""
    optimal: "StatesView | None" = None
    """After an audit: the optimal values and policy. For an estimate: the true values."""
    is_estimate: bool = False
    """Whether the values estimate those of a given policy, so that there is no action to show."""
    faults: Callable[[], dict[int, str]] | None = None
    """After an audit under a horizon: returns what each wrong state does at its worst stage."""
    stage_regret: Floats | None = None
    """After such an audit: the regret, as stages x states."""
    occupancy: Callable[[], Occupancy | None] = _no_occupancy
    """Returns where the policy spends its time. A call can take about as long as a solve."""
    is_aside: bool = False
    """Whether the tables matter more. They then come first, and the terminal draws only a map."""
    is_slice: bool = False
    """Whether the states only sample continuous ones. The terminal then lists none unasked."""
    colours_shares: bool = False
    """Whether a figure colours the states by their share of the time, unless asked otherwise."""
    remark: str = ""
    """A caution for a page to show where it adds up a state's Q-values beside its action."""
    when: str = ""
    """If `table` is one stage of a plan, the phrase that says which, such as "at stage 3"."""

    @property
    def is_bandit(self) -> bool:
        """Whether one choice is all that there is, so that its Q-values are what to show."""
        table = self.table
        has_one_choice = np.count_nonzero(~table.space.terminal) == 1 and table.space.n_pairs > 1
        return bool(has_one_choice and table.objective.gamma == 0)

    @property
    def optimal_name(self) -> str:
        """The word for the values in `optimal`."""
        return "true" if self.is_estimate else "optimal"

    @property
    def policy_title(self) -> str:
        """The title of a drawing of the actions."""
        title = "Policy" if self.table.weights is None else "Likeliest action"
        if self.when:
            title += f" {self.when}"
        elif self.table.stages is not None:
            title += f" {stage_phrase(self.table)}"
        return title
