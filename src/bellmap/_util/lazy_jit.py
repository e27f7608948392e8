"""Running a plain loop as it stands when the job is small, and compiled when it is large."""

from collections.abc import Callable
from typing import Any, TypeVar

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Python gets through about this many loop steps in the time that Numba takes to load.
_WORTH_COMPILING = 400_000
# A number of steps for callers that have Numba loaded anyway.
ALWAYS_COMPILED = _WORTH_COMPILING


def sized(function: FunctionT, steps: int) -> FunctionT:
    """Return `function`, compiled if its loops will take about `steps` steps and that is many."""
    if steps < _WORTH_COMPILING:
        return function
    from bellmap._util.jit import exact_kernel

    return exact_kernel(function)
