"""The parts that a result is described in, and that every view knows how to draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.model.mdp import MDP
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable


@dataclass(frozen=True)
class TextTable:
    """Cells of text, by column. Those not in `text_columns` are numbers, set flush right."""

    title: str
    cells: dict[str, Sequence[str]]
    text_columns: Sequence[str] = ()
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
class Curves:
    """Lines on shared axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    scale: Literal["linear", "from zero", "log", "log-log", "log with zero"] = "linear"
    has_key: bool = False
    """Whether the lines need naming."""
    y_range: tuple[float, float] | None = None
    """The part of the axis to show, where early values would dwarf the rest."""
    marks: Sequence[float] = ()
    """Places on the x axis to rule."""


def later_range(series: Sequence[Series]) -> tuple[float, float] | None:
    """Return a range that holds all but the first tenth of some lines, if that tenth dwarfs it."""
    x, y = (np.concatenate([[], *(getattr(line, axis) for line in series)]) for axis in "xy")
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if len(later := y[x >= 0.1 * x.max(initial=0)]) < 2:
        return None
    room = max(float(np.ptp(later)), 0.25 * float(np.abs(later).max()))
    low, high = max(y.min(), later.min() - room), min(y.max(), later.max() + room)
    margin = 0.05 * (high - low)
    return (low - margin, high + margin) if room and np.ptp(y) > 2 * (high - low) else None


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


@dataclass(frozen=True)
class Ranges:
    """Some named estimates, each with the ends of its interval."""

    title: str
    names: Sequence[str]
    ranges: Sequence[tuple[float, float, float]]
    """The estimate, the low end and the high end."""
    has_zero: bool = False
    """Whether to rule 0, as for a gain."""


Plot = Curves | Heatmap | Bars | Shares | Ranges | Lines | Sketch
# The two variables, by position or by name, that give a chart's rows and columns.
Dims = Sequence[int | str] | None


@dataclass(frozen=True)
class Section:
    """Which of the states to draw, where they have more than two variables."""

    dims: Dims = None
    at: Mapping[int | str, Any] | None = None
    """The values at which to hold others."""


@dataclass(frozen=True, eq=False)
class ViewData:
    """Values and a policy to draw over their states. `arrangement.py` says where each goes."""

    table: ValueTable
    title: str
    """What the values are."""
    learned: bool = False
    """Whether they are a learner's beliefs, and not true values."""
    lists_q: bool = False
    """Whether the Q-values are worth printing unasked."""
    wrong: Flags | None = None
    """After an audit: the reachable states that choose a worse action."""
    optimal: "ViewData | None" = None
    faults: Callable[[], dict[int, str]] | None = None
    """Under a horizon: says, by wrong state, what goes wrong at its worst stage."""
    occupancy: Callable[[], Occupancy | None] = field(default_factory=lambda: lambda: None)
    """Says where the policy spends its time, which takes about as long as a solve."""
    is_aside: bool = False
    """Whether the tables matter more. They then come first, and the terminal draws only a map."""
    colours_shares: bool = False
    """Whether a figure colours the states by their share of the time, unless asked otherwise."""
    remark: str = ""
    """What to know when a state's sums are set beside its action."""

    @property
    def policy_title(self) -> str:
        """What the actions are."""
        what = "Policy" if self.table.weights is None else "Likeliest action"
        return what + " at the first stage" * (self.table.stages is not None)
