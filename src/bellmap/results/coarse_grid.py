"""How far a solution moves when its continuous variables are given half as many points."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CoarseGrid:
    """The same problem on every second point of each `Grid`, and its last.

    This shows the size of the grid's error, but does not bound it.

    Attributes:
        start_value: The value of the start there, or None if there is no answer.
        move: How far that is from the solution's own.
        largest_move: The most that the value of any shared state moves. It is None under budgets,
            which optimise only from the start.
        totals: The total of each named reward there.
        note: Why there is no answer, or what the comparison leaves out.
    """

    start_value: float | None = None
    move: float | None = None
    largest_move: float | None = None
    totals: Mapping[str, float] = field(default_factory=dict)
    note: str | None = None
