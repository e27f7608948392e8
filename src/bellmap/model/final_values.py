"""Reads what each state is worth when a finite horizon runs out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, as_floats, freeze
from bellmap._util.errors import ModelError, require_number
from bellmap._util.spelling import label_text
from bellmap.model.alignment import align_by_labels
from bellmap.model.labels import Label, is_labelled
from bellmap.model.space import Space

FinalValues = Mapping[Any, float] | Callable[[Label], float] | Sequence[float] | Floats | None


def read_final_values(
    space: Space, final_values: FinalValues, terminal: Flags | None = None
) -> Floats | None:
    """Return a user's final values as an array in the order of the states, or None for None.

    `terminal` flags the states in which episodes end. By default, those are all without actions.

    Raises:
        BellmapError: If a state is unknown, a value is not finite, or a terminal state has one.
    """
    if final_values is None:
        return None
    if terminal is None:
        terminal = space.terminal
    values = _as_array(space, final_values, terminal)
    if not np.isfinite(values).all():
        raise ModelError("final values must be finite")
    terminal_states_with_value = np.flatnonzero(terminal & (values != 0))
    if len(terminal_states_with_value) > 0:
        state = label_text(space.states[int(terminal_states_with_value[0])])
        raise ModelError(f"state {state} is terminal, so it is worth 0 and takes no final value")
    return freeze(values)


def _as_array(space: Space, final_values: FinalValues, terminal: Flags) -> Floats:
    """Turn a Series, a function, a mapping or a sequence into a new array of values by state."""
    if is_labelled(final_values):
        arrays, _ = align_by_labels([final_values], ["state"], {"state": space.states})
        final_values = arrays[0]
    if callable(final_values):
        nonterminal_states = space.states.at(np.flatnonzero(~terminal))
        final_values = {state: final_values(state) for state in nonterminal_states}

    values = np.zeros(len(space.states))
    if isinstance(final_values, Mapping):
        for state, value in final_values.items():
            number = require_number("a final value", value)
            values[space.states.locate(state, "state")] = number
        return values

    array = as_floats("final_values", final_values)
    if array.shape != values.shape:
        raise ModelError(f"final_values has shape {array.shape}; it must be {values.shape}")
    values[:] = array
    return values
