"""Converts between the positions of one variable's values and arrays of the values themselves."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.limits import check_size
from bellmap.model.lookalikes import check_distinct

# A computed value counts as a listed one if it is within this share of the least gap between two
# (or of 1, if that is less). The share is far above rounding errors, and far below a real step.
_ROUNDING_TOLERANCE = 1e-6


class Axis:
    """Distinct values in a fixed order: numbers, texts, truth values, or tuples of those.

    `from_variables` has one axis for each variable, one for the actions and one for the events.

    Attributes:
        name: What messages call the axis.
        labels: The values.
    """

    def __init__(self, name: str, values: Iterable[Any]) -> None:
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ModelError(f"{name} must be a range or a list of values, not {values!r}")
        self.name = name
        # This is one array, or a tuple with an array for each part if the values are tuples.
        self._array: Any
        if isinstance(values, range):
            check_size(states=len(values))
            self._array = np.arange(values.start, values.stop, values.step)
        else:
            values = [value.item() if isinstance(value, np.generic) else value for value in values]
            self._array = _as_arrays(name, values)

        self.labels = Labels(values)
        has_repeats = self.labels.span is None and len(set(values)) < len(self.labels)
        if len(self.labels) == 0 or has_repeats:
            raise ModelError(f"{name} must have at least one value, and none twice")
        check_distinct(self.labels, f"values of {name}")

        if not isinstance(self._array, tuple):
            self._order = np.argsort(self._array, kind="stable")
            self._sorted_values = self._array[self._order]
            is_whole = self._array.dtype.kind == "i"
            self._is_consecutive = is_whole and bool((np.diff(self._array) == 1).all())

    def values_at(self, positions: Ints) -> Any:
        """Return a new array of the values at some positions, or a tuple of arrays for tuples."""
        if not isinstance(self._array, tuple):
            return self._array[positions]
        parts = [part[positions] for part in self._array]
        first_value = self.labels[0]
        is_named_tuple = hasattr(first_value, "_make")
        return first_value._make(parts) if is_named_tuple else tuple(parts)

    def positions_of(self, values: Any) -> tuple[Ints, Flags | None]:
        """Look up an array of values.

        Returns:
            The position of each value, and flags for the values that the axis lacks, whose
            positions mean nothing. The flags are None if the axis has all the values.
        """
        if isinstance(self._array, tuple):
            raise ModelError(f"the values of {self.name} are tuples; make each part a variable")
        if self._is_consecutive and values.dtype.kind in "iub":
            # A subtraction takes the place of the search, and even that is skipped if it can be.
            lowest = self._sorted_values[0]
            positions = values
            if lowest != 0 or values.dtype != np.int64:
                positions = values - lowest
            if positions.min() >= 0 and positions.max() < len(self._sorted_values):
                return positions.astype(np.int64, copy=False), None
        return self._search(values)

    def _search(self, values: Any) -> tuple[Ints, Flags | None]:
        """Do the work of `positions_of` by bisection, forgiving the rounding of floats."""
        sorted_values = self._sorted_values
        last_rank = len(sorted_values) - 1
        axis_has_text = sorted_values.dtype.kind == "U"
        values_are_text = values.dtype.kind == "U"
        if axis_has_text != values_are_text:
            return np.zeros(values.shape, np.int64), np.ones(values.shape, bool)

        if "f" in (sorted_values.dtype.kind, values.dtype.kind):
            least_gap = np.diff(sorted_values.astype(np.float64)).min(initial=1)
            tolerance = _ROUNDING_TOLERANCE * least_gap
            ranks = np.minimum(np.searchsorted(sorted_values, values - tolerance), last_rank)
            # The comparison is negated so that a NaN counts as outside.
            is_outside = ~(np.abs(sorted_values[ranks] - values) <= tolerance)
        else:
            ranks = np.minimum(np.searchsorted(sorted_values, values), last_rank)
            is_outside = sorted_values[ranks] != values
        if is_outside.any():
            return self._order[ranks], is_outside
        return self._order[ranks], None

    def __str__(self) -> str:
        span = self.labels.span
        return f"{span[0]} to {span[-1]}" if span else repr(self.labels)


def _as_arrays(name: str, values: list[Any]) -> Any:
    """Return the values as an array. Tuples of one length give a tuple with an array per part."""
    are_tuples = all(isinstance(value, tuple) and len(value) == len(values[0]) for value in values)
    if values and are_tuples:
        return tuple(_as_arrays(name, list(part)) for part in zip(*values, strict=True))
    mixes_text_with_others = len({isinstance(value, str) for value in values}) > 1
    are_scalars = all(isinstance(value, str | int | float | np.generic) for value in values)
    if mixes_text_with_others or not are_scalars:
        raise ModelError(f"the values of {name} must be all numbers, all texts, or all tuples")
    return np.array(values)
