"""Compiling the planner's loops only once that pays back.

Compiled loops are the fastest, but they cost about half a second to load, and several seconds to
compile on a machine that has not cached them. So a process begins uncompiled:

- A small job runs the loops, which are called kernels, as plain Python. They round alike either
  way, so its result does not depend on when the switch comes.
- A larger job runs on NumPy and SciPy, by functions that are marked `on_arrays`. A kernel that has
  no such counterpart is compiled by itself.

All kernels then switch to compiled code together and for good, once the work done or foreseen
would take as long as the switch does. That costs at most about twice what the better choice would
have cost in hindsight (the ski-rental rule; Karlin and others, 1988).
"""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from bellmap._util.signals import deferring_signals

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Switching takes about this long if the kernels are cached, and this long if they must be compiled.
# Each figure allows for the time that the kernels then take to run (benchmarks/first_call.py).
_LOAD_SECONDS = 0.8
_COMPILE_SECONDS = 12.0

# A forecast can be far too long while a method is getting under way. So it counts as at most this
# many times the work already done.
_MAX_FORECAST_FACTOR = 2

# A script that solves once or twice should start quickly. One that goes on is likely to be a loop.
_MAX_JOBS_BEFORE_LOADING = 2

# Up to this many entries, plain Python solves a problem in less time than importing SciPy takes.
MAX_INTERPRETED_ENTRIES = 1000

# Kernels cast with this. Numba makes a float of unsigned + signed, and compiles a function again
# for each literal argument.
signed: Any = np.int64


class _SwitchState:
    """What decides, for the whole process, whether kernels run compiled."""

    def __init__(self) -> None:
        self.use_compiled = False
        self.n_jobs = 0
        # The time that finished calls have spent uncompiled.
        self.seconds = 0.0
        # When the outermost such call that is under way began, or None between calls.
        self.start_time: float | None = None
        # Whether compiled code is on disk, or None until that has been looked up.
        self.is_cached: bool | None = None


_switch = _SwitchState()

# The functions marked `inlined`, which are registered with Numba only once that is loaded.
_inlined_functions: list[Callable[..., Any]] = []

# The kernels marked `shows_cache`.
_telling_kernels: list["_LazyKernel"] = []


def compile_from_now() -> None:
    """Run all kernels compiled from here on, whatever that costs."""
    _switch.use_compiled = True


def is_compiled() -> bool:
    """Whether the switch has come."""
    return _switch.use_compiled


def uses_arrays(n_entries: int) -> bool:
    """Whether work on so many entries is to be done by NumPy and SciPy, and not by kernels."""
    return not _switch.use_compiled and n_entries > MAX_INTERPRETED_ENTRIES


def count_job() -> None:
    """Note one more job of the user's. Whoever has asked for several is likely to ask for more."""
    _switch.n_jobs += 1
    if _switch.n_jobs > _MAX_JOBS_BEFORE_LOADING:
        _switch_if_cached()
    consider_switching()


def consider_switching(forecast: float | None = None) -> None:
    """Switch if the uncompiled work that is still to come would take longer than switching does.

    `forecast` is the seconds that the caller expects to need. Without one, the future is taken to
    be as long as the past.
    """
    if _switch.use_compiled:
        return
    seconds = _switch.seconds
    start_time = _switch.start_time
    if start_time is not None:
        seconds += time.perf_counter() - start_time
    if forecast is not None:
        seconds = min(forecast, _MAX_FORECAST_FACTOR * seconds)
    expect_work(seconds)


def expect_work(seconds: float) -> None:
    """Switch if uncompiled work of this many seconds, which is sure to come, would repay that."""
    if seconds > _COMPILE_SECONDS:
        compile_from_now()
    elif seconds > _LOAD_SECONDS:
        _switch_if_cached()


def _switch_if_cached() -> None:
    """Switch if that needs only loading. Finding out imports Numba."""
    if _switch.use_compiled:
        return
    if _switch.is_cached is None:
        _switch.is_cached = any(kernel.is_cached() for kernel in _telling_kernels)
    if _switch.is_cached:
        compile_from_now()


@contextmanager
def _counting_time() -> Iterator[None]:
    """Count the block's time as uncompiled work, unless a block around it does that already."""
    is_outermost = _switch.start_time is None
    start_time = time.perf_counter()
    if is_outermost:
        _switch.start_time = start_time
    try:
        # Compiled code does not warn of overflow or of division by zero either.
        with np.errstate(all="ignore"):
            yield
    finally:
        if is_outermost:
            _switch.start_time = None
            _switch.seconds += time.perf_counter() - start_time


class _LazyKernel:
    """A function that runs as plain Python on small arrays before the switch, and else compiled."""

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
                jit.shared_helper(function)
            return jit.compiled(self.py_func, self._allocates, quickly=True)

    @property
    def _numba_type_(self) -> Any:
        """The type under which Numba sees this object, which lets one kernel call another."""
        return self._dispatcher._numba_type_

    def is_cached(self) -> bool:
        """Whether this kernel's present code is on disk, compiled for this machine."""
        dispatcher = self._dispatcher
        from bellmap._util.jit_cache import is_cached

        return is_cached(dispatcher)

    def __call__(self, *arguments: Any) -> Any:
        """Run the kernel, and count its time if it runs as plain Python."""
        consider_switching()
        if _switch.use_compiled:
            return self._run_compiled(*arguments)
        if _n_entries_in(arguments) > MAX_INTERPRETED_ENTRIES:
            _switch_if_cached()
            return self._run_compiled(*arguments)
        with _counting_time():
            return self.py_func(*arguments)

    def _run_compiled(self, *arguments: Any) -> Any:
        if not self._allocates:
            return self._dispatcher(*arguments)
        # It may return arrays, and `jit.compiled` explains why Ctrl-C must wait for that.
        with deferring_signals():
            return self._dispatcher(*arguments)


class _ExpandedKernel(_LazyKernel):
    """A function that Python always runs as it is, and that Numba copies into its callers."""

    # Numba looks for this on whatever a kernel calls, as it does on its own dispatchers.
    targetoptions: ClassVar[dict[str, str]] = {"inline": "always"}

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


def _n_entries_in(arguments: tuple[Any, ...]) -> int:
    """Return the entries of the first named tuple of arrays, which is what a kernel works on."""
    for argument in arguments:
        if isinstance(argument, tuple):
            return max(field.size for field in argument if isinstance(field, np.ndarray))
    return 0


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


def expanded(function: FunctionT) -> FunctionT:
    """Like `inlined`, for a function that only steers other kernels. Python may call it too.

    Numba compiles a kernel again inside each function that calls it. This one's source is copied
    into its caller, so that it adds no such level.
    """
    return cast(FunctionT, _ExpandedKernel(function, allocates=False))


def shows_cache(function: FunctionT) -> FunctionT:
    """Mark a kernel that every compiled job uses. If it is cached, the rest are taken to be."""
    _telling_kernels.append(cast(_LazyKernel, function))
    return function


def on_arrays(function: FunctionT) -> FunctionT:
    """Mark work by NumPy and SciPy that kernels would do faster, so that its time is counted."""

    @functools.wraps(function)
    def counted(*arguments: Any, **keywords: Any) -> Any:
        with _counting_time():
            return function(*arguments, **keywords)

    return cast(FunctionT, counted)
