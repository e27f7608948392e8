"""Which decision holds between the points of a continuous variable.

Actions are never blended, since they need not be numbers, and the mean of two good actions may be a
bad one. A point copies the decision of one of the states around it: the nearest of those whose
actions all the others allow too. So where a limit on the action moves one way with the state, as in
"spend no more than you have", the action keeps to it. If no decision is allowed all round, the
nearest is copied. Terminal states have no say, unless there are no others.
"""

from typing import Any, Protocol

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners, ranges
from bellmap.model.points import Corners
from bellmap.model.space import Space
from bellmap.results.stages import Stages


class TablePolicy(Protocol):
    """The parts of a `ValueTable` that describe its policy."""

    @property
    def space(self) -> Space:
        """The states and the pairs."""

    @property
    def chosen(self) -> Ints:
        """For each state, the pair that is played, or -1."""

    @property
    def stages(self) -> Stages | None:
        """The policy at every stage of a horizon."""

    @property
    def is_random(self) -> bool:
        """Whether the policy plays at random anywhere."""

    @property
    def has_only_played_pairs(self) -> bool:
        """Whether the model is too large to list, so that `space` does not tell what it allows."""

    @property
    def allowed_bits(self) -> Any:
        """What such a model allows, as stages x states x bits, or None if that is everything."""

    def weights_at(self, stage: int = 0) -> Floats:
        """Return the probability of each pair."""


def deciding_states(table: TablePolicy, corners: Corners, stage: int) -> Ints:
    """Return for each point the state whose decision it copies, at a valid stage.

    `corners` holds the states around each point, as arrays of points x corners.
    """
    # The lowest and the highest corner tell a cell, and each distinct cell is examined once.
    keys = corners.state[:, 0] * np.int64(len(table.space.states)) + corners.state[:, -1]
    _, first_points, cell_of_point = np.unique(keys, return_index=True, return_inverse=True)
    cells = corners.state[first_points]
    is_acting = _chosen_pairs(table, cells, stage) >= 0
    is_safe = is_acting & _is_allowed_all_round(table, cells, is_acting, stage)

    # A weight is at most 1, so it only settles the order within a rank.
    rank = 2.0 * is_acting + 2.0 * is_safe
    best_corner = np.argmax(rank[cell_of_point] + corners.weight, axis=1)
    return np.asarray(corners.state[np.arange(len(keys)), best_corner])


def _chosen_pairs(table: TablePolicy, states: Ints, stage: int) -> Ints:
    return table.chosen[states] if table.stages is None else table.stages.chosen[stage, states]


def _is_allowed_all_round(table: TablePolicy, cells: Ints, is_acting: Flags, stage: int) -> Flags:
    """Flag each corner of each cell if every acting corner has all the actions that it plays."""
    space = table.space
    pairs, corner_of_pair = _played_pairs(table, cells.ravel(), stage)
    cell_of_pair = corner_of_pair // cells.shape[1]
    is_lacking = _lacks(table, cells[cell_of_pair], space.pair_action[pairs, np.newaxis], stage)
    is_forbidden = (is_lacking & is_acting[cell_of_pair]).any(axis=1)

    is_allowed = np.ones(cells.size, bool)
    is_allowed[corner_of_pair[is_forbidden]] = False
    return is_allowed.reshape(cells.shape)


def _lacks(table: TablePolicy, states: Ints, actions: Ints, stage: int) -> Flags:
    """Flag where a state lacks an action, for arrays of both that broadcast."""
    if table.has_only_played_pairs:
        bits = table.allowed_bits
        if bits is None:
            return np.zeros(states.shape, bool)
        byte, bit = np.divmod(actions, 8)
        return np.asarray(bits[min(stage, len(bits) - 1), states, byte] & (128 >> bit) == 0)
    pairs = table.space.pairs_with(states, actions)
    is_lacking = pairs < 0
    if table.stages is not None and table.stages.pair_values is not None:
        is_lacking |= np.isinf(table.stages.pair_values[stage, pairs])
    return is_lacking


def _played_pairs(table: TablePolicy, states: Ints, stage: int) -> tuple[Ints, Ints]:
    """Return the pairs that some states play, and for each its state's position in `states`."""
    if not table.is_random:
        chosen = _chosen_pairs(table, states, stage)
        positions = np.flatnonzero(chosen >= 0)
        return chosen[positions], positions
    first = table.space.pair_offsets[states]
    stop = table.space.pair_offsets[states + 1]
    pairs = ranges(first, stop)
    is_played = table.weights_at(stage)[pairs] > 0
    return pairs[is_played], owners(offsets_of(stop - first))[is_played]
