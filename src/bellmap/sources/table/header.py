"""Finding the transition table in a file, and its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bellmap.core.errors import ModelError, listing
from bellmap.core.reading.headers import columns_of, near_miss, recognised
from bellmap.core.reading.sheets import Sheet, as_typed

_NEEDED = "state", "action", "next_state", "probability", "reward"
COLUMNS = (*_NEEDED, "terminated", "cost")


@dataclass(frozen=True)
class Header:
    places: dict[str, int]
    """The position of each column; costs are listed as "reward"."""
    cells: Sequence[object]
    is_cost: bool = False

    @classmethod
    def of(cls, cells: Sequence[object]) -> "Header":
        places = columns_of(cells, COLUMNS)
        is_cost = "cost" in places
        if is_cost and "reward" in places:
            raise ModelError("there is both a reward and a cost column; combine them into one")
        if is_cost:
            places["reward"] = places.pop("cost")
        problems = []
        for column in COLUMNS[:-1]:
            similar = None if column in places else near_miss(cells, column)
            if column not in places and (similar or column in _NEEDED):
                hint = f" (is {similar!r} meant to be it?)" if similar else ""
                problems.append(
                    f"the column {column.replace('reward', 'reward (or cost)')} is missing{hint}"
                )
        if problems:
            found = ", ".join(filter(None, map(as_typed, cells)))
            raise ModelError(f"{listing(problems)}\nThe header has: {found}")
        return cls(places, cells, is_cost)


def header_score(sheet: Sheet) -> tuple[int, int]:
    """Return how many columns the likeliest header names, and its position among the top rows."""
    counts = [len(recognised(cells, COLUMNS)) for _, cells in sheet.top] or [0]
    return max(counts), counts.index(max(counts))


def find_table(sheets: Iterable[Sheet]) -> tuple[Sheet, int]:
    """Return the reading of a file that has the fullest header, and the header's position."""
    scored = [(*header_score(sheet), sheet) for sheet in sheets]
    complete = [sheet.title for count, _, sheet in scored if sheet.title and count >= len(_NEEDED)]
    if len(complete) > 1:
        raise ModelError(
            f"the sheets {', '.join(complete)} each hold a table; choose one as the sheet"
        )
    count, position, sheet = max(scored, key=lambda each: each[0])
    if not any(each.top for _, _, each in scored):
        raise ModelError("the file is empty")
    if count < 2:
        raise ModelError(f"no header names the columns {', '.join(_NEEDED)} (or cost)")
    return sheet, position
