"""Finding the tables of rewards that are kept apart from the transitions.

They are in the file, sheet or DataFrame that `reward_table` names, or else in the other sheets of
the workbook that holds the transitions. `reward_lists` reads each of them.
"""

import dataclasses
import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bellmap._util.errors import ModelError, naming_file
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text, is_duration
from bellmap.parsing.numbers import is_number
from bellmap.parsing.periods import is_rate
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.finding import (
    MIN_HEADER_SCORE,
    LocatedTable,
    locate_table,
    open_table_file,
)
from bellmap.sources.table.python_tables import locate_python_table
from bellmap.sources.table.reward_lists import read_reward_table
from bellmap.sources.table.reward_names import names_only_the_axes
from bellmap.sources.table.reward_table import RewardList
from bellmap.sources.table.roles import LABEL_ROLES
from bellmap.sources.table.titles import split_reward_title


def read_reward_lists(
    reward_table: Any,
    other_sheets: Sequence[Sheet],
    options: ColumnOptions,
    transitions: Transitions,
    encoding: str | None = None,
) -> list[RewardList]:
    """Read the table of rewards that was named, or else those in a workbook's other sheets.

    Args:
        reward_table: A file, the title of one of `other_sheets`, a DataFrame, a Series, or None.
        other_sheets: The worksheets that do not hold the transitions.
        options: What the user says about the columns of the rewards.
        transitions: The outcomes that are to be paid, whose labels tell a matrix's headings.
        encoding: That of a file that is not Unicode.
    """
    if reward_table is None:
        reward_lists = []
        for sheet in other_sheets:
            reward_lists += _read_other_sheet(sheet, options, transitions)
        return reward_lists
    if not isinstance(reward_table, str | os.PathLike):
        return _read_python_table(reward_table, options, transitions)
    for sheet in other_sheets:
        if str(sheet.title).casefold() == str(reward_table).casefold():
            table = locate_table(sheet, options, LABEL_ROLES)
            return _require_rewards([table], options, transitions, source_name=None)
    return _read_file(Path(reward_table), options, transitions, encoding)


def _read_python_table(
    table: Any, options: ColumnOptions, transitions: Transitions
) -> list[RewardList]:
    """Read the rewards in a DataFrame, a Series or rows."""
    # DataFrame.pivot names the axis of the columns, and that name may say what the amounts are.
    axis_name = getattr(getattr(table, "columns", None), "name", None)
    source_name = None
    if axis_name is not None and not names_only_the_axes(str(axis_name), options):
        source_name = str(axis_name)

    with naming_file("the reward table"):
        is_series = getattr(table, "ndim", None) == 1
        if is_series:
            table = table.reset_index()
        located = locate_python_table(
            table, options, LABEL_ROLES, usual_order=(), min_score=MIN_HEADER_SCORE
        )
        reward_lists = _require_rewards([located], options, transitions, source_name)
    return [_with_places_in("the reward table", reward_list) for reward_list in reward_lists]


def _read_file(
    path: Path, options: ColumnOptions, transitions: Transitions, encoding: str | None
) -> list[RewardList]:
    """Read the rewards in all the sheets of a workbook, or in the best reading of a text file."""
    with naming_file(path.name):
        sheets = open_table_file(path, encoding=encoding)
        tables = [locate_table(sheet, options, LABEL_ROLES) for sheet in sheets]
        if not any(sheet.title for sheet in sheets):
            tables = [max(tables, key=_separator_rank)]
        reward_lists = _require_rewards(tables, options, transitions, source_name=path.stem)
    return [_with_places_in(path.name, reward_list) for reward_list in reward_lists]


def _separator_rank(table: LocatedTable) -> tuple[int, int]:
    """Rank the readings of a text file by their headings, and then by how many rows they cut."""
    cut_rows = [cells for _, cells in table.sheet.top if len(cells) > 1]
    return table.score, len(cut_rows)


def _with_places_in(source: str, reward_list: RewardList) -> RewardList:
    """Return the list with `source` before its places, as in "costs.csv, line 3"."""

    def place(entry: int) -> str:
        return f"{source}, {reward_list.place(entry)}"

    return dataclasses.replace(reward_list, place=place)


def _require_rewards(
    tables: Iterable[LocatedTable],
    options: ColumnOptions,
    transitions: Transitions,
    source_name: str | None,
) -> list[RewardList]:
    """Read tables that the user named as rewards, refusing them if none turns out to hold any."""
    reward_lists = []
    for table in tables:
        reward_lists += read_reward_table(table, options, transitions, source_name)
    if not reward_lists:
        raise ModelError(
            "no header names a reward (or cost) beside the state, action or next_state, and "
            "none names the actions. Say which column holds the amounts, as with "
            "--reward-columns cost=HEADING; if there is no header, give the order with that option"
        )
    return reward_lists


def _read_other_sheet(
    sheet: Sheet, options: ColumnOptions, transitions: Transitions
) -> list[RewardList]:
    """Read any rewards in a sheet that the user did not name, refusing numbers that would be lost.

    Rewards are expected if the sheet's title speaks of them, or if the transitions have none.
    Otherwise the sheet is taken for workings, and is read only if it has a column of states.
    """
    table = locate_table(sheet, options, LABEL_ROLES)
    title = sheet.title or ""
    if is_duration(title):
        raise ModelError(
            f"the sheet {title} gives durations, but they are read only from a column duration "
            f"beside the probabilities. Put them there, or add --ignore {shlex.quote(title)}"
        )
    is_table_of_events = options.is_timed and any(map(is_rate, table.headings))
    is_table_of_events &= bool(recognised_roles(table.headings, ["next_state"]))
    if recognised_roles(table.headings, ["probability"]) or is_table_of_events:
        return []

    amount_name, _ = split_reward_title(title)
    has_reward_title = amount_name is not None or options.mentions(title)
    are_rewards_expected = has_reward_title or not transitions.payments.parts
    has_states = recognised_roles(table.headings, ["state"]) or "state" in options.role_headings
    if not are_rewards_expected and not has_states:
        return []

    reward_lists = []
    if has_reward_title or table.score >= MIN_HEADER_SCORE:
        reward_lists = read_reward_table(table, options, transitions, source_name=None)
    if are_rewards_expected and not reward_lists:
        _refuse_unexplained_numbers(sheet, transitions)
    return reward_lists


def _refuse_unexplained_numbers(sheet: Sheet, transitions: Transitions) -> None:
    """Refuse a sheet that gave no rewards, if it has numbers beside a state or an action."""
    if _has_numbers_for(sheet, transitions.states) or _has_numbers_for(sheet, transitions.actions):
        title = sheet.title or ""
        raise ModelError(
            f"the sheet {title} has numbers for states or actions, but its headings do not say "
            "what they are. Head them reward or cost; if it is a matrix of rewards or costs, add "
            f"--reward-table {shlex.quote(title)}; or leave it out with "
            f"--ignore {shlex.quote(title)}"
        )


def _has_numbers_for(sheet: Sheet, labels: Labels) -> bool:
    """Whether one of a sheet's first rows starts with one of `labels`, and has a number too."""
    for _, cells in sheet.top:
        filled = [cell for cell in cells if cell_text(cell)]
        if any(map(is_number, filled[1:])) and labels.match(cell_text(filled[0])) is not None:
            return True
    return False
