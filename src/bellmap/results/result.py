"""What results have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bellmap._util.arrays import Floats
from bellmap._util.notebook import in_notebook
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns, as_frame, table_columns
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    import pandas


class Reportable(ABC):
    """Anything that has a presenter in `bellmap.views`, and so can be shown and saved."""

    @abstractmethod
    def columns(self) -> Columns:
        """Return the table that `save` exports, by column."""

    def to_frame(self) -> "pandas.DataFrame":
        """Return that table as a DataFrame."""
        return as_frame(self.columns())

    def _repr_html_(self) -> Any:
        return in_notebook(self)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Reportable):
    """A value table, with its most used parts brought to the surface."""

    table: ValueTable
    known_occupancy: Occupancy | Callable[[ValueTable], Occupancy | None] | None = field(
        default=None, kw_only=True
    )
    """It may be a function of the table, so that it costs nothing until it is wanted."""

    known_totals: Mapping[str, float] | Callable[[ValueTable], dict[str, float]] | None = field(
        default=None, kw_only=True
    )

    @cached_property
    def totals(self) -> dict[str, float]:
        """The policy's expected total of each named reward from the start, discounted as V is."""
        known = self.known_totals
        return known(self.table) if callable(known) else dict(known or {})

    @cached_property
    def occupancy(self) -> Occupancy | None:
        """Where the policy spends its time; None without a model, or past 500,000 states."""
        known = self.known_occupancy
        return known(self.table) if callable(known) else known

    @property
    def states(self) -> Labels:
        """Every state, in the order of all arrays."""
        return self.table.space.states

    @property
    def actions(self) -> Labels:
        """Every action that some state has."""
        return self.table.space.actions

    @property
    def objective(self) -> Objective:
        """What the values are of."""
        return self.table.objective

    @property
    def V(self) -> Floats:
        """Each state's value, in the order of `states`."""
        return self.table.V

    @property
    def Q(self) -> Floats:
        """States x actions. An action that a state lacks is infinitely bad; terminal rows are 0."""
        return self.table.Q

    @property
    def policy(self) -> dict[Label, Label]:
        """Each state's action, with None for terminal states."""
        return self.table.policy

    @property
    def start_value(self) -> float:
        """The mean value, or under average reward the mean gain, over the start distribution."""
        return self.table.start_value

    def value(self, state: Label, stage: int = 0) -> float:
        """Return the value of `state`; under a horizon, after `stage` decisions."""
        return self.table.value(state, stage)

    def q_value(self, state: Label, action: Label) -> float:
        """Return the value of playing `action` in `state`."""
        return self.table.q_value(state, action)

    def action(self, state: Label, stage: int = 0) -> Label:
        """Return the action to play in `state`, or None if it is terminal."""
        return self.table.action(state, stage)

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Return the chance of each action that the policy can play in `state`."""
        return self.table.probabilities(state, stage)

    def best_actions(self, state: Label) -> list[Label]:
        """Return every action that ties for best in `state`."""
        return self.table.best_actions(state)

    def columns(self) -> Columns:
        """Return each state's action, value, tied actions, Q-values and share of time, by name."""
        return table_columns(self.table, self.occupancy)
