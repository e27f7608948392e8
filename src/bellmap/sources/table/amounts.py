"""Deciding which columns hold amounts. `unused` refuses any other column that holds data."""

from collections.abc import Collection

from bellmap._util.errors import ModelError
from bellmap.model.direction import direction_of_title
from bellmap.parsing.headers import is_stage, recognised_roles
from bellmap.parsing.names import is_duration, plain_name
from bellmap.parsing.periods import split_period
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.roles import AMOUNT_ROLES
from bellmap.sources.table.unused import SpareColumn


def amount_columns(
    table: InputTable, options: ColumnOptions, taken: Collection[int] = ()
) -> dict[int, str]:
    """Return the name of each column of amounts, by position. Those at `taken` are not amounts.

    Without the option `reward`, they are the columns that are headed as a reward or a cost, or are
    named in `totals`. With it, every column of plain numbers is kept too.
    """
    header = table.header
    names = {position: role for role in AMOUNT_ROLES for position in header.positions.get(role, ())}
    for position in header.spare:
        if position in taken:
            continue
        column = SpareColumn(table, position)
        if _is_kept(column, options) and not _is_timing(column.name, options):
            names[position] = column.name

    if options.reward is None and any(map(_is_proper_name, names.values())):
        # If a column is headed exactly reward or cost, a synonym such as payoff is a spare column,
        # unless the user names it.
        names = {
            position: name
            for position, name in names.items()
            if _is_proper_name(name) or options.mentions(name)
        }

    all_names = list(names.values())
    for name in all_names:
        if all_names.count(name) > 1:
            raise ModelError(f"two columns are called {name!r}; keep one")
    return names


def amount_columns_or_synonyms(
    table: InputTable, options: ColumnOptions, taken: Collection[int] = ()
) -> dict[int, str]:
    """Like `amount_columns`; but if none is there to optimise, look among the spare columns.

    One is added if its heading is on the list in `model.direction`, as "Net profit" is and
    "deaths" is not.
    """
    with_period = _columns_with_period(table, options, taken)
    taken = [*taken, *with_period]
    names = amount_columns(table, options, taken)
    are_all_totals = all(map(options.mentions, names.values()))
    if options.reward is None and are_all_totals:
        for position in table.header.spare:
            name = table.header.name(position)
            if position not in taken and direction_of_title(name):
                names[position] = name

    for position in table.header.positions.get("duration", ()):
        name = table.header.name(position)
        if name not in options.saved_amounts and _is_named(name, options):
            names[position] = name
    return names | with_period


def _is_named(heading: str, options: ColumnOptions) -> bool:
    """Whether `reward` or `totals` names a column, and does not just contain its letters."""
    return options.optimises(heading) or plain_name(heading) in map(plain_name, options.totals)


def _columns_with_period(
    table: InputTable, options: ColumnOptions, taken: Collection[int]
) -> dict[int, str]:
    """Return the amounts such as "cost per hour" of a model with time, named with their period."""
    if not options.is_timed:
        return {}
    header = table.header
    names = {}
    for role in AMOUNT_ROLES:
        for position in header.positions.get(role, ()):
            period = split_period(header.name(position)).period
            if period is not None:
                names[position] = f"{role} per {period}"
    for position in header.spare:
        column = SpareColumn(table, position)
        paid = split_period(column.name)
        if paid.period is None or position in taken:
            continue
        names_an_amount = direction_of_title(paid.name) or options.mentions(paid.name)
        if names_an_amount or _is_kept(column, options):
            if column.name in names.values():
                raise ModelError(f"two columns are called {column.name!r}; keep one")
            names[position] = column.name
    return names


def _is_proper_name(name: str) -> bool:
    return plain_name(name) in AMOUNT_ROLES


def _is_kept(column: SpareColumn, options: ColumnOptions) -> bool:
    """Whether a column's heading or its cells make it an amount."""
    if options.reward is None:
        return options.mentions(column.name) or bool(recognised_roles([column.name], AMOUNT_ROLES))
    if column.is_amount:
        return True
    # A column that the user names is kept whatever it holds, so that its faulty cells are listed.
    if column.name in options.totals or column.name in options.reward_terms:
        return True
    return options.mentions(column.name) and column.data_example is not None


def _is_timing(heading: str, options: ColumnOptions) -> bool:
    """Whether a column is a duration or a stage, which is an amount only if the reward has it."""
    if heading in options.saved_amounts or options.optimises(heading):
        return False
    return is_duration(heading) or is_stage(heading)
