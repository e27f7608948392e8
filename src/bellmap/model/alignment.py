"""Puts the rows and columns of pandas objects into one order, by their labels.

A user may give the probabilities and the rewards as DataFrames that list the states in different
orders. Read as plain arrays, they would silently make another model.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Labels, is_labelled


def align_by_labels(
    items: Sequence[Any], nouns: Sequence[str], known: Mapping[str, Labels]
) -> tuple[list[Any], dict[str, Labels]]:
    """Turn each Series or DataFrame into an array whose axes are in the order of `known`.

    Args:
        items: The objects to align. Those that have no labels are returned as they are.
        nouns: What each axis runs over, such as "state" and "action".
        known: The labels of each noun whose order is already fixed. Any other noun takes its
            order from the first axis that has labels for it.

    Returns:
        The aligned items, and `known` with the labels that were taken from them.

    Raises:
        ModelError: If an axis repeats a label, lacks one, or has one that is not known.
    """
    labels_by_noun = dict(known)
    arrays = []
    for item in items:
        if is_labelled(item):
            arrays.append(_as_ordered_array(item, nouns, labels_by_noun))
        else:
            arrays.append(item)
    return arrays, labels_by_noun


def refuse_unclear_order(labelled: Sequence[Any], plain: str) -> None:
    """Refuse an array without labels, called `plain`, beside rows numbered out of order."""
    for item in labelled:
        if not is_labelled(item) or not are_positions(item.index):
            continue
        row_numbers = [int(label) for label in item.index]
        if row_numbers != list(range(len(item))):
            raise ModelError(
                f"a DataFrame's rows are numbered {item.index[:4].tolist()} and so on, so {plain}, "
                "which has no labels, could be in either order; give it labels too"
            )


def are_positions(axis: Any) -> bool:
    """Whether the labels of an axis are just the numbers from 0, in any order."""
    printed_labels = {label_text(label) for label in axis}
    printed_positions = {str(position) for position in range(len(axis))}
    return printed_labels == printed_positions


def _is_default_index(axis: Any) -> bool:
    """Whether an axis counts 0, 1, 2 and so on, as it does when pandas is given no labels."""
    return list(axis) == list(range(len(axis)))


def _as_ordered_array(item: Any, nouns: Sequence[str], labels_by_noun: dict[str, Labels]) -> Any:
    """Return one Series or DataFrame as an array. New labels are added to `labels_by_noun`."""
    axes = list(item.axes[: len(nouns)])
    is_square_matrix = len(axes) == 2 and nouns[0] == nouns[1]
    if is_square_matrix and _is_default_index(axes[0]) and not are_positions(axes[1]):
        # Only the columns are labelled, so the rows are taken to be in the same order.
        axes[0] = axes[1]

    orders = []
    for axis, noun in zip(axes, nouns, strict=False):
        orders.append(_order_of_axis(axis, noun, labels_by_noun))
    if len(orders) == 1:
        return item.iloc[orders[0]].to_numpy()
    return item.iloc[tuple(orders)].to_numpy()


def _order_of_axis(axis: Any, noun: str, labels_by_noun: dict[str, Labels]) -> list[int]:
    """Return where each of a noun's labels stands on `axis`.

    If the noun has no labels yet, those of the axis are added to `labels_by_noun`.
    """
    if axis.has_duplicates:
        repeated = axis[axis.duplicated()][0]
        raise ModelError(f"a DataFrame or Series lists the {noun} {repeated!r} twice")
    if noun not in labels_by_noun and not are_positions(axis):
        labels_by_noun[noun] = Labels(axis.tolist())
    labels = labels_by_noun.get(noun, Labels(range(len(axis))))

    positions = [labels.match(label) for label in axis]
    if None in positions and are_positions(axis) and len(axis) == len(labels):
        # The axis gives the labels by their numbers.
        positions = [int(label) for label in axis]
    if None in positions:
        unknown = axis[positions.index(None)]
        raise ModelError(
            f"a DataFrame or Series has the {noun} {unknown!r}, "
            f"which is not among {labels}; is it transposed?"
        )

    place_on_axis = {position: place for place, position in enumerate(positions)}
    missing_positions = set(range(len(labels))) - place_on_axis.keys()
    if missing_positions:
        missing = labels[next(iter(missing_positions))]
        raise ModelError(f"a DataFrame or Series lacks the {noun} {missing!r}")
    return [place_on_axis[position] for position in range(len(labels))]
