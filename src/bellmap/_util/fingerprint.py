"""A digest of a function together with all the code and constants that it reads."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Compiled code from these changes only with their versions.
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}


def is_library(module: str) -> bool:
    """Whether a module belongs to Python, NumPy or Numba."""
    return module.partition(".")[0] in _LIBRARIES


def fingerprint(function: Callable[..., Any]) -> str:
    """Return a digest that changes if `function`, a helper or a constant of either changes."""
    digest = hashlib.sha256(np.__version__.encode())
    for part in _parts(function, set(), ()):
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def _parts(item: Any, seen: set[int], names: tuple[str, ...]) -> Iterator[object]:
    """`names` are the attributes that the code at hand may look up in a module or a class."""
    if callable(item) and hasattr(item, "py_func"):
        yield _compile_options(item)
        item = item.py_func
    home = item.__name__ if isinstance(item, ModuleType) else getattr(item, "__module__", None)
    named = isinstance(item, ModuleType) or callable(item)
    if named and is_library(str(home)):
        yield home, getattr(item, "__name__", "")
    elif isinstance(item, FunctionType):
        yield from _function_parts(item, seen)
    elif isinstance(item, ModuleType | type):
        yield getattr(item, "_fields", None)
        for name in (name for name in names if name in vars(item)):
            yield from _parts(vars(item)[name], seen, tuple(each for each in names if each != name))
    elif isinstance(item, CodeType):
        yield item.co_code, item.co_names
        yield from _parts(item.co_consts, seen, names)
    elif isinstance(item, tuple):
        for each in item:
            yield from _parts(each, seen, names)
    elif isinstance(item, np.ndarray):
        yield item.dtype, item.shape, item.tobytes()
    elif isinstance(item, frozenset):
        yield sorted(map(repr, item))
    elif not hasattr(item, "__get__"):
        yield item


def _compile_options(dispatcher: object) -> list[object]:
    """Return what was passed to `numba.njit`, such as `fastmath`, in a repeatable order."""
    options = getattr(dispatcher, "targetoptions", {}) | getattr(dispatcher, "locals", {})
    return [
        (name, sorted(value) if isinstance(value, set) else value)
        for name, value in sorted(options.items())
    ]


def _function_parts(function: FunctionType, seen: set[int]) -> Iterator[object]:
    if id(function) in seen:
        return
    seen.add(id(function))
    names, space = names_in(function.__code__), function.__globals__
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    read = tuple(space[name] for name in names if name in space)
    # The file may also hold implementations that Numba substitutes for the function.
    yield _source(function.__code__.co_filename)
    yield from _parts((function.__code__, function.__defaults__, cells, read), seen, names)


def names_in(code: CodeType) -> tuple[str, ...]:
    """Return the globals and attributes that some code, or code inside it, looks up."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*code.co_names, *(n for each in inner for n in names_in(each))]))


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes() if Path(file).is_file() else b""
