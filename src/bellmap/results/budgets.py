"""What `solve` returns under budgets, which make the model a constrained MDP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bellmap._util.arrays import Floats
from bellmap.results.solution import Solution

# This is a part of a solution's note, which views repeat in their verdicts.
SETTLES_APART = (
    "runs of this policy can settle in different closed classes of states, so a limit holds only "
    "on average over those, and may be broken for ever in one"
)


@dataclass(frozen=True)
class Budget:
    """A limit on the expected total of a named reward, or on its amount in one stage.

    Attributes:
        name: The reward's name.
        limit: The limit on its total. Under average reward, that is per step or unit of time.
        is_floor: True if the total must be at least the limit, and False if at most.
        price: The shadow price, which is how much better the value gets for each unit by which
            the limit is relaxed.
        stage: The stage whose undiscounted amount is limited, or None for the total.
        amount: What the policy is expected to pay towards the limit. Older files have None.
    """

    name: str
    limit: float
    is_floor: bool = False
    price: float = 0.0
    stage: int | None = None
    amount: float | None = None

    @property
    def sign(self) -> float:
        """The factor, 1 or -1, with which the budget reads: sign x total >= sign x limit."""
        return 1.0 if self.is_floor else -1.0

    @property
    def subject(self) -> str:
        """What is limited and in which direction, as in "cost at most"."""
        return f"{self.name} at least" if self.is_floor else f"{self.name} at most"

    def __str__(self) -> str:
        words = f"{self.subject} {self.limit:,.12g}"
        return words if self.stage is None else f"{words} at stage {self.stage}"


def by_subject(budgets: Sequence[Budget]) -> dict[str, list[Budget]]:
    """Group the budgets that differ only in their stages, under their `subject`."""
    groups: dict[str, list[Budget]] = {}
    for budget in budgets:
        groups.setdefault(budget.subject, []).append(budget)
    return groups


def limits_in_words(budgets: Sequence[Budget], horizon: int | None) -> str:
    """Return a phrase such as "cost at most 90 in each stage and output at least 3 at stage 2"."""
    phrases = []
    for subject, group in by_subject(budgets).items():
        if len(group) == 1:
            phrases.append(str(group[0]))
            continue
        lowest = min(budget.limit for budget in group)
        highest = max(budget.limit for budget in group)
        stages = "each stage" if len(group) == horizon else f"each of {len(group):,} stages"
        if lowest == highest:
            phrases.append(f"{subject} {lowest:,.12g} in {stages}")
        else:
            phrases.append(f"{subject} its limit ({lowest:,.12g} to {highest:,.12g}) in {stages}")
    return " and ".join(phrases)


def by_name(
    budgets: Sequence[Budget], numbers: Sequence[float | None], horizon: int | None
) -> dict[str, Any]:
    """Return a number for each budget by name. Those for stages form a list, with None in gaps."""
    named: dict[str, Any] = {}
    for budget, number in zip(budgets, numbers, strict=True):
        if budget.stage is None:
            named[budget.name] = number
            continue
        if budget.name not in named:
            named[budget.name] = [None] * (horizon or 0)
        named[budget.name][budget.stage] = number
    return named


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BudgetedSolution(Solution):
    """The best policy from the start among those that meet some budgets.

    `solve` returns one if it is given `at_most` or `at_least`. It has all that a `Solution` has,
    and V and Q are what this policy earns. The policy may play at random, so read it with
    `probabilities`: `action` gives only the likeliest action.

    Attributes:
        budgets: The limits, each with its `name`, `limit`, `is_floor`, shadow `price` and the
            policy's `amount`. With `each_stage` there is one for each `stage`.
        gap: A proved bound. No policy within the budgets is better from the start by more.
        known_curve: The `curve`, or a function that computes it.
        known_unlimited_value: The `unlimited_value`, or a function that computes it.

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
    known_unlimited_value: float | Callable[[], float | None] | None = None

    @property
    def shadow_prices(self) -> dict[str, Any]:
        """By name, how much better the value gets for each unit by which a limit is relaxed.

        With `each_stage`, a name has a list with a price for each stage.
        """
        # If a name has both a floor and a ceiling, the higher price comes last and so is kept.
        by_price = sorted(self.budgets, key=lambda budget: budget.price)
        return by_name(by_price, [budget.price for budget in by_price], self.objective.horizon)

    @cached_property
    def curve(self) -> Floats | None:
        """With one budget on a total, the corners of its curve: (limit, best value within it)."""
        if callable(self.known_curve):
            return self.known_curve()
        return self.known_curve

    @cached_property
    def unlimited_value(self) -> float | None:
        """The best value of the start without the budgets, or None if that has no proved answer."""
        if callable(self.known_unlimited_value):
            return self.known_unlimited_value()
        return self.known_unlimited_value
