"""Numba, set up one way for every kernel. Importing this module imports Numba."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@cache
def _jitted(function: Callable[..., Any], fused: bool) -> Any:
    # Fused multiply-add only lowers rounding error; reordering and the like stay off.
    fastmath = {"contract"} if fused else False
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function)


def kernel(function: FunctionT) -> FunctionT:
    """Compile a function on its first call, and keep the machine code on disk.

    The cache notices edits to the kernel's own file only, so its helpers must live beside it.
    """
    return cast(FunctionT, _jitted(function, True))


def exact_kernel(function: FunctionT) -> FunctionT:
    """Like `kernel`, but rounding just as Python does, on every processor."""
    return cast(FunctionT, _jitted(function, False))


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot allocate arrays."""
    # Without Numba's runtime there is no reference counting, which would cost more than the work.
    register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)
    return function


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced and sys.stderr and sys.stderr.isatty():
            print("Compiling for this machine; later runs start at once.", file=sys.stderr)
        self.announced = True

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
