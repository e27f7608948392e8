"""Making a user's plain functions part of the compiled loop."""

import random
import re
from collections.abc import Callable, Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.fingerprint import fingerprint, is_library, names_in
from bellmap.learning.streams import Stream

_copies: dict[str, Callable[..., Any]] = {}
_ADVICE = (
    "Compiled code takes numbers, arrays, math and bellmap.extend, whose step_size and epsilon "
    "give the present rates. Anything else can be written as a plain Python agent"
)


def inlinable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a copy of `function` that the loop can call, with the helpers that it calls.

    Numba fixes global values as it compiles, so there is a new copy whenever one has changed.
    """
    key = f"{function.__name__} {fingerprint(function)}"
    if key not in _copies:
        _copies[key] = _copied(function, {})
    return _copies[key]


def seed_compiled_draws(seed: int) -> None:
    """Seed what `random` and `numpy.random` draw in this thread's compiled code."""
    from bellmap._util.jit import compiled

    compiled(_seed)(*Stream.OWN_DRAWS.seeds(seed, 2))


def _seed(for_python: int, for_numpy: int) -> None:
    random.seed(for_python)
    np.random.seed(for_numpy)  # noqa: NPY002


def reads(function: Callable[..., Any], name: str) -> bool:
    """Whether `function`, or a helper of it, may read an attribute called `name`."""
    pending = [getattr(function, "py_func", function)]
    for each in pending:
        names = names_in(each.__code__)
        if name in names:
            return True
        near = [
            *(cell.cell_contents for cell in each.__closure__ or ()),
            *map(each.__globals__.get, names),
        ]
        near += [
            getattr(module, part, None)
            for module in near
            if _is_own_module(module)
            for part in names
        ]
        plain = (getattr(item, "py_func", item) if callable(item) else item for item in near)
        pending += [item for item in dict.fromkeys(filter(_is_own, plain)) if item not in pending]
    return False


def _is_outside(home: str) -> bool:
    return not is_library(home) and home.partition(".")[0] != "bellmap"


def _is_own(item: object) -> bool:
    return isinstance(item, FunctionType) and _is_outside(str(item.__module__))


def _is_own_module(item: object) -> bool:
    return isinstance(item, ModuleType) and _is_outside(item.__name__)


def _copied(item: Any, done: dict[int, Any], names: Iterable[str] = ()) -> Any:
    from bellmap._util.jit import checked_inlined

    if _is_own_module(item):
        module = ModuleType(item.__name__)
        for name in vars(item).keys() & set(names):
            setattr(module, name, _copied(vars(item)[name], done, set(names) - {name}))
        return module
    if not _is_own(item):
        return item
    if id(item) not in done:
        cells = tuple(CellType() for _ in item.__closure__ or ())
        space, names = dict(item.__globals__), names_in(item.__code__)
        done[id(item)] = copy = FunctionType(item.__code__, space, None, item.__defaults__, cells)
        for cell, original in zip(cells, item.__closure__ or (), strict=True):
            cell.cell_contents = _copied(original.cell_contents, done, names)
        space.update({name: _copied(space[name], done, names) for name in names if name in space})
        checked_inlined(copy)
    return done[id(item)]


def uncompilable(error: Exception, functions: Iterable[Callable[..., Any]]) -> BellmapError:
    """Return the cause and the line out of one of Numba's long reports."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    starts = [at for at, line in enumerate(lines) if "Failed in nopython" in line]
    causes = [
        line for line in lines[starts[-1] + 1 if starts else 0 :] if "function Function" not in line
    ]
    places = re.findall(r'File "([^"]+)", line (\d+)', text)
    place = next((f" ({file}, line {line})" for file, line in places if not _is_ours(file)), "")
    own = " or ".join(each.__name__ for each in functions if _is_own(each))
    cause = re.sub(r"\(array.*", "", causes[0])[:300] if causes else repr(error)
    return BellmapError(f"cannot compile {own or 'the learner'}{place}: {cause}. {_ADVICE}")


def _is_ours(file: str) -> bool:
    return bool(re.search(r"(^|[/\\])(bellmap[/\\](learning|_util)|numba)[/\\]", file))
