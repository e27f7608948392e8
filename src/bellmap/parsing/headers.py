"""Finding a table's columns by the headings that people give them.

A *role* is what a column holds, such as "state" or "probability". Headings are compared by their
`plain_name`, so "Next state", "next_state" and "NEXT-STATE (s')" are all "nextstate".
"""

import difflib
import re
from collections.abc import Collection, Sequence

from bellmap._util.errors import BellmapError
from bellmap.parsing.names import cell_text, is_duration, plain_name

# For each role, the plain names of the headings that mean it.
_SPELLINGS = {
    "state": "state s from fromstate statefrom idstatefrom idstate source sourcestate currentstate "
    "current origin observation observations obs st states startstate oldstate previousstate",
    "action": "action a idaction decision choice act control policy actions actiontaken",
    "next_state": "nextstate sprime stateprime to tostate stateto idstateto next s2 snext nexts "
    "target targetstate destination dest successor newstate statenext sp endstate "
    "nextobservation nextobservations nextobs",
    "probability": "probability p prob pr proba chance transitionprobability transitionprob "
    "probabilities likelihood",
    "reward": "reward r rewards payoff profit rew immediatereward",
    "cost": "cost c costs",
    "terminated": "terminated done terminal isterminal terminates ends end ended isdone "
    "dones terminals finished absorbing episodeend final stop gameover",
    "start_probability": "startprobability",
    "final_value": "finalvalue",
    "truncated": "truncated censored timeout timeouts istruncated",
    "count": "count counts n frequency freq occurrences",
    "episode": "episode episodeid ep trajectory trajectoryid",
    "time": "time",
    "stage": "stage",
    "duration": "duration",
    "rate": "rate",
    "q": "q qvalue value",
    "row": "row",
    "col": "col column",
}
_ROLE_OF_NAME = {name: role for role, names in _SPELLINGS.items() for name in names.split()}
# Only these roles are offered as what an unknown heading may be a misspelling of.
_GUESSED_ROLES = "state action next_state probability reward cost terminated stage q row col"
# By difflib's ratio, "probabilty" is 0.95 like "probability". A lower cutoff would catch more
# slips, but would also query more headings that were meant as they stand.
_MIN_SIMILARITY = 0.7
# A sign that a heading with "state" in it means the next one: "resultingstate" or "stateafter".
_SIGN_OF_NEXT_STATE = re.compile("next|new|end|final|dest|target|result|after|succ|out|to|2")

# The part of a plain name that marks a present value: "current" in "currentage", "t" in "aget".
_PRESENT_VALUE_AFFIX = re.compile("^(from|current|old|start|previous)|(from|before|now|old|t)$")
# The plain names of a variable's next value, best first: next_age, age_next, age' and so on.
_NEXT_VALUE_FORMS = (
    "next{}",
    "{}next",
    "{}prime",
    "new{}",
    "{}new",
    "to{}",
    "{}to",
    "{}after",
    "end{}",
    "{}t1",
)
_NUMBERED_FORMS = "{}2", "{}1"
# The opening bracket of "age (next)" or "age[t+1]", whose contents `plain_name` would drop.
_BRACKET_BEFORE_TIME = re.compile(r"[(\[]\s*(?=next|new|t)")

# A whole plain name such as "stage", "t", "timestep", "decisionepoch" or "periodno".
_STAGE = re.compile("(decision|time)?(stage|period|epoch|step|t)(no|nr|number|index|id)?")
_TIME_UNITS = "time", "minute", "hour", "day", "week", "month", "quarter", "year"


def recognised_roles(cells: Sequence[object], roles: Collection[str]) -> set[str]:
    """Return those of `roles` that some heading among `cells` names."""
    roles_named = {_ROLE_OF_NAME.get(plain_name(cell), "") for cell in cells}
    return roles_named.intersection(roles)


def find_columns(cells: Sequence[object], roles: Collection[str]) -> dict[str, int]:
    """Return the position of each of `roles` that a header has, refusing one that it has twice.

    A column under its proper name wins over another spelling, which is then some other column.
    """
    names = [plain_name(cell) for cell in cells]
    position_of_role = {}
    for role in roles:
        matches = [index for index, name in enumerate(names) if _ROLE_OF_NAME.get(name) == role]
        proper_matches = [index for index in matches if names[index] == _proper_name(role)]
        if proper_matches:
            matches = proper_matches
        if len(matches) > 1:
            headings = " and ".join(repr(cell_text(cells[index])) for index in matches)
            raise BellmapError(f"the columns {headings} could each be the {role}; keep one")
        if matches:
            position_of_role[role] = matches[0]
    return position_of_role


def _proper_name(role: str) -> str:
    return role.replace("_", "")


def next_value_column(
    cells: Sequence[object], position: int, numbered_too: bool = False
) -> int | None:
    """Return the column that holds the next value of the variable at `position`, if any does.

    For age or "current age", that is one such as next_age or age'. With `numbered_too`, age2 and
    age1 count as well.
    """
    names = [plain_name(_BRACKET_BEFORE_TIME.sub(" ", cell_text(cell))) for cell in cells]
    name = names[position]
    forms = list(_NEXT_VALUE_FORMS)
    if numbered_too:
        forms += _NUMBERED_FORMS
    for stem in name, _PRESENT_VALUE_AFFIX.sub("", name):
        if not stem:
            continue
        for form in forms:
            next_name = form.format(stem)
            if next_name != name and next_name in names:
                return names.index(next_name)
    return None


def is_stage(heading: object) -> bool:
    """Whether a column says at which stage of a horizon a row applies."""
    return bool(_STAGE.fullmatch(plain_name(heading)))


def counts_time(heading: object) -> bool:
    """Whether a column is about time in any way: a duration, a stage, or a unit such as days."""
    is_time_unit = plain_name(heading).removesuffix("s") in _TIME_UNITS
    return is_time_unit or is_duration(heading) or is_stage(heading)


def misspelt_heading(cells: Sequence[object], role: str) -> str | None:
    """Return an unknown heading that looks more like `role` than like any other, if one does."""
    for cell in cells:
        name = plain_name(cell)
        if name not in _ROLE_OF_NAME and _likeliest_role(name) == role:
            return cell_text(cell)
    return None


def _likeliest_role(name: str) -> str | None:
    """Return the role that an unknown plain name resembles, if it resembles any."""
    if "state" in name:
        return "next_state" if _SIGN_OF_NEXT_STATE.search(name) else "state"
    role_of_name = {_proper_name(role): role for role in _GUESSED_ROLES.split()}
    nearest = difflib.get_close_matches(name, role_of_name, n=1, cutoff=_MIN_SIMILARITY)
    return role_of_name[nearest[0]] if nearest else None
