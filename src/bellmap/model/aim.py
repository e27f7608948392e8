"""Settling what a source's amounts mean: which way is better, and what a negative cost is."""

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
from bellmap.model.outcomes import Payments
from bellmap.model.weights import Weights
from bellmap.parsing.headers import is_duration

# A ledger writes money that is "spent" as a negative amount. Otherwise such a cost is "earned".
NegativeCosts = Literal["spent", "earned"] | None


def aimed(
    payments: Payments,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts = None,
    *,
    known: Directions | None = None,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Return the payments with any spending positive, and the options with `minimize` set.

    Every source calls this. Amounts without a name are rewards, unless `minimize` says otherwise.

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
    minimize = options.get("minimize")
    if minimize is None:
        minimize = bool(payments.parts) and is_minimized(payments.weights, known or {})
    options = options.copy()
    options["minimize"] = minimize

    if not payments.parts:
        if minimize and negative_costs == "spent" and (payments.amounts < 0).any():
            payments = payments.changed(_negated)
        return payments, options

    _refuse_idle_durations(payments, options, settled)
    _refuse_mixed_scales({name: payments.weights[name] for name in payments.parts.keys() - settled})
    costs = [name for name in _cost_names(payments, minimize) if name not in settled]
    doubtful = [
        name for name in costs if name in bracketed or _is_mostly_negative(payments.parts[name])
    ]
    if negative_costs is None and doubtful:
        raise _ledger_question(doubtful[0], doubtful[0] in bracketed)
    if negative_costs == "spent":
        _refuse_maximized_spending(payments, minimize, known or {})
        with_negatives = [name for name in costs if (payments.parts[name] < 0).any()]
        payments = _with_negated_parts(payments, doubtful or with_negatives)
    return payments, options


def aimed_by_title(
    payments: Payments,
    title: str,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts = None,
    *,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Like `aimed`, where one column, sheet or array, called `title`, is what is optimised."""
    known = {title: direction_of_title(title)}
    named = payments
    if not payments.parts:
        named = Payments(payments.amounts, payments.per, {title: payments.amounts}, {title: 1.0})
    named, options = aimed(
        named, options, negative_costs, known=known, bracketed=bracketed, settled=settled
    )
    if not payments.parts:
        return Payments(named.amounts, named.per), options
    return named, options


def reaimed(
    before: Payments,
    was_minimized: bool,
    after: Payments,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts,
) -> tuple[Payments, ObjectiveOptions]:
    """Like `aimed`, for a model's new weights. What its old ones showed is not asked again."""
    sign = -1 if was_minimized else 1
    known = {
        name: GAIN if sign * weight > 0 else COST
        for name, weight in before.weights.items()
        if weight != 0
    }
    settled = _cost_names(before, was_minimized) if after is not before else []
    settled += filter(is_duration, before.parts)
    return aimed(after, options, negative_costs, known=known, settled=settled)


def _cost_names(payments: Payments, minimize: bool) -> list[str]:
    """Return the parts that count against the objective, and the costs that it only keeps."""
    sign = -1 if minimize else 1
    return [
        name
        for name, weight in payments.weights.items()
        if sign * weight < 0 or (weight == 0 and direction_of(name) == COST)
    ]


def _refuse_idle_durations(
    payments: Payments, options: ObjectiveOptions, settled: Collection[str]
) -> None:
    """Refuse to keep durations as one more total, where the length of a step would matter."""
    if options.get("gamma") == 1 and options.get("horizon") is None:
        return
    for name, weight in payments.weights.items():
        if weight == 0 and is_duration(name) and name not in settled:
            raise ModelError(
                f"{name!r} would only be added up, since bellmap takes every step to last equally "
                "long. Rewrite the model in steps of one length, or give the amount another name"
            )


def _refuse_mixed_scales(weights: Weights) -> None:
    """Refuse to add thousands to units, as in "Revenue ($k) - Cost ($)", without any weight."""
    unweighted = sorted(name for name, weight in weights.items() if abs(weight) == 1)
    by_scale = {_scale_of(name): name for name in unweighted if re.search(r"[(\[]", name)}
    if len(by_scale) > 1:
        (small, first), *_, (large, second) = sorted(by_scale.items())
        raise ModelError(
            f"{first!r} and {second!r} are in different units; give a weight, as in "
            f'"{large // small} * {second}"'
        )


def _scale_of(name: str) -> int:
    """Return how many units 1 stands for, as far as the brackets in a name say."""
    unit = re.split(r"[(\[]", name)[-1].casefold()
    if re.search(r"\b(m|mn|millions?)\b", unit) and re.search("[$€£¥]|usd|eur|gbp|million", unit):
        return 1_000_000
    return 1000 if re.search(r"\b(k|thousands?|000s?)\b", unit) else 1


def _is_mostly_negative(amounts: Floats) -> bool:
    # In arrays, an infinite cost only marks an action that a state lacks.
    negatives = np.count_nonzero(amounts < 0)
    positives = np.count_nonzero((amounts > 0) & (amounts < np.inf))
    return bool(negatives > positives)


def _ledger_question(name: str, is_bracketed: bool) -> ModelError:
    sign = "has amounts in brackets" if is_bracketed else "is mostly negative"
    return ModelError(
        f"{name!r} counts as a cost, but {sign}, as in a ledger. If a negative amount is money "
        "spent, add --negative-costs spent; if it is money earned, add --negative-costs earned "
        '(in Python, negative_costs="spent" or "earned")'
    )


def _refuse_maximized_spending(payments: Payments, minimize: bool, known: Directions) -> None:
    """Refuse to turn a ledger's sign twice: by the option, and by the objective."""
    costs = _cost_names(payments, minimize)
    for name, amounts in payments.parts.items():
        is_cost = (known.get(name) or direction_of(name)) == COST
        if is_cost and name not in costs and (amounts < 0).any():
            raise ModelError(
                f"--negative-costs spent makes {name!r} positive, but the objective asks for more "
                "of it; leave that option out, or subtract the cost and do not maximise it"
            )


def _with_negated_parts(payments: Payments, names: Collection[str]) -> Payments:
    if not names:
        return payments
    parts = dict(payments.parts)
    for name in names:
        parts[name] = _negated(parts[name])
    return Payments.of(parts, payments.weights, payments.per)


def _negated(amounts: Floats) -> Floats:
    """Turn the signs, but keep the infinite cost that marks an action as lacking."""
    return np.where(np.isinf(amounts), np.abs(amounts), 0.0 - amounts)
