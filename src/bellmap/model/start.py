"""The distribution of the first state."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, frozen
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError, require_probability
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.model.space import Space

SUM_TOLERANCE = 1e-5

# One state, a list of equally likely entries, a mapping from states to probabilities, a float
# array of probabilities in state order, or None for any state that is not terminal.
Start = Label
# One state, or a list or set of them.
States = Label


def named_states(given: States) -> list[Label]:
    """Return the states that a start, or a choice of terminal states, may be naming."""
    if isinstance(given, tuple):
        return [given, *given] if given else []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def flags_of(states: Labels, terminal: States) -> Flags:
    """Flag the states that the user calls terminal, by name or with a flag for each state."""
    flags = np.zeros(len(states), bool)
    if is_labelled(terminal) and terminal.dtype == bool:
        terminal = list(terminal.index[terminal])
    one = not isinstance(terminal, Iterable) or isinstance(terminal, str)
    listed = [terminal] if one or (isinstance(terminal, tuple) and terminal in states) else terminal
    if _are_flags(listed := list(listed), len(states)):
        return np.array(listed, bool)
    flags[[states.locate(each, "terminal state") for each in listed]] = True
    return flags


def _are_flags(items: list[Label], n_states: int) -> bool:
    """Whether [0, 0, 1] flags the last state. A list of states would not repeat itself."""
    if items and all(isinstance(each, bool | np.bool_) for each in items):
        if len(items) != n_states:
            raise ModelError(f"terminal has {len(items):,} flags for {n_states:,} states")
        return True
    bits = len(items) == n_states and all(
        isinstance(each, Real) and each in (0, 1) for each in items
    )
    return bits and n_states > 1


def start_distribution(space: Space, start: Start) -> Floats:
    """Return the probability of starting in each state."""
    weights = np.zeros(len(space.states))
    if is_labelled(start):
        start = _from_series(start)
    if _is_distribution(start, space):
        start = np.array(start, np.float64)
    if start is None:
        weights[~space.terminal] = 1
    elif isinstance(start, list | set | frozenset | range):
        positions = [space.states.locate(state, "start state") for state in start]
        weights += np.bincount(np.array(positions, np.int64), minlength=len(weights))
    elif isinstance(start, Mapping):
        for state, chance in start.items():
            position = space.states.locate(state, "start state")
            weights[position] += require_probability("a start probability", chance)
        _check_distribution(weights)
    elif isinstance(start, np.ndarray) and start.shape == weights.shape:
        weights[:] = start
        _check_distribution(weights)
    else:
        weights[space.states.locate(start, "start state")] = 1
    if not weights[~space.terminal].any():
        raise ModelError("no start state has an action, so there is nothing to decide")
    return frozen(weights / weights.sum())


def _from_series(series: Any) -> Start:
    """Return a Series as probabilities by its index, or else as the list of states that it is."""
    if series.name == "count":  # As `value_counts` names its result.
        return (series / series.sum()).to_dict()
    is_indicator = series.dtype.kind in "biu" and series.isin([0, 1]).all() and series.sum() == 1
    if series.dtype.kind == "f" or (is_indicator and series.index.dtype.kind not in "iu"):
        return series.astype(float).to_dict()
    return series.tolist()


def _is_distribution(start: Start, space: Space) -> bool:
    """Whether a list such as [1, 0, 0] gives probabilities, since it cannot be naming states."""
    if not isinstance(start, list) or len(start) != len(space.states):
        return False
    if not all(isinstance(each, int | float) for each in start):
        return False
    floats = any(isinstance(each, float) for each in start) and not any(
        isinstance(each, float) for each in space.states
    )
    if start == [1, 0] and not floats:
        raise ModelError(
            "start=[1, 0] could be two states or their probabilities; write {0, 1} or [1.0, 0.0]"
        )
    return floats or len(set(start)) < len(start)


def _check_distribution(weights: Floats) -> None:
    weights[(weights < 0) & (weights >= -PROBABILITY_ROUNDING)] = 0
    if (weights < 0).any():
        raise ModelError("a start probability is negative")
    if not abs(weights.sum() - 1) <= SUM_TOLERANCE:
        raise ModelError(f"the start probabilities sum to {weights.sum():.8g}, not 1")
