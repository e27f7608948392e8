"""The variables that states are made of, such as an age and a condition."""

import contextlib
import math
import numbers
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.model.layout import Layout
from bellmap.model.product import Product

_GROUPED, _ONLY_GROUPED = re.compile(r"-?\d{1,3}(,\d{3})*"), re.compile(r",0\d\d|^[^,]*$")
_WORDED = re.compile(r"([^\W\d_]{2,}(?: [^\W\d_]+)*)[ _=](-?\d+(?:\.\d+)?)")


class Variable(NamedTuple):
    """One part of the states' labels."""

    name: str
    values: Sequence[Label]
    """Numbers rise. Anything else keeps the order of the states."""
    codes: Ints
    """Per state: the position of its value, or -1 if its label has no such part."""

    @property
    def amounts(self) -> Floats | None:
        """The values as numbers, if they all are."""
        if not all(isinstance(each, numbers.Real) for each in self.values):
            return None
        return np.array(self.values, np.float64)


def names_in(labels: Sequence[Label]) -> tuple[str, ...] | None:
    """Return the fields of states that are named tuples, though a few others may come first."""
    if not any(hasattr(label, "_fields") for label in labels[:8]):
        return None
    kinds = [kind._fields for kind in set(map(type, labels)) if hasattr(kind, "_fields")]
    widest = {fields for fields in kinds if len(fields) == max(map(len, kinds))}
    return widest.pop() if len(widest) == 1 and len(set(kinds)) == 1 else None


def of_map(layout: Layout) -> list[Variable]:
    """Return the row and the column, or on a line the position."""
    parts = zip(("row", "col"), layout.shape, layout.cell_of.T, strict=True)
    found = [Variable(name, range(size), codes) for name, size, codes in parts]
    return found if layout.shape[0] > 1 else [found[1]._replace(name="position")]


def of_labels(labels: Sequence[Label], names: Sequence[str] | None) -> list[Variable]:
    """Split labels that are tuples, or texts such as "2,3". Any other kind is one variable."""
    if isinstance(labels, Product) and not any(isinstance(axis[0], tuple) for axis in labels.axes):
        codes = np.unravel_index(np.arange(len(labels)), labels.shape)
        return list(map(Variable, _named(names, len(codes)), labels.axes, codes))
    parts, own_name = _split(labels)
    names = names or own_name
    width, count = Counter(map(len, parts)).most_common(1)[0]
    if width < 1 or (width > 1 and count < 0.6 * len(parts)):
        parts, width = [(label,) for label in labels], 1
    if names and len(names) < width:
        names = _nested(
            names,
            next(label for label, each in zip(labels, parts, strict=True) if len(each) == width),
        )
    placed = [at for at, each in enumerate(parts) if len(each) == width]
    columns = zip(*(parts[at] for at in placed), strict=True)
    found = zip(_named(names, width), columns, strict=True)
    return [_coded(name, column, placed, len(labels)) for name, column in found]


def _split(labels: Sequence[Label]) -> tuple[list[tuple[Label, ...]], list[str] | None]:
    """Return each label's parts, and their name if all labels are one word and a number."""
    parts, name = list(map(_parts, labels)), None
    if all(isinstance(label, str) for label in labels):
        if all(map(_GROUPED.fullmatch, labels)) and any(map(_ONLY_GROUPED.search, labels)):
            parts = [(int(label.replace(",", "")),) for label in labels]
        elif (first := _WORDED.fullmatch(labels[0])) and len(labels) > 3:
            found = list(map(_WORDED.fullmatch, labels))
            if all(each and each[1] == first[1] for each in found):
                parts, name = [(_number(each[2]),) for each in found if each], [first[1]]
        if len(set(parts)) < len(parts):
            # Labels such as 1.1 and 1.10 are different states, and so are no numbers.
            return [(label,) for label in labels], None
    return parts, name


def _named(names: Sequence[str] | None, width: int) -> Sequence[str]:
    if names and len(names) == width:
        return names
    return ["state"] if width == 1 else [f"state[{at}]" for at in range(width)]


def _nested(names: Sequence[str], label: Label) -> list[str]:
    return [
        f"{name}[{at}]" if isinstance(part, tuple) else name
        for name, part in zip(names, label, strict=False)
        for at, _ in enumerate(_flat(part))
    ]


def _flat(label: Label) -> Iterator[Label]:
    if isinstance(label, tuple):
        for part in label:
            yield from _flat(part)
    else:
        yield label


def _parts(label: Label) -> tuple[Label, ...]:
    if isinstance(label, tuple):
        return tuple(_flat(label)) if tuple in map(type, label) else label
    if isinstance(label, str):
        parts = tuple(map(_number, label.strip("()").split(",")))
        is_listed = len(parts) == 1 or not all(isinstance(each, str) for each in parts)
        return parts if is_listed and parts != (label.strip("()"),) else (label,)
    return (label,)


def _number(text: str) -> Label:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(value) if value.is_integer() else value
    return text.strip()


def _coded(name: str, column: Sequence[Label], placed: list[int], n_states: int) -> Variable:
    values = list(dict.fromkeys(column))
    amounts = sorted(each for each in values if isinstance(each, numbers.Real))
    # A few words among many numbers, such as "done", are states of another kind.
    values = amounts if len(values) - len(amounts) <= len(values) // 4 else values
    position, codes = {value: at for at, value in enumerate(values)}, np.full(n_states, -1)
    codes[placed] = [position.get(value, -1) for value in column]
    return Variable(name, values, codes)
