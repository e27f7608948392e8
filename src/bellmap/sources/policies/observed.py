"""Tables that are kept by observation, as for Blackjack, where those are not quite the states.

Such a table may list observations that are no state, such as a bust hand, and it need not list
a state that is observed as another.
"""

import math
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.results.value_table import Domain

# Blackjack's observation space; a tutorial's table is often saved with these axes flattened.
_OBSERVATIONS = 32, 11, 2


def state_named(mdp: Domain, label: Label) -> int | None:
    """Return a state's position, or None for an observation that is no state."""
    position = mdp.states.match(label)
    if position is not None or mdp.space.observed_as:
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


def row_counts(mdp: Domain) -> list[int]:
    """Return how many rows a table without labels can have."""
    return [mdp.n_states, *[math.prod(_OBSERVATIONS)] * bool(mdp.space.observed_as)]


def by_state(mdp: Domain, array: Any) -> Any:
    """Return an array that is indexed by cell or by observation in the order of the states."""
    if (
        mdp.layout
        and array.shape[:2] == mdp.layout.shape
        and array.shape[:2] != (mdp.n_states, mdp.n_actions)
    ):
        return array[tuple(mdp.layout.cell_of.T)]
    if mdp.layout and array.shape[:1] == (mdp.layout.marks.size,) != (mdp.n_states,):
        return array[np.ravel_multi_index(tuple(mdp.layout.cell_of.T), mdp.layout.shape)]
    if not mdp.space.observed_as or array.ndim == 0:
        return array
    if len(array) == math.prod(_OBSERVATIONS):
        array = array.reshape(*_OBSERVATIONS, *array.shape[1:])
    seen = np.array([observation_of(mdp, state) for state in mdp.states])
    fits = array.ndim >= seen.shape[1] and (seen.max(axis=0) < array.shape[: seen.shape[1]]).all()
    return array[tuple(seen.T)] if fits else array
