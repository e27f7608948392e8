"""Choosing what to optimise among the amounts of a table or a log."""

import shlex
import warnings
from collections.abc import Collection, Mapping

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts, settle_direction, settle_direction_by_title
from bellmap.model.direction import COST, GAIN, direction_of, direction_of_title
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.payments import Payments
from bellmap.model.weights import require_name
from bellmap.parsing.headers import counts_time
from bellmap.parsing.names import is_duration, plain_name
from bellmap.parsing.periods import split_period
from bellmap.sources.table.column_options import ColumnOptions


def choose_payments(
    amounts: Mapping[str, Floats],
    options: ColumnOptions,
    objective: ObjectiveOptions,
    negative_costs: NegativeCosts,
    *,
    bracketed: Collection[str] = (),
    settled: Collection[str] = (),
) -> tuple[Payments, ObjectiveOptions]:
    """Return what each outcome pays, and the objective with `minimize` set.

    Args:
        amounts: At least one array of amounts, by name.
        options: Its `reward` says what to optimise. Otherwise that is the one amount which is not
            among its `totals`.
        objective: The user's objective, whose `minimize` wins over any name.
        negative_costs: What the user says of negative costs.
        bracketed: The names of amounts of which some were written in accounting brackets.
        settled: The names of amounts whose signs are beyond doubt.
    """
    for name in options.totals:
        require_name(name, amounts)
    if options.is_timed:
        # The steps have their lengths, so a duration among the amounts is only a total.
        settled = [*settled, *filter(is_duration, amounts)]

    if options.reward is not None:
        payments = Payments.of(amounts, options.reward)
        if objective.get("average") and not options.is_timed:
            _refuse_unweighted_times(payments, options)
            _warn_of_weighted_durations(payments, options)
        # Among a table's headings, r is the reward.
        known: dict[str, int | None] = {name: GAIN for name in amounts if plain_name(name) == "r"}
        if options.is_timed:
            known = {name: direction_of(split_period(name).name) for name in amounts} | known
        return settle_direction(
            payments, objective, negative_costs, known=known, bracketed=bracketed, settled=settled
        )

    main_name = _main_amount(amounts, options)
    payments = Payments.of(amounts, {main_name: 1})
    if len(amounts) == 1 and not options.totals:
        # A lone amount is simply the reward, and the model has no named rewards.
        payments = Payments(payments.amounts)
    return settle_direction_by_title(
        payments, main_name, objective, negative_costs, bracketed=bracketed, settled=settled
    )


def _warn_of_weighted_durations(payments: Payments, options: ColumnOptions) -> None:
    """Say that a duration which is part of the reward does not also time the steps."""
    for name in payments.weights:
        if is_duration(name) and options.optimises(name) and not options.is_saved:
            warnings.warn(
                f"{name!r} is part of the reward, so it is only an amount, and the average is per "
                f"step. For one per unit of time, add --columns duration={shlex.quote(name)}",
                stacklevel=2,
            )


def _refuse_unweighted_times(payments: Payments, options: ColumnOptions) -> None:
    """Ask about a column such as days, since an average for each step is not one for each day."""
    totals = {require_name(name, payments.parts) for name in options.totals}
    for name, weight in payments.weights.items():
        if weight == 0 and counts_time(name) and name not in totals:
            raise ModelError(
                f"the column {name!r} may say how long each step takes, but every step would "
                "count as equally long. A table of probabilities takes it as the duration with "
                f"--columns duration={shlex.quote(name)}; if it is "
                f"only an amount to add up, say --total {shlex.quote(name)}"
            )


def _main_amount(names: Collection[str], options: ColumnOptions) -> str:
    """Return the one amount that is not merely kept as a total, refusing a choice of several."""
    candidates = [name for name in names if not options.mentions(name)]
    # If all are totals, one of them is optimised too: preferably one named as a gain or a cost.
    if not candidates:
        candidates = [name for name in names if direction_of_title(name)]
    if not candidates:
        candidates = list(names)
    if len(candidates) > 1:
        raise _several_amounts_error(candidates)
    return candidates[0]


def _several_amounts_error(names: Collection[str]) -> ModelError:
    """Return the refusal of several amounts, with a sum or a difference of two as an example."""
    costs_last = sorted(names, key=lambda name: direction_of(name) == COST)
    first = costs_last[0]
    second = costs_last[-1]
    directions = direction_of(first), direction_of(second)
    operator = "+" if directions in [(GAIN, GAIN), (COST, COST)] else "-"
    both = f"{first} and {second}"
    if directions == (GAIN, COST):
        both = "a reward and a cost"
    return ModelError(
        f"there is both {both}; say what to optimise, as with "
        f'--reward "{first} {operator} {second}", or leave one out with --ignore'
    )
