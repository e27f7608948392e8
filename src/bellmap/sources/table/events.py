"""Turning a table of events, with rates in place of probabilities, into steps.

Until here, each amount goes by its heading, such as "cost" or "cost per hour". Those two then
become one named reward, "cost", which is paid both for each event and for each unit of time.
"""

from collections.abc import Collection, Iterable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError, list_problems
from bellmap.model.faults import outcome_fault
from bellmap.model.outcomes import Pairs, Transitions
from bellmap.parsing.names import plain_name
from bellmap.parsing.periods import split_period, unit_of_time
from bellmap.sources.rates import steps_of_events
from bellmap.sources.table.column_options import ColumnOptions


def reward_names(headings: Collection[str], options: ColumnOptions) -> dict[str, str]:
    """Return the named reward to which each heading's amounts belong.

    That is the heading without its period, unless the user names the heading in full.
    """
    named_by_user = [*options.reward_terms, *options.totals]
    names = {}
    spelling_of: dict[str, str] = {}
    # Headings without a period come first, so that theirs is the spelling that is kept.
    for heading in sorted(headings, key=lambda heading: split_period(heading).period is not None):
        paid = split_period(heading)
        # Plain names lack their brackets, so "cost" must not pass for "cost (per hour)" in full.
        is_told_apart = plain_name(heading) != plain_name(paid.name)
        is_named_loosely = is_told_apart and plain_name(heading) in map(plain_name, named_by_user)
        is_named = (heading in named_by_user or is_named_loosely) and not options.is_saved
        if paid.period is None or not paid.name or is_named:
            names[heading] = heading
            spelling_of.setdefault(heading.casefold(), heading)
        elif options.is_saved:
            names[heading] = paid.name
        else:
            names[heading] = spelling_of.setdefault(paid.name.casefold(), paid.name)
    return {heading: names[heading] for heading in headings}


def steps_of_table(transitions: Transitions, rate_heading: str, options: ColumnOptions) -> Pairs:
    """Return each pair's step. Of its payments, only the named `parts` mean anything yet."""
    events = transitions.grouped()
    amounts = events.payments.parts
    per_time = [heading for heading in amounts if split_period(heading).is_per_time]
    if not options.is_saved:
        _refuse_mixed_units([rate_heading, *per_time])

    names = reward_names(amounts, options)
    event_rewards: dict[str | None, Floats] = {}
    reward_rates: dict[str | None, Floats] = {}
    for heading, name in names.items():
        kind = reward_rates if heading in per_time else event_rewards
        if name in kind:
            raise ModelError(f"two columns give the {name} in the same way; keep one")
        kind[name] = amounts[heading]
    for heading in per_time:
        _require_one_rate_per_pair(events, heading)
    weights = dict.fromkeys(names.values(), 1.0)
    return steps_of_events(events, event_rewards, reward_rates, weights)


def _refuse_mixed_units(headings: Iterable[str]) -> None:
    """Refuse a cost per hour beside rates per day."""
    heading_of_unit = {unit_of_time(heading): heading for heading in headings}
    heading_of_unit.pop(None, None)
    if len(heading_of_unit) > 1:
        names = " and ".join(map(repr, heading_of_unit.values()))
        raise ModelError(f"{names} are in different units of time; convert them all to one")


def _require_one_rate_per_pair(events: Pairs, heading: str) -> None:
    """Refuse a reward rate that differs between the events of a pair."""
    amounts = events.payments.parts[heading]
    first_amounts = np.repeat(amounts[events.offsets[:-1]], np.diff(events.offsets))
    differing = np.flatnonzero((amounts != first_amounts) & ~np.isnan(amounts))
    if len(differing) == 0:
        return

    def describe(event: int) -> str:
        fault = f"has the {heading} {amounts[event]:g} here, but {first_amounts[event]:g} before"
        return outcome_fault(events, event, fault)

    raise ModelError(
        f"{list_problems(map(describe, differing.tolist()), len(differing))}\n"
        f"{heading!r} is paid for each unit of time until the next event, whichever that is, so "
        "write the same number on all the rows of a state and an action"
    )


def refuse_reward_rates(headings: Iterable[str], options: ColumnOptions) -> None:
    """Refuse an amount per unit of time beside durations, where it would be paid once a step."""
    for heading in headings:
        if split_period(heading).is_per_time and heading not in options.saved_amounts:
            raise ModelError(
                f"{heading!r} seems to be paid for each unit of time, but beside durations an "
                "amount is paid once, as its step begins. Multiply it by the duration, and head it "
                f"{split_period(heading).name or 'reward'!r}; or leave it out with --ignore"
            )
