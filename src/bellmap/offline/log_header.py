"""Giving roles to the headings that are usual in logs, such as Machine, Week and Treatment.

`parsing.headers` knows the proper headings, which tables and logs share. The words here are looser,
so they give way to a role that the user names. For the state, the action and the amounts, they give
way to a proper heading too. Headings are compared by `plain_name`, so "Work done" is "workdone".
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from bellmap._util.errors import ModelError
from bellmap.model.direction import COST, direction_of, speaks_of_amounts
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text, plain_name
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.roles import AMOUNT_ROLES, LABEL_ROLES

# The roles in a log, apart from its amounts. The "episode" is the unit, such as a machine.
LOG_ROLES = *LABEL_ROLES, "terminated", "truncated", "count", "episode", "time"

_USUAL_WORDS = {
    "state": "condition status health healthstate situation level grade",
    "action": "whatwasdone work workdone treatment intervention activity maintenance actiontaken "
    "operation offer move task",
    "episode": "episode unit machine asset equipment vehicle truck pump device patient subject "
    "customer client user account student session case run game trial rollout sequence history "
    "entity item store stay icustay engine turbine bus aircraft serial traj member player id "
    "segment section road site",
}
# From the coarsest to the finest, which is the order to sort by.
_TIME_WORDS = (
    "year quarter month week date day period datetime timestamp time hour step timestep t turn"
)
_CALENDAR_PARTS = "year", "quarter", "month", "week", "day", "time", "hour"
# The end of "Machine no" or "Week number", which does not change the role.
_ID_SUFFIX = re.compile("(id|no|nr|number|num|name|index)$")
# Such a heading may be that of the amounts, though it does not say which way is better.
_POSSIBLE_AMOUNT = re.compile(
    "cost|reward|profit|outlay|benefit|sales|earning|sav(ing|ed)"
    "|^(spend(ing)?|loss(es)?|penalt(y|ies))$"
)
# A heading such as "cumulative cost" or "cost centre" is not what one step paid.
_NOT_PER_STEP = re.compile(
    "cum|running(total|sum)|todate|sofar|ytd|lifetime|average|avg|mean|budget|estimat|forecast|plan"
    "|expected|cent(re|er)|code|categ|type|class|group|rank|((?<!pa)id|no|nr|number)$"
)

# For each heading as it is written, its `plain_name`.
PlainNames = Mapping[str, str]


def with_usual_headings(headings: Sequence[object], options: ColumnOptions) -> ColumnOptions:
    """Return the options with a role for each usual heading, as if the user had named it."""
    plain_names = _unassigned_headings(headings, options)
    role_headings = dict(options.role_headings)

    for role in ("state", "action"):
        matches = _headings_for(role, plain_names)
        if not matches or role in role_headings or recognised_roles(list(plain_names), [role]):
            continue
        if len(matches) > 1:
            raise ModelError(
                f"the columns {' and '.join(matches)} could each be the {role}; choose with "
                f"--columns {role}=HEADING, or join several with --state"
            )
        role_headings[role] = matches

    # Several columns may make one unit, as site and pump do, or one time, as year and month do.
    unit_headings = _headings_for("episode", plain_names)
    if unit_headings:
        role_headings.setdefault("episode", unit_headings)
    time_headings = _time_headings(plain_names)
    if time_headings:
        role_headings.setdefault("time", time_headings)

    is_amount_named = options.reward is not None or any(
        role in role_headings for role in AMOUNT_ROLES
    )
    amounts = _amount_headings(plain_names)
    if len(amounts) == 1 and not is_amount_named:
        has_proper_heading = recognised_roles(list(plain_names), AMOUNT_ROLES)
        if not has_proper_heading:
            role = "cost" if direction_of(amounts[0]) == COST else "reward"
            role_headings[role] = amounts
    return dataclasses.replace(options, role_headings=role_headings)


def is_calendar_part(heading: str) -> bool:
    """Whether a column may start again within a history, as a month does each year."""
    return _without_id_suffix(plain_name(heading)) in _CALENDAR_PARTS


def _without_id_suffix(name: str) -> str:
    return _ID_SUFFIX.sub("", name)


def _unassigned_headings(headings: Sequence[object], options: ColumnOptions) -> PlainNames:
    """Return the headings that the user has neither given a role nor ignored."""
    excluded = set(map(plain_name, options.ignore))
    for named_headings in options.role_headings.values():
        excluded.update(map(plain_name, named_headings))
    plain_names = {}
    for heading in headings:
        name = plain_name(heading)
        if name not in excluded:
            plain_names[cell_text(heading)] = name
    return plain_names


def _headings_for(role: str, plain_names: PlainNames) -> list[str]:
    """Return the headings that are among the usual words for a role."""
    words = _USUAL_WORDS[role].split()
    matches = []
    for heading, name in plain_names.items():
        if name in words or _without_id_suffix(name) in words:
            matches.append(heading)
    # A bare "id" may only number the rows, so it counts only if nothing else matches.
    specific_matches = [heading for heading in matches if plain_names[heading] != "id"]
    return specific_matches if specific_matches else matches


def _time_headings(plain_names: PlainNames) -> list[str]:
    """Return the headings of times, from the coarsest to the finest."""
    words = _TIME_WORDS.split()
    fineness = {}
    for heading, name in plain_names.items():
        # "Service date" is a date, but "Last update" only ends like one.
        is_date = name.endswith("date") and "update" not in name
        word = "date" if is_date else _without_id_suffix(name)
        if word in words:
            fineness[heading] = words.index(word)
    return sorted(fineness, key=lambda heading: fineness[heading])


def _amount_headings(plain_names: PlainNames) -> list[str]:
    """Return the headings that may be those of what each step paid."""
    headings = []
    for heading, name in plain_names.items():
        if _NOT_PER_STEP.search(name):
            continue
        if speaks_of_amounts(heading) or _POSSIBLE_AMOUNT.search(name):
            headings.append(heading)
    return headings
