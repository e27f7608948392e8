"""Putting the rows and columns of pandas objects into one order, by their labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap._util.spelling import printed
from bellmap.model.labels import Labels, is_labelled


def aligned(
    items: Sequence[Any], nouns: Sequence[str], known: Mapping[str, Labels]
) -> tuple[list[Any], dict[str, Labels]]:
    """Return each Series or DataFrame as an array in the order of `known`, and anything else as is.

    `nouns` says what each axis runs over, such as "state". A noun that is not yet known takes
    its order from the first axis that has labels; they are all returned.
    """
    known, arrays = dict(known), []
    for item in items:
        if is_labelled(item):
            axes = list(zip(nouns, item.axes, strict=False))
            if len(axes) == 2 and nouns[0] == nouns[1] and _only_counts(axes[0][1]):
                # Numbered rows of a square matrix follow its columns, unless those are numbers.
                axes[0] = axes[0] if are_positions(axes[1][1]) else axes[1]
            places = [_order(axis, noun, known) for noun, axis in axes]
            item = item.iloc[tuple(places) if len(places) > 1 else places[0]].to_numpy()
        arrays.append(item)
    return arrays, known


def refuse_unclear_order(labelled: Sequence[Any], plain: str) -> None:
    """Refuse an array without labels beside rows that are numbered out of order."""
    for item in filter(is_labelled, labelled):
        if are_positions(item.index) and [int(each) for each in item.index] != sorted(
            range(len(item))
        ):
            raise ModelError(
                f"a DataFrame's rows are numbered {item.index[:4].tolist()} and so on, so {plain}, "
                f"which has no labels, could be in either order; give it labels too"
            )


def _only_counts(axis: Any) -> bool:
    return list(axis) == list(range(len(axis)))


def are_positions(axis: Any) -> bool:
    """Whether the labels of an axis are just the numbers from 0, in any order."""
    return {printed(label) for label in axis} == set(map(str, range(len(axis))))


def _order(axis: Any, noun: str, known: dict[str, Labels]) -> list[int] | slice:
    """Return where each of the known labels stands on `axis`."""
    if axis.has_duplicates:
        raise ModelError(
            f"a DataFrame or Series lists the {noun} {axis[axis.duplicated()][0]!r} twice"
        )
    if noun not in known and not are_positions(axis):
        known[noun] = Labels(axis.tolist())
    labels = known.get(noun, Labels(range(len(axis))))
    found = [labels.match(label) for label in axis]
    if None in found and are_positions(axis) and len(axis) == len(labels):
        found = [int(label) for label in axis]
    if None in found:
        raise ModelError(
            f"a DataFrame or Series has the {noun} {axis[found.index(None)]!r}, "
            f"which is not among {labels}; is it transposed?"
        )
    place_of = {position: place for place, position in enumerate(found)}
    for position in set(range(len(labels))) - place_of.keys():
        raise ModelError(f"a DataFrame or Series lacks the {noun} {labels[position]!r}")
    return [place_of[position] for position in range(len(labels))]
