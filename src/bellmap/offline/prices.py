"""Paying a log's steps from a price list, which may hold more than the log ever tried.

The list is read and applied as a model's table of rewards is. That would refuse an entry for an
unknown state or action, so the entries that are about nothing in the log are dropped first.
"""

import dataclasses
import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap._util.files import expand_user
from bellmap._util.spelling import label_text
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.offline.log_finding import has_title
from bellmap.offline.steps import Steps
from bellmap.parsing.columns import Column
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table.cells import BLANK
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.reward_sheets import read_reward_lists
from bellmap.sources.table.reward_table import RewardList, apply_reward_lists
from bellmap.sources.table.roles import LABEL_ROLES

# The `difflib` ratio from which one label is taken for a slip for another. One wrong letter in
# five reaches it. A lower ratio would refuse more entries that are rightly not in the log.
_MIN_SLIP_SIMILARITY = 0.8


def price_steps(
    steps: Steps,
    log: Any,
    reward_table: Any,
    other_sheets: Sequence[Sheet],
    log_options: ColumnOptions,
    list_options: ColumnOptions,
    encoding: str | None,
) -> tuple[Steps, set[str]]:
    """Add the amounts of a price list to a log's steps, refusing a step that has no price.

    Args:
        steps: All the rows of the log, with the weight 0 for one that is left out.
        log: The log as the user gave it, which may be a path.
        reward_table: A file, the title of a sheet, or a table in Python. If this is None, the
            list is sought among `other_sheets`.
        other_sheets: The worksheets beside the log.
        log_options: What is known of the log's columns.
        list_options: What the user says about the list's columns.
        encoding: That of a text file that is not Unicode.

    Returns:
        The steps, which are unchanged if there is no list; and the names of the listed amounts of
        which some stand in accounting brackets.
    """
    side_paths = _price_files(reward_table, other_sheets)
    if (
        side_paths
        and isinstance(log, str | os.PathLike)
        and expand_user(log).resolve() in side_paths
    ):
        # The log's own rows are no price list, so only its other sheets are searched.
        reward_table = None

    list_options = _with_headings_of_log(list_options, log_options, steps.variables)
    real_actions = Labels(action for action in steps.rows.actions if action != END_ACTION)
    labelled_rows = dataclasses.replace(steps.rows, actions=real_actions)
    price_lists = read_reward_lists(
        reward_table, other_sheets, list_options, labelled_rows, encoding
    )
    if not price_lists:
        return steps, set()

    rows, terminal = _apply_prices(
        steps.rows, price_lists, steps.terminal, list_options.default_reward
    )
    bracketed = {price_list.name for price_list in price_lists if price_list.has_brackets}
    priced_steps = dataclasses.replace(steps, rows=rows, terminal=terminal, side_paths=side_paths)
    return priced_steps, bracketed


def _price_files(reward_table: Any, other_sheets: Sequence[Sheet]) -> tuple[Path, ...]:
    """Return the file that `reward_table` names, or nothing if it is a sheet or no name."""
    if not isinstance(reward_table, str | os.PathLike):
        return ()
    if any(has_title(sheet, reward_table) for sheet in other_sheets):
        return ()
    return (expand_user(reward_table).resolve(),)


def _with_headings_of_log(
    list_options: ColumnOptions, log_options: ColumnOptions, variables: Sequence[str] | None
) -> ColumnOptions:
    """Let the list head its states and actions as the log does, unless the user says otherwise."""
    role_headings = {}
    for role in LABEL_ROLES:
        if role in log_options.role_headings:
            role_headings[role] = log_options.role_headings[role]
    if variables:
        role_headings["state"] = variables
    role_headings.update(list_options.role_headings)
    return dataclasses.replace(
        list_options,
        role_headings=role_headings,
        # A name in `ignore` may match in either table.
        ignored_so_far=log_options.ignored_so_far,
        allows_extra_labels=True,
    )


def _apply_prices(
    rows: Transitions, price_lists: Sequence[RewardList], terminal: Flags, default: float | None
) -> tuple[Transitions, Flags]:
    """Return the rows with the listed amounts among their parts, and the terminal states.

    A state in which histories end for a price gets one more row, which pays it, and is terminal.
    """
    has_default = default is not None
    logged_lists = [
        _logged_entries(price_list, rows, terminal, has_default) for price_list in price_lists
    ]
    if all(len(price_list.amounts) == 0 for price_list in logged_lists):
        raise ModelError("the reward table lists nothing that the log tried; check its labels")

    priced_rows, _ = apply_reward_lists(rows, logged_lists, terminal, default)
    # That adds a row for every state in which histories end. Only those with a price are kept.
    is_added = np.arange(len(priced_rows.state)) >= len(rows.state)
    has_price = np.any([part != 0 for part in priced_rows.payments.parts.values()], axis=0)
    terminal = terminal.copy()
    terminal[priced_rows.state[is_added & has_price]] = True
    return priced_rows.select(~is_added | has_price), terminal


def _logged_entries(
    price_list: RewardList, rows: Transitions, terminal: Flags, has_default: bool
) -> RewardList:
    """Return the list without the entries that are about nothing in the log.

    An entry whose label is empty or misspelt stays, so that `apply_reward_lists` refuses it.
    """
    codes = {}
    is_logged = np.ones(len(price_list.amounts), bool)
    is_faulty = np.zeros(len(price_list.amounts), bool)
    for role, column in price_list.keys.items():
        labels = rows.actions if role == "action" else rows.states
        codes[role] = _codes_among(labels, column)
        is_logged &= codes[role] != BLANK
        # Without a default, a misspelt label shows as a step that has no price.
        if has_default:
            is_faulty |= _misspelt_entries(column, codes[role], labels)
        is_faulty |= column.where(lambda label: label is None)

    if "state" in codes and "action" in codes:
        n_actions = np.int64(len(rows.actions))
        listed_pairs = codes["state"] * n_actions + codes["action"]
        is_logged &= np.isin(listed_pairs, rows.state * n_actions + rows.action)
    if "state" in codes:
        # A terminal state's price counts although no action was tried there.
        is_logged |= (codes["state"] != BLANK) & terminal[codes["state"]]

    kept_entries = np.flatnonzero(is_logged | is_faulty)
    return dataclasses.replace(
        price_list,
        keys={role: column.take(kept_entries) for role, column in price_list.keys.items()},
        amounts=price_list.amounts[kept_entries],
        place=lambda entry: price_list.place(int(kept_entries[entry])),
    )


def _codes_among(labels: Labels, column: Column) -> Ints:
    """Return the number among `labels` of each entry's label, or BLANK if it is not there."""
    cell_codes = np.full(len(column.cells), BLANK, np.int64)
    for index, label in enumerate(column.cells):
        code = None if label is None else labels.match(label)
        if code is not None:
            cell_codes[index] = code
    return cell_codes[column.codes]


def _misspelt_entries(column: Column, codes: Ints, labels: Labels) -> Flags:
    """Flag the entries whose label is not in the log, but is nearly one that has no entry."""
    unlisted_codes = np.setdiff1d(np.arange(len(labels)), codes)
    unlisted_texts = [label_text(labels[code]) for code in unlisted_codes]

    def is_misspelt(label: object) -> bool:
        if labels.match(label) is not None:
            return False
        text = label_text(label)
        # "grade 9" is no slip for "grade 8".
        numbers = _numbers_in(text)
        candidates = [other for other in unlisted_texts if _numbers_in(other) == numbers]
        return bool(difflib.get_close_matches(text, candidates, cutoff=_MIN_SLIP_SIMILARITY))

    return column.where(is_misspelt)


def _numbers_in(text: str) -> list[str]:
    return re.findall(r"\d+", text)
