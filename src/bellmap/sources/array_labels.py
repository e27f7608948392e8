"""Finds the labels of the states and actions in a user's arrays, and orders the arrays by them.

Labels come from the user's lists, from the keys of a dictionary of matrices, and from the axes of
DataFrames and Series. Whichever comes first fixes the order, and the rest are matched to it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints, offsets_of, sizes_of_sorted
from bellmap._util.errors import ModelError
from bellmap.model.alignment import align_by_labels, refuse_unclear_order
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.sources.matrices import items_of

# The labels whose order is fixed so far, under the nouns "state" and "action".
LabelsByNoun = dict[str, Labels]

_NOUN_OF_AXIS = {"S": "state", "A": "action"}


def stated_labels(states: Sequence[Label] | None, actions: Sequence[Label] | None) -> LabelsByNoun:
    """Return the labels that the user listed, refusing a list that repeats one."""
    labels_by_noun = {}
    for noun, labels in (("state", states), ("action", actions)):
        if labels is None:
            continue
        plain_labels = labels.tolist() if hasattr(labels, "tolist") else labels
        if isinstance(plain_labels, str) or len(set(plain_labels)) < len(plain_labels):
            raise ModelError(f"{noun}s must be a list of distinct labels")
        labels_by_noun[noun] = Labels(plain_labels)
    return labels_by_noun


def labels_of_size(
    labels_by_noun: LabelsByNoun, n_states: int, n_actions: int
) -> tuple[Labels, Labels]:
    """Return the labels of P's states and actions. Those that have none count from 0."""
    states = labels_by_noun.get("state", Labels(range(n_states)))
    actions = labels_by_noun.get("action", Labels(range(n_actions)))
    if len(states) != n_states or len(actions) != n_actions:
        raise ModelError(
            f"P has {n_states:,} states and {n_actions:,} actions, but there are labels for "
            f"{len(states):,} and {len(actions):,}"
        )
    return states, actions


def align_by_label(
    P: Any, R: Any, layout: str, labels_by_noun: LabelsByNoun
) -> tuple[Any, Any, LabelsByNoun]:
    """Put every part of P and of R that has labels into one order.

    Returns:
        P and R without any labels, and `labels_by_noun` with those that were taken from them.
    """
    nouns = [_NOUN_OF_AXIS[axis] for axis in layout]
    if not any(map(is_labelled, items_of(R))):
        refuse_unclear_order(items_of(P), "R")
    P, labels_by_noun = _align_matrices(P, nouns, labels_by_noun)

    if isinstance(R, Mapping) and all(np.ndim(item) < 2 for item in R.values()):
        raise ModelError("R is a dictionary of rows or numbers; make it a DataFrame or a Series")
    # R may be a Series for each state, a collection of matrices like P, or one DataFrame or Series.
    if isinstance(R, list | tuple) and any(map(_is_series, R)):
        R, labels_by_noun = align_by_labels(R, ["action"], labels_by_noun)
    R, labels_by_noun = _align_matrices(R, nouns, labels_by_noun)
    (R,), labels_by_noun = align_by_labels([R], ["state", "action"], labels_by_noun)
    return P, R, labels_by_noun


def _is_series(item: Any) -> bool:
    return is_labelled(item) and item.ndim == 1


def _align_matrices(
    matrices: Any, nouns: list[str], labels_by_noun: LabelsByNoun
) -> tuple[Any, LabelsByNoun]:
    """Order a dictionary of matrices by its keys, and each DataFrame in it or in a list.

    `nouns` says what the keys, the rows and the columns run over. Any other input is unchanged.
    """
    if isinstance(matrices, Mapping):
        import pandas

        keys = pandas.Index(matrices, tupleize_cols=False)
        position_of_key = pandas.Series(range(len(matrices)), keys)
        (order,), labels_by_noun = align_by_labels([position_of_key], nouns, labels_by_noun)
        unordered = list(matrices.values())
        matrices = [unordered[position] for position in order]
    if isinstance(matrices, list | tuple) and any(map(is_labelled, matrices)):
        matrices, labels_by_noun = align_by_labels(matrices, nouns[1:], labels_by_noun)
    return matrices, labels_by_noun


def align_by_pair(
    arrays: list[Any], labels_by_noun: LabelsByNoun
) -> tuple[list[Any], LabelsByNoun]:
    """Put arrays that have a row for each pair into one order, and P's columns into the states'."""
    indexes = [array.index for array in arrays if is_labelled(array)]
    if all(index.equals(indexes[0]) for index in indexes):
        # Rows that agree need no matching, so their index may repeat a label.
        arrays = [array.reset_index(drop=True) if is_labelled(array) else array for array in arrays]
    return align_by_labels(arrays, ["pair", "state"], labels_by_noun)


def number_actions(state: Ints, actions: Any) -> tuple[Ints, Labels]:
    """Return the position of each pair's action among the sorted labels, and those labels.

    Args:
        state: The number of each pair's state.
        actions: The label of each pair's action, or None to count each state's pairs from 0.
    """
    if actions is None:
        return _count_within_states(state)
    if np.shape(actions) != state.shape:
        raise ModelError(f"actions must have one label for each of the {len(state):,} pairs")
    actions = np.asarray(actions)
    if actions.dtype.kind == "i" and 0 <= actions.min() <= actions.max() < len(actions):
        # Small whole numbers can be counted, which is faster than the sort in `np.unique`.
        is_used = np.bincount(actions) > 0
        position_of_number = np.cumsum(is_used, dtype=np.int32) - 1
        return position_of_number.take(actions), Labels(np.flatnonzero(is_used).tolist())
    labels, positions = np.unique(actions, return_inverse=True)
    return positions, Labels(labels.tolist())


def _count_within_states(state: Ints) -> tuple[Ints, Labels]:
    """Number the pairs of each state 0, 1, 2 and so on, in the order in which they stand."""
    is_sorted = (state[:-1] <= state[1:]).all()
    if not is_sorted:
        order = np.argsort(state, kind="stable")
        action_in_order, labels = _count_within_states(state[order])
        action = np.empty_like(action_in_order)
        action[order] = action_in_order
        return action, labels

    n_states = int(state[-1]) + 1
    pairs_per_state = sizes_of_sorted(state, n_states)
    n_actions = int(pairs_per_state.max())
    if n_states * n_actions == len(state):
        action = np.tile(np.arange(n_actions, dtype=np.int32), n_states)
    else:
        # A pair's number is its distance from its state's first pair.
        action = np.arange(len(state), dtype=np.int32)
        action -= np.repeat(offsets_of(pairs_per_state)[:-1], pairs_per_state)
    return action, Labels(range(n_actions))
