"""Numba, set up one way for every kernel. Importing this module imports Numba."""

import gc
import importlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from bellmap._util.jit_cache import attach_cache
from bellmap._util.jit_pipeline import QuickCompiler
from bellmap._util.signals import deferring_signals, handle_deferred_signals

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_KERNEL_OPTIONS: dict[str, Any] = {
    # Other threads run meanwhile, which lets a comparison use several cores.
    "nogil": True,
    # Division by zero gives infinity or NaN, as in NumPy, and needs no check.
    "error_model": "numpy",
    # Nothing calls a kernel from C, so that wrapper need not be compiled.
    "no_cfunc_wrapper": True,
}
# `_nrt` is Numba's runtime, which making an array needs. It also counts the references to every
# array that is passed, which would cost more than the work of a small function.
_INLINED_OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}
_CHECKED_OPTIONS: dict[str, Any] = _INLINED_OPTIONS | {"boundscheck": True, "_nrt": True}


@cache
def compiled(function: Callable[..., Any], allocates: bool = True, quickly: bool = False) -> Any:
    """Compile a function on its first call, rounding as Python does, and keep the code on disk.

    `allocates` says whether the function may make arrays, and `quickly` whether to use the
    pipeline of `jit_pipeline.py`. The result is Numba's dispatcher.

    If the function returns an array or a named tuple, call it within `deferring_signals`. To
    convert such a result, Numba calls its Python function `_numba_unpickle`, where a Ctrl-C that
    came during the loop is raised. Numba does not check for that, and the outcome is a SystemError
    or a crash.
    """
    options: dict[str, Any] = _KERNEL_OPTIONS | {"_nrt": allocates}
    if quickly:
        options["pipeline_class"] = QuickCompiler
    dispatcher: Any = numba.njit(**options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function
    # The helpers are compiled into the same code, so their options belong in its key too.
    all_options = (options, _INLINED_OPTIONS, _CHECKED_OPTIONS)
    attach_cache(dispatcher, function, all_options)
    dispatcher.compile = _interrupt_between_passes(dispatcher.compile)
    return dispatcher


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot allocate arrays."""
    _register_once(function)
    return function


@cache
def shared_helper(function: Any) -> Any:
    """Like `inlined`, but it is compiled once for all callers, and not for each set of options.

    The dispatcher is returned so that the cache keeps it alive.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(pipeline_class=QuickCompiler, **options, **_INLINED_OPTIONS)(
        function
    )
    if dispatcher is not function:  # NUMBA_DISABLE_JIT is not set.
        function._numba_type_ = dispatcher._numba_type_
    return dispatcher


def checked_inlined(function: Callable[..., Any]) -> None:
    """Like `inlined`, but it may make arrays, and an index outside one raises an error."""
    register_jitable(**_CHECKED_OPTIONS)(function)


@cache
def _register_once(function: Callable[..., Any]) -> None:
    register_jitable(**_INLINED_OPTIONS)(function)


@contextmanager
def restoring_compiled_draws() -> Iterator[None]:
    """Restore this thread's generators for compiled code when the block ends.

    A user's own `njit` functions draw from the same two, for `random` and for `numpy.random`.
    """
    with ExitStack() as stack:
        # Only a private module can read their states.
        with suppress(ImportError, AttributeError, TypeError):
            helpers = importlib.import_module("numba._helperlib")
            generators = [helpers.rnd_get_py_state_ptr(), helpers.rnd_get_np_state_ptr()]
            for generator in generators:
                saved_state = helpers.rnd_get_state(generator)
                stack.callback(helpers.rnd_set_state, generator, saved_state)
        yield


def _interrupt_between_passes(compile_method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a dispatcher's `compile`, so that Ctrl-C waits for the compiler's next pass.

    LLVM calls back into Python through ctypes, which prints any exception and then drops it.
    """

    def compile_safely(*arguments: Any, **keywords: Any) -> Any:
        with (
            deferring_signals(),
            event.install_listener("numba:run_pass", _CompilerPassListener()),
            _pausing_garbage_collection(),
        ):
            return compile_method(*arguments, **keywords)

    return compile_safely


@contextmanager
def _pausing_garbage_collection() -> Iterator[None]:
    """Put off the search for cycles, which would take a tenth of the compiler's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _CompilerPassListener(event.Listener):
    """Handles the signals that were put off, each time that the compiler starts a pass."""

    def on_start(self, _: object) -> None:
        handle_deferred_signals()

    def on_end(self, _: object) -> None:
        pass
