"""Labels that are exact as numbers and short as text: 0.30000000000000004 prints as 0.3."""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.labels import Label, Labels

# A number that has this many digits or fewer, but for rounding errors, is printed in full.
_MOST_EXACT_DIGITS = 10
_ROUNDING_RTOL = 1e-14
# Any other gets this many, and more if it takes them to show a hundredth of the gap to the next.
_USUAL_DIGITS = 6
_DIGITS_OF_GAP = 2
# A number below this share of the gap to the next is what rounding left of 0.
_RESIDUE_SHARE = 1e-11


class ShortFloat(float):
    """A float that prints as `shown`, and computes and compares with all its digits."""

    __slots__ = ("shown",)
    shown: float

    @classmethod
    def of(cls, value: float, shown: float) -> "ShortFloat":
        """Return `value`, to be printed as `shown`."""
        number = cls(value)
        number.shown = shown
        return number

    def __repr__(self) -> str:
        return repr(self.shown)


def short_floats(values: Floats) -> list[ShortFloat]:
    """Return some finite, rising numbers with printed forms that still tell them apart."""
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    nearest_gaps = np.minimum(gaps[:-1], gaps[1:])
    return [
        ShortFloat.of(value, _shortened(value, gap))
        for value, gap in zip(values.tolist(), nearest_gaps.tolist(), strict=True)
    ]


def _shortened(value: float, gap: float) -> float:
    """Round a number whose nearest neighbour is `gap` away, which is infinite if it has none."""
    if value == 0:
        return 0.0
    if math.isinf(gap):
        gap = abs(value)
    if abs(value) < _RESIDUE_SHARE * gap:
        return 0.0
    first_digit = math.floor(math.log10(abs(value)))
    decimals_for_gap = _DIGITS_OF_GAP - math.floor(math.log10(gap))
    exact = round(value, max(_MOST_EXACT_DIGITS - 1 - first_digit, decimals_for_gap))
    if math.isclose(exact, value, rel_tol=_ROUNDING_RTOL):
        return exact
    return round(value, max(_USUAL_DIGITS - 1 - first_digit, decimals_for_gap, 0))


def with_short_floats(labels: Labels) -> Labels:
    """Return plain labels with their floats, also those inside tuples, printed shortly."""
    if type(labels) is not Labels or labels.span is not None:
        return labels
    return Labels(_shorten_all(list(labels)))


def _shorten_all(items: list[Label]) -> list[Label]:
    """Shorten some labels, which are all tuples of one length if the first is a tuple."""
    first = items[0]
    if isinstance(first, tuple) and len(first) > 0:
        columns = [_shorten_all(list(column)) for column in zip(*items, strict=True)]
        make = getattr(first, "_make", tuple)
        return [make(parts) for parts in zip(*columns, strict=True)]
    floats = np.unique([item for item in items if isinstance(item, float) and math.isfinite(item)])
    short_by_value: dict[float, float] = {number: number for number in short_floats(floats)}
    return [short_by_value.get(item, item) if isinstance(item, float) else item for item in items]
