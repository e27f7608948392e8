"""A table with its signs, its rows or its columns the other way round."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.diagnosis.estimates import Estimates, Truth, is_usable
from bellmap.analysis.diagnosis.targets import Backups, Update
from bellmap.results.audit import Cause
from bellmap.sources.policies.order import Order, other_orders

# Matching columns to actions takes actions x entries of work and memory, so it is limited.
_MOST_ACTIONS_MATCHED = 128
_MOST_PAIRS_MATCHED = 4000

_CAUSE_OF_KIND: dict[str, Cause] = {
    "negated": "negated",
    "by column": "rows-for-columns",
    "transposed": "rows-for-columns",
    "reordered": "action-order",
}


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a table."""

    kind: Literal["as given", "negated", "by column", "transposed", "reordered"]
    rows: Floats
    """States x actions: the values as rewards to maximise. As given, they are by pair."""
    order: Order | None = None
    """If it is reordered, the action for which each column stands."""

    @property
    def cause(self) -> Cause | None:
        """The mistake that was made, if this reading is the right one."""
        return _CAUSE_OF_KIND.get(self.kind)


def swapped_readings(truth: Truth, stored: Floats, columns: Order | None) -> Iterator[Reading]:
    """Yield the readings that swap rows for columns.

    Args:
        truth: The solved model.
        stored: A column for each action, and a row for each state or for each cell of the map.
        columns: The order in which the user kept the columns, if not the model's.
    """
    mdp = truth.mdp
    layout = mdp.layout
    n_rows, n_actions = stored.shape
    state_rows = truth.stored_rows(n_rows)
    if n_actions > 1:
        order = list(columns or range(n_actions))
        transposed = stored[:, order].reshape(n_actions, n_rows).T
        yield Reading("transposed", transposed[:, np.argsort(order)][state_rows])
    if layout is None or min(layout.shape) == 1:
        return
    if n_rows == layout.marks.size:
        numbers = np.ravel_multi_index(tuple(layout.cell_of.T), layout.shape, order="F")
        yield Reading("by column", stored[numbers])
    if n_rows == layout.marks.size and layout.shape[0] != layout.shape[1]:
        # The two sides of the map were also mixed up in reshaping the table.
        swapped = stored.reshape(*layout.shape, n_actions).swapaxes(0, 1).reshape(stored.shape)
        yield Reading("by column", swapped[state_rows])
    if mdp.n_states < layout.marks.size:
        # The states were numbered column by column, and walls got no number.
        ranks = np.argsort(np.lexsort(layout.cell_of.T))
        yield Reading("by column", stored[state_rows][ranks])


def reordered(rows: Floats, order: Order) -> Reading:
    """Return the reading in which column i stands for the action `order[i]`."""
    return Reading("reordered", rows[:, np.argsort(order)], order)


def reordered_readings(estimates: Estimates, rows: Floats) -> Iterator[Reading]:
    """Yield the usual orders of a map's moves, and the order that suits the values best."""
    space = estimates.truth.mdp.space
    orders = dict.fromkeys(other_orders(space).values())
    if 1 < len(space.actions) <= _MOST_ACTIONS_MATCHED:
        orders[_matched_order(estimates, rows)] = None
    for order in orders:
        if list(order) != sorted(order):
            yield reordered(rows, order)


def _matched_order(estimates: Estimates, rows: Floats) -> Order:
    """Match each column to the action whose targets it is nearest to.

    A state's maximum does not depend on the order of its columns, so neither do the targets.
    """
    from scipy.optimize import linear_sum_assignment

    truth = estimates.truth
    space = truth.mdp.space
    n_actions = len(space.actions)
    is_learned = is_usable(rows) & (rows != estimates.initial)
    pairs = np.flatnonzero((truth.reachable & is_learned.any(axis=1))[space.pair_state])
    if len(pairs) == 0:
        return tuple(range(n_actions))
    if len(pairs) > _MOST_PAIRS_MATCHED:
        pairs = np.random.default_rng(0).choice(pairs, _MOST_PAIRS_MATCHED, replace=False)

    # Where states lack some actions, the maximum is over what was learned, in whichever column.
    highest = rows.max(axis=1, where=is_learned, initial=-np.inf)
    highest = np.where(np.isfinite(highest), highest, estimates.initial)
    flat = Estimates.of_rows(truth, np.broadcast_to(highest[:, None], rows.shape), estimates.first)
    targets = Backups(flat, pairs).targets(Update(truth.mdp.gamma)).mean

    states = space.pair_state[pairs]
    values = np.where(is_usable(rows[states]), rows[states], estimates.initial)
    distances = np.sqrt(np.abs(values - targets[:, None]))
    costs = np.zeros((n_actions, n_actions))
    np.add.at(costs, space.pair_action[pairs], distances)
    _, action_of_column = linear_sum_assignment(costs.T)
    return tuple(action_of_column.tolist())
