"""Tables that are kept by cell or by observation, where those are not quite the states.

Such a table may list what is no state, such as a wall or a bust hand, and it need not list
a state that is observed as another.
"""

import math
import numbers
import re
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.model.labels import GridLabels, Label
from bellmap.model.layout import Mark
from bellmap.results.value_table import Domain

# Blackjack's observation space; a tutorial's table is often saved with these axes flattened.
BLACKJACK_SHAPE = 32, 11, 2
_HAND_VARIABLES = "total", "dealer", "usable ace"
_WHOLE_NUMBER = re.compile(r"-?\d{1,9}")


def is_blackjack(mdp: Domain) -> bool:
    """Whether the model is that of Gymnasium's Blackjack, under any of its rules."""
    return mdp.space.chart is not None and mdp.space.known_variable_names == _HAND_VARIABLES


def coordinates_in(label: Label) -> tuple[int, ...]:
    """Return the whole numbers of a key such as (14, 2, True) or "[1, 3]", if it has no more."""
    if isinstance(label, tuple) and all(isinstance(part, numbers.Integral) for part in label):
        return tuple(map(int, label))
    text = printed(label).casefold().replace("false", "0").replace("true", "1")
    parts = [part.strip().removesuffix(".0") for part in text.strip("()[]").split(",")]
    return tuple(map(int, parts)) if all(map(_WHOLE_NUMBER.fullmatch, parts)) else ()


def is_wall(mdp: Domain, label: Label) -> bool:
    """Whether a key is the row and the column of one of a map's walls."""
    if mdp.layout is None or not isinstance(mdp.states, GridLabels):
        return False
    cell = coordinates_in(label)
    n_rows, n_columns = mdp.layout.shape
    if len(cell) != 2 or not (0 <= cell[0] < n_rows and 0 <= cell[1] < n_columns):
        return False
    return bool(mdp.layout.marks[cell] == Mark.WALL)


def find_state(mdp: Domain, label: Label) -> int | None:
    """Return a state's position, or None for a wall or a hand that is no state."""
    position = mdp.states.match(label)
    if position is not None or is_blackjack(mdp) or is_wall(mdp, label):
        return position
    if isinstance(label, int | np.integer) and 0 <= label < mdp.n_states:
        raise BellmapError(
            f"there is no state {label}; if that is an observation of to_gymnasium, "
            "key it by mdp.states[observation], or give an array"
        )
    return mdp.states.locate(label, "state")


def observation_of(mdp: Domain, state: Label) -> Label:
    """Return what the environment shows in `state`."""
    return mdp.space.observed_as.get(state, state)


def possible_row_counts(mdp: Domain) -> list[int]:
    """Return how many rows a table without labels can have."""
    if is_blackjack(mdp):
        return [mdp.n_states, math.prod(BLACKJACK_SHAPE)]
    return [mdp.n_states, mdp.layout.marks.size] if mdp.layout else [mdp.n_states]


def in_state_order(mdp: Domain, array: Any) -> Any:
    """Return an array that is indexed by cell or by observation in the order of the states."""
    if (
        mdp.layout
        and array.shape[:2] == mdp.layout.shape
        and array.shape[:2] != (mdp.n_states, mdp.n_actions)
    ):
        return array[tuple(mdp.layout.cell_of.T)]
    if mdp.layout and array.shape[:1] == (mdp.layout.marks.size,) != (mdp.n_states,):
        return array[np.ravel_multi_index(tuple(mdp.layout.cell_of.T), mdp.layout.shape)]
    if not is_blackjack(mdp) or array.ndim == 0:
        return array
    if len(array) == math.prod(BLACKJACK_SHAPE):
        array = array.reshape(*BLACKJACK_SHAPE, *array.shape[1:])
    seen = np.array([observation_of(mdp, state) for state in mdp.states])
    fits = array.ndim >= seen.shape[1] and (seen.max(axis=0) < array.shape[: seen.shape[1]]).all()
    return array[tuple(seen.T)] if fits else array
