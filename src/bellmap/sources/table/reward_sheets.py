"""Finding and reading the tables of rewards that are kept apart from the transitions."""

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import ModelError, naming_file
from bellmap.model.direction import COST, direction_of, direction_of_title, may_name_amounts
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.columns import Column
from bellmap.parsing.headers import is_duration, recognised, words_of
from bellmap.parsing.numbers import NumberForm, read_number
from bellmap.parsing.sheets import Sheet, cell_text, plain_name
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.finding import (
    LocatedTable,
    locate_python_table,
    locate_table,
    open_table_file,
)
from bellmap.sources.table.groups import with_groups_filled, without_totals
from bellmap.sources.table.header import AMOUNT_ROLES, LABEL_ROLES, ColumnOptions, Header
from bellmap.sources.table.layouts import matrix_header, split_reward_title, without_sums
from bellmap.sources.table.outcomes import heading_label, is_check_sum
from bellmap.sources.table.reward_axes import labels_for, reward_matrix_in
from bellmap.sources.table.reward_table import RewardList
from bellmap.sources.table.unused import amounts_or_titled, refuse_unused

_NO_ENTRY = "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "none", "null", "x"
_AXIS_WORDS = (
    "state",
    "states",
    "action",
    "actions",
    "from",
    "condition",
    "status",
    "unnamed",
    "index",
)
_UNNAMED_SHEET = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*")


def read_reward_lists(
    reward_table: Any,
    other_sheets: Sequence[Sheet],
    naming: ColumnOptions,
    rows: Transitions,
    encoding: str | None = None,
) -> list[RewardList]:
    """Read the table of rewards that was named, or else those in a workbook's other sheets.

    Args:
        reward_table: A file, the title of one of `other_sheets`, a DataFrame, a Series, or None.
        other_sheets: The worksheets that do not hold the transitions.
        naming: What the user says about the columns of the rewards.
        rows: The outcomes that are to be paid, whose labels tell a matrix's headings.
        encoding: That of a file that is not Unicode.
    """
    if reward_table is None:
        return [part for sheet in other_sheets for part in _listed_beside(sheet, naming, rows)]
    if not isinstance(reward_table, str | os.PathLike):
        with naming_file("the reward table"):
            found = locate_python_table(
                _as_frame(reward_table), naming, LABEL_ROLES, (), min_score=2
            )
            title = getattr(getattr(reward_table, "columns", None), "name", None)
            is_about_axes = title is None or _names_the_axes(str(title), naming)
            listed = _listed_in_any([found], naming, rows, None if is_about_axes else str(title))
        return [_placed_in("the reward table", part) for part in listed]
    for sheet in other_sheets:
        if str(sheet.title).casefold() == str(reward_table).casefold():
            return _listed_in_any([locate_table(sheet, naming, LABEL_ROLES)], naming, rows, None)
    path = Path(reward_table)
    with naming_file(path.name):
        tables = [
            locate_table(sheet, naming, LABEL_ROLES)
            for sheet in open_table_file(path, encoding=encoding)
        ]
        if not any(table.sheet.title for table in tables):
            tables = [max(tables, key=_fit)]
        listed = _listed_in_any(tables, naming, rows, path.stem)
    return [_placed_in(path.name, part) for part in listed]


def _as_frame(table: Any) -> Any:
    return table.reset_index() if getattr(table, "ndim", 2) == 1 else table


def _fit(found: LocatedTable) -> tuple[int, int]:
    """Rank the readings of a text file by their headings, and then by how finely they cut it."""
    return found.score, sum(len(cells) > 1 for _, cells in found.sheet.top)


def _placed_in(file: str, listed: RewardList) -> RewardList:
    return dataclasses.replace(listed, place=lambda entry: f"{file}, {listed.place(entry)}")


def _listed_in_any(
    tables: Iterable[LocatedTable], naming: ColumnOptions, rows: Transitions, file_stem: str | None
) -> list[RewardList]:
    listed = [part for table in tables for part in _listed_in(table, naming, rows, file_stem)]
    if not listed:
        raise ModelError(
            "no header names a reward (or cost) beside the state, action or next_state, and "
            "none names the actions. Say which column holds the amounts, as with "
            "--reward-columns cost=HEADING; if there is no header, give the order with that option"
        )
    return listed


def _listed_beside(sheet: Sheet, naming: ColumnOptions, rows: Transitions) -> list[RewardList]:
    """Read the rewards in another sheet of a workbook, refusing numbers that would go unused."""
    found = locate_table(sheet, naming, LABEL_ROLES)
    title = sheet.title or ""
    if is_duration(title):
        raise ModelError(
            f"the sheet {title} gives durations, but bellmap takes every step to last equally "
            f"long. Rewrite the model in steps of one length, or add --ignore {shlex.quote(title)}"
        )
    is_titled = bool(split_reward_title(title)[0]) or naming.mentions(title)
    is_heeded = is_titled or not rows.payments.parts
    # Beside a complete table, other sheets are its workings, unless they list rewards.
    has_state = recognised(found.headings, ["state"]) or "state" in naming.role_headings
    if recognised(found.headings, ["probability"]) or not (is_heeded or has_state):
        return []
    listed = _listed_in(found, naming, rows, None) if is_titled or found.score >= 2 else []
    has_numbers = _has_numbers_for(sheet, rows.states) or _has_numbers_for(sheet, rows.actions)
    if not listed and is_heeded and has_numbers:
        raise ModelError(
            f"the sheet {title} has numbers for states or actions, but its headings do not say "
            "what they are. Head them reward or cost; if it is a matrix of rewards or costs, add "
            f"--reward-table {shlex.quote(title)}; or leave it out with "
            f"--ignore {shlex.quote(title)}"
        )
    return listed


def _has_numbers_for(sheet: Sheet, labels: Labels) -> bool:
    for _, cells in sheet.top:
        filled = [cell for cell in cells if cell_text(cell)]
        has_number = any(read_number(cell)[1] < NumberForm.BLANK for cell in filled[1:])
        if has_number and labels.match(cell_text(filled[0])) is not None:
            return True
    return False


def _listed_in(
    found: LocatedTable, naming: ColumnOptions, rows: Transitions, file_stem: str | None
) -> list[RewardList]:
    """Read one table of rewards, or nothing if its headings do not show it to be one."""
    title = found.sheet.title
    if file_stem and (not title or _UNNAMED_SHEET.fullmatch(title)):
        title = file_stem
    fixed = {}
    noun, rest = split_reward_title(title or "")
    action = rows.actions.match(rest) if noun and rest else None
    if action is not None:
        # A title such as R_repair gives the rewards of one action.
        fixed["action"] = rows.actions[action]
        title = noun

    headings = [cell_text(cell) for cell in found.headings]
    # A lone A, C or R among the headings may be a state or an action.
    label_places = [
        place for place, text in enumerate(headings) if text in rows.states or text in rows.actions
    ]
    is_told = naming.order or naming.role_headings.keys() & set(AMOUNT_ROLES)
    has_named_amount = any(naming.mentions(text) or direction_of(text) for text in headings)
    is_list = is_told or has_named_amount or recognised(headings, AMOUNT_ROLES)
    if is_list and found.score >= 2 and not label_places:
        return list(_from_list(found, naming, rows, fixed))

    others = [text for place, text in enumerate(headings) if place not in label_places]
    if label_places and len(recognised(others, ["state", "action"])) == 2:
        table = found.read(Header.of(found.headings, naming, ["state", "action"], label_places))
        table = with_groups_filled(without_totals(table, rows.states))
        name = _matrix_name(found, table.header.positions["state"][0], title, naming)
        return [_from_matrix(table, naming, name, "next_state", rows.states, {})]

    if label_places and recognised(headings[label_places[-1] + 1 :], ["state"]):
        # The states stand to the right of the matrix.
        table = found.read(Header.of(found.headings, naming, ["state"], label_places))
        name = _matrix_name(found, table.header.positions["state"][0], title, naming)
        are_actions = all(headings[place] in rows.actions for place in label_places)
        role = "action" if are_actions and not fixed else "next_state"
        return [_from_matrix(table, naming, name, role, labels_for(role, rows), fixed)]

    matrix = reward_matrix_in(found, rows, has_action=bool(fixed))
    if matrix is None:
        return []
    header = matrix_header(matrix.found, matrix.side, naming)
    header = dataclasses.replace(header, positions={matrix.row_role: (matrix.side,)})
    table = without_sums(matrix.found.read(header))
    name = _matrix_name(matrix.found, matrix.side, title, naming)
    labels = labels_for(matrix.column_role, rows)
    return [_from_matrix(table, naming, name, matrix.column_role, labels, fixed)]


def _matrix_name(found: LocatedTable, side: int, title: str | None, naming: ColumnOptions) -> str:
    """Return what a matrix holds, by its corner cell, or else its title and the lines above it.

    If these do not agree on a direction, the name is one that does not settle it either.
    """
    corner = cell_text(found.headings[side])
    rows_above = found.sheet.top[: max(found.skip - 1, 0)]
    lines_above = [cell_text(cell) for _, cells in rows_above for cell in cells if cell_text(cell)]
    texts = [title, *lines_above] if title else lines_above
    for text in [corner, *texts]:
        is_bare_noun = split_reward_title(text)[0] == plain_name(text)
        if len(text) > 1 and naming.mentions(text) and not is_bare_noun:
            return text
    if not _names_the_axes(corner, naming):
        if direction_of_title(corner) is None:
            return corner
        texts = [corner]
    telling = [text for text in texts if direction_of_title(text) or may_name_amounts(text)]
    directions = {direction_of_title(text) for text in telling}
    if not telling:
        return title or "reward"
    if None in directions or len(directions) > 1:
        unlisted = [text for text in telling if direction_of_title(text) is None]
        return unlisted[0] if unlisted else " or ".join(telling)
    return split_reward_title(telling[0])[0] or ("cost" if COST in directions else "reward")


def _names_the_axes(corner: str, naming: ColumnOptions) -> bool:
    """Whether a corner cell says no more than what the rows and the columns are."""
    words = set(words_of(corner))
    state_words = {
        word for name in naming.role_headings.get("state", ()) for word in words_of(name)
    }
    is_about_axes = (
        not words or bool(words & {*_AXIS_WORDS, *state_words}) or recognised([corner], LABEL_ROLES)
    )
    return bool(is_about_axes) and not may_name_amounts(corner)


def _from_list(
    found: LocatedTable, naming: ColumnOptions, rows: Transitions, fixed: Mapping[str, object]
) -> Iterator[RewardList]:
    """Read a table with a column for each kind of amount."""
    table = found.read(Header.of(found.headings, naming, LABEL_ROLES))
    table = with_groups_filled(without_totals(table, Labels({*rows.states, *rows.actions})))
    amounts = amounts_or_titled(table, naming)
    _empty_missing_entries(table, amounts)
    numbers = table.numbers(amounts, may_be_empty=dict.fromkeys(amounts, True))
    table.refuse_faults()
    refuse_unused(table, naming, amounts)
    keys = {role: table.labels(role) for role in LABEL_ROLES if role in table.header.positions}
    for place, name in amounts.items():
        entries = np.flatnonzero(~table.body.columns[place].blank)
        picked = _constant_keys(fixed, len(entries))
        picked |= {role: column.take(entries) for role, column in keys.items()}
        where = _places(table, entries, np.full(len(entries), place))
        yield RewardList(name, picked, numbers[place][entries], where, name in table.bracketed)


def _from_matrix(
    table: InputTable,
    naming: ColumnOptions,
    name: str,
    role: str,
    labels: Labels,
    fixed: Mapping[str, object],
) -> RewardList:
    """Read a table with a column for each of `labels`, which have `role`."""
    header = table.header
    matches = {place: heading_label(header.cells[place], labels) for place in header.spare}
    columns = {place: labels[label] for place, label in matches.items() if label is not None}
    sums = [place for place in header.spare if is_check_sum(header.cells[place])]
    _empty_missing_entries(table, columns)
    numbers = table.numbers(dict.fromkeys(columns, name), may_be_empty=dict.fromkeys(columns, True))
    table.refuse_faults()
    advice = f"The model has no such {role.replace('_', ' ')}; mend the heading"
    # If a default would stand in for a missing column, an unknown heading may be that one misspelt.
    lacks_none = naming.default_reward is None or len(set(columns.values())) == len(labels)
    if not (naming.allows_extra_labels and lacks_none):
        refuse_unused(table, naming, [*columns, *sums], advice)

    is_empty = np.stack([table.body.columns[place].blank for place in columns], axis=1)
    row, column = np.nonzero(~is_empty)
    keys = {key: table.labels(key).take(row) for key in LABEL_ROLES if key in header.positions}
    keys |= _constant_keys(fixed, len(row))
    keys[role] = Column(list(columns.values()), column)
    amounts = np.stack([numbers[place] for place in columns], axis=1)[row, column]
    where = _places(table, row, np.array(list(columns))[column])
    return RewardList(name, keys, amounts, where, name in table.bracketed)


def _empty_missing_entries(table: InputTable, places: Iterable[int]) -> None:
    """Take a cell such as n/a or None as empty, which lists no reward."""
    for place in places:
        column = table.body.columns[place]
        if column.is_numeric:
            continue
        cells = [None if cell_text(cell).casefold() in _NO_ENTRY else cell for cell in column.cells]
        table.body.columns[place] = Column(cells, column.codes)


def _constant_keys(labels: Mapping[str, object], count: int) -> dict[str, Column]:
    return {role: Column([label], np.zeros(count, np.int32)) for role, label in labels.items()}


def _places(table: InputTable, rows: Ints, columns: Ints) -> Callable[[int], str]:
    return lambda entry: table.body.place(rows[entry], int(columns[entry]))
