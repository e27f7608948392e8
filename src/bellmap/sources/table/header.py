"""Which column of a table is which: by its heading, or as the user says."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bellmap._util.errors import ModelError, listing, suggestion
from bellmap.model.weights import Reward
from bellmap.parsing.headers import counts_time, find_columns, later_column, near_miss, recognised
from bellmap.parsing.sheets import cell_text, is_blank, plain_name

LABEL_ROLES = "state", "action", "next_state"
AMOUNT_ROLES = "reward", "cost"
OUTCOME_ROLES = *LABEL_ROLES, "probability", "terminated", "start_probability", "final_value"

Names = str | Iterable[str]
# The headings of a table that has none, in order; or which heading is which column.
ColumnNames = Names | Mapping[str, Names] | None


def names_in(given: Names | None) -> list[str]:
    """Return one name or several as a list."""
    return [given] if isinstance(given, str) else list(given or ())


@dataclass(frozen=True)
class ColumnOptions:
    """What the user says about the columns of a table."""

    ignore: Sequence[object] = ()
    role_headings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The headings of some columns, such as several for the state."""
    order: Sequence[str] = ()
    """The headings of a table that has none."""
    reward: Reward | None = None
    totals: Sequence[str] = ()
    default_reward: float | None = None
    ignored_so_far: set[object] = field(default_factory=set)
    """Those of `ignore` that have been found."""
    is_saved: bool = False
    """Whether `save` wrote the table, so that every column of amounts is a named reward."""
    allows_extra_labels: bool = False
    """Whether a table of rewards may have labels that the model lacks, as a log's prices may."""

    @classmethod
    def of(
        cls, roles: Collection[str], columns: ColumnNames, state: Names | None, **others: Any
    ) -> "ColumnOptions":
        """Read the options `columns` and `state`, for a table whose columns are among `roles`."""
        named: dict[str, list[str]] = {}
        parts = [] if isinstance(columns, Mapping) else names_in(columns)
        parts = [part.strip() for each in parts for part in str(each).split(",")]
        pairs = [part.split("=", 1) for part in parts if "=" in part]
        for role, headings in columns.items() if isinstance(columns, Mapping) else pairs:
            known = recognised([role], [*roles, *AMOUNT_ROLES])
            if not known:
                raise ModelError(
                    f"columns names {role!r}, but takes {', '.join([*roles, *AMOUNT_ROLES])}"
                )
            named.setdefault(known.pop(), []).extend(names_in(headings))
        if names_in(state):
            named["state"] = names_in(state)
        return cls(role_headings=named, order=[part for part in parts if "=" not in part], **others)

    def mentions(self, heading: str) -> bool:
        """Whether `reward` or `totals` seems to name a column."""
        terms = [self.reward] if isinstance(self.reward, str) else list(self.reward or ())
        name = plain_name(heading)
        letters = "".join(filter(str.isalnum, "".join(map(str, terms)).casefold()))
        return bool(name) and (name in letters or name in map(plain_name, self.totals))

    def ignores(self, name: str) -> bool:
        """Whether a column or a sheet is to be left out."""
        found = [each for each in self.ignore if _same(each, name)]
        self.ignored_so_far.update(found)
        return bool(found)

    def check_ignored(self, names: Sequence[str]) -> None:
        """Refuse a name to ignore that was met nowhere."""
        for name in (each for each in self.ignore if each not in self.ignored_so_far):
            hint = suggestion(str(name), names)
            raise ModelError(
                f"there is no column {name!r} to ignore{hint}; they are {', '.join(names)}"
            )


def _same(one: object, other: object) -> bool:
    return cell_text(one) == cell_text(other) or plain_name(one) == plain_name(other) != ""


@dataclass(frozen=True)
class Header:
    """The columns that have each role. A state may take several."""

    cells: Sequence[object]
    positions: Mapping[str, tuple[int, ...]]
    ignored: frozenset[int] = frozenset()
    variables: tuple[str, ...] | None = None
    """The names of the state's columns, unless it has the one column called state."""

    @classmethod
    def of(
        cls,
        cells: Sequence[object],
        naming: ColumnOptions,
        roles: Collection[str],
        labels: Collection[int] = (),
    ) -> "Header":
        """Find the columns. The headings at `labels` are those of states or actions."""
        ignored = frozenset(_ignored(cells, naming))
        filled = [place for place, cell in enumerate(cells) if not is_blank(cell)]
        cells = cells[: max([*filled, *ignored, 0]) + 1]
        heeded = ["" if at in ignored or at in labels else cell for at, cell in enumerate(cells)]
        places = {
            role: tuple(_place_named(heeded, name) for name in names)
            for role, names in naming.role_headings.items()
            if any(_same(name, cell) for name in names for cell in heeded)
        }
        places = _state_columns(heeded, places) | places
        variables = tuple(cell_text(cells[place]) for place in places.get("state", ()))
        for place in (place for taken in places.values() for place in taken):
            heeded[place] = ""
        found = find_columns(heeded, [role for role in roles if role not in places])
        places |= {role: (place,) for role, place in found.items()}
        is_plain = not variables or (len(variables) == 1 and recognised(variables, ["state"]))
        return cls(cells, places, ignored, None if is_plain else variables)

    def name(self, place: int) -> str:
        """Return a column's heading, or its position if it has none."""
        return _column_name(self.cells, place)

    @property
    def spare(self) -> list[int]:
        """The columns that have no role, and are not ignored."""
        taken = {place for places in self.positions.values() for place in places} | self.ignored
        return [place for place in range(len(self.cells)) if place not in taken]

    def require(self, *roles: str, optional: Iterable[str] = (), advice: str = "") -> None:
        """Refuse a header that lacks a column, or has what may be an optional one misspelt."""
        spare, problems = [self.cells[place] for place in self.spare], []
        missing = []
        for role in (each for each in (*roles, *optional) if each not in self.positions):
            similar = near_miss(spare, role)
            hint = f" (is {similar!r} meant to be it?)" if similar else ""
            if role == "next_state" and self.variables:
                hint += f"; head its columns {', '.join(f'next {each}' for each in self.variables)}"
            if similar or role in roles:
                named = "reward (or cost)" if role == "reward" else role
                missing.append(role)
                problems.append(f"the column {named} is missing{hint}")
        if problems:
            found = ", ".join(filter(None, map(cell_text, self.cells)))
            raise ModelError(
                f"{listing(problems)}\nThe header has: {found}. To say which column is which, "
                f"use --columns, as in --columns {missing[0]}=HEADING. {advice}".removesuffix(". ")
            )


def _column_name(cells: Sequence[object], place: int) -> str:
    return cell_text(cells[place]) or f"column {place + 1}"


def _ignored(cells: Sequence[object], naming: ColumnOptions) -> list[int]:
    names = [_column_name(cells, place) for place in range(len(cells))]
    exact = {cell_text(each) for each in naming.ignore}.intersection(names)
    loose = {plain_name(each) for each in exact}
    return [
        place
        for place, name in enumerate(names)
        if (name in exact or plain_name(name) not in loose) and naming.ignores(name)
    ]


def _place_named(cells: Sequence[object], wanted: str) -> int:
    names = list(map(cell_text, cells))
    found = [at for at, name in enumerate(names) if name == wanted.strip()]
    found = found or [at for at, name in enumerate(names) if _same(name, wanted)]
    if not found:
        raise ModelError(f"there is no column {wanted!r}{suggestion(wanted, names)}")
    return found[0]


def _state_columns(
    cells: Sequence[object], named: Mapping[str, tuple[int, ...]]
) -> dict[str, tuple[int, ...]]:
    """Pair the state's columns with those of the next state, as age with next age."""
    if "next_state" in named:
        return {}
    if "state" in named:
        own = named["state"]
        later = [later_column(cells, place, numbered_too=True) for place in own]
        later = [None if each in own else each for each in later]
        others = [plain_name(cell) for at, cell in enumerate(cells) if at not in (*own, *later)]
        # A variable without a later column stays as it is, unless some heading may be meant as one.
        fixed = [plain_name(cells[at]) for at, twin in zip(own, later, strict=True) if twin is None]
        if len(fixed) == len(own):
            return {}
        for at, twin in zip(own, later, strict=True):
            if twin is None:
                _refuse_frozen_time(cell_text(cells[at]))
        if any(name in other for name in fixed for other in others):
            return {}
        twins = (at if twin is None else twin for at, twin in zip(own, later, strict=True))
        return {"next_state": tuple(twins)}
    if len(recognised(cells, ["state", "next_state"])) == 2:
        return {}
    twins_of = {at: later_column(cells, at) for at in range(min(len(cells), 50))}
    found = {at: twin for at, twin in twins_of.items() if twin is not None}
    found = {
        at: twin for at, twin in found.items() if not recognised([cells[at]], OUTCOME_ROLES[1:2])
    }
    return {"state": tuple(found), "next_state": tuple(found.values())} if found else {}


def _refuse_frozen_time(heading: str) -> None:
    """Refuse to let time stand still, as it would in a part of the state without a next value."""
    if counts_time(heading):
        raise ModelError(
            f"the column {heading!r} is part of the state, but has no next value, so it would "
            f"never move on. Add a column 'next {heading}' that says what it becomes"
        )
