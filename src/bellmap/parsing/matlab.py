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
_DOUBLE_BYTES = 8
# Every element is padded to a multiple of this.
_ALIGNMENT_BYTES = 8
# This is ample for a variable's header, compressed or not, and spares reading its contents.
_PEEK_BYTES = 4096
# The data type of a compressed element.
_COMPRESSED = 15

# The format's codes for the classes of arrays that are treated apart.
_STRUCT = 2
_OBJECT = 3
_SPARSE = 5
_FUNCTION = 16
_INSTANCE = 17
_CLASS_NAMES = {_STRUCT: "struct", _OBJECT: "object", _FUNCTION: "function handle"}
_CLASSES_WITHOUT_NUMBERS = {"string", "categorical", "datetime", "function handle"}


class MatlabVariable(NamedTuple):
    """What a variable's header says."""

    name: str
    unpacked_bytes: int = 0
    object_class: str | None = None
    """For anything but a plain array or a cell array: its class, such as "struct" or "table"."""

    @property
    def can_hold_numbers(self) -> bool:
        """Whether it could hold probabilities, rewards or settings."""
        return self.object_class not in _CLASSES_WITHOUT_NUMBERS


def variables_in(path: Path) -> list[MatlabVariable]:
    """Return a file's variables. A file of version 7.3 raises NotImplementedError."""
    from scipy.io import matlab

    major_version, _ = matlab.matfile_version(path)
    if major_version == 1:
        # MATLAB keeps the contents of all instances in a last variable, which has no name.
        return [variable for variable in _level_5_variables(path) if variable.name]
    # Level 4 has no instances, so SciPy can list it.
    variables = []
    for name, shape, kind in matlab.whosmat(path):
        unpacked_bytes = 0 if kind == "sparse" else _DOUBLE_BYTES * math.prod(shape)
        variables.append(MatlabVariable(name, unpacked_bytes))
    return variables


def _level_5_variables(path: Path) -> Iterator[MatlabVariable]:
    """Yield each variable. It is one element: a tag with a type and a length, then its data."""
    with path.open("rb") as file:
        is_little_endian = file.read(_FILE_HEADER_BYTES).endswith(b"IM")
        byte_order = "<" if is_little_endian else ">"
        while True:
            tag = file.read(_TAG_BYTES)
            if not tag:
                return
            data_type, length = struct.unpack(f"{byte_order}II", tag)
            end = file.tell() + length
            first_bytes = file.read(min(length, _PEEK_BYTES))
            if data_type == _COMPRESSED:
                matrix = zlib.decompressobj().decompress(first_bytes, _PEEK_BYTES)
            else:
                matrix = tag + first_bytes
            yield _read_variable_header(matrix, byte_order)
            file.seek(end)


def _read_variable_header(matrix: bytes, byte_order: str) -> MatlabVariable:
    """Read the header at the start of a matrix element."""
    _, length = struct.unpack_from(f"{byte_order}II", matrix)
    parts = _subelements(matrix[_TAG_BYTES:], byte_order)
    (flags,) = struct.unpack_from(f"{byte_order}I", next(parts))
    array_class = flags & 0xFF  # The lowest byte holds the class.
    if array_class == _INSTANCE:
        name = next(parts).decode("latin-1")
        next(parts)  # This skips the type system.
        return MatlabVariable(name, object_class=next(parts).decode("latin-1"))
    shape = [size for (size,) in struct.iter_unpack(f"{byte_order}i", next(parts))]
    name = next(parts).decode("latin-1")
    if array_class in _CLASS_NAMES:
        return MatlabVariable(name, object_class=_CLASS_NAMES[array_class])
    if array_class == _SPARSE:
        return MatlabVariable(name, length)
    # Whole numbers may be stored in one byte each, and become doubles.
    return MatlabVariable(name, max(length, _DOUBLE_BYTES * math.prod(shape)))


def _subelements(data: bytes, byte_order: str) -> Iterator[bytes]:
    """Yield the contents of each element. One of up to four bytes may be packed into its tag."""
    offset = 0
    while True:
        first_word, length = struct.unpack_from(f"{byte_order}II", data, offset)
        # A packed element has its length in the upper half of the tag's first word, and its
        # contents in place of the second.
        packed_length = first_word >> 16
        if packed_length:
            start = offset + _TAG_BYTES // 2
            yield data[start : start + packed_length]
            offset += _TAG_BYTES
        else:
            offset += _TAG_BYTES
            yield data[offset : offset + length]
            offset += _ALIGNMENT_BYTES * math.ceil(length / _ALIGNMENT_BYTES)
