"""How a result came about, moment by moment, for the report and the animation."""

from collections.abc import Sequence
from dataclasses import dataclass

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.results.value_table import ValueTable


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a solve or of a run."""

    caption: str
    position: float
    """Where it lies on the curves: a sweep, a stage or a number of steps."""
    table: ValueTable
    visits: Ints | None = None
    wrong: Flags | None = None
    worth: float | None = None
    """The exact start value of its policy."""
    onward: Ints | None = None
    """Per state: the next on the policy's likeliest path, or -1."""
    route: Ints | None = None
    """Under a horizon, in place of that: the likeliest path from the start."""
    later: Floats | None = None
    """Under a horizon: the values of the next stage, on which its Q-values rest."""
    regret: Floats | None = None
    """After an audit, per state: what playing its action once gives up."""
    loss: Floats | None = None
    """Likewise: its part of the whole loss."""
    true_worth: Floats | None = None
    """Likewise: what the policy really earns from there; under average reward, a step."""
    following: str | None = None
    """For a solver's unfinished values: the step that its Q-values lead to."""


@dataclass(frozen=True, eq=False)
class Replay:
    """The moments of a result, in order."""

    frames: Sequence[Frame]
    """The last is the result itself."""
    unit: str = ""
    optimal: Frame | None = None
    residuals: Floats | None = None
    """For a solver: rows of (iteration, largest change)."""
    start_values: Floats | None = None
    """For a solver: rows of (iteration or stage, value of the start), for every one of them."""
