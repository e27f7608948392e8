"""A digest of a function together with all the code and constants that it reads.

It is the key to compiled code on disk, and part of the name of a comparison's journal. So it must
change whenever the function's behaviour may have, and should be the same in every process.
"""

import enum
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmap._util.introspection import (
    Origin,
    everything_read_by,
    is_dispatcher,
    module_name_of,
    origin_of,
)

_ORIGINS_THAT_CHANGE = (Origin.BELLMAP, Origin.USER, Origin.THIRD_PARTY)


def fingerprint(function: Callable[..., Any]) -> str:
    """Return a digest that changes if `function`, a helper or a constant of either changes."""
    digest = hashlib.sha256(np.__version__.encode())
    for item in everything_read_by(function, _ORIGINS_THAT_CHANGE):
        digest.update(repr(_describe(item)).encode())
    return digest.hexdigest()


def _describe(item: Any) -> object:
    """Return something whose `repr` identifies `item`, apart from what the walk finds inside it."""
    if is_dispatcher(item):
        return _compile_options(item)
    has_name = isinstance(item, ModuleType) or callable(item)
    if has_name and origin_of(item) is Origin.RUNTIME:
        return module_name_of(item), getattr(item, "__name__", "")
    if isinstance(item, FunctionType):
        # The file may also hold implementations that Numba substitutes for the function.
        return _file_digest(item.__code__.co_filename)
    if isinstance(item, enum.EnumType):
        return dict(item.__members__)
    if isinstance(item, ModuleType | type):
        return getattr(item, "_fields", None)  # A named tuple has these.
    if isinstance(item, CodeType):
        return item.co_code, item.co_names
    return _describe_value(item)


def _describe_value(value: Any) -> object:
    if isinstance(value, tuple):
        return "tuple", len(value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, frozenset):
        # The order of a set differs from one process to the next.
        return sorted(map(repr, value))
    if hasattr(value, "__get__"):
        # The `repr` of a descriptor, such as a property, holds its address.
        return None
    return value


def _compile_options(dispatcher: object) -> list[tuple[str, object]]:
    """Return what was passed to `numba.njit`, such as `fastmath`, in a repeatable order."""
    options = getattr(dispatcher, "targetoptions", {}) | getattr(dispatcher, "locals", {})
    ordered = []
    for name, value in sorted(options.items()):
        if isinstance(value, set):
            value = sorted(value)
        ordered.append((name, value))
    return ordered


@cache
def _file_digest(file: str) -> str:
    """Return a digest of a source file, or "" for code that has none, such as a notebook's."""
    path = Path(file)
    if not path.is_file():
        return ""
    return hashlib.sha256(path.read_bytes()).hexdigest()
