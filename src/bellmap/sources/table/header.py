"""Finding the transition table in a file, and its columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bellmap._util.errors import ModelError, listing, suggestion
from bellmap.parsing.formats import head_of
from bellmap.parsing.headers import columns_of, near_miss, recognised
from bellmap.parsing.sheets import Sheet, as_typed, is_blank, plain_name
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS

_NEEDED = "state", "action", "next_state", "probability", "reward"
COLUMNS = (*_NEEDED, "terminated", "cost")


@dataclass(frozen=True)
class Header:
    """Which column of a table is which."""

    places: dict[str, int]
    """The position of each column; costs are listed as "reward"."""
    cells: Sequence[object]
    is_cost: bool = False
    ignored: frozenset[int] = frozenset()
    """The positions of the columns that the user said to leave out."""

    @classmethod
    def of(cls, cells: Sequence[object], ignore: Iterable[object] = ()) -> "Header":
        """Find the columns among those that `ignore` does not name."""
        ignored = frozenset(place for name in ignore for place in _places_named(cells, name))
        heeded = ["" if place in ignored else cell for place, cell in enumerate(cells)]
        places = columns_of(heeded, COLUMNS)
        is_cost = "cost" in places
        if is_cost and "reward" in places:
            raise ModelError(
                "there is both a reward and a cost column; combine them into one, "
                "or leave one out with --ignore"
            )
        if is_cost:
            places["reward"] = places.pop("cost")
        problems = []
        for column in COLUMNS[:-1]:
            similar = None if column in places else near_miss(heeded, column)
            if column not in places and (similar or column in _NEEDED):
                hint = f" (is {similar!r} meant to be it?)" if similar else ""
                problems.append(
                    f"the column {column.replace('reward', 'reward (or cost)')} is missing{hint}"
                )
        if problems:
            found = ", ".join(filter(None, map(as_typed, cells)))
            raise ModelError(f"{listing(problems)}\nThe header has: {found}")
        return cls(places, cells, is_cost, ignored)

    @property
    def width(self) -> int:
        """The number of columns, up to the last that has a heading or is ignored."""
        named = (place for place, cell in enumerate(self.cells) if not is_blank(cell))
        return max(*named, *self.ignored) + 1


def column_name(cells: Sequence[object], place: int) -> str:
    """Return a column's heading, or its position if it has none."""
    return as_typed(cells[place]) or f"column {place + 1}"


def _places_named(cells: Sequence[object], wanted: object) -> list[int]:
    names = [column_name(cells, place) for place in range(len(cells))]
    for form in (as_typed, plain_name):
        if places := [at for at, name in enumerate(names) if form(name) == form(wanted)]:
            return places
    hint = suggestion(str(wanted), names)
    raise ModelError(f"there is no column {wanted!r} to ignore{hint}; they are {', '.join(names)}")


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


def holds_table(path: Path) -> bool:
    """Whether a file is a workbook, or starts with a line that names a table's columns."""
    if path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS):
        return True
    lines = (line for line in head_of(path).decode("latin-1").splitlines() if "{" not in line)
    return any(len(recognised(re.split(r'[\s,;|"]+', line), COLUMNS)) >= 4 for line in lines)
