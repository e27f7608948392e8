"""Putting the states and the actions of a table in the order that its reader expects."""

import dataclasses
import re

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.spelling import label_text
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.columns import first_rows

# A whole number that fits in 64 bits: 7, 007 or -3.
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")


def in_natural_order(transitions: Transitions, sort_numbers: bool = True) -> Transitions:
    """Put states in the order of their first rows, and drop the labels that no outcome uses.

    States that have no rows come last, and actions keep their order. With `sort_numbers`, states
    or actions that are all whole numbers are sorted instead.
    """
    first_row = first_rows(transitions.state, len(transitions.states))
    is_used = first_row < len(transitions.state)
    is_used[transitions.next_state] = True
    by_first_row = np.argsort(first_row, kind="stable")
    state_order = by_first_row[is_used[by_first_row]]
    action_order = np.flatnonzero(np.bincount(transitions.action))
    if sort_numbers:
        state_order = _sorted_if_numbers(transitions.states, state_order)
        action_order = _sorted_if_numbers(transitions.actions, action_order)

    states, new_state = _reordered(transitions.states, state_order)
    actions, new_action = _reordered(transitions.actions, action_order)
    return dataclasses.replace(
        transitions,
        states=states,
        actions=actions,
        state=new_state[transitions.state],
        action=new_action[transitions.action],
        next_state=new_state[transitions.next_state],
    )


def _sorted_if_numbers(labels: Labels, positions: Ints) -> Ints:
    """Sort the positions by their labels if those are all whole numbers, or the text of such."""
    values = labels.at(positions)
    types = set(map(type, values))
    if types != {int}:
        if types != {str}:
            values = list(map(label_text, values))
        if not all(map(_WHOLE_NUMBER.fullmatch, values)):
            return positions
    numbers = np.array(list(map(int, values)))
    return positions[np.argsort(numbers, kind="stable")]


def _reordered(labels: Labels, order: Ints) -> tuple[Labels, Ints]:
    """Return the labels at the positions `order`, and the new position for each old one."""
    new_position = np.zeros(len(labels), np.int32)
    new_position[order] = np.arange(len(order))
    return Labels(labels.at(order)), new_position
