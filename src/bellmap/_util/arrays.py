"""Array types, and arithmetic on arrays that are cut into consecutive groups.

Such an array comes with `offsets`, and its group `i` is `items[offsets[i]:offsets[i + 1]]`. The
pairs of each state and the outcomes of each pair are stored in this way.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bellmap._util.errors import BellmapError

Floats = NDArray[np.float64]
Ints = NDArray[Any]
"""Integers of any width."""
Flags = NDArray[np.bool_]
Index = Any
"""A position inside a kernel, where it may be unsigned."""
Number = Any
"""A float inside a kernel, which type checkers would take for an array."""

ScalarT = TypeVar("ScalarT", bound=np.generic)


def freeze(array: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """Make `array` read-only and return it."""
    array.flags.writeable = False
    return array


def writable(array: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """Return `array`, or a copy if it is read-only or strided.

    To Numba those are types of their own, for which it would compile a kernel again.
    """
    return array if array.flags.carray else array.copy()


def as_floats(name: str, numbers: object) -> Floats:
    """View a user's `numbers` as a float array, refusing ragged rows, text and complex numbers."""
    try:
        array = np.asarray(numbers)
        if not np.iscomplexobj(array):
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise BellmapError(f"{name} must be real numbers, in rows of equal length") from None


def offsets_of(sizes: Ints) -> Ints:
    """Return where each group starts, followed by the total: sizes 2, 0, 1 give 0, 2, 2, 3."""
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners(offsets: Ints) -> Ints:
    """Return the group of each item: offsets 0, 2, 2, 3 give 0, 0, 2."""
    groups = np.arange(len(offsets) - 1, dtype=np.int32)
    return np.repeat(groups, np.diff(offsets))


def sizes_of_sorted(groups: Ints, n_groups: int) -> Ints:
    """Count the items of each group, given their groups in order: 0, 0, 2 give 2, 0, 1.

    This equals `np.bincount`, which would copy the items to 64 bits and add them one at a time.
    """
    is_last = np.ones(len(groups), bool)
    np.not_equal(groups[:-1], groups[1:], out=is_last[:-1])
    last_items = np.flatnonzero(is_last)
    sizes = np.zeros(n_groups, np.intp)
    sizes[groups[last_items]] = np.diff(last_items, prepend=-1)
    return sizes


def ranges(first: Ints, stop: Ints) -> Ints:
    """Return the ranges `first[i]:stop[i]`, one after the other: 5:7 and 2:3 give 5, 6, 2."""
    sizes = stop - first
    offsets = offsets_of(sizes)
    # Item k of the result, which lies in range i, is k + first[i] - offsets[i].
    positions: Ints = np.repeat(first - offsets[:-1], sizes)
    positions += np.arange(offsets[-1], dtype=np.int32)
    return positions


def group_max(items: Floats, offsets: Ints) -> Floats:
    """Return each group's largest item, and 0 for an empty group."""
    has_items = offsets[1:] > offsets[:-1]
    largest = np.zeros(len(has_items))
    largest[has_items] = np.maximum.reduceat(items, offsets[:-1][has_items])
    return largest


def group_first(flags: Flags, offsets: Ints) -> Ints:
    """Return the position of each group's first set flag, and -1 where none is set."""
    # A last position, past the end, gives every search something to find.
    positions = np.append(np.flatnonzero(flags), len(flags))
    first_from_start = positions[np.searchsorted(positions, offsets[:-1])]
    return np.where(first_from_start < offsets[1:], first_from_start, -1)


def group_argmax(items: Floats, offsets: Ints) -> Ints:
    """Return the position of each group's first largest item, and -1 for an empty group."""
    is_largest = items == np.repeat(group_max(items, offsets), np.diff(offsets))
    return group_first(is_largest, offsets)


def cumulative(chances: Floats) -> Floats:
    """Return the running sums from 0, so that item i has the chance sums[i + 1] - sums[i]."""
    return np.cumulative_sum(chances, include_initial=True)


def draw_from_ranges(sums: Floats, first: Any, stop: Any, uniform: Any) -> Any:
    """Draw one item of the range `first:stop`, in proportion to the items' chances.

    `sums` comes from `cumulative`, and `uniform` is a random number in [0, 1). The last three
    arguments may be arrays, to draw from many ranges at once.
    """
    low = sums[first]
    high = sums[stop]
    # Rounding must not carry the point up to `high`, which belongs to the next range.
    point = np.minimum(low + uniform * (high - low), np.nextafter(high, 0))
    return np.searchsorted(sums, point, "right") - 1
