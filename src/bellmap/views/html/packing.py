"""Arrays as compressed text, which assets/unpack.js turns back into typed arrays."""

import base64
import zlib
from typing import Any, Literal

import numpy as np

# The key "packed" holds an array's type code, and the key "data" holds its bytes as base64.
Packed = dict[str, str]
# NumPy's codes for float64, float32, int32 and uint8, which are the types that the page reads.
TypeCode = Literal["f8", "f4", "i4", "u1"]

# zlib's levels run from 1 to 9. A low one gives up some size so that a large page is made quickly.
_COMPRESSION_LEVEL = 3


def pack(array: Any, type_code: TypeCode) -> Packed | None:
    """Return an array flattened, little-endian and compressed. None stays None."""
    if array is None:
        return None
    # A number that is too large for single precision becomes infinite, without a warning.
    with np.errstate(over="ignore"):
        data = np.ascontiguousarray(array, f"<{type_code}").tobytes()
    text = base64.b64encode(zlib.compress(data, _COMPRESSION_LEVEL)).decode()
    return {"packed": type_code, "data": text}


def packed_size(*arrays: Packed | None) -> int:
    """Return how many characters some packed arrays add to a page."""
    return sum(len(array["data"]) for array in arrays if array)
