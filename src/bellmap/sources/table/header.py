"""Giving a table's columns their roles: as the user says, or else by their headings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bellmap._util.errors import ModelError, list_problems, suggestion
from bellmap.parsing.headers import (
    counts_time,
    find_columns,
    misspelt_heading,
    next_value_column,
    recognised_roles,
)
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.sheets import is_blank
from bellmap.sources.table.column_options import ColumnOptions, is_same_heading

# For each role, the positions of its columns.
RolePositions = dict[str, tuple[int, ...]]

# Pairing age with next_age compares each heading with all others. State variables are sought only
# in this many first columns, so that a matrix with thousands of columns stays quick to read.
MAX_PAIRED_COLUMNS = 50


@dataclass(frozen=True)
class Header:
    """A table's headings, and the columns that have each role."""

    cells: Sequence[object]
    positions: Mapping[str, tuple[int, ...]]
    """For each role that the table has, its columns. A state may take several."""
    ignored: frozenset[int] = frozenset()
    variables: tuple[str, ...] | None = None
    """The headings of the state's columns, unless it has the one column called state."""

    @classmethod
    def of(
        cls,
        cells: Sequence[object],
        options: ColumnOptions,
        roles: Collection[str],
        label_positions: Collection[int] = (),
    ) -> "Header":
        """Find the columns for `roles`. A role that has none is refused only by `require`.

        The headings at `label_positions` are states or actions, as a matrix's are, and get no role.
        """
        ignored = _ignored_positions(cells, options)
        headed = [position for position, cell in enumerate(cells) if not is_blank(cell)]
        last_position = max([*headed, *ignored], default=0)
        cells = cells[: last_position + 1]

        # First come the roles that the user assigns, then pairs such as age and next_age.
        candidates = _blanked(cells, {*ignored, *label_positions})
        assigned = _assigned_positions(candidates, options)
        positions = _paired_state_columns(candidates, assigned) | assigned
        variables = tuple(cell_text(cells[position]) for position in positions.get("state", ()))

        # The other roles go by the headings that remain.
        candidates = _blanked(candidates, _all_positions(positions))
        open_roles = [role for role in roles if role not in positions]
        for role, position in find_columns(candidates, open_roles).items():
            positions[role] = (position,)

        is_called_state = len(variables) == 1 and recognised_roles(variables, ["state"])
        if not variables or is_called_state:
            return cls(cells, positions, ignored)
        return cls(cells, positions, ignored, variables)

    def name(self, position: int) -> str:
        """Return a column's heading, or a name such as "column 3" if it has none."""
        return _column_name(self.cells, position)

    @property
    def names(self) -> list[str]:
        """The name of every column."""
        return [self.name(position) for position in range(len(self.cells))]

    @property
    def spare(self) -> list[int]:
        """The columns that have no role, and are not ignored."""
        taken = _all_positions(self.positions) | self.ignored
        return [position for position in range(len(self.cells)) if position not in taken]

    def require(self, *roles: str, optional: Iterable[str] = (), advice: str = "") -> None:
        """Refuse a header that lacks one of `roles`, or seems to misspell an `optional` one.

        Any `advice` ends the message.
        """
        spare_headings = [self.cells[position] for position in self.spare]
        missing_roles = []
        problems = []
        # A role may be both required and optional, and is reported once.
        for role in dict.fromkeys([*roles, *optional]):
            if role in self.positions:
                continue
            misspelling = misspelt_heading(spare_headings, role)
            if misspelling or role in roles:
                missing_roles.append(role)
                problems.append(self._describe_missing(role, misspelling))
        if not problems:
            return

        headings = ", ".join(filter(None, map(cell_text, self.cells)))
        message = (
            f"{list_problems(problems)}\nThe header has: {headings}. To say which column "
            f"is which, use --columns, as in --columns {missing_roles[0]}=HEADING"
        )
        raise ModelError(f"{message}. {advice}" if advice else message)

    def _describe_missing(self, role: str, misspelling: str | None) -> str:
        column = "reward (or cost)" if role == "reward" else role
        problem = f"the column {column} is missing"
        if misspelling:
            problem += f" (is {misspelling!r} meant to be it?)"
        if role == "next_state" and self.variables:
            next_headings = ", ".join(f"next {variable}" for variable in self.variables)
            problem += f"; head its columns {next_headings}"
        return problem


def _column_name(cells: Sequence[object], position: int) -> str:
    return cell_text(cells[position]) or f"column {position + 1}"


def _blanked(cells: Sequence[object], positions: Collection[int]) -> list[object]:
    """Return the headings with those at `positions` empty, so that no role can match them."""
    return ["" if position in positions else cell for position, cell in enumerate(cells)]


def _all_positions(role_positions: Mapping[str, tuple[int, ...]]) -> set[int]:
    return {position for positions in role_positions.values() for position in positions}


def _ignored_positions(cells: Sequence[object], options: ColumnOptions) -> frozenset[int]:
    """Return the columns that `ignore` names.

    A name that matches a heading exactly means only that one, so ignoring "Cost (USD)" leaves
    "Cost (EUR)" in.
    """
    names = [_column_name(cells, position) for position in range(len(cells))]
    exact_matches = set(map(cell_text, options.ignore)).intersection(names)
    plain_exact_matches = set(map(plain_name, exact_matches))
    positions = []
    for position, name in enumerate(names):
        is_lookalike = name not in exact_matches and plain_name(name) in plain_exact_matches
        if not is_lookalike and options.ignores(name):
            positions.append(position)
    return frozenset(positions)


def _assigned_positions(cells: Sequence[object], options: ColumnOptions) -> RolePositions:
    """Return the columns of the roles for which the user gives headings.

    A role is left out if the table has none of its headings, and refused if it has only some.
    """
    positions = {}
    for role, headings in options.role_headings.items():
        if any(is_same_heading(heading, cell) for heading in headings for cell in cells):
            positions[role] = tuple(_position_of(cells, heading) for heading in headings)
    return positions


def _position_of(cells: Sequence[object], heading: str) -> int:
    """Return the first column with exactly this heading, or else the first that is like it."""
    names = list(map(cell_text, cells))
    if heading.strip() in names:
        return names.index(heading.strip())
    for position, name in enumerate(names):
        if is_same_heading(name, heading):
            return position
    raise ModelError(f"there is no column {heading!r}{suggestion(heading, names)}")


def _paired_state_columns(cells: Sequence[object], assigned: RolePositions) -> RolePositions:
    """Return the columns of the state and the next state that pairs such as age, next_age show."""
    if "next_state" in assigned:
        return {}
    if "state" in assigned:
        next_positions = _next_state_positions(cells, assigned["state"])
        return {} if next_positions is None else {"next_state": next_positions}
    if recognised_roles(cells, ["state", "next_state"]) == {"state", "next_state"}:
        return {}

    next_position_of = {}
    for position in range(min(len(cells), MAX_PAIRED_COLUMNS)):
        next_position = next_value_column(cells, position)
        # The pair action, next_action is no part of the state.
        if next_position is not None and not recognised_roles([cells[position]], ["action"]):
            next_position_of[position] = next_position
    if not next_position_of:
        return {}
    return {"state": tuple(next_position_of), "next_state": tuple(next_position_of.values())}


def _next_state_positions(
    cells: Sequence[object], state_positions: tuple[int, ...]
) -> tuple[int, ...] | None:
    """Return the column of each state variable's next value, or None if they are not clear.

    A variable without such a column is constant, so its own column gives its next value.
    """
    next_positions = []
    constants = []
    for position in state_positions:
        next_position = next_value_column(cells, position, numbered_too=True)
        if next_position is None or next_position in state_positions:
            constants.append(cells[position])
            next_positions.append(position)
        else:
            next_positions.append(next_position)
    if len(constants) == len(state_positions):
        return None
    for heading in constants:
        _refuse_constant_time(cell_text(heading))

    # A heading such as "age later" may be the next value of a variable that seems constant.
    paired = {*state_positions, *next_positions}
    other_names = [plain_name(cell) for index, cell in enumerate(cells) if index not in paired]
    for heading in constants:
        if any(plain_name(heading) in name for name in other_names):
            return None
    return tuple(next_positions)


def _refuse_constant_time(heading: str) -> None:
    """Refuse a state variable that counts time, given that it has no next value."""
    if counts_time(heading):
        raise ModelError(
            f"the column {heading!r} is part of the state, but has no next value, so it would "
            f"never move on. Add a column 'next {heading}' that says what it becomes"
        )
