"""Tables that are kept by cell or by observation, where those are not quite the states.

Such a table may list what is no state, such as a wall or a bust hand. It need not list a state that
is observed as another, as Blackjack's dealt 21 is observed as a drawn one.
"""

import math
import numbers
import re
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import GridLabels, Label
from bellmap.model.layout import Mark
from bellmap.results.scope import Domain

# The observation space of Gymnasium's Blackjack. A table is often saved with these axes flattened.
BLACKJACK_SHAPE = 32, 11, 2
_BLACKJACK_VARIABLES = "total", "dealer", "usable ace"
# With up to nine digits, a coordinate fits any array of integers.
_WHOLE_NUMBER = re.compile(r"-?\d{1,9}")


def is_blackjack(mdp: Domain) -> bool:
    """Whether the model is that of Gymnasium's Blackjack, under any of its rules."""
    return mdp.space.chart is not None and mdp.space.known_variable_names == _BLACKJACK_VARIABLES


def observation_of(mdp: Domain, state: Label) -> Label:
    """Return what the environment shows in `state`."""
    return mdp.space.observed_as.get(state, state)


def blackjack_hands(mdp: Domain) -> Ints:
    """Return the total, the dealer's card and the usable ace of each state, as states x 3."""
    return np.array([observation_of(mdp, state) for state in mdp.states])


def coordinates_in(key: Label) -> tuple[int, ...]:
    """Return the whole numbers that a key consists of, or nothing if it holds anything else.

    >>> coordinates_in("(14, 2, True)"), coordinates_in("[1.0, 3]"), coordinates_in("1, top")
    ((14, 2, 1), (1, 3), ())
    """
    if isinstance(key, tuple) and all(isinstance(part, numbers.Integral) for part in key):
        return tuple(map(int, key))
    text = label_text(key).casefold().replace("false", "0").replace("true", "1")
    parts = [part.strip().removesuffix(".0") for part in text.strip("()[]").split(",")]
    if not all(map(_WHOLE_NUMBER.fullmatch, parts)):
        return ()
    return tuple(map(int, parts))


def is_wall(mdp: Domain, key: Label) -> bool:
    """Whether a key is the row and the column of one of a map's walls."""
    if mdp.layout is None or not isinstance(mdp.states, GridLabels):
        return False
    cell = coordinates_in(key)
    if len(cell) != 2:
        return False
    row, column = cell
    n_rows, n_columns = mdp.layout.shape
    is_on_map = 0 <= row < n_rows and 0 <= column < n_columns
    return is_on_map and bool(mdp.layout.marks[row, column] == Mark.WALL)


def find_state(mdp: Domain, key: Label) -> int | None:
    """Return the position of the state that a table's key names, or None for a stray key.

    A stray key is a wall, or any key of Blackjack that is no state. `misplaced` judges those
    together. Any other key that is no state is refused here.
    """
    position = mdp.states.match(key)
    if position is not None:
        return position
    if is_blackjack(mdp) or is_wall(mdp, key):
        return None
    if isinstance(key, int | np.integer) and 0 <= key < mdp.n_states:
        raise BellmapError(
            f"there is no state {key}; if that is an observation of to_gymnasium, "
            "key it by mdp.states[observation], or give an array"
        )
    # This fails, with a message that suggests the nearest state.
    return mdp.states.locate(key, "state")


def possible_row_counts(mdp: Domain) -> list[int]:
    """Return how many rows a table without labels can have: one per state, observation or cell."""
    if is_blackjack(mdp):
        return [mdp.n_states, math.prod(BLACKJACK_SHAPE)]
    if mdp.layout:
        return [mdp.n_states, mdp.layout.marks.size]
    return [mdp.n_states]


def in_state_order(mdp: Domain, array: Any) -> Any:
    """Return the states' entries of an array that is indexed by cell or by observation.

    Any other array is returned itself. A shape that also fits the states is taken to mean them.
    """
    if array.ndim == 0:
        return array
    layout = mdp.layout
    if layout:
        first_axes = array.shape[:2]
        if first_axes == layout.shape and first_axes != (mdp.n_states, mdp.n_actions):
            return array[tuple(layout.cell_of.T)]
        if len(array) == layout.marks.size and len(array) != mdp.n_states:
            cell_numbers = np.ravel_multi_index(tuple(layout.cell_of.T), layout.shape)
            return array[cell_numbers]
    if is_blackjack(mdp):
        return _hands_in_state_order(mdp, array)
    return array


def _hands_in_state_order(mdp: Domain, array: Any) -> Any:
    """Return the states' entries of an array by hand, whose axes need only be long enough."""
    if len(array) == math.prod(BLACKJACK_SHAPE):
        array = array.reshape(BLACKJACK_SHAPE + array.shape[1:])
    hands = blackjack_hands(mdp)
    n_axes = len(BLACKJACK_SHAPE)
    if array.ndim >= n_axes and (hands.max(axis=0) < array.shape[:n_axes]).all():
        return array[tuple(hands.T)]
    return array
