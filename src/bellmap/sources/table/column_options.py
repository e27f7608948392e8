"""What the user says about a table's columns, in options such as `columns` and `ignore`."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bellmap._util.errors import ModelError, suggestion
from bellmap.model.weights import Reward, name_among
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text, plain_name
from bellmap.sources.table.roles import AMOUNT_ROLES

Names = str | Iterable[str]
# The headings of a table that has none, in order; or which heading has which role.
ColumnNames = Names | Mapping[str, Names] | None

# An operator with a space on either side, if any. It splits "a - 2*b" into a, 2 and b.
_OPERATOR = re.compile(r" ?[-+*] ?")


def names_in(names: Names | None) -> list[str]:
    """Return one name, several or none as a list."""
    if isinstance(names, str):
        return [names]
    return list(names or ())


def is_same_heading(first: object, second: object) -> bool:
    """Whether two headings differ at most in letter case, punctuation or a unit in brackets."""
    if cell_text(first) == cell_text(second):
        return True
    return plain_name(first) != "" and plain_name(first) == plain_name(second)


@dataclass(frozen=True)
class ColumnOptions:
    """What the user says about the columns of a table."""

    ignore: Sequence[object] = ()
    """The columns and sheets to leave out."""
    role_headings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The headings that the user gives for some roles. The state may have several."""
    order: Sequence[str] = ()
    """The headings of a table that has none."""
    reward: Reward | None = None
    """What to optimise, such as "revenue - cost"."""
    totals: Sequence[str] = ()
    """The amounts to keep beside the one that is optimised."""
    default_reward: float | None = None
    """What an empty or unlisted amount is. If this is None, it is refused."""
    ignored_so_far: set[object] = field(default_factory=set)
    """The names in `ignore` that have matched something. Copies of the options share this set."""
    is_saved: bool = False
    """Whether `save` wrote the table, so that every column of amounts is a named reward."""
    saved_amounts: Collection[str] = ()
    """The named rewards that a saved table's settings list."""
    is_timed: bool = False
    """Whether the model has durations or rates, so that "cost per hour" is not a step's cost."""
    allows_extra_labels: bool = False
    """Whether a table of rewards may have labels that the model lacks, as a log's prices may."""

    @classmethod
    def of(
        cls, roles: Collection[str], columns: ColumnNames, state: Names | None, **fields: Any
    ) -> "ColumnOptions":
        """Make options from their other `fields`, and then apply `with_columns`."""
        return cls(**fields).with_columns(roles, columns, state)

    def with_columns(
        self, roles: Collection[str], columns: ColumnNames, state: Names | None
    ) -> "ColumnOptions":
        """Return a copy whose `role_headings` and `order` are those of `columns` and `state`.

        `columns` may give a heading for any of `roles` or for an amount, and is refused otherwise.
        """
        assignments, order = _parse_columns(columns)
        allowed_roles = [*roles, *AMOUNT_ROLES]
        role_headings: dict[str, list[str]] = {}
        for role_name, headings in assignments:
            matching_roles = recognised_roles([role_name], allowed_roles)
            if not matching_roles:
                raise ModelError(
                    f"columns names {role_name!r}, but takes {', '.join(allowed_roles)}"
                )
            role = matching_roles.pop()
            role_headings.setdefault(role, []).extend(names_in(headings))
        if names_in(state):
            role_headings["state"] = names_in(state)
        return dataclasses.replace(self, role_headings=role_headings, order=order)

    @property
    def reward_terms(self) -> list[str]:
        """The names and the weights in `reward`. A name with a hyphen in it comes apart."""
        if isinstance(self.reward, str):
            return [term.strip() for term in _OPERATOR.split(self.reward)]
        return [str(name).strip() for name in self.reward or ()]

    def optimises(self, heading: str) -> bool:
        """Whether a column is one of the terms of `reward`."""
        return name_among(heading, self.reward_terms) is not None

    def mentions(self, heading: str) -> bool:
        """Whether `reward` or `totals` seems to name a column.

        The reward cannot be parsed before the columns are known, so this only looks for the
        heading's letters within it: "revenue - 2 * fuel cost" mentions "Fuel cost", but "cost" too.
        """
        name = plain_name(heading)
        if not name:
            return False
        reward_text = "".join(map(str, names_in(self.reward))).casefold()
        reward_letters = "".join(filter(str.isalnum, reward_text))
        return name in reward_letters or name in map(plain_name, self.totals)

    def ignores(self, name: str) -> bool:
        """Whether a column or a sheet is to be left out. A match is noted for `check_ignored`."""
        matches = [ignored for ignored in self.ignore if is_same_heading(ignored, name)]
        self.ignored_so_far.update(matches)
        return bool(matches)

    @property
    def unmatched_ignores(self) -> list[object]:
        """The names in `ignore` that have matched nothing so far."""
        return [name for name in self.ignore if name not in self.ignored_so_far]

    def check_ignored(self, names: Sequence[str]) -> None:
        """Refuse a name in `ignore` that has matched nothing. `names` are offered instead."""
        if self.unmatched_ignores:
            name = self.unmatched_ignores[0]
            hint = suggestion(str(name), names)
            raise ModelError(
                f"there is no column {name!r} to ignore{hint}; they are {', '.join(names)}"
            )


def _parse_columns(columns: ColumnNames) -> tuple[list[tuple[str, Names]], list[str]]:
    """Return the (role, headings) pairs in the option `columns`, and the headings without a role.

    Text is split at commas: "action=work" gives a pair, and "s,a,sp,p,r" gives five headings.
    """
    if isinstance(columns, Mapping):
        return list(columns.items()), []
    assignments: list[tuple[str, Names]] = []
    order = []
    for text in names_in(columns):
        for item in map(str.strip, str(text).split(",")):
            if "=" in item:
                role_name, heading = item.split("=", 1)
                assignments.append((role_name, heading))
            else:
                order.append(item)
    return assignments, order
