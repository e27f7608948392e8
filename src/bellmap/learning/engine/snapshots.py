"""Copies of a run's tables at its checkpoints, from which its training can be replayed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, group_argmax
from bellmap.learning.engine.task import in_users_sign
from bellmap.results.run import Snapshots
from bellmap.results.value_table import ValueTable

# A run's snapshots hold about this many Q-values in all, or 4 MB. A larger table gets fewer.
_MAX_SNAPSHOT_VALUES = 1 << 19


class TableCopy(NamedTuple):
    """The learner's tables at one checkpoint, over the pairs that were in use then."""

    steps: int
    episodes: int
    q: Floats
    visits: Ints
    preferences: Floats | None
    """What the policy was greedy in, if that was not Q."""


def snapshots_of(
    copies: Sequence[TableCopy], table: ValueTable, pairs: Ints, n_pairs: int
) -> Snapshots | None:
    """Return the copies over the pairs of the final `table`.

    `pairs` has the loop's number for each of those, out of the `n_pairs` that it has in use.
    """
    # Copies were spaced by the size of the table at the time, and it may have grown since.
    spacing = snapshot_spacing(len(copies), n_pairs)
    copies = copies[spacing - 1 :: spacing]
    if not copies:
        return None

    def in_table_order(per_pair: Floats) -> Floats:
        return padded(per_pair, n_pairs)[pairs]

    def chosen_pairs(copy: TableCopy) -> Ints:
        preferences = copy.q if copy.preferences is None else copy.preferences
        return group_argmax(in_table_order(preferences), table.space.pair_offsets)

    values = np.array([in_table_order(copy.q) for copy in copies])
    visits = [table.space.visits_by_state(in_table_order(copy.visits)) for copy in copies]
    chosen = None
    if any(copy.preferences is not None for copy in copies):
        chosen = np.array([chosen_pairs(copy) for copy in copies])
    return Snapshots(
        steps=np.array([copy.steps for copy in copies]),
        episodes=np.array([copy.episodes for copy in copies]),
        pair_values=in_users_sign(values, table.objective),
        visits=np.array(visits, np.int64),
        chosen=chosen,
    )


def snapshot_spacing(n_tables: int, n_pairs: int) -> int:
    """Return k such that every kth of so many tables can be kept."""
    return max(math.ceil(n_tables * n_pairs / _MAX_SNAPSHOT_VALUES), 1)


def padded(per_pair: Floats, n_pairs: int) -> Floats:
    """Add zeros for the pairs of the states that a live environment has shown since."""
    if len(per_pair) >= n_pairs:
        return per_pair
    return np.pad(per_pair, (0, n_pairs - len(per_pair)))
