"""Taking arrays of numbers from users."""

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.errors import BellmapError


def as_floats(name: str, numbers: object) -> Floats:
    """View `numbers` as a float array, refusing ragged rows, text and complex numbers."""
    try:
        if np.iscomplexobj(array := np.asarray(numbers)):
            raise TypeError
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise BellmapError(f"{name} must be real numbers, in rows of equal length") from None
