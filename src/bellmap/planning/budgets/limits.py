"""Reading the budgets that a user asks for, and wording the refusal of those that cannot be met."""

import decimal
from collections.abc import Mapping, Sequence

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, BudgetError, require_number
from bellmap.model.mdp import MDP
from bellmap.model.weights import require_name
from bellmap.planning.budgets.endless import can_pay_for_ever
from bellmap.planning.problem import Problem
from bellmap.results.budgets import Budget

# This is the type of `at_most` and `at_least`, which map the names of rewards to limits.
Limits = Mapping[str, float] | None

# A message gives a limit to this many significant digits, which is short enough to type.
_DIGITS_SHOWN = 7
# Later digits are put down to rounding, so that 0.2000000000001 is not shown as 0.2000001.
_DIGITS_TRUSTED = 11


def read_budgets(mdp: MDP, at_most: Limits, at_least: Limits) -> list[Budget]:
    """Check the arguments `at_most` and `at_least` of `solve`, and return their budgets."""
    if mdp.objective.average:
        raise BellmapError("a budget needs a gamma or a horizon; it cannot go with average reward")
    budgets = []
    for option, limits in (("at_most", at_most), ("at_least", at_least)):
        if not limits:
            continue
        if not isinstance(limits, Mapping):
            raise BellmapError(f'{option} maps rewards to limits, as {{"cost": 90_000}}')
        for name, limit in limits.items():
            checked_limit = require_number(f"the limit on {name}", limit)
            checked_name = require_name(name, mdp.rewards)
            budgets.append(Budget(checked_name, checked_limit, is_floor=option == "at_least"))
    return budgets


def endless_loop_error(mdp: MDP, budgets: Sequence[Budget]) -> BudgetError:
    """Return the refusal of a start from which every policy risks a loop that loses for ever."""
    error = BudgetError(
        f"no policy with a finite total {mdp.objective.noun} keeps {_in_words(budgets)}, "
        "or any other limit, since each can be caught in an endless loop. "
        "Use a gamma below 1, or a horizon"
    )
    error.nearest = {}
    return error


def unmet_budgets_error(
    mdp: MDP, budgets: Sequence[Budget], reachable_floors: Floats
) -> BudgetError:
    """Return the refusal of `budgets`, which names the nearest limits that can be met.

    `reachable_floors` has those limits, each signed so that more is better.
    """
    nearest_limits = {}
    nearest_budgets = []
    for budget, floor in zip(budgets, reachable_floors.tolist(), strict=True):
        # Adding 0 turns a negative zero into a plain one.
        limit = budget.sign * floor + 0.0
        nearest_limits[budget.name] = limit
        rounded_limit = _round_outwards(limit, budget.is_floor)
        nearest_budgets.append(Budget(budget.name, rounded_limit, budget.is_floor))

    subject = "no policy"
    if mdp.objective.kind == "total" and can_pay_for_ever(Problem.of(mdp), mdp.start):
        # A policy that stays in such a loop might meet the budgets, but it does not count.
        subject = f"no policy with a finite total {mdp.objective.noun}"
    error = BudgetError(
        f"{subject} keeps {_in_words(budgets)}; "
        f"the nearest that can be met is {_in_words(nearest_budgets)}"
    )
    error.nearest = nearest_limits
    return error


def _round_outwards(limit: float, is_floor: bool) -> float:
    """Round a floor down or a ceiling up, so that it can still be met when it is typed in."""
    rounding = decimal.ROUND_FLOOR if is_floor else decimal.ROUND_CEILING
    context = decimal.Context(prec=_DIGITS_SHOWN, rounding=rounding)
    return float(context.create_decimal(f"{limit:.{_DIGITS_TRUSTED}g}"))


def _in_words(budgets: Sequence[Budget]) -> str:
    """Return a phrase such as "cost at most 90 and output at least 3"."""
    return " and ".join(str(budget) for budget in budgets)
