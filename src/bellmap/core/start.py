"""The distribution of the first state."""

from collections.abc import Mapping

import numpy as np

from bellmap.core.arrays import Flags, Floats, frozen
from bellmap.core.errors import ModelError, require_number
from bellmap.core.labels import Label, Labels
from bellmap.core.space import Space

SUM_TOLERANCE = 1e-5

# One state, a list of equally likely states, a mapping from states to probabilities, a float
# array of probabilities in state order, or None for any state that is not terminal.
Start = Label
# One state, or a list or set of them.
States = Label


def flags_of(states: Labels, terminal: States) -> Flags:
    """Flag the states that the user calls terminal, by name or with a flag for each state."""
    if (
        isinstance(terminal, list | np.ndarray)
        and len(terminal) == len(states)
        and all(isinstance(each, bool | np.bool_) for each in terminal)
    ):
        return np.array(terminal, bool)
    several = isinstance(terminal, list | set | frozenset | range | np.ndarray) or (
        isinstance(terminal, tuple) and terminal not in states
    )
    flags = np.zeros(len(states), bool)
    flags[
        [states.locate(each, "terminal state") for each in (terminal if several else [terminal])]
    ] = True
    return flags


def start_distribution(space: Space, start: Start) -> Floats:
    """Return the probability of starting in each state."""
    weights = np.zeros(len(space.states))
    if _is_distribution(start, space):
        start = np.array(start, np.float64)
    if start is None:
        weights[~space.terminal] = 1
    elif isinstance(start, list | set | frozenset | range):
        weights[[space.states.locate(state, "start state") for state in start]] = 1
    elif isinstance(start, Mapping):
        for state, chance in start.items():
            position = space.states.locate(state, "start state")
            weights[position] = require_number("a start probability", chance, 0, 1)
        _check_distribution(weights)
    elif isinstance(start, np.ndarray) and start.shape == weights.shape:
        weights[:] = start
        _check_distribution(weights)
    else:
        weights[space.states.locate(start, "start state")] = 1
    if not weights[~space.terminal].any():
        raise ModelError("no start state has an action, so there is nothing to decide")
    return frozen(weights / weights.sum())


def _is_distribution(start: Start, space: Space) -> bool:
    """Whether a list such as [1, 0, 0] gives probabilities, since it cannot be naming states."""
    if not isinstance(start, list) or len(start) != len(space.states):
        return False
    if not all(isinstance(each, int | float) for each in start):
        return False
    floats = any(isinstance(each, float) for each in start) and not isinstance(
        space.states[0], float
    )
    return floats or len(set(start)) < len(start)


def _check_distribution(weights: Floats) -> None:
    if (weights < 0).any():
        raise ModelError("a start probability is negative")
    if not abs(weights.sum() - 1) <= SUM_TOLERANCE:
        raise ModelError(f"the start probabilities sum to {weights.sum():.8g}, not 1")
