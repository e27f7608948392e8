"""Array types, and arithmetic on arrays that are cut into consecutive groups."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bellmap._util.errors import BellmapError

Floats = NDArray[np.float64]
Ints = NDArray[Any]  # of any integer width
Flags = NDArray[np.bool_]
Index = Any  # a position inside a kernel, where it may be unsigned

Number = Any  # a float inside a kernel, which type checkers take for an array

ScalarT = TypeVar("ScalarT", bound=np.generic)


def frozen(array: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """Make `array` read-only and return it."""
    array.flags.writeable = False
    return array


def writable(array: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """Return `array`, or a copy if it is read-only or strided: a kernel would compile again."""
    return array if array.flags.carray else array.copy()


def as_floats(name: str, numbers: object) -> Floats:
    """View a user's `numbers` as a float array, refusing ragged rows, text and complex numbers."""
    try:
        if np.iscomplexobj(array := np.asarray(numbers)):
            raise TypeError
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise BellmapError(f"{name} must be real numbers, in rows of equal length") from None


def offsets_of(sizes: Ints) -> Ints:
    """Return where each group starts, followed by the total: sizes 2, 0, 1 give 0, 2, 2, 3."""
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners(offsets: Ints) -> Ints:
    """Return the group of each item: offsets 0, 2, 2, 3 give 0, 0, 2."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def ranges(first: Ints, stop: Ints) -> Ints:
    """Return the ranges `first[i]:stop[i]`, one after the other: 5:7 and 2:3 give 5, 6, 2."""
    offsets = offsets_of(sizes := stop - first)
    found: Ints = np.repeat(first - offsets[:-1], sizes)
    found += np.arange(offsets[-1], dtype=np.int32)
    return found


def group_max(items: Floats, offsets: Ints) -> Floats:
    """Return each group's largest item, and 0 for an empty group."""
    filled = offsets[1:] > offsets[:-1]
    largest = np.zeros(len(filled))
    largest[filled] = np.maximum.reduceat(items, offsets[:-1][filled])
    return largest


def group_first(flags: Flags, offsets: Ints) -> Ints:
    """Return the position of each group's first set flag, and -1 where none is set."""
    positions = np.append(np.flatnonzero(flags), len(flags))
    first = positions[np.searchsorted(positions, offsets[:-1])]
    return np.where(first < offsets[1:], first, -1)


def group_argmax(items: Floats, offsets: Ints) -> Ints:
    """Return the position of each group's first largest item, and -1 for an empty group."""
    return group_first(items == np.repeat(group_max(items, offsets), np.diff(offsets)), offsets)


def cumulative(chances: Floats) -> Floats:
    """Return the running sum from 0, so that item i has the chance found[i + 1] - found[i]."""
    return np.cumulative_sum(chances, include_initial=True)


def drawn(sums: Floats, first: Any, stop: Any, uniform: Any) -> Any:
    """Draw one item of each range `first:stop`, by `cumulative` sums and a draw in [0, 1)."""
    low, high = sums[first], sums[stop]
    point = np.minimum(low + uniform * (high - low), np.nextafter(high, 0))
    return np.searchsorted(sums, point, "right") - 1
