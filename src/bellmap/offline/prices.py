"""Paying a log's steps from a price list, which may hold more than the log ever tried."""

import dataclasses
import difflib
import re
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import printed
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.columns import Column
from bellmap.sources.table.cells import BLANK
from bellmap.sources.table.reward_table import RewardList, apply_reward_lists

_NEARLY_ALIKE = 0.8


def with_prices(
    rows: Transitions, listed: Sequence[RewardList], terminal: Flags, default: float | None
) -> tuple[Transitions, Flags]:
    """Add what is listed to the parts of each step, refusing a step that has no price.

    `rows` holds all of the log, with the weight 0 for a row that is left out. The result has one
    more row for each state in which histories end for a price, and flags those as terminal too.
    """
    logged = [_logged_entries(part, rows, terminal, default is not None) for part in listed]
    if not any(len(part.amounts) for part in logged):
        raise ModelError("the reward table lists nothing that the log tried; check its labels")
    paid, _ = apply_reward_lists(rows, logged, terminal, default)
    is_added = np.arange(len(paid.state)) >= len(rows.state)
    has_price = np.any([part != 0 for part in paid.payments.parts.values()], axis=0)
    terminal = terminal.copy()
    terminal[paid.state[is_added & has_price]] = True
    return paid.select(~is_added | has_price), terminal


def _logged_entries(
    listed: RewardList, rows: Transitions, terminal: Flags, has_default: bool
) -> RewardList:
    """Leave out the entries that are about nothing in the log."""
    positions = {}
    is_logged = np.ones(len(listed.amounts), bool)
    is_faulty = np.zeros(len(listed.amounts), bool)
    for role, column in listed.keys.items():
        labels = rows.actions if role == "action" else rows.states
        positions[role] = _positions(column, labels)
        is_logged &= positions[role] != BLANK
        # Without a default, a misspelt label shows as a step that has no price.
        if has_default:
            is_faulty |= _misspelt(column, positions[role], labels)
        is_faulty |= column.where(lambda label: label is None)
    if "state" in positions and "action" in positions:
        width = np.int64(len(rows.actions))
        is_logged &= np.isin(
            positions["state"] * width + positions["action"], rows.state * width + rows.action
        )
    if "state" in positions:
        is_logged |= (positions["state"] != BLANK) & terminal[positions["state"]]

    # Faulty entries stay, to be refused as they are beside a table.
    kept = np.flatnonzero(is_logged | is_faulty)
    return dataclasses.replace(
        listed,
        keys={role: column.take(kept) for role, column in listed.keys.items()},
        amounts=listed.amounts[kept],
        place=lambda entry: listed.place(int(kept[entry])),
    )


def _positions(column: Column, labels: Labels) -> Ints:
    matches = [None if label is None else labels.match(label) for label in column.cells]
    return np.array([BLANK if at is None else at for at in matches], np.int64)[column.codes]


def _misspelt(column: Column, positions: Ints, labels: Labels) -> Flags:
    """Flag the entries whose label is not in the log, but is nearly one that has no entry."""
    unlisted = [printed(labels[at]) for at in np.setdiff1d(np.arange(len(labels)), positions)]

    def is_misspelt(label: object) -> bool:
        if labels.match(label) is not None:
            return False
        text = printed(label)
        # "grade 9" is no slip for "grade 8".
        numbers = re.findall(r"\d+", text)
        others = [other for other in unlisted if re.findall(r"\d+", other) == numbers]
        return bool(difflib.get_close_matches(text, others, cutoff=_NEARLY_ALIKE))

    return column.where(is_misspelt)
