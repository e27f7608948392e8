"""What `solve` returns under budgets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bellmap._util.arrays import Floats
from bellmap.results.solution import Solution


@dataclass(frozen=True)
class Budget:
    """A limit on the expected total of a named reward."""

    name: str
    limit: float
    is_floor: bool = False
    """Whether the total must be at least the limit, and not at most."""
    price: float = 0.0
    """The shadow price: how much better the value gets for each unit that the limit gives way."""

    @property
    def sign(self) -> float:
        """The factor that makes more of the total easier to allow."""
        return 1.0 if self.is_floor else -1.0

    def __str__(self) -> str:
        return f"{self.name} at {'least' if self.is_floor else 'most'} {self.limit:,.12g}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BudgetedSolution(Solution):
    """The best policy from the start within budgets. V and Q are what that policy earns."""

    budgets: Sequence[Budget]
    gap: float
    """Proved: no policy within the budgets is better from the start by more than this."""
    known_curve: Floats | Callable[[], Floats | None] | None = None

    @property
    def shadow_prices(self) -> dict[str, float]:
        """By name: how much better the value gets for each unit that the limit gives way."""
        return {each.name: each.price for each in sorted(self.budgets, key=lambda b: b.price)}

    @cached_property
    def curve(self) -> Floats | None:
        """With one budget: rows of a limit and the best value within it, with lines between."""
        return self.known_curve() if callable(self.known_curve) else self.known_curve
