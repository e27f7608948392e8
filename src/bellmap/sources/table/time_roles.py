"""Finding the columns that give each row's stage, duration or rate.

Such a heading gets its role only after the rows are read, for its column may be something else: a
part of the state, an amount that the user names, or free text such as a cancer's stage.
"""

import dataclasses
import shlex
import warnings
from collections.abc import Callable, Collection

from bellmap._util.errors import ModelError
from bellmap.model.direction import speaks_of_amounts
from bellmap.model.weights import name_among
from bellmap.parsing.headers import is_stage
from bellmap.parsing.names import is_duration, plain_name
from bellmap.parsing.periods import is_rate, split_period
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.groups import recur_at_other_stages
from bellmap.sources.table.header import Header
from bellmap.sources.table.roles import TIME_ROLES
from bellmap.sources.table.unused import SpareColumn


def _is_step_duration(heading: object) -> bool:
    """Whether a heading is a duration's, and not that of an amount such as "sojourn cost"."""
    is_amount = speaks_of_amounts(str(heading)) or split_period(heading).period is not None
    return is_duration(heading) and not is_amount


_TEST_OF_ROLE: dict[str, Callable[[object], bool]] = {
    "stage": is_stage,
    "duration": _is_step_duration,
    "rate": is_rate,
}


def has_rates(header: Header) -> bool:
    """Whether the user or a heading says that some column holds rates."""
    return "rate" in header.positions or any(is_rate(header.cells[at]) for at in header.spare)


def with_time_roles(
    table: InputTable, options: ColumnOptions, next_state_columns: Collection[int] = ()
) -> InputTable:
    """Give the roles of stage, duration and rate to the spare columns that are headed so.

    `next_state_columns` are those of a matrix of probabilities, if the table is one.
    """
    header = table.header
    header.require(*(role for role in TIME_ROLES if role in options.role_headings))
    has_probabilities = "probability" in header.positions or bool(next_state_columns)
    positions = dict(header.positions)
    for role in TIME_ROLES:
        if role in positions:
            continue
        headed_so = [at for at in header.spare if _TEST_OF_ROLE[role](header.cells[at])]
        candidates = [at for at in headed_so if at not in next_state_columns]
        if role != "rate" or has_probabilities:
            candidates = [at for at in candidates if _may_take_role(table, at, role, options)]
        if role == "rate" and has_probabilities and options.reward is not None:
            # With `reward`, every column of numbers is kept as an amount.
            for position in candidates:
                _warn_of_unused_rates(header.name(position))
            continue
        if candidates:
            positions[role] = (_only_candidate(header, candidates, role),)

    header = dataclasses.replace(header, positions=positions)
    _refuse_clashes(header, has_probabilities)
    return InputTable(table.body, header, table.to_label)


def _may_take_role(table: InputTable, position: int, role: str, options: ColumnOptions) -> bool:
    """Whether a column holds data, and is not simply an amount.

    A duration that is among the totals is both: it times the steps, and it is added up.
    """
    column = SpareColumn(table, position)
    if column.name in options.saved_amounts or options.optimises(column.name):
        return False
    if role == "rate" and name_among(column.name, options.totals):
        return False
    if column.data_example is not None:
        return True
    if role != "stage":
        return False
    # Text such as "Year 1" is meant for the stage if nothing else tells the rows apart.
    has_state = ~table.body.columns[table.header.positions["state"][0]].blank
    has_stage = ~table.body.columns[position].blank
    return recur_at_other_stages(table, position, has_state & has_stage)


def _warn_of_unused_rates(heading: str) -> None:
    warnings.warn(
        f"the table has probabilities, so its column {heading!r} is only an amount to add up, and "
        f"every step counts as equally long. If that is meant, say --total {shlex.quote(heading)}; "
        "for continuous time, give each event's rate and leave the probabilities out with --ignore",
        stacklevel=2,
    )


def _only_candidate(header: Header, positions: list[int], role: str) -> int:
    """Return the one column that can have a role. One under the role's own name wins."""
    properly_named = [at for at in positions if plain_name(header.cells[at]) == role]
    positions = properly_named or positions
    if len(positions) > 1:
        headings = " and ".join(repr(header.name(position)) for position in positions)
        raise ModelError(
            f"the columns {headings} could each be the {role}; choose with "
            f"--columns {role}=HEADING, and leave the other out with --ignore"
        )
    return positions[0]


def _refuse_clashes(header: Header, has_probabilities: bool) -> None:
    """Refuse rates beside probabilities, and any two of stages, durations and rates."""
    names = {
        role: header.name(header.positions[role][0])
        for role in TIME_ROLES
        if role in header.positions
    }
    if "rate" in names and has_probabilities:
        rate = shlex.quote(names["rate"])
        raise ModelError(
            f"the table has both probabilities and the column {names['rate']!r}. For a model in "
            "continuous time, give each event's rate and leave the probabilities out with "
            f"--ignore. Otherwise add --ignore {rate}, or keep it as an amount with --total {rate}"
        )
    if len(names) > 1:
        columns = " and ".join(map(repr, names.values()))
        raise ModelError(
            f"the table has the columns {columns}, but a model has only one of stages, durations "
            "and rates; leave the rest out with --ignore"
        )
