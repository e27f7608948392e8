"""Finding a table's columns by the names that people give them."""

import difflib
import re
from collections.abc import Collection, Sequence

from bellmap._util.errors import BellmapError
from bellmap.parsing.sheets import cell_text, plain_name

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
    "q": "q qvalue value",
    "row": "row",
    "col": "col column",
}
_EARLIER = re.compile("^(from|current|old|start|previous)|(from|before|now|old|t)$")
_LATER = "next{} {}next {}prime new{} {}new to{} {}to {}after end{} {}t1".split()  # noqa: SIM905
_DURATION = re.compile(
    "duration|sojourn|^(holding|elapsed|transition)time|^(time|hours|days|weeks)taken|^(tau|dt)$"
)
_STAGE = re.compile("(decision|time)?(stage|period|epoch|step|t)(no|nr|number|index|id)?")
_CLOCKS = "time", "minute", "hour", "day", "week", "month", "quarter", "year"
_COLUMN_OF = {word: column for column, words in _SPELLINGS.items() for word in words.split()}


def recognised(cells: Sequence[object], wanted: Collection[str]) -> set[str]:
    """Return which of the `wanted` columns a row names."""
    return {_COLUMN_OF.get(plain_name(cell), "") for cell in cells}.intersection(wanted)


def find_columns(cells: Sequence[object], wanted: Collection[str]) -> dict[str, int]:
    """Return the position of each `wanted` column that a header has.

    A column under its proper name wins over another spelling, which is then some other column.
    """
    names = [plain_name(cell) for cell in cells]
    found = {}
    for column in wanted:
        places = [place for place, name in enumerate(names) if _COLUMN_OF.get(name) == column]
        proper = [place for place in places if names[place] == column.replace("_", "")]
        places = proper or places
        if len(places) > 1:
            both = " and ".join(repr(cell_text(cells[place])) for place in places)
            raise BellmapError(f"the columns {both} could each be the {column}; keep one")
        if places:
            found[column] = places[0]
    return found


def later_column(cells: Sequence[object], place: int, numbered_too: bool = False) -> int | None:
    """Return the column that holds the next value of a variable: next_age or age' for age."""
    names = [plain_name(re.sub(r"[(\[]\s*(?=next|new|t)", " ", cell_text(each))) for each in cells]
    stems = names[place], _EARLIER.sub("", names[place]) or names[place]
    forms = [*_LATER, *(["{}2", "{}1"] if numbered_too else [])]
    wanted = (form.format(stem) for stem in stems for form in forms if stem)
    return next((names.index(name) for name in wanted if name in names and name != stems[0]), None)


def words_of(heading: object) -> list[str]:
    """Return the words of a heading in lower case: "isDone_flag" has is, done and flag."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell_text(heading))
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def is_duration(heading: object) -> bool:
    """Whether a column says how long each step takes."""
    return bool(_DURATION.search(plain_name(heading)))


def is_stage(heading: object) -> bool:
    """Whether a column says at which stage of a horizon a row applies."""
    return bool(_STAGE.fullmatch(plain_name(heading)))


def counts_time(heading: object) -> bool:
    """Whether a column is about time in any way, and so cannot stay as it is."""
    return (
        is_duration(heading)
        or is_stage(heading)
        or plain_name(heading).removesuffix("s") in _CLOCKS
    )


def near_miss(cells: Sequence[object], column: str) -> str | None:
    """Return an unknown heading that looks more like `column` than like any other."""
    for cell in cells:
        if (name := plain_name(cell)) not in _COLUMN_OF and _likeliest(name) == column:
            return cell_text(cell)
    return None


def _likeliest(name: str) -> str | None:
    if "state" in name:
        later = re.search("next|new|end|final|dest|target|result|after|succ|out|to|2", name)
        return "next_state" if later else "state"
    proper = {column.replace("_", ""): column for column in _SPELLINGS}
    for other in ("startprobability", "finalvalue", "truncated", "count", "episode", "time"):
        del proper[other]
    close = difflib.get_close_matches(name, proper, n=1, cutoff=0.7)
    return proper[close[0]] if close else None
