"""Listing the variables of a MATLAB file from their headers, without opening any.

SciPy's `whosmat` fails on an instance of a class, such as a string or a table, whose header has
no dimensions. The layout is that of MathWorks' "MAT-File Format", level 5. An instance has the
class 17, and its header holds its name, its type system and the name of its class.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_FILE_HEADER_BYTES = 128
_TAG_BYTES = 8
# Enough for a variable's header, compressed or not.
_PEEK_BYTES = 4096
_COMPRESSED = 15
_STRUCT, _OBJECT, _SPARSE, _FUNCTION, _INSTANCE = 2, 3, 5, 16, 17
_CLASS_NAMES = {_STRUCT: "struct", _OBJECT: "object", _FUNCTION: "function handle"}
_WITHOUT_NUMBERS = {"string", "categorical", "datetime", "function handle"}


class MatlabVariable(NamedTuple):
    """What a variable's header says."""

    name: str
    unpacked_bytes: int = 0
    object_class: str | None = None
    """For anything but a plain array or a cell array: its class, such as "struct" or "table"."""

    @property
    def can_hold_numbers(self) -> bool:
        """Whether it could hold probabilities, rewards or settings."""
        return self.object_class not in _WITHOUT_NUMBERS


def variables_in(path: Path) -> list[MatlabVariable]:
    """Return a file's variables. A file of version 7.3 raises NotImplementedError."""
    from scipy.io import matlab

    major_version, _ = matlab.matfile_version(path)
    if major_version != 1:
        listed = matlab.whosmat(path)
        return [
            MatlabVariable(name, 0 if kind == "sparse" else 8 * math.prod(shape))
            for name, shape, kind in listed
        ]
    # MATLAB keeps the contents of all instances in a last variable, which has no name.
    return [variable for variable in _level_5_variables(path) if variable.name]


def _level_5_variables(path: Path) -> Iterator[MatlabVariable]:
    with path.open("rb") as file:
        byte_order = "<" if file.read(_FILE_HEADER_BYTES).endswith(b"IM") else ">"
        while tag := file.read(_TAG_BYTES):
            data_type, length = struct.unpack(f"{byte_order}II", tag)
            end = file.tell() + length
            start = file.read(min(length, _PEEK_BYTES))
            if data_type == _COMPRESSED:
                matrix = zlib.decompressobj().decompress(start, _PEEK_BYTES)
            else:
                matrix = tag + start
            yield _variable(matrix, byte_order)
            file.seek(end)


def _variable(matrix: bytes, byte_order: str) -> MatlabVariable:
    """Read the header at the start of a matrix element."""
    _, length = struct.unpack_from(f"{byte_order}II", matrix)
    parts = _subelements(matrix[_TAG_BYTES:], byte_order)
    (flags,) = struct.unpack_from(f"{byte_order}I", next(parts))
    array_class = flags & 0xFF
    if array_class == _INSTANCE:
        name = next(parts).decode("latin-1")
        next(parts)  # The type system.
        return MatlabVariable(name, object_class=next(parts).decode("latin-1"))
    shape = [size for (size,) in struct.iter_unpack(f"{byte_order}i", next(parts))]
    name = next(parts).decode("latin-1")
    if array_class in _CLASS_NAMES:
        return MatlabVariable(name, object_class=_CLASS_NAMES[array_class])
    if array_class == _SPARSE:
        return MatlabVariable(name, length)
    # Whole numbers may be stored in one byte each, and become doubles.
    return MatlabVariable(name, max(length, 8 * math.prod(shape)))


def _subelements(data: bytes, byte_order: str) -> Iterator[bytes]:
    """Yield the contents of each element. One of up to four bytes may be packed into its tag."""
    offset = 0
    while True:
        first_word, length = struct.unpack_from(f"{byte_order}II", data, offset)
        packed_length = first_word >> 16
        if packed_length:
            yield data[offset + 4 : offset + 4 + packed_length]
            offset += _TAG_BYTES
        else:
            offset += _TAG_BYTES
            yield data[offset : offset + length]
            offset += 8 * math.ceil(length / 8)
