"""What `sensitivity` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bellmap._util.arrays import Floats
from bellmap.model.labels import Label
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.result import Reportable


class Switch(NamedTuple):
    """A state whose best action changes. `stage` is None unless there is a horizon."""

    state: Label
    before: Label
    after: Label
    stage: int | None
    wording: str


class Change(NamedTuple):
    """A change of the optimal policy, which comes somewhere from `low` to `high`."""

    low: float
    high: float
    n_states: int
    switches: Sequence[Switch]
    """Up to 100, those where today's policy spends most time first."""

    @property
    def at(self) -> float:
        """The middle of the two."""
        return (self.low + self.high) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Reportable):
    """How the optimal policy and its value depend on one parameter."""

    name: str
    objective: Objective
    parameter: str
    changes: Sequence[Change]
    resolution: float
    """A policy that is optimal only over less than this may have been missed."""
    points: Floats
    optimal_values: Floats
    """At each of `points`: what the start is worth."""
    kept_values: Floats
    """The same if today's policy is kept; NaN where that has no value."""
    today: float | None
    """Where today's policy is the optimum, unless the policy was given."""
    holds: tuple[float, float] | None
    """The range over which today's policy is optimal in every state that it visits."""
    path: Path | None = None

    @property
    def breakpoints(self) -> list[float]:
        """The values at which the optimal policy changes, rising."""
        return [change.at for change in self.changes]

    def columns(self) -> Columns:
        """Return a row for each state that changes at each breakpoint."""
        rows = [(change, switch) for change in self.changes for switch in change.switches]
        ends = {
            name: [getattr(change, name) for change, _ in rows] for name in ("at", "low", "high")
        }
        fields = "stage", "state", "before", "after"
        return ends | {
            name: [getattr(switch, name) for _, switch in rows]
            for name in fields[self.objective.horizon is None :]
        }

    def __repr__(self) -> str:
        return (
            f"<Sensitivity of {self.name} to {self.parameter}: {len(self.changes):,} breakpoints>"
        )
