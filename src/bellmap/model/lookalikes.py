"""Refuses two labels that were surely meant as one.

There are two ways to be alike. Labels of different types may print the same, as 1 and "1" do. Or
labels may differ only by floating-point rounding, as 0.3 and 0.1 + 0.2 do, which happens when a
user's function computes the next state. To find the latter, each label is split into its numbers
and its template, which is all the rest. Labels with one template are compared number by number.
"""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label, Labels

# Two numbers are taken as one if they differ by this share of their size. It is 256 times the
# precision of a float64, which allows for some hundreds of roundings.
_FLOAT64_RTOL = 2.0**-44
# This is only 4 times the precision of a float32, which has few digits to spare for true gaps.
_FLOAT32_RTOL = 2.0**-21

# A sum that should be 0, such as 0.1 + 0.2 - 0.3, leaves a tiny residue. The next three figures
# were chosen by judgement, to tell residues from numbers that are meant to be small.
# No true value may be less than this share of the largest. A log scale has no such gap.
_MIN_TRUE_SHARE = 1e-7
# A residue is smaller than this, however large the other values are.
_MAX_RESIDUE = 1e-6
# A residue has at most this many significant bits, since the leading ones have cancelled.
_MAX_RESIDUE_BITS = 12

# Beyond about this size a float64 cannot hold every whole number, so labels are compared exactly.
_MAX_COMPARED_NUMBER = 1e15

_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")
# Rounding shows as a long run of decimals, except in a float32, which prints few digits.
_SIGN_OF_ROUNDING = re.compile(r"\.\d{13}|float32")


class _LabelNumbers(NamedTuple):
    """A label, with the numbers that are in it."""

    label: Label
    numbers: tuple[float, ...]


def check_distinct(labels: Labels, noun: str) -> None:
    """Refuse 1 beside "1", which exports could not tell apart, and 0.3 beside 0.1 + 0.2.

    `noun` is what the message calls the labels, such as "states".
    """
    if type(labels) is not Labels or labels.span is not None:
        # Only a plain list of labels is checked, and not a range, a grid or another subclass.
        return
    types = set(map(type, labels))
    if len(types) > 1:
        _check_printed_forms(labels, noun)
    if types == {int}:
        return

    # One search through the text of all labels spares most models the slow comparison.
    text = "".join(labels) if types == {str} else repr(list(labels))
    if _SIGN_OF_ROUNDING.search(text):
        rtol = _FLOAT32_RTOL if "float32" in text else _FLOAT64_RTOL
        _check_rounding(labels, noun, rtol)


def _check_printed_forms(labels: Labels, noun: str) -> None:
    """Refuse two different labels that print the same."""
    first_printed_as: dict[str, Label] = {}
    for label in labels:
        first = first_printed_as.setdefault(label_text(label), label)
        if first != label:
            raise ModelError(f"the {noun} {first!r} and {label!r} look alike; use one form")


def _check_rounding(labels: Labels, noun: str, rtol: float) -> None:
    """Refuse two labels that have the same template, and numbers that are equal within `rtol`."""
    by_template: dict[Hashable, list[_LabelNumbers]] = defaultdict(list)
    for label in labels:
        numbers: list[float] = []
        template = _extract_numbers(label, numbers)
        by_template[template].append(_LabelNumbers(label, tuple(numbers)))

    for same_template in by_template.values():
        for cluster in _group_nearly_equal(same_template, rtol):
            # Labels with exactly equal numbers, such as "1.0" and "1.00", are not due to rounding.
            label_by_numbers = {member.numbers: member.label for member in cluster}
            if len(label_by_numbers) > 1:
                by_length = sorted(label_by_numbers.values(), key=lambda label: len(repr(label)))
                raise ModelError(
                    f"the {noun} {by_length[0]!r} and {by_length[1]!r} differ only by rounding; "
                    "round them, as with round(x, 9), or count in whole units"
                )


def _extract_numbers(label: Label, numbers: list[float]) -> Hashable:
    """Append a label's numbers to `numbers`, and return its template.

    For example, (0.5, "on") has the number 0.5 and the template (float, ("on",)).
    """
    if dataclasses.is_dataclass(label):
        label = tuple(getattr(label, field.name) for field in dataclasses.fields(label))
    elif isinstance(label, frozenset):
        label = tuple(sorted(label, key=_set_member_order))
    elif isinstance(label, complex):
        label = (label.real, label.imag)

    if isinstance(label, tuple):
        return tuple(_extract_numbers(part, numbers) for part in label)
    if isinstance(label, str):
        numbers.extend(map(float, _DECIMAL.findall(label)))
        return tuple(_DECIMAL.split(label))
    is_number = isinstance(label, int | float | np.integer | np.floating)
    if is_number and -_MAX_COMPARED_NUMBER < label < _MAX_COMPARED_NUMBER:
        numbers.append(float(label))
        return float
    template: Hashable = label
    return template


def _set_member_order(member: Label) -> tuple[str, list[float]]:
    """Return a sort key that puts the members of two nearly equal sets in the same order."""
    numbers: list[float] = []
    template = _extract_numbers(member, numbers)
    return repr(template), numbers


def _group_nearly_equal(members: list[_LabelNumbers], rtol: float) -> list[list[_LabelNumbers]]:
    """Group labels of one template, so that those in a group are close in every number."""
    if len(members) < 2 or not members[0].numbers:
        return []
    points = np.array([member.numbers for member in members])
    clusters_by_coordinate = [_number_clusters(values, rtol) for values in points.T]
    clusters_by_member = zip(*clusters_by_coordinate, strict=True)

    groups = defaultdict(list)
    for member, clusters in zip(members, clusters_by_member, strict=True):
        groups[clusters].append(member)
    return list(groups.values())


@np.errstate(invalid="ignore")
def _number_clusters(values: Floats, rtol: float) -> Ints:
    """Give each value the number of a cluster. Values apart only by rounding share a cluster."""
    # A relative tolerance never finds a number close to 0, so residues are set to 0 first.
    values = np.where(_flag_residues(values, rtol), 0, values)

    distinct, position = np.unique(values, return_inverse=True)
    is_close_to_previous = np.diff(distinct) <= rtol * np.abs(distinct[1:])
    # Two whole numbers are different however large they are.
    is_whole = distinct == np.round(distinct)
    both_are_whole = is_whole[1:] & is_whole[:-1]
    starts_cluster = ~is_close_to_previous | both_are_whole
    cluster_of_distinct = np.cumulative_sum(starts_cluster, include_initial=True)
    return cluster_of_distinct[position]


def _flag_residues(values: Floats, rtol: float) -> Flags:
    """Flag the values that look like what is left of a sum that should be 0."""
    size = np.abs(values)
    is_tiny = size < rtol * size.max()
    is_small = size < _MIN_TRUE_SHARE * size.max()
    has_gap_above_tiny_values = not (is_small & ~is_tiny).any()
    if not has_gap_above_tiny_values or not (size[is_tiny] < _MAX_RESIDUE).all():
        return np.zeros(len(values), bool)

    mantissa, _ = np.frexp(values)
    has_few_bits = (mantissa * 2**_MAX_RESIDUE_BITS) % 1 == 0
    is_residue: Flags = is_tiny & has_few_bits
    return is_residue
