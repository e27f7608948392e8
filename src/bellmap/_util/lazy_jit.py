"""Loops that run as plain Python until that has cost about as much as loading Numba would.

They round alike either way, so a result does not depend on when the switch comes. All kernels
switch together and for good, as soon as one of these holds:

- a caller says that much work is coming (`compile_from_now`);
- the user has asked for several jobs (`count_job`);
- the kernels have used up their time in Python.
"""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from bellmap._util.signals import deferring_signals

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Loading Numba and the cached kernels takes about this long. Switching once Python has taken as
# long costs at most about twice what the better of the two would have cost.
_MAX_SECONDS_IN_PYTHON = 0.8
# A script that solves once or twice should start quickly. One that goes on is likely to be a loop.
_MAX_JOBS_IN_PYTHON = 2
# Python would use up its time in a few passes over more array entries than this.
MANY_ENTRIES = 8000

# Kernels cast with this. Numba makes a float of unsigned + signed, and compiles a function again
# for each literal argument.
signed: Any = np.int64


class _SwitchState:
    """What decides, for the whole process, whether kernels run compiled."""

    def __init__(self) -> None:
        self.use_compiled = False
        self.n_jobs = 0
        # The time that finished calls have spent in Python.
        self.seconds_in_python = 0.0
        # When the call under way will have used up the rest. Between calls it is infinite.
        self.deadline = math.inf


_switch = _SwitchState()
# The functions marked `inlined`, which are registered with Numba only once that is loaded.
_inlined_functions: list[Callable[..., Any]] = []


def compile_from_now() -> None:
    """Run all kernels compiled from here on, since much work is coming."""
    _switch.use_compiled = True


def count_job() -> None:
    """Note one more job of the user's. Whoever has asked for several is likely to ask for more."""
    _switch.n_jobs += 1
    if _switch.n_jobs > _MAX_JOBS_IN_PYTHON:
        compile_from_now()


class _LazyKernel:
    """A function that runs as plain Python before the switch, and compiled after it."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        functools.update_wrapper(self, function)
        # Numba's dispatchers have this name for it, and so `fingerprint` looks inside both.
        self.py_func = function
        self._allocates = allocates

    @functools.cached_property
    def _dispatcher(self) -> Any:
        # An import that is cut short would leave Numba unusable in a program that lives on.
        with deferring_signals():
            from bellmap._util import jit

            for function in _inlined_functions.copy():
                jit.inlined(function)
            return jit.compiled(self.py_func, self._allocates)

    @property
    def _numba_type_(self) -> Any:
        """The type under which Numba sees this object, which lets one kernel call another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        """Run the kernel, and count its time if the switch has not come yet."""
        if _switch.use_compiled:
            return self._run_compiled(*arguments)
        start_time = time.perf_counter()
        # Kernels call each other. Only the outermost call counts time, but any call may switch.
        is_outermost = _switch.deadline == math.inf
        if is_outermost:
            _switch.deadline = start_time + _MAX_SECONDS_IN_PYTHON - _switch.seconds_in_python
        if start_time > _switch.deadline:
            compile_from_now()
        try:
            # Compiled code does not warn of overflow or of division by zero either.
            with np.errstate(all="ignore"):
                if _switch.use_compiled:
                    return self._run_compiled(*arguments)
                return self.py_func(*arguments)
        finally:
            if is_outermost:
                _switch.deadline = math.inf
                _switch.seconds_in_python += time.perf_counter() - start_time

    def _run_compiled(self, *arguments: Any) -> Any:
        if not self._allocates:
            return self._dispatcher(*arguments)
        # It may return arrays, and `jit.compiled` explains why Ctrl-C must wait for that.
        with deferring_signals():
            return self._dispatcher(*arguments)


def kernel(function: FunctionT) -> FunctionT:
    """Mark a loop that makes no arrays and returns only numbers, and so counts no references."""
    return cast(FunctionT, _LazyKernel(function, allocates=False))


def allocating_kernel(function: FunctionT) -> FunctionT:
    """Mark a loop that makes arrays."""
    return cast(FunctionT, _LazyKernel(function, allocates=True))


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot make arrays."""
    _inlined_functions.append(function)
    return function
