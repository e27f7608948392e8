"""Making a user's plain functions part of the compiled loop.

Compiled code can call only functions that are registered with Numba. The user's own objects are
left untouched: a rule is copied together with the helpers that it calls, and the copies, which call
each other, are registered.
"""

import random
import re
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.fingerprint import fingerprint
from bellmap._util.introspection import (
    Origin,
    attributes_read,
    everything_read_by,
    inputs_of,
    names_in,
    origin_of,
    origin_of_file,
)
from bellmap.learning.streams import Stream

# Numba knows the runtime's functions, and bellmap registers its own. A rule or a helper from an
# installed package needs a copy just as the user's does.
_ORIGINS_TO_COPY = (Origin.USER, Origin.THIRD_PARTY)
# Numba's account of a cause can list whole types. A message keeps a few lines of it.
_MAX_CAUSE_LENGTH = 300
_ADVICE = (
    "Compiled code takes numbers, arrays, math and bellmap.extend, whose step_size and epsilon "
    "give the present rates. Anything else can be written as a plain Python agent"
)

# The registered copies, by the name and the fingerprint of the original.
_registered_copies: dict[tuple[str, str], Callable[..., Any]] = {}


def inlinable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a copy of `function` that the loop can call, with the helpers that it calls.

    Numba fixes global values as it compiles, so there is a new copy whenever one has changed.
    """
    key = (function.__name__, fingerprint(function))
    if key not in _registered_copies:
        _registered_copies[key] = _copy_for_numba(function, names=(), copies={})
    return _registered_copies[key]


def _copy_for_numba(item: Any, names: tuple[str, ...], copies: dict[int, FunctionType]) -> Any:
    """Return what compiled code should see in place of `item`, which is often `item` itself.

    `names` are those that the code which reads `item` looks up. `copies` holds the functions that
    have been copied so far, by the `id` of the original.
    """
    if not isinstance(item, FunctionType | ModuleType) or origin_of(item) not in _ORIGINS_TO_COPY:
        return item
    if isinstance(item, FunctionType):
        return _copy_function(item, copies)
    module = ModuleType(item.__name__)
    for attribute in attributes_read(item, names):
        value = _copy_for_numba(attribute.value, attribute.remaining_names, copies)
        setattr(module, attribute.name, value)
    return module


def _copy_function(function: FunctionType, copies: dict[int, FunctionType]) -> FunctionType:
    """Return a registered copy of `function`, which has a closure and globals of its own."""
    from bellmap._util.jit import checked_inlined

    if id(function) in copies:
        return copies[id(function)]
    inputs = inputs_of(function)
    cells = tuple(CellType() for _ in inputs.closure_values)
    namespace = dict(function.__globals__)
    copy = FunctionType(function.__code__, namespace, argdefs=function.__defaults__, closure=cells)
    # The copy is noted before it is filled in, since a helper may lead back to this function.
    copies[id(function)] = copy
    for cell, value in zip(cells, inputs.closure_values, strict=True):
        cell.cell_contents = _copy_for_numba(value, inputs.names, copies)
    for name, value in inputs.global_values.items():
        namespace[name] = _copy_for_numba(value, inputs.names, copies)
    checked_inlined(copy)
    return copy


def may_read_attribute(function: Callable[..., Any], name: str) -> bool:
    """Whether a plain function, or a helper of it, may read an attribute called `name`."""
    if name in names_in(function.__code__):
        return True
    for item in everything_read_by(function, _ORIGINS_TO_COPY):
        if isinstance(item, CodeType) and name in item.co_names:
            return True
    return False


def seed_compiled_draws(seed: int) -> None:
    """Seed what `random` and `numpy.random` draw in this thread's compiled code."""
    from bellmap._util.jit import compiled

    python_seed, numpy_seed = Stream.OWN_DRAWS.seeds(seed, 2)
    compiled(_seed_generators)(python_seed, numpy_seed)


def _seed_generators(python_seed: int, numpy_seed: int) -> None:
    """Seed both generators. Compiled, these calls reach Numba's generators and not Python's."""
    random.seed(python_seed)
    np.random.seed(numpy_seed)  # noqa: NPY002


def compile_error(error: Exception, functions: Iterable[Callable[..., Any]]) -> BellmapError:
    """Return a short error, with the cause and the line, in place of Numba's long report.

    `functions` are the rule and the way to explore. The message names those that are not built in.
    """
    # This takes out the codes that colour the text on a terminal.
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    names = [function.__name__ for function in functions if origin_of(function) in _ORIGINS_TO_COPY]
    subject = " or ".join(names) or "the learner"
    cause = _cause_in(report)
    if cause is None:
        cause = repr(error)
    return BellmapError(f"cannot compile {subject}{_place_in(report)}: {cause}. {_ADVICE}")


def _cause_in(report: str) -> str | None:
    """Return the line of Numba's report that gives the cause, if there is one.

    The report nests one failure for each function on the way, and the innermost comes last.
    """
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    start = 0
    for position, line in enumerate(lines):
        if "Failed in nopython" in line:
            start = position + 1
    for line in lines[start:]:
        # "No implementation of function Function(...)" only says which call failed.
        if "function Function" not in line:
            without_types = re.sub(r"\(array.*", "", line)
            return without_types[:_MAX_CAUSE_LENGTH]
    return None


def _place_in(report: str) -> str:
    """Return " (file, line N)" for the first place in the copied code that a report names."""
    for file, line in re.findall(r'File "([^"]+)", line (\d+)', report):
        if origin_of_file(file) in _ORIGINS_TO_COPY:
            return f" ({file}, line {line})"
    return ""
