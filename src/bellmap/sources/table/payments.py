"""Choosing what to optimise among the amounts of a table or a log."""

import shlex
from collections.abc import Collection, Mapping

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts, aimed, aimed_by_title
from bellmap.model.direction import COST, GAIN, direction_of, direction_of_title
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.outcomes import Payments
from bellmap.model.weights import require_name
from bellmap.parsing.headers import counts_time
from bellmap.parsing.sheets import plain_name
from bellmap.sources.table.header import ColumnOptions


def choose_payments(
    parts: Mapping[str, Floats],
    naming: ColumnOptions,
    options: ObjectiveOptions,
    negative_costs: NegativeCosts,
    *,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Return what each row pays, and the options with `minimize` set.

    `parts` holds at least one column of amounts, by name. The rest is as for `aim.aimed`.
    """
    for name in naming.totals:
        require_name(name, parts)
    if naming.reward is not None:
        payments = Payments.of(parts, naming.reward)
        if options.get("average"):
            _refuse_idle_times(payments, naming)
        # Among a table's headings, r is the reward.
        known = {name: GAIN for name in parts if plain_name(name) == "r"}
        return aimed(
            payments, options, negative_costs, known=known, bracketed=bracketed, settled=settled
        )
    title = _main_amount(parts, naming)
    payments = Payments.of(parts, {title: 1})
    if len(parts) == 1 and not naming.totals:
        payments = Payments(payments.amounts)
    return aimed_by_title(
        payments, title, options, negative_costs, bracketed=bracketed, settled=settled
    )


def _refuse_idle_times(payments: Payments, naming: ColumnOptions) -> None:
    """Ask about a column such as days, since an average for each step is not one for each day."""
    totals = {require_name(name, payments.parts) for name in naming.totals}
    for name, weight in payments.weights.items():
        if weight == 0 and counts_time(name) and name not in totals:
            raise ModelError(
                f"the column {name!r} may say how long each step takes, but bellmap takes every "
                "step to last equally long. Rewrite the model in steps of one length; if it is "
                f"only an amount to add up, say --total {shlex.quote(name)}"
            )


def _main_amount(names: Collection[str], naming: ColumnOptions) -> str:
    """Return the one amount to optimise: the one that is not merely kept as a total."""
    candidates = [name for name in names if not naming.mentions(name)]
    if not candidates:
        candidates = [name for name in names if direction_of_title(name)] or list(names)
    if len(candidates) == 1:
        return candidates[0]
    costs_last = sorted(candidates, key=lambda name: direction_of(name) == COST)
    first, second = costs_last[0], costs_last[-1]
    operator = "+" if direction_of(first) == direction_of(second) is not None else "-"
    amounts = f"{first} and {second}"
    if (direction_of(first), direction_of(second)) == (GAIN, COST):
        amounts = "a reward and a cost"
    raise ModelError(
        f"there is both {amounts}; say what to optimise, as with "
        f'--reward "{first} {operator} {second}", or leave one out with --ignore'
    )
