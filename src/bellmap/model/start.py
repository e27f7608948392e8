"""Reads the ways in which a user can say where episodes start, and which states are terminal."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, freeze
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError, require_probability
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.model.points import corners_around
from bellmap.model.space import Space

# Probabilities may sum this far from 1, and are then scaled. It is a round figure, which accepts
# thirds that are typed as 0.33333, and refuses a sum from which a real outcome is missing.
SUM_TOLERANCE = 1e-5

# A start is one state, a list of equally likely entries, a mapping from states to probabilities,
# a float array of probabilities in state order, or None for any state that is not terminal.
Start = Label
# This is one state, or a list or set of them.
States = Label


def named_states(states: States) -> list[Label]:
    """Return the states that a start, or a choice of terminal states, may be naming.

    A tuple may be one state or several, so both readings are returned.
    """
    if isinstance(states, tuple):
        return [states, *states] if states else []
    if _is_collection(states):
        return list(states)
    return [states]


def _is_collection(states: States) -> bool:
    return isinstance(states, Iterable) and not isinstance(states, str)


def terminal_flags(states: Labels, terminal: States) -> Flags:
    """Flag the states that the user calls terminal, by name or with a flag for each state."""
    if is_labelled(terminal) and terminal.dtype == bool:
        items = list(terminal.index[terminal])
    elif not _is_collection(terminal) or (isinstance(terminal, tuple) and terminal in states):
        items = [terminal]
    else:
        items = list(terminal)

    if _are_flags(items, len(states)):
        return np.array(items, bool)
    positions = [states.locate(label, "terminal state") for label in items]
    flags = np.zeros(len(states), bool)
    flags[positions] = True
    return flags


def _are_flags(items: list[Label], n_states: int) -> bool:
    """Whether a list has a flag for each state, instead of naming states.

    Booleans are always flags. So is a 0 or a 1 for each of several states: [0, 0, 1] flags the last
    state, since a list of states would not repeat itself.
    """
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_states:
            raise ModelError(f"terminal has {len(items):,} flags for {n_states:,} states")
        return True
    if len(items) != n_states or n_states <= 1:
        return False
    return all(isinstance(item, Real) and item in (0, 1) for item in items)


def start_distribution(space: Space, start: Start) -> Floats:
    """Return the probability of starting in each state, for any of the forms of `Start`.

    Raises:
        BellmapError: If a state is unknown, the probabilities are not a distribution, or every
            start state is terminal.
    """
    if is_labelled(start):
        start = _start_from_series(start)
    if _is_list_of_probabilities(start, space):
        start = np.array(start, np.float64)

    weights = np.zeros(len(space.states))
    if start is None:
        weights[~space.terminal] = 1
    elif isinstance(start, list | set | frozenset | range):
        for state in start:
            _add_start(weights, space.states, state, 1)
    elif isinstance(start, Mapping):
        for state, probability in start.items():
            weight = require_probability("a start probability", probability)
            _add_start(weights, space.states, state, weight)
        _clip_and_check(weights)
    elif isinstance(start, np.ndarray) and start.shape == weights.shape:
        weights[:] = start
        _clip_and_check(weights)
    else:
        _add_start(weights, space.states, start, 1)

    if not weights[~space.terminal].any():
        raise ModelError("no start state has an action, so there is nothing to decide")
    return freeze(weights / weights.sum())


def _add_start(weights: Floats, states: Labels, state: Label, weight: float) -> None:
    """Add a weight to a state, or share it among those around a point of a continuous variable."""
    corners = corners_around(states, state)
    if corners is None:
        weights[states.locate(state, "start state")] += weight
    else:
        weights[corners.state] += weight * corners.weight


def _start_from_series(series: Any) -> Start:
    """Return a Series as probabilities by its index, or else as the list of states that it is."""
    if series.name == "count":  # This is how `value_counts` names its result.
        return (series / series.sum()).to_dict()

    holds_floats = series.dtype.kind == "f"
    holds_whole_numbers = series.dtype.kind in "biu"
    is_one_hot = holds_whole_numbers and series.isin([0, 1]).all() and series.sum() == 1
    # With a numbered index, zeros and a one may just as well be a list of the states 0 and 1.
    has_named_index = series.index.dtype.kind not in "iu"
    if holds_floats or (is_one_hot and has_named_index):
        return series.astype(float).to_dict()
    return series.tolist()


def _is_list_of_probabilities(start: Start, space: Space) -> bool:
    """Whether a list has a probability for each state, instead of naming states.

    It does if it has floats and the states have none, or if it repeats a number, as [1, 0, 0] does.
    """
    if not isinstance(start, list) or len(start) != len(space.states):
        return False
    if not all(isinstance(item, int | float) for item in start):
        return False
    has_floats = any(isinstance(item, float) for item in start)
    if has_floats and not any(isinstance(state, float) for state in space.states):
        return True
    if start == [1, 0]:
        raise ModelError(
            "start=[1, 0] could be two states or their probabilities; write {0, 1} or [1.0, 0.0]"
        )
    return len(set(start)) < len(start)


def _clip_and_check(probabilities: Floats) -> None:
    """Set to 0 what is negative only by rounding, and refuse anything but a distribution."""
    is_rounding_error = (probabilities < 0) & (probabilities >= -PROBABILITY_ROUNDING)
    probabilities[is_rounding_error] = 0
    if (probabilities < 0).any():
        raise ModelError("a start probability is negative")
    total = probabilities.sum()
    if not abs(total - 1) <= SUM_TOLERANCE:
        raise ModelError(f"the start probabilities sum to {total:.8g}, not 1")
