"""Putting a table's labels in order, and uniting those that differ only in letter case."""

import dataclasses
import re
from collections import defaultdict

import numpy as np

from bellmap.core.arrays import Ints
from bellmap.core.builder import Transitions
from bellmap.core.errors import ModelError
from bellmap.core.labels import Labels, folded, printed
from bellmap.core.start import States, flags_of


def in_natural_order(rows: Transitions) -> Transitions:
    """Sort whole numbers; otherwise keep the order in which states first have a row."""
    n_states = len(rows.states)
    first_row = np.full(n_states, len(rows.state))
    first_row[rows.state[::-1]] = np.arange(len(rows.state))[::-1]
    used = first_row < len(rows.state)
    used[rows.next_state] = True
    state_order = np.argsort(first_row, kind="stable")
    states, new_state = _reordered(rows.states, state_order[used[state_order]])
    actions, new_action = _reordered(rows.actions, np.flatnonzero(np.bincount(rows.action)))
    return dataclasses.replace(
        rows,
        states=states,
        actions=actions,
        state=new_state[rows.state],
        action=new_action[rows.action],
        next_state=new_state[rows.next_state],
    )


def ignoring_case(rows: Transitions, terminal: States) -> Transitions:
    """Treat "Worn" as "worn", unless each has a full set of probabilities for the same choice."""
    action = _united(rows.actions, rows.action, rows.state, rows)[rows.action]
    rows = dataclasses.replace(rows, action=action)
    same = _united(rows.states, rows.state, rows.action, rows)
    # A terminal state that has no rows was named on purpose, whatever it resembles.
    named = np.flatnonzero(flags_of(rows.states, terminal))
    same[np.setdiff1d(named, rows.state)] = np.setdiff1d(named, rows.state)
    if (same != np.arange(len(same))).any():
        _refuse_two_readings(rows, same)
    return dataclasses.replace(rows, state=same[rows.state], next_state=same[rows.next_state])


def refuse_commented_rows(rows: Transitions) -> None:
    """Refuse a row such as "#worn,...", which could be a comment or a state that starts with #."""
    hashed = [state for state, label in enumerate(rows.states) if label.startswith("#")]
    for state in np.setdiff1d(hashed, rows.next_state if hashed else []).astype(int).tolist():
        if rows.line is not None and rows.states[state].lstrip("#") in rows.states:
            raise ModelError(
                f"{rows.line_noun} {rows.line[np.argmax(rows.state == state)]}: "
                f"is {rows.states[state]!r} a state, "
                "or is the row a comment? A comment needs a space after the #"
            )


def _reordered(labels: Labels, order: Ints) -> tuple[Labels, Ints]:
    texts = [printed(label) for label in labels.at(order)]
    if all(re.fullmatch(r"-?[0-9]{1,18}", text) for text in texts):
        order = order[np.argsort([int(text) for text in texts], kind="stable")]
    new_position = np.zeros(len(labels), np.int32)
    new_position[order] = np.arange(len(order))
    return Labels(labels.at(order)), new_position


def _united(labels: Labels, own: Ints, other: Ints, rows: Transitions) -> Ints:
    """Return, for each label, the position of the spelling that stands for it."""
    same = np.arange(len(labels), dtype=np.int32)
    keys = [folded(label) if isinstance(label, str) else label for label in labels]
    if len(set(keys)) == len(labels):
        return same
    spellings = defaultdict(list)
    uses = np.bincount(own, minlength=len(labels))
    for position in np.argsort(-uses, kind="stable").tolist():
        spellings[keys[position]].append(position)
    for group in spellings.values():
        same[group] = group[0]
    choice = np.unique(same[own].astype(np.int64) * (other.max() + 1) + other, return_inverse=True)[
        1
    ]
    overfull = np.bincount(choice, rows.probability)[choice] > 1.5
    return np.where(np.isin(same, same[own[overfull]]), np.arange(len(labels)), same)


def _refuse_two_readings(rows: Transitions, same: Ints) -> None:
    """Refuse two spellings that would also make sense as two states: both entered, both whole."""
    pair = np.unique(
        rows.state.astype(np.int64) * len(rows.actions) + rows.action, return_inverse=True
    )[1]
    whole = np.zeros(len(same), bool)
    whole[np.intersect1d(rows.state, rows.next_state)] = True
    whole[rows.state[np.bincount(pair, rows.probability)[pair] < 1 - 1e-5]] = False
    for state in np.flatnonzero(whole & whole[same] & (same != np.arange(len(same)))).tolist():
        raise ModelError(
            f"the states {rows.states[state]!r} and {rows.states[same[state]]!r} differ only in "
            "letter case; spell them alike if they are one state, or rename one"
        )
