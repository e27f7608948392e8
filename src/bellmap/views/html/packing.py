"""Arrays as compressed text, which assets/unpack.js turns back into typed arrays."""

import base64
import zlib
from typing import Any

import numpy as np

Packed = dict[str, str]


def packed(array: Any, kind: str) -> Packed | None:
    """`kind` is a NumPy type code: "f8", "f4", "i4" or "u1"."""
    if array is None:
        return None
    with np.errstate(over="ignore"):
        data = np.ascontiguousarray(array, f"<{kind}").tobytes()
    return {"packed": kind, "data": base64.b64encode(zlib.compress(data, 3)).decode()}


def size_of(*arrays: Packed | None) -> int:
    """Return how many characters some packed arrays add to a page."""
    return sum(len(array["data"]) for array in arrays if array)
