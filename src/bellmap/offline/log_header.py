"""Which column of a log is which. Logs have more ways to head their columns than models do."""

import dataclasses
import re
from collections.abc import Sequence

from bellmap._util.errors import ModelError
from bellmap.model.direction import COST, direction_of, speaks_of_amounts
from bellmap.parsing.headers import recognised
from bellmap.parsing.sheets import cell_text, plain_name
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.roles import AMOUNT_ROLES, LABEL_ROLES

ROLES = *LABEL_ROLES, "terminated", "truncated", "count", "episode", "time"
_WORDS = {
    "state": "condition status health healthstate situation level grade",
    "action": "whatwasdone work workdone treatment intervention activity maintenance actiontaken "
    "operation offer move task",
    "episode": "episode unit machine asset equipment vehicle truck pump device patient subject "
    "customer client user account student session case run game trial rollout sequence history "
    "entity item store stay icustay engine turbine bus aircraft serial traj member player id "
    "segment section road site",
}
# From the coarsest to the finest, which is the order to sort by.
_TIMES = "year quarter month week date day period datetime timestamp time hour step timestep t turn"
_CALENDAR = "year", "quarter", "month", "week", "day", "time", "hour"
_NUMBER = re.compile("(id|no|nr|number|num|name|index)$")
# Such a heading may be that of the amounts, though it does not say which way is better.
_OTHER_AMOUNT = re.compile(
    "cost|reward|profit|outlay|benefit|sales|earning|sav(ing|ed)"
    "|^(spend(ing)?|loss(es)?|penalt(y|ies))$"
)
# A heading such as "cumulative cost" or "cost centre" is not what a step paid.
_NOT_BY_STEP = re.compile(
    "cum|running(total|sum)|todate|sofar|ytd|lifetime|average|avg|mean|budget|estimat|forecast|plan"
    "|expected|cent(re|er)|code|categ|type|class|group|rank|((?<!pa)id|no|nr|number)$"
)


def with_usual_words(headings: Sequence[object], naming: ColumnOptions) -> ColumnOptions:
    """Name the columns whose headings are usual in a log, where none has the proper name."""
    given = {plain_name(name) for names in naming.role_headings.values() for name in names}
    left_out = given | {*map(plain_name, naming.ignore)}
    names = {
        cell_text(each): plain_name(each) for each in headings if plain_name(each) not in left_out
    }
    named = dict(naming.role_headings)
    for role, words in _WORDS.items():
        found = [
            text for text, name in names.items() if {name, _NUMBER.sub("", name)} & {*words.split()}
        ]
        # A bare id may only count the rows.
        found = [text for text in found if names[text] != "id"] or found
        if role == "episode" and found:
            named.setdefault(role, found)
        elif found and role not in named and not recognised(list(names), [role]):
            if len(found) > 1:
                raise ModelError(
                    f"the columns {' and '.join(found)} could each be the {role}; choose with "
                    f"--columns {role}=HEADING, or join several with --state"
                )
            named[role] = found
    ranks = {text: _time_rank(name) for text, name in names.items()}
    if times := sorted((text for text in ranks if ranks[text] >= 0), key=ranks.__getitem__):
        named.setdefault("time", times)
    is_said = naming.reward is not None or named.keys() & {*AMOUNT_ROLES}
    by_step = [text for text, name in names.items() if not _NOT_BY_STEP.search(name)]
    amounts = [
        text for text in by_step if speaks_of_amounts(text) or _OTHER_AMOUNT.search(names[text])
    ]
    if len(amounts) == 1 and not is_said and not recognised(list(names), AMOUNT_ROLES):
        named["cost" if direction_of(amounts[0]) == COST else "reward"] = amounts
    return dataclasses.replace(naming, role_headings=named)


def is_calendar_part(heading: str) -> bool:
    """Whether a column may start again within a history, as a month does each year."""
    return _NUMBER.sub("", plain_name(heading)) in _CALENDAR


def _time_rank(name: str) -> int:
    words = _TIMES.split()
    name = "date" if name.endswith("date") and "update" not in name else _NUMBER.sub("", name)
    return words.index(name) if name in words else -1
