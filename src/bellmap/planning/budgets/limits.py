"""Reading the budgets that a user asks for, and refusing those that cannot be met."""

import decimal
from collections.abc import Mapping, Sequence

from bellmap._util.errors import BellmapError, BudgetError, require_number
from bellmap.model.mdp import MDP
from bellmap.model.weights import require_name
from bellmap.planning.budgets.endless import can_pay_for_ever
from bellmap.planning.problem import Problem
from bellmap.results.budgets import Budget

Limits = Mapping[str, float] | None


def budgets_of(mdp: MDP, at_most: Limits, at_least: Limits) -> list[Budget]:
    """Validate the arguments of `solve`."""
    if mdp.objective.average:
        raise BellmapError("a budget needs a gamma or a horizon; it cannot go with average reward")
    found = []
    for option, given in {"at_most": at_most or {}, "at_least": at_least or {}}.items():
        if not isinstance(given, Mapping):
            raise BellmapError(f'{option} maps rewards to limits, as {{"cost": 90_000}}')
        for name, limit in given.items():
            number = require_number(f"the limit on {name}", limit)
            found.append(Budget(require_name(name, mdp.rewards), number, option == "at_least"))
    return found


def endless(mdp: MDP, budgets: Sequence[Budget]) -> BudgetError:
    """Return the refusal of a start from which every policy risks a loop that loses for ever."""
    wanted = " and ".join(map(str, budgets))
    error = BudgetError(
        f"no policy with a finite total {mdp.objective.noun} keeps {wanted}, or any other limit, "
        "since each can be caught in an endless loop. Use a gamma below 1, or a horizon"
    )
    error.nearest = {}
    return error


def unmet(mdp: MDP, budgets: Sequence[Budget], nearest: Sequence[float]) -> BudgetError:
    """Return the refusal of `budgets`, which names the `nearest` limits that can be met."""
    # Rounded outwards, so that they can be typed in as they stand.
    rounded = [
        decimal.Context(
            7, decimal.ROUND_FLOOR if each.is_floor else decimal.ROUND_CEILING
        ).create_decimal(f"{limit:.11g}")
        for each, limit in zip(budgets, nearest, strict=True)
    ]
    wanted = " and ".join(map(str, budgets))
    possible = " and ".join(
        str(Budget(each.name, float(limit), each.is_floor))
        for each, limit in zip(budgets, rounded, strict=True)
    )
    who = "no policy"
    if mdp.objective.kind == "total" and can_pay_for_ever(Problem.of(mdp), mdp.start):
        who = f"no policy with a finite total {mdp.objective.noun}"
    error = BudgetError(f"{who} keeps {wanted}; the nearest that can be met is {possible}")
    error.nearest = {each.name: limit for each, limit in zip(budgets, nearest, strict=True)}
    return error
