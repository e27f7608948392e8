"""Merging two spellings of one label, such as "Worn" and "worn", or "1.0" and "1".

Labels with the same `_spelling_key` are candidates. A merge is an array that gives, for each label,
the position of its *representative*: the most used spelling, which takes its place.
"""

import dataclasses
import math
import re
import unicodedata

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import fold_text, label_text
from bellmap.model.labels import Label, Labels
from bellmap.model.outcomes import Transitions
from bellmap.model.start import SUM_TOLERANCE, Start, States, named_states, terminal_flags

# Labels of up to this many letters, such as b and B or Aa and aa, often differ in case on purpose.
_MAX_SHORT_LABEL_LETTERS = 2
# A pair's probabilities sum to 1, and those of two pairs to 2. This lies halfway.
_MAX_MERGED_PROBABILITY = 1.5

# 3.0 or -12.0.
_WHOLE_AS_FLOAT = re.compile(r"(?P<whole>-?\d+)\.0")
# HTML's tags and entities, such as <b> and &nbsp;, and a terminal's colour codes.
_MARKUP = re.compile(r"</?[a-z]+>|&[a-z]+;|\x1b\[[\d;]*m")
_STRAY_MARKS = " .,;:*'\"`"
# A number, or else one other character. "s-2,-1.5" is s, a hyphen, 2, a comma and -1.5.
_NUMBER_OR_CHARACTER = re.compile(r"((?<!\w)-\d+\.?\d*|\d+\.?\d*)|(\D)")


def with_spellings_merged(transitions: Transitions, terminal: States, start: Start) -> Transitions:
    """Give each outcome the representatives of its labels. The other spellings are left unused.

    Take the states Worn and worn. If each has full probabilities for the same action, they are two
    states, since merged they would sum to 2. If each is complete and is entered, but they share no
    action, the table makes sense either way and is refused. Otherwise they are merged, unless they
    are as short as b and B, or one is a terminal state without rows.

    Rates have no sums that would tell two labels apart, or show a slip. So each spelling counts as
    complete, but never as too much for one pair.
    """
    states = transitions.states
    actions = transitions.actions
    probability = transitions.probability
    if _has_rates(transitions):
        probability = np.zeros(len(probability))
        _refuse_stray_marks(Labels({_spelling_key(state): state for state in states}.values()))
        _refuse_stray_marks(Labels({_spelling_key(action): action for action in actions}.values()))
    if not _has_lookalikes(states) and not _has_lookalikes(actions):
        return transitions

    staged_state = _with_stage(transitions, transitions.state)
    action_merge = _representatives(actions, transitions.action, staged_state, probability)
    action_merge = _with_short_labels_apart(actions, action_merge)
    transitions = dataclasses.replace(transitions, action=action_merge[transitions.action])

    staged_action = _with_stage(transitions, transitions.action)
    state_merge = _representatives(states, transitions.state, staged_action, probability)
    # A terminal state that has no rows was named on purpose, whatever it resembles.
    terminal_states = np.flatnonzero(terminal_flags(states, terminal))
    terminal_without_rows = np.setdiff1d(terminal_states, transitions.state)
    state_merge[terminal_without_rows] = terminal_without_rows
    _refuse_unentered_short_lookalikes(transitions, state_merge, start)
    state_merge = _with_short_labels_apart(states, state_merge)
    _refuse_doubtful_merges(transitions, state_merge)
    return dataclasses.replace(
        transitions,
        state=state_merge[transitions.state],
        next_state=state_merge[transitions.next_state],
    )


def _has_rates(transitions: Transitions) -> bool:
    return transitions.timing is not None and transitions.timing.is_exponential


def _with_stage(transitions: Transitions, codes: Ints) -> Ints:
    """Return codes that tell the stages apart too, since each has its own probabilities."""
    if transitions.stage is None:
        return codes
    _, stage = np.unique(transitions.stage, return_inverse=True)
    return np.asarray(stage * (codes.max() + 1) + codes)


def merge_and_sort_labels(labels: Labels, uses: Ints) -> tuple[Labels, Ints]:
    """Merge the spellings in a log, which has no probabilities to tell them apart.

    Args:
        labels: The labels as they are spelt.
        uses: How often each of them occurs.

    Returns:
        The representatives, sorted; and for each of `labels`, the position of its representative.
    """
    texts = np.array(list(map(label_text, labels)))
    # Ties go by the text, so that the order of the log's rows makes no difference.
    most_used_first = np.lexsort((texts, -uses))
    merge = _first_with_same_key(list(map(_spelling_key, labels)), most_used_first)
    merge = _with_short_labels_apart(labels, merge)

    kept = sorted(set(merge.tolist()), key=lambda position: _natural_sort_key(labels[position]))
    kept_labels = Labels(labels[position] for position in kept)
    _refuse_stray_marks(kept_labels)
    new_position = np.zeros(len(labels), np.int32)
    new_position[kept] = np.arange(len(kept))
    return kept_labels, new_position[merge]


def _spelling_key(label: Label) -> Label:
    """Return a label without its letter case, its spacing or a final ".0"."""
    if isinstance(label, tuple):
        return tuple(map(_spelling_key, label))
    if not isinstance(label, str) or label.isdigit():
        return label
    if label.endswith(".0"):
        # pandas writes a column of whole numbers as floats once it has an empty cell.
        match = _WHOLE_AS_FLOAT.fullmatch(label)
        if match:
            return match["whole"]
    return fold_text(label)


def _has_lookalikes(labels: Labels) -> bool:
    """Whether two labels have the same key. Large models mostly number theirs, and need no keys."""
    if set(map(type, labels)) == {int}:
        return False
    if all(type(label) is str and label.isdigit() for label in labels):
        return False
    return len(set(map(_spelling_key, labels))) < len(labels)


def _first_with_same_key(keys: list[Label], order: Ints) -> Ints:
    """Return, for each key, the first position in `order` that has the same key."""
    first_with_key: dict[Label, int] = {}
    first_positions = np.zeros(len(keys), np.int32)
    for position in order.tolist():
        first_positions[position] = first_with_key.setdefault(keys[position], position)
    return first_positions


def _representatives(labels: Labels, codes: Ints, partner_codes: Ints, probability: Floats) -> Ints:
    """Return the merge of the states, or of the actions, that the probabilities allow.

    Args:
        labels: The states, or the actions.
        codes: Each outcome's position among `labels`.
        partner_codes: The other half of each outcome's pair: its action, or its state.
        probability: Each outcome's probability.
    """
    keys = [_spelling_key(label) for label in labels]
    if len(set(keys)) == len(labels):
        return np.arange(len(labels), dtype=np.int32)
    uses = np.bincount(codes, minlength=len(labels))
    merge = _first_with_same_key(keys, order=np.argsort(-uses, kind="stable"))

    # If merging would add up the probabilities of two whole pairs, the spellings are two labels.
    merged_totals = _pair_totals(merge[codes], partner_codes, probability)
    overfull_labels = merge[codes[merged_totals > _MAX_MERGED_PROBABILITY]]
    return np.where(np.isin(merge, overfull_labels), np.arange(len(labels)), merge)


def _pair_totals(codes: Ints, partner_codes: Ints, probability: Floats) -> Floats:
    """Return, for each outcome, the total probability of all that have both the same codes."""
    combined = codes.astype(np.int64) * (partner_codes.max() + 1) + partner_codes
    _, pair = np.unique(combined, return_inverse=True)
    return np.asarray(np.bincount(pair, probability)[pair])


def _replaced_labels(merge: Ints) -> list[int]:
    """Return the positions of the labels that another spelling replaces."""
    positions: list[int] = np.flatnonzero(merge != np.arange(len(merge))).tolist()
    return positions


def _count_letters(text: str) -> int:
    return len(list(filter(str.isalpha, text)))


def _with_short_labels_apart(labels: Labels, merge: Ints) -> Ints:
    """Undo the merging of labels that have only a letter or two, and differ in their case."""
    merge = merge.copy()
    for position in _replaced_labels(merge):
        text = unicodedata.normalize("NFC", label_text(labels[position]))
        representative = unicodedata.normalize("NFC", label_text(labels[int(merge[position])]))
        is_short = 0 < _count_letters(text) <= _MAX_SHORT_LABEL_LETTERS
        differs_only_in_spacing = text.split() == representative.split()
        if is_short and not differs_only_in_spacing:
            merge[position] = position
    return merge


def _refuse_unentered_short_lookalikes(transitions: Transitions, merge: Ints, start: Start) -> None:
    """Refuse a state B beside b if nothing leads to it, since then it may well be a slip."""
    states = transitions.states
    kept_apart = np.flatnonzero(_with_short_labels_apart(states, merge) != merge)
    for lookalike in kept_apart.tolist():
        start_states = Labels(named_states(start))
        representative = int(merge[lookalike])
        for state, other_state in (lookalike, representative), (representative, lookalike):
            label = states[state]
            is_entered = (transitions.next_state[transitions.state != state] == state).any()
            if not is_entered and label not in start_states:
                raise ModelError(
                    f"the states {label!r} and {states[other_state]!r} differ only in letter case, "
                    f"and nothing leads to {label!r}; spell them alike if they are one state, "
                    "or rename one"
                )


def _refuse_doubtful_merges(transitions: Transitions, merge: Ints) -> None:
    """Refuse to merge two spellings that would each make sense as a state of its own.

    A spelling does if it has rows, some outcome leads to it, and no pair of it lacks probability.
    """
    replaced_states = _replaced_labels(merge)
    if not replaced_states:
        return
    staged_action = _with_stage(transitions, transitions.action)
    totals = _pair_totals(transitions.state, staged_action, transitions.probability)
    stands_alone = np.zeros(len(merge), bool)
    stands_alone[np.intersect1d(transitions.state, transitions.next_state)] = True
    if not _has_rates(transitions):
        stands_alone[transitions.state[totals < 1 - SUM_TOLERANCE]] = False
    states = transitions.states
    for state in replaced_states:
        if stands_alone[state] and stands_alone[merge[state]]:
            raise ModelError(
                f"the states {states[state]!r} and {states[merge[state]]!r} differ only in "
                "letter case or spelling; spell them alike if they are one state, or rename one"
            )


def _refuse_stray_marks(labels: Labels) -> None:
    """Refuse "worn." beside "worn". Unlike a table, a log has no sums that would show the slip."""
    label_of_bare_form: dict[Label, Label] = {}
    for label in labels:
        earlier = label_of_bare_form.setdefault(_bare_form(label), label)
        if earlier is not label:
            raise ModelError(
                f"{earlier!r} and {label!r} differ only in a stray mark or the form of their "
                "letters; spell them alike if they are one, or rename one"
            )


def _bare_form(label: Label) -> Label:
    """Return a label without markup, marks at its ends, or variant letters such as wide ones."""
    if isinstance(label, tuple):
        return tuple(map(_bare_form, label))
    if not isinstance(label, str) or _count_letters(label) <= _MAX_SHORT_LABEL_LETTERS:
        return label
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", label))
    return fold_text(text).strip(_STRAY_MARKS)


def _natural_sort_key(label: Label) -> list[tuple[float, str]]:
    """Put 2 before 10, also within a text or a tuple, and numbers before other characters."""
    key = []
    for number, character in _NUMBER_OR_CHARACTER.findall(label_text(label)):
        if number:
            key.append((float(number), number))
        else:
            key.append((math.inf, character))
    return key
