"""What `solve` returns under budgets, which make the model a constrained MDP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bellmap._util.arrays import Floats
from bellmap.results.solution import Solution


@dataclass(frozen=True)
class Budget:
    """A limit on the expected total of a named reward.

    Attributes:
        name: The reward's name.
        limit: The limit on its total.
        is_floor: True if the total must be at least the limit, and False if at most.
        price: The shadow price, which is how much better the value gets for each unit by which
            the limit is relaxed.
    """

    name: str
    limit: float
    is_floor: bool = False
    price: float = 0.0

    @property
    def sign(self) -> float:
        """The factor, 1 or -1, with which the budget reads: sign x total >= sign x limit."""
        return 1.0 if self.is_floor else -1.0

    def __str__(self) -> str:
        relation = "at least" if self.is_floor else "at most"
        return f"{self.name} {relation} {self.limit:,.12g}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BudgetedSolution(Solution):
    """The best policy from the start among those that meet some budgets.

    `solve` returns one if it is given `at_most` or `at_least`. It has all that a `Solution` has,
    and V and Q are what this policy earns. The policy may play at random, so read it with
    `probabilities`: `action` gives only the likeliest action.

    Attributes:
        budgets: The limits, each with its `name`, `limit`, `is_floor` and shadow `price`.
        gap: A proved bound. No policy within the budgets is better from the start by more.
        known_curve: The `curve`, or a function that computes it.

    Example:
        >>> import bellmap as bm
        >>> pay = {"slow": {"profit": 1, "fuel": 0}, "fast": {"profit": 3, "fuel": 1}}
        >>> trip = bm.from_function(
        ...     "home", ["slow", "fast"], lambda state, speed: [(1, "away", pay[speed])],
        ...     terminal=["away"], reward="profit", gamma=1,
        ... )
        >>> best = bm.solve(trip, at_most={"fuel": 0.25})
        >>> round(best.start_value, 2), round(best.probabilities("home")["fast"], 2)
        (1.5, 0.25)
        >>> round(best.shadow_prices["fuel"], 2)
        2.0
    """

    budgets: Sequence[Budget]
    gap: float
    known_curve: Floats | Callable[[], Floats | None] | None = None

    @property
    def shadow_prices(self) -> dict[str, float]:
        """By name, how much better the value gets for each unit by which a limit is relaxed."""
        # If a name has both a floor and a ceiling, the higher price comes last and so is kept.
        by_price = sorted(self.budgets, key=lambda budget: budget.price)
        return {budget.name: budget.price for budget in by_price}

    @cached_property
    def curve(self) -> Floats | None:
        """With one budget, rows of (limit, best value within it), to be joined by lines."""
        if callable(self.known_curve):
            return self.known_curve()
        return self.known_curve
