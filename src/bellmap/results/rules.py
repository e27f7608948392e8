"""What `rules` returns."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bellmap._util.arrays import Flags
from bellmap.model.labels import Label
from bellmap.results.columns import Columns, table_columns
from bellmap.results.result import Result
from bellmap.results.value_table import ValueTable


class Rule(NamedTuple):
    """One line of a decision list."""

    condition: str
    action: str
    share: float
    """Of the steps, which this rule decides."""

    def __str__(self) -> str:
        return f"{self.condition}: {self.action}"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result):
    """A policy as a decision list: the first rule that fits is played. Its values are exact."""

    rules: Sequence[Rule]
    loss: float
    """What it gives up against the optimum, from the start."""
    optimal_value: float
    is_proved: bool
    """Whether both values are proved closely enough to compare."""
    remarks: Sequence[str] = ()
    """How to read the rules where an action is not available, and where they fall short."""
    optimal_pairs: Flags | None = None
    """Per pair: whether the optimum could play it, at the first stage."""
    poor_unreached: int = 0
    """In how many states the rules make a mistake that never comes up from the start."""

    @property
    def _with_optimal_ties(self) -> ValueTable:
        if self.optimal_pairs is None:
            return self.table
        return dataclasses.replace(self.table, is_best=self.optimal_pairs)

    def best_actions(self, state: Label) -> list[Label]:
        """Return every optimal action in `state`, whether or not the rules play one of them."""
        return self._with_optimal_ties.best_actions(state)

    def columns(self) -> Columns:
        """Return what the rules play and earn in each state, beside the optimal actions."""
        return table_columns(self._with_optimal_ties, self.occupancy)

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    def __repr__(self) -> str:
        found = f"{len(self):,}, losing {self.loss:.3g}"
        return f"<Rules for {self.table.name} ({self.objective}): {found}>"
