"""Refusing two labels that were surely meant as one."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import printed
from bellmap.model.labels import Label, Labels

# Some hundreds of roundings, as a share of a number's size.
_DRIFT, _SINGLE_DRIFT = 2.0**-44, 2.0**-21
# What is left of a sum that should be 0 lies far below any true value; a log scale has no such gap.
_LEAST_TRUE = 1e-7
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")
_LONG_DECIMAL = re.compile(r"\.\d{13}|float32")


def check_distinct(labels: Labels, noun: str) -> None:
    """Refuse 1 beside "1", which exports could not tell apart, and 0.3 beside 0.1 + 0.2."""
    if type(labels) is not Labels or labels.span is not None:
        return
    kinds = set(map(type, labels))
    if len(kinds) > 1:
        seen: dict[str, Label] = {}
        for label in labels:
            if (other := seen.setdefault(printed(label), label)) != label:
                raise ModelError(f"the {noun} {other!r} and {label!r} look alike; use one form")
    text = "" if kinds == {int} else "".join(labels) if kinds == {str} else repr([*labels])
    if _LONG_DECIMAL.search(text):
        _check_rounding(labels, noun, _SINGLE_DRIFT if "float32" in text else _DRIFT)


def _check_rounding(labels: Labels, noun: str, drift: float) -> None:
    alike: dict[Hashable, list[tuple[Label, list[float]]]] = defaultdict(list)
    for label in labels:
        numbers: list[float] = []
        alike[_shape(label, numbers)].append((label, numbers))
    for group in alike.values():
        points = np.array([numbers for _, numbers in group])
        if len(group) < 2 or points.size == 0:
            continue
        twins = defaultdict(list)
        for (label, numbers), key in zip(
            group, zip(*(_clusters(each, drift) for each in points.T), strict=True), strict=True
        ):
            twins[key].append((label, tuple(numbers)))
        for found in twins.values():
            if len(spellings := {numbers: label for label, numbers in found}) > 1:
                first, second = sorted(spellings.values(), key=lambda label: len(repr(label)))[:2]
                raise ModelError(
                    f"the {noun} {first!r} and {second!r} differ only by rounding; "
                    "round them, as with round(x, 9), or count in whole units"
                )


def _shape(label: Label, numbers: list[float]) -> Hashable:
    """Return a label with its numbers taken out, which are added to `numbers`."""
    if dataclasses.is_dataclass(label):
        label = tuple(getattr(label, field.name) for field in dataclasses.fields(label))
    if isinstance(label, frozenset):
        label = tuple(
            sorted(label, key=lambda part: (repr(_shape(part, own := list[float]())), own))
        )
    if isinstance(label, complex):
        label = label.real, label.imag
    if isinstance(label, tuple):
        return tuple(_shape(part, numbers) for part in label)
    if isinstance(label, str):
        numbers += map(float, _DECIMAL.findall(label))
        return tuple(_DECIMAL.split(label))
    if isinstance(label, int | float | np.integer | np.floating) and -1e15 < label < 1e15:
        numbers.append(float(label))
        return float
    return label  # type: ignore[no-any-return]


@np.errstate(invalid="ignore")
def _clusters(values: Floats, drift: float) -> Ints:
    """Number the values so that those apart only by rounding share a number."""
    size = np.abs(values)
    is_residue = size < drift * size.max()
    if (
        not (~is_residue & (size < _LEAST_TRUE * size.max())).any()
        and (size[is_residue] < 1e-6).all()
    ):
        values = np.where(is_residue & (np.frexp(values)[0] * 2**12 % 1 == 0), 0, values)
    distinct, position = np.unique(values, return_inverse=True)
    whole = distinct == np.round(distinct)
    near = (np.diff(distinct) <= drift * np.abs(distinct[1:])) & ~(whole[1:] & whole[:-1])
    return np.cumulative_sum(~near, include_initial=True)[position]
