"""Reading a policy's plain entries all at once, which is the fast path for a large model.

Nothing is refused here. What these functions pass over is read state by state, in `choices`, which
can say what is wrong with it.
"""

from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.model.space import Space
from bellmap.model.start import SUM_TOLERANCE
from bellmap.sources.policies.order import Order


def array_weights(space: Space, array: object, order: Order, by_position: bool) -> Floats | None:
    """Return each pair's probability, or None unless `array` is a faultless NumPy array.

    Args:
        space: The model's states and actions.
        array: The position of each state's action, or states x actions probabilities.
        order: The action that each position, or each column, stands for.
        by_position: Whether whole numbers are positions, and not the actions' labels.
    """
    if not isinstance(array, np.ndarray):
        return None
    if space.layout and space.layout.shape == array.shape:
        # It may be kept by cell.
        return None
    n_states = len(space.states)
    n_actions = len(space.actions)
    if array.shape == (n_states,) and array.dtype.kind in "iu" and by_position:
        return _weights_of_positions(space, array, order)
    if array.shape == (n_states, n_actions) and array.dtype.kind == "f" and len(order) == n_actions:
        return _weights_of_probabilities(space, array, order)
    return None


def _weights_of_positions(space: Space, positions: Ints, order: Order) -> Floats | None:
    """Read the position of each state's action, or give None if a state lacks that action."""
    is_acting = ~space.terminal
    if positions[is_acting].min() < 0 or positions[is_acting].max() >= len(order):
        return None
    # Clipping lets a terminal state hold any number.
    is_played = space.pair_action == np.take(order, positions, mode="clip")[space.pair_state]
    if np.count_nonzero(is_played) != np.count_nonzero(is_acting):
        return None
    return np.asarray(is_played, np.float64)


def _weights_of_probabilities(space: Space, array: Any, order: Order) -> Floats | None:
    """Read states x actions probabilities, or give None if a state's row has a fault."""
    is_acting = ~space.terminal
    column_of_action = np.argsort(order)
    weights = np.asarray(array, np.float64)[space.pair_state, column_of_action[space.pair_action]]
    totals = np.bincount(space.pair_state, weights, len(space.states))

    # NaN fails these comparisons too.
    are_probabilities = weights.min() >= 0 and weights.max() <= 1
    if not are_probabilities or np.abs(totals[is_acting] - 1).max() > SUM_TOLERANCE:
        return None
    plays_missing_action = np.count_nonzero(array[is_acting]) != np.count_nonzero(weights)
    if plays_missing_action:
        return None
    return weights / totals[space.pair_state]


def pairs_of_plain_choices(space: Space, acting_states: Ints, choices: list[Label]) -> Ints:
    """Return the pair that each of `acting_states` chooses, or -1 if the choice is not plain.

    A plain choice is a word or a whole number that names one of the state's actions.
    """
    names = [choice if type(choice) in (str, int) else None for choice in choices]
    position_of_name = {}
    for name in set(names) - {None}:
        position = space.find_action(name)
        if position is not None:
            position_of_name[name] = position
    action_of_state = np.full(len(space.states), -1)
    action_of_state[acting_states] = [position_of_name.get(name, -1) for name in names]
    return space.find_pairs(action_of_state)[acting_states]
