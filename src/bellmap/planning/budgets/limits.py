"""Reading the budgets that a user asks for, and wording the refusal of those that cannot be met."""

import dataclasses
import decimal
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, BudgetError, require_number
from bellmap.model.mdp import MDP
from bellmap.model.weights import require_name
from bellmap.planning.budgets.endless import can_pay_for_ever
from bellmap.planning.problem import Problem
from bellmap.results.budgets import Budget, by_name, limits_in_words

# This is the type of `at_most` and `at_least`, which map the names of rewards to limits.
Limits = Mapping[str, float | Collection[float | None]] | None

# A message gives a limit to this many significant digits, which is short enough to type.
_DIGITS_SHOWN = 7
# Later digits are put down to rounding, so that 0.2000000000001 is not shown as 0.2000001.
_DIGITS_TRUSTED = 11
# A message lists this many stages whose limits must give way. `nearest` has them all.
_MOST_STAGES_NAMED = 5


def read_budgets(mdp: MDP, at_most: Limits, at_least: Limits, each_stage: bool) -> list[Budget]:
    """Check the arguments of `solve` that set limits, and return their budgets."""
    if each_stage and mdp.horizon is None:
        raise BellmapError(
            "each_stage needs a horizon, whose stages it limits; for a limit on the long-run "
            "amount per step or unit of time, use average reward and leave out each_stage"
        )
    budgets = []
    for option, limits in (("at_most", at_most), ("at_least", at_least)):
        if not limits:
            continue
        if not isinstance(limits, Mapping):
            raise BellmapError(f'{option} maps rewards to limits, as {{"cost": 90_000}}')
        for name, limit in limits.items():
            checked_name = require_name(name, mdp.rewards)
            for stage, checked_limit in _limits_by_stage(mdp, name, limit, each_stage).items():
                is_floor = option == "at_least"
                budgets.append(Budget(checked_name, checked_limit, is_floor, stage=stage))
    if not budgets:
        raise BellmapError("each_stage needs a limit, from at_most or at_least")
    return budgets


def _limits_by_stage(mdp: MDP, name: str, limit: Any, each_stage: bool) -> dict[int | None, float]:
    """Read one reward's limit or limits. A limit on the total has the stage None."""
    subject = f"the limit on {name}"
    is_sequence = not isinstance(limit, str | bytes | Mapping | Set) and np.iterable(limit)
    if not is_sequence:
        stages = range(mdp.horizon or 0) if each_stage else [None]
        return dict.fromkeys(stages, require_number(subject, limit))
    if not each_stage:
        raise BellmapError(
            f"{subject} must be one number; for one in each stage, add each_stage=True"
        )
    limits = list(limit)
    if len(limits) != mdp.horizon:
        raise BellmapError(
            f"{name} needs a limit for each of the {mdp.horizon:,} stages, and has {len(limits):,}"
        )
    return {
        stage: require_number(f"{subject} at stage {stage}", stage_limit)
        for stage, stage_limit in enumerate(limits)
        if stage_limit is not None
    }


def endless_loop_error(mdp: MDP, budgets: Sequence[Budget]) -> BudgetError:
    """Return the refusal of a start from which every policy risks a loop that loses for ever."""
    error = BudgetError(
        f"no policy with a finite total {mdp.objective.noun} keeps "
        f"{limits_in_words(budgets, None)}, or any other limit, since each can be caught in an "
        "endless loop. Use a gamma below 1, or a horizon"
    )
    error.nearest = {}
    return error


def unmet_budgets_error(
    mdp: MDP, budgets: Sequence[Budget], reachable_floors: Floats
) -> BudgetError:
    """Return the refusal of `budgets`, which names the nearest limits that can be met.

    `reachable_floors` has those limits, each signed so that more is better.
    """
    # Adding 0 turns a negative zero into a plain one.
    signs = np.array([budget.sign for budget in budgets])
    nearest_limits = (signs * reachable_floors + 0.0).tolist()

    subject = "no policy"
    if mdp.objective.kind == "total" and can_pay_for_ever(Problem.of(mdp), mdp.start):
        # A policy that stays in such a loop might meet the budgets, but it does not count.
        subject = f"no policy with a finite total {mdp.objective.noun}"
    error = BudgetError(
        f"{subject} keeps {limits_in_words(budgets, mdp.horizon)}; "
        f"the nearest that can be met is {_nearest_in_words(budgets, nearest_limits)}"
    )
    error.nearest = by_name(budgets, nearest_limits, mdp.horizon)
    return error


def _nearest_in_words(budgets: Sequence[Budget], limits: Sequence[float]) -> str:
    """Give the budgets with other `limits`. Of those for stages, give only the ones that change."""
    phrases = []
    for budget, limit in zip(budgets, limits, strict=True):
        if budget.stage is None or limit != budget.limit:
            rounded_limit = _round_outwards(limit, budget.is_floor)
            phrases.append(str(dataclasses.replace(budget, limit=rounded_limit)))
    if budgets[0].stage is None:
        return " and ".join(phrases)
    words = " and ".join(phrases[:_MOST_STAGES_NAMED])
    if len(phrases) > _MOST_STAGES_NAMED:
        return f"{words}, with {len(phrases) - _MOST_STAGES_NAMED:,} more of the limits loosened"
    if len(phrases) < len(budgets):
        return f"{words}, with the other limits as they are"
    return words


def _round_outwards(limit: float, is_floor: bool) -> float:
    """Round a floor down or a ceiling up, so that it can still be met when it is typed in."""
    rounding = decimal.ROUND_FLOOR if is_floor else decimal.ROUND_CEILING
    context = decimal.Context(prec=_DIGITS_SHOWN, rounding=rounding)
    return float(context.create_decimal(f"{limit:.{_DIGITS_TRUSTED}g}"))
