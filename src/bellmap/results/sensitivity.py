"""What `sensitivity` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bellmap._util.arrays import Floats
from bellmap.model.labels import Label
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.result import Reportable


class Switch(NamedTuple):
    """A state whose best action changes as the parameter rises.

    Attributes:
        state: The state.
        before: Its best action below the breakpoint.
        after: Its best action above the breakpoint.
        stage: Under a horizon, the stage at which the action changes, and otherwise None.
        wording: The switch as text, as in "young: fell to wait".
    """

    state: Label
    before: Label
    after: Label
    stage: int | None
    wording: str


class Change(NamedTuple):
    """A change of the optimal policy, at a value of the parameter that lies between two bounds.

    Attributes:
        low: A value just below the change.
        high: A value just above the change.
        n_states: In how many states the best action changes.
        switches: Up to 100 of those states, first those where the kept policy spends most time.
    """

    low: float
    high: float
    n_states: int
    switches: Sequence[Switch]

    @property
    def at(self) -> float:
        """The breakpoint, taken as halfway between `low` and `high`."""
        return (self.low + self.high) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Reportable):
    """How the optimal policy and its value depend on one parameter. `sensitivity` returns one.

    The *kept policy* is the given policy, or else the advised one, which is optimal at `today`.

    Attributes:
        name: The model's name.
        objective: The model's objective.
        parameter: The name of the parameter that was varied.
        changes: A `Change` for each breakpoint, with its `low`, `high` and `switches`.
        resolution: A policy that is optimal only over a narrower range may have been missed.
        points: The values of the parameter at which the next two arrays are given.
        optimal_values: At each of `points`, the optimal value of the start.
        kept_values: At each of `points`, the value of the start under the kept policy. It is
            NaN where that policy has no value.
        today: The parameter's present value, or None if a policy was given.
        holds: The range over which the kept policy is optimal in every state that it visits, if
            there is one.
        path: The file that the model was read from, which no output may replace. It is not saved.
        is_given: Whether the user gave the policy. It is None in older files.
        chosen: The parameter's present value, even if a policy was given. It is None if the model
            has none.
        weight: If the parameter is the weight of a named reward, the model's own weight of it.
        switch_names: For the `wording` of each switch, its place and its two actions, so that
            reports can tell it in either direction.

    Example:
        >>> import bellmap as bm
        >>> varied = bm.sensitivity(bm.load("forest"), gamma=(0.1, 0.9))
        >>> [round(gamma, 2) for gamma in varied.breakpoints]
        [0.23]
        >>> switch = varied.changes[0].switches[0]
        >>> switch.state, switch.before, switch.after
        (1, 'cut', 'wait')
    """

    name: str
    objective: Objective
    parameter: str
    changes: Sequence[Change]
    resolution: float
    points: Floats
    optimal_values: Floats
    kept_values: Floats
    today: float | None
    holds: tuple[float, float] | None
    path: Path | None = None
    is_given: bool | None = None
    chosen: float | None = None
    weight: float | None = None
    switch_names: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)

    @property
    def breakpoints(self) -> list[float]:
        """The values of the parameter at which the optimal policy changes, in rising order."""
        return [change.at for change in self.changes]

    def columns(self) -> Columns:
        """Give a row for each switch at each breakpoint, as the table that `save` exports.

        Returns:
            A dictionary from headings to lists. `at`, `low` and `high` place the breakpoint, and
            `state`, `before` and `after` give the switch. Under a horizon there is also `stage`.

        Example:
            >>> import bellmap as bm
            >>> columns = bm.sensitivity(bm.load("forest"), gamma=(0.1, 0.9)).columns()
            >>> columns["state"], columns["before"], columns["after"]
            ([1], ['cut'], ['wait'])
        """
        # Both lists have an item for each row, so a change repeats for each of its switches.
        changes = []
        switches = []
        for change in self.changes:
            for switch in change.switches:
                changes.append(change)
                switches.append(switch)

        columns: Columns = {}
        columns["at"] = [change.at for change in changes]
        columns["low"] = [change.low for change in changes]
        columns["high"] = [change.high for change in changes]
        if self.objective.horizon is not None:
            columns["stage"] = [switch.stage for switch in switches]
        columns["state"] = [switch.state for switch in switches]
        columns["before"] = [switch.before for switch in switches]
        columns["after"] = [switch.after for switch in switches]
        return columns

    def __repr__(self) -> str:
        return (
            f"<Sensitivity of {self.name} to {self.parameter}: {len(self.changes):,} breakpoints>"
        )
