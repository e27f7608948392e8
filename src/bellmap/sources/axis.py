"""The values of one variable, as labels and as the arrays that a vectorised function works on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.limits import check_size
from bellmap.model.lookalikes import check_distinct

# A computed value counts as a listed one within this share of the least gap between two.
_ROUNDING = 1e-6


class Axis:
    """Distinct values in a fixed order: numbers, texts, truth values, or tuples of those."""

    def __init__(self, name: str, values: Iterable[Any]) -> None:
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ModelError(f"{name} must be a range or a list of values, not {values!r}")
        if isinstance(values, range):
            check_size(states=len(values))
            array: Any = np.arange(values.start, values.stop, values.step)
        else:
            values = [each.item() if isinstance(each, np.generic) else each for each in values]
            array = _as_arrays(name, values)
        self.name, self.labels, self._array = name, Labels(values), array
        if len(self.labels) == 0 or (
            self.labels.span is None and len({*values}) < len(self.labels)
        ):
            raise ModelError(f"{name} must have at least one value, and none twice")
        check_distinct(self.labels, f"values of {name}")
        if not isinstance(array, tuple):
            self._order = np.argsort(array, kind="stable")
            self._sorted = array[self._order]
            self._counts_up = array.dtype.kind == "i" and bool((np.diff(array) == 1).all())

    def at(self, places: Ints) -> Any:
        """Return the values at some positions; a tuple of arrays if they are tuples."""
        if not isinstance(self._array, tuple):
            return self._array[places]
        parts, first = [part[places] for part in self._array], self.labels[0]
        return first._make(parts) if hasattr(first, "_make") else tuple(parts)

    def places(self, values: Any) -> tuple[Ints, Flags | None]:
        """Return the position of each value, and which are not among them, if any."""
        if isinstance(self._array, tuple):
            raise ModelError(f"the values of {self.name} are tuples; make each part a variable")
        listed, last = self._sorted, len(self._sorted) - 1
        if self._counts_up and values.dtype.kind in "iub":
            places = values - listed[0] if listed[0] or values.dtype != np.int64 else values
            if places.min() >= 0 and places.max() <= last:
                return places.astype(np.int64, copy=False), None
        if (listed.dtype.kind == "U") != (values.dtype.kind == "U"):
            return np.zeros(values.shape, np.int64), np.ones(values.shape, bool)
        if "f" in (listed.dtype.kind, values.dtype.kind):
            slack = _ROUNDING * np.diff(listed.astype(np.float64)).min(initial=1)
            at = np.minimum(np.searchsorted(listed, values - slack), last)
            outside = ~(np.abs(listed[at] - values) <= slack)
        else:
            at = np.minimum(np.searchsorted(listed, values), last)
            outside = listed[at] != values
        return self._order[at], outside if outside.any() else None

    def __str__(self) -> str:
        span = self.labels.span
        return f"{span[0]} to {span[-1]}" if span else repr(self.labels)


def _as_arrays(name: str, values: list[Any]) -> Any:
    if values and all(isinstance(each, tuple) and len(each) == len(values[0]) for each in values):
        return tuple(_as_arrays(name, list(part)) for part in zip(*values, strict=True))
    kinds = {isinstance(each, str) for each in values}
    if len(kinds) > 1 or not all(
        isinstance(each, str | int | float | np.generic) for each in values
    ):
        raise ModelError(f"the values of {name} must be all numbers, all texts, or all tuples")
    return np.array(values)
