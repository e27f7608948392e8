"""Loops that run as plain Python until that has cost about as much as loading Numba would.

They round alike either way, so a result does not depend on when the switch comes.
"""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from bellmap._util.signals import deferring_signals

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_SECONDS_IN_PYTHON, _JOBS_IN_PYTHON = 0.8, 2
# Python would spend those on a few passes over more array entries than this.
MANY_ENTRIES = 8000


# Numba makes a float of unsigned + signed, and compiles again for each literal argument.
signed: Any = np.int64


class _Mode:
    compiled = False
    jobs = 0
    seconds = 0.0
    """Spent in Python, by the calls that are over."""
    deadline = math.inf
    """When the outermost call under way will have used up the rest."""
    unregistered: list[Callable[..., Any]] = []  # noqa: RUF012


def compile_from_now() -> None:
    """Say that much work is coming."""
    _Mode.compiled = True


def count_job() -> None:
    """Note one more job of the user's. Whoever has asked for several is likely to ask for more."""
    _Mode.jobs += 1
    _Mode.compiled |= _Mode.jobs > _JOBS_IN_PYTHON


class _Kernel:
    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        functools.update_wrapper(self, function)
        self.py_func, self._allocates = function, allocates

    @functools.cached_property
    def _dispatcher(self) -> Any:
        # An import that is cut short would leave Numba unusable in a program that lives on.
        with deferring_signals():
            from bellmap._util import jit

            for function in _Mode.unregistered[:]:
                jit.inlined(function)
            return jit.compiled(self.py_func, self._allocates)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        if _Mode.compiled:
            return self._run_compiled(*arguments)
        began, outermost = time.perf_counter(), _Mode.deadline == math.inf
        if outermost:
            _Mode.deadline = began + _SECONDS_IN_PYTHON - _Mode.seconds
        _Mode.compiled |= began > _Mode.deadline
        try:
            with np.errstate(all="ignore"):
                return (self._run_compiled if _Mode.compiled else self.py_func)(*arguments)
        finally:
            if outermost:
                _Mode.deadline = math.inf
                _Mode.seconds += time.perf_counter() - began

    def _run_compiled(self, *arguments: Any) -> Any:
        if not self._allocates:
            return self._dispatcher(*arguments)
        # It may return arrays, which `jit.compiled` says is no time for an exception.
        with deferring_signals():
            return self._dispatcher(*arguments)


def kernel(function: FunctionT) -> FunctionT:
    """Mark a loop that makes no arrays and returns only numbers, and so counts no references."""
    return cast(FunctionT, _Kernel(function, allocates=False))


def allocating_kernel(function: FunctionT) -> FunctionT:
    """Mark a loop that makes arrays."""
    return cast(FunctionT, _Kernel(function, allocates=True))


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot make arrays."""
    _Mode.unregistered.append(function)
    return function
