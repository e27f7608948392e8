"""Numba, set up one way for every kernel. Importing this module imports Numba."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from bellmap._util.jit_cache import attach_cache
from bellmap._util.signals import deferring_signals, handle_deferred_signals

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_KERNEL_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's runtime there is no reference counting, which would cost more than the work.
_INLINED_OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}
_CHECKED_OPTIONS: dict[str, Any] = _INLINED_OPTIONS | {"boundscheck": True, "_nrt": True}


@cache
def compiled(function: Callable[..., Any], allocates: bool = True) -> Any:
    """Compile a function on its first call, rounding as Python does, and keep the code on disk.

    Call one that returns an array or a named tuple within `deferring_signals`. To convert such a
    result, Numba calls its Python function `_numba_unpickle`, where a Ctrl-C that came during the
    loop is raised. Numba does not check for that, and the outcome is a SystemError or a crash.
    """
    options: dict[str, Any] = _KERNEL_OPTIONS | {"_nrt": allocates}
    dispatcher: Any = numba.njit(**options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function
    attach_cache(dispatcher, function, (options, _INLINED_OPTIONS, _CHECKED_OPTIONS))
    dispatcher.compile = _interrupted_between_passes(dispatcher.compile)
    return dispatcher


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot allocate arrays."""
    _register(function)
    return function


def checked_inlined(function: Callable[..., Any]) -> None:
    """Like `inlined`, but it may make arrays, and an index outside one raises an error."""
    register_jitable(**_CHECKED_OPTIONS)(function)


@cache
def _register(function: Callable[..., Any]) -> None:
    register_jitable(**_INLINED_OPTIONS)(function)


@contextmanager
def restoring_compiled_draws() -> Iterator[None]:
    """Put back this thread's generators for compiled code, which a user's own `njit` shares."""
    with ExitStack() as stack:
        # Only a private module can read their states.
        with suppress(ImportError, AttributeError, TypeError):
            helpers = importlib.import_module("numba._helperlib")
            for generator in helpers.rnd_get_py_state_ptr(), helpers.rnd_get_np_state_ptr():
                stack.callback(helpers.rnd_set_state, generator, helpers.rnd_get_state(generator))
        yield


def _interrupted_between_passes(compile_for: Callable[..., Any]) -> Callable[..., Any]:
    """Make Ctrl-C wait for the compiler's next pass.

    LLVM calls back into Python through ctypes, which prints any exception and then drops it.
    """

    def compile_safely(*arguments: Any, **keywords: Any) -> Any:
        with deferring_signals(), event.install_listener("numba:run_pass", _BetweenPasses()):
            return compile_for(*arguments, **keywords)

    return compile_safely


class _BetweenPasses(event.Listener):
    def on_start(self, _: object) -> None:
        handle_deferred_signals()

    def on_end(self, _: object) -> None:
        pass
