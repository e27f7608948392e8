"""Settles what a source's amounts mean: which way is better, and what a negative cost is.

Every source passes its payments through `settle_direction`, or one of its two variants, before it
builds a model. Whatever the user's options and the amounts' names leave open is refused, never
guessed. docs/objectives.md states the rules for users.
"""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.direction import (
    COST,
    GAIN,
    Directions,
    direction_of,
    direction_of_title,
    is_minimized,
)
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.payments import Payments
from bellmap.parsing.names import is_duration

# What a negative cost means. A ledger writes money that is "spent" as a negative amount.
# Anywhere else, a negative cost is money that is "earned".
NegativeCosts = Literal["spent", "earned"] | None

# These read the unit in a name such as "Revenue ($k)".
_OPENING_BRACKET = re.compile(r"[(\[]")
_MILLIONS = re.compile(r"\b(m|mn|millions?)\b")
_CURRENCY_OR_MILLION = re.compile("[$€£¥]|usd|eur|gbp|million")
_THOUSANDS = re.compile(r"\b(k|thousands?|000s?)\b")


def settle_direction(
    payments: Payments,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts = None,
    *,
    known: Directions | None = None,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Return the payments with any spending positive, and the options with `minimize` set.

    Amounts without a name are rewards, unless `minimize` says otherwise.

    Args:
        payments: The amounts as the user gave them.
        options: The user's objective, whose `minimize` wins over any name.
        negative_costs: What the user says of negative costs.
        known: The direction of names that are not listed, where the source knows it.
        bracketed: The names of amounts of which some were written in accounting brackets.
        settled: The names of amounts whose signs are beyond doubt.

    Raises:
        ModelError: If the direction or the meaning of negative costs is left open.
    """
    if negative_costs not in (None, "spent", "earned"):
        raise ModelError(f'negative_costs is "spent" or "earned", not {negative_costs!r}')
    known = known or {}

    minimize = options.get("minimize")
    if minimize is None:
        minimize = is_minimized(payments.weights, known) if payments.parts else False
    options = options.copy()
    options["minimize"] = minimize

    if not payments.parts:
        if minimize and negative_costs == "spent" and (payments.amounts < 0).any():
            payments = payments.changed(_negated)
        return payments, options

    _refuse_unweighted_durations(payments, options, settled)
    _refuse_mixed_scales(payments, settled)

    costs = [name for name in _cost_names(payments, minimize) if name not in settled]
    ledger_like_costs = [
        name for name in costs if name in bracketed or _is_mostly_negative(payments.parts[name])
    ]
    if negative_costs is None and ledger_like_costs:
        name = ledger_like_costs[0]
        raise _ledger_question(name, is_bracketed=name in bracketed)

    if negative_costs == "spent":
        _refuse_maximized_spending(payments, minimize, known)
        if ledger_like_costs:
            to_negate = ledger_like_costs
        else:
            # No cost looks like a ledger, so the option must be about any that has negatives.
            to_negate = [name for name in costs if (payments.parts[name] < 0).any()]
        payments = _with_negated_parts(payments, to_negate)
    return payments, options


def settle_direction_by_title(
    payments: Payments,
    title: str,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts = None,
    *,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Like `settle_direction`, where one column, sheet or array, called `title`, is optimised."""
    known = {title: direction_of_title(title)}
    if payments.parts:
        return settle_direction(
            payments, options, negative_costs, known=known, bracketed=bracketed, settled=settled
        )

    # The title names the amounts for these checks only. The model gets no named rewards.
    titled = Payments(
        payments.amounts, payments.per, parts={title: payments.amounts}, weights={title: 1.0}
    )
    titled, options = settle_direction(
        titled, options, negative_costs, known=known, bracketed=bracketed, settled=settled
    )
    return Payments(titled.amounts, titled.per), options


def settle_direction_for_new_weights(
    old_payments: Payments,
    was_minimized: bool,
    new_payments: Payments,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts,
) -> tuple[Payments, ObjectiveOptions]:
    """Like `settle_direction`, for new weights on the named rewards of an existing model.

    What was settled when the model was built is not asked again: a name that counted as a gain or
    as a cost is known to be one, and the signs of the costs stand. If the weights do not change,
    `new_payments` is `old_payments`, and `negative_costs` is then about those same costs.
    """
    sign = -1 if was_minimized else 1
    known = {}
    for name, weight in old_payments.weights.items():
        if weight != 0:
            known[name] = GAIN if sign * weight > 0 else COST

    settled = [name for name in old_payments.parts if is_duration(name)]
    if new_payments is not old_payments:
        settled += _cost_names(old_payments, was_minimized)
    return settle_direction(new_payments, options, negative_costs, known=known, settled=settled)


def _cost_names(payments: Payments, minimize: bool) -> list[str]:
    """Return the parts that count against the objective, and costs that are only totalled."""
    sign = -1 if minimize else 1
    names = []
    for name, weight in payments.weights.items():
        counts_against = sign * weight < 0
        is_unweighted_cost = weight == 0 and direction_of(name) == COST
        if counts_against or is_unweighted_cost:
            names.append(name)
    return names


def _refuse_unweighted_durations(
    payments: Payments, options: ObjectiveOptions, settled: Collection[str]
) -> None:
    """Refuse to keep durations as one more total, where the length of a step would matter."""
    is_total_reward = options.get("gamma") == 1 and options.get("horizon") is None
    if is_total_reward:
        return
    for name, weight in payments.weights.items():
        if weight == 0 and is_duration(name) and name not in settled:
            raise ModelError(
                f"{name!r} would only be added up, while every step would count as equally long. "
                "To give the steps their lengths, use duration= (in a table, a column duration); "
                "otherwise give the amount another name"
            )


def _refuse_mixed_scales(payments: Payments, settled: Collection[str]) -> None:
    """Refuse to add thousands to units, as in "Revenue ($k) - Cost ($)", without any weight."""
    name_by_scale = {}
    for name in sorted(payments.parts.keys() - settled):
        has_unit = _OPENING_BRACKET.search(name) is not None
        if has_unit and abs(payments.weights[name]) == 1:
            name_by_scale[_scale_of(name)] = name

    if len(name_by_scale) > 1:
        smallest = min(name_by_scale)
        largest = max(name_by_scale)
        raise ModelError(
            f"{name_by_scale[smallest]!r} and {name_by_scale[largest]!r} are in different units; "
            f'give a weight, as in "{largest // smallest} * {name_by_scale[largest]}"'
        )


def _scale_of(name: str) -> int:
    """Return how many units an amount of 1 stands for, as far as the brackets in a name say."""
    unit = _OPENING_BRACKET.split(name)[-1].casefold()
    # Without a currency, "m" may as well be metres.
    if _MILLIONS.search(unit) and _CURRENCY_OR_MILLION.search(unit):
        return 1_000_000
    if _THOUSANDS.search(unit):
        return 1000
    return 1


def _is_mostly_negative(amounts: Floats) -> bool:
    n_negative = np.count_nonzero(amounts < 0)
    # In arrays, an infinite cost only marks an action that a state lacks.
    n_positive = np.count_nonzero((amounts > 0) & (amounts < np.inf))
    return bool(n_negative > n_positive)


def _ledger_question(name: str, is_bracketed: bool) -> ModelError:
    """Return the error that asks the user what the negative amounts of a cost mean."""
    evidence = "has amounts in brackets" if is_bracketed else "is mostly negative"
    return ModelError(
        f"{name!r} counts as a cost, but {evidence}, as in a ledger. If a negative amount is money "
        "spent, add --negative-costs spent; if it is money earned, add --negative-costs earned "
        '(in Python, negative_costs="spent" or "earned")'
    )


def _refuse_maximized_spending(payments: Payments, minimize: bool, known: Directions) -> None:
    """Refuse to turn a ledger's sign twice: by the option, and by the objective."""
    counted_as_costs = _cost_names(payments, minimize)
    for name, amounts in payments.parts.items():
        direction = known.get(name) or direction_of(name)
        if direction == COST and name not in counted_as_costs and (amounts < 0).any():
            raise ModelError(
                f"--negative-costs spent makes {name!r} positive, but the objective asks for more "
                "of it; leave that option out, or subtract the cost and do not maximise it"
            )


def _with_negated_parts(payments: Payments, names: Collection[str]) -> Payments:
    """Turn the signs of some named rewards, and add up the weighted sum again."""
    if not names:
        return payments
    parts = dict(payments.parts)
    for name in names:
        parts[name] = _negated(parts[name])
    return Payments.of(parts, payments.weights, payments.per)


def _negated(amounts: Floats) -> Floats:
    """Turn the signs, but keep the infinite cost that marks an action as lacking."""
    # Unlike `-amounts`, the subtraction makes no negative zeros.
    return np.where(np.isinf(amounts), np.abs(amounts), 0.0 - amounts)
