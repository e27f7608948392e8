"""Putting a table's labels in order, and uniting two spellings of one label."""

import dataclasses
import math
import re
import unicodedata
from collections import defaultdict

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import folded, printed
from bellmap.model.labels import Label, Labels
from bellmap.model.outcomes import Transitions
from bellmap.model.start import Start, States, flags_of, named_states
from bellmap.parsing.columns import first_rows

_WHOLE = re.compile(r"-?[0-9]{1,18}")
_WHOLE_AS_FLOAT = re.compile(r"(-?\d+)\.0")
# HTML's tags and entities, and a terminal's colour codes.
_MARKUP = re.compile(r"</?[a-z]+>|&[a-z]+;|\x1b\[[\d;]*m")
_STRAY_MARKS = " .,;:*'\"`"


def in_natural_order(rows: Transitions, sort: bool = True) -> Transitions:
    """Sort whole numbers; otherwise keep the order in which states first have a row."""
    first_row = first_rows(rows.state, len(rows.states))
    used = first_row < len(rows.state)
    used[rows.next_state] = True
    state_order = np.argsort(first_row, kind="stable")
    states, new_state = _reordered(rows.states, state_order[used[state_order]], sort)
    actions, new_action = _reordered(rows.actions, np.flatnonzero(np.bincount(rows.action)), sort)
    return dataclasses.replace(
        rows,
        states=states,
        actions=actions,
        state=new_state[rows.state],
        action=new_action[rows.action],
        next_state=new_state[rows.next_state],
    )


def with_spellings_united(rows: Transitions, terminal: States, start: Start) -> Transitions:
    """Treat "Worn" as "worn" and "1.0" as "1", unless each has its own full probabilities.

    Labels of one or two letters, such as b and B, stay apart.
    """
    if all(map(_are_apart, (rows.states, rows.actions))):
        return rows
    action = _united(rows.actions, rows.action, rows.state, rows)
    rows = dataclasses.replace(rows, action=_keeping_short(rows.actions, action)[rows.action])
    same = _united(rows.states, rows.state, rows.action, rows)
    # A terminal state that has no rows was named on purpose, whatever it resembles.
    named = np.setdiff1d(np.flatnonzero(flags_of(rows.states, terminal)), rows.state)
    same[named] = named
    _refuse_unentered_twins(rows, same, start)
    same = _keeping_short(rows.states, same)
    if (same != np.arange(len(same))).any():
        _refuse_two_readings(rows, same)
    return dataclasses.replace(rows, state=same[rows.state], next_state=same[rows.next_state])


def merge_and_sort_labels(labels: Labels, uses: Ints) -> tuple[Labels, Ints]:
    """Keep the most used spelling of each label; return those, sorted, and each one's position."""
    usual: dict[Label, int] = {}
    same = np.arange(len(labels))
    for at in np.lexsort((np.array(list(map(printed, labels))), -uses)).tolist():
        same[at] = usual.setdefault(_key(labels[at]), at)
    same = _keeping_short(labels, same)
    kept = sorted(set(same.tolist()), key=lambda at: _sort_key(labels[at]))
    _refuse_near_twins([labels[at] for at in kept])
    position = np.zeros(len(labels), np.int32)
    position[kept] = np.arange(len(kept))
    return Labels(map(labels.__getitem__, kept)), position[same]


def _refuse_near_twins(labels: list[Label]) -> None:
    """Refuse "worn." beside "worn". Unlike a table, a log has no sums that would show the slip."""

    def bare(label: Label) -> Label:
        if isinstance(label, tuple):
            return tuple(map(bare, label))
        if not isinstance(label, str) or sum(map(str.isalpha, label)) <= 2:
            return label
        text = _MARKUP.sub("", unicodedata.normalize("NFKC", label))
        return folded(text).strip(_STRAY_MARKS)

    seen: dict[Label, Label] = {}
    for label in labels:
        if (twin := seen.setdefault(bare(label), label)) is not label:
            raise ModelError(
                f"{twin!r} and {label!r} differ only in a stray mark or the form of their letters; "
                "spell them alike if they are one, or rename one"
            )


def _sort_key(label: Label) -> list[tuple[float, str]]:
    """Put 2 before 10, also within a text or a tuple."""
    parts = re.findall(r"((?<!\w)-\d+\.?\d*|\d+\.?\d*)|(\D)", printed(label))
    return [(float(number), number) if number else (math.inf, sign) for number, sign in parts]


def refuse_commented_rows(rows: Transitions) -> None:
    """Refuse a row such as "#worn,...", which could be a comment or a state that starts with #."""
    hashed = [state for state, label in enumerate(rows.states) if label[:1] == "#"]
    for state in np.setdiff1d(hashed, rows.next_state if hashed else []).astype(int).tolist():
        if rows.line is not None and rows.states[state].lstrip("#") in rows.states:
            raise ModelError(
                f"{rows.place(rows.line[np.argmax(rows.state == state)])}: "
                f"is {rows.states[state]!r} a state, "
                "or is the row a comment? A comment needs a space after the #"
            )


def _reordered(labels: Labels, order: Ints, sort: bool) -> tuple[Labels, Ints]:
    listed = labels.at(order)
    texts = listed if set(map(type, listed)) in ({str}, {int}) else list(map(printed, listed))
    if sort and (type(texts[0]) is int or all(map(_WHOLE.fullmatch, texts))):
        order = order[np.argsort(np.array(list(map(int, texts))), kind="stable")]
    new_position = np.zeros(len(labels), np.int32)
    new_position[order] = np.arange(len(order))
    return Labels(labels.at(order)), new_position


def _united(labels: Labels, own: Ints, other: Ints, rows: Transitions) -> Ints:
    """Return, for each label, the position of the spelling that stands for it."""
    same = np.arange(len(labels), dtype=np.int32)
    keys = [_key(label) for label in labels]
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


def _are_apart(labels: Labels) -> bool:
    is_plain = set(map(type, labels)) == {int} or all(
        type(e) is str and e.isdigit() for e in labels
    )
    return is_plain or len(set(map(_key, labels))) == len(labels)


def _key(label: Label) -> Label:
    if not isinstance(label, str):
        return tuple(map(_key, label)) if isinstance(label, tuple) else label
    if label.isdigit():
        return label
    # pandas writes a column of whole numbers as floats once it has an empty cell.
    whole = label.endswith("0") and _WHOLE_AS_FLOAT.fullmatch(label)
    return whole[1] if whole else folded(label)


def _keeping_short(labels: Labels, same: Ints) -> Ints:
    """Undo the uniting of labels that have only a letter or two, and differ in their case."""
    kept = same.copy()
    for at in np.flatnonzero(same != np.arange(len(same))).tolist():
        texts = (printed(labels[each]) for each in (at, int(same[at])))
        ours, theirs = (unicodedata.normalize("NFC", text) for text in texts)
        if 0 < sum(map(str.isalpha, ours)) <= 2 and ours.split() != theirs.split():
            kept[at] = at
    return kept


def _refuse_unentered_twins(rows: Transitions, same: Ints, start: Start) -> None:
    """Refuse a state B beside b if nothing leads to it, since then it may well be a slip."""
    twins = np.flatnonzero(_keeping_short(rows.states, same) != same)
    for twin in twins.tolist():
        starts = Labels(named_states(start))
        for state, other in (twin, int(same[twin])), (int(same[twin]), twin):
            label = rows.states[state]
            if not (rows.next_state[rows.state != state] == state).any() and label not in starts:
                raise ModelError(
                    f"the states {label!r} and {rows.states[other]!r} differ only in letter case, "
                    f"and nothing leads to {label!r}; spell them alike if they are one state, "
                    "or rename one"
                )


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
            "letter case or spelling; spell them alike if they are one state, or rename one"
        )
