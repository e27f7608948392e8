"""What `rules` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bellmap.results.result import Result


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
    """How to read the rules where an action is not available."""

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    def __repr__(self) -> str:
        found = f"{len(self):,}, losing {self.loss:.3g}"
        return f"<Rules for {self.table.name} ({self.objective}): {found}>"
