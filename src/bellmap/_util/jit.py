"""Numba, set up one way for every kernel. Importing this module imports Numba."""

import contextlib
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event, serialize
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from bellmap._util.fingerprint import fingerprint

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Numba's cache on disk, made so that it is never stale and can never stop a run.

    Numba's own key covers the function's file only, and it trusts whatever it reads back.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file = _Checked(self._cache_file)  # type: ignore[assignment]

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return str(sig), codegen.magic_tuple(), fingerprint(self._py_func)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # A damaged file can fail in any way.
            with contextlib.suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


class _Checked:
    """Stores machine code with a checksum that also covers its key."""

    def __init__(self, file: Any) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, data: Any) -> None:
        packed = serialize.dumps(data)  # type: ignore[no-untyped-call]
        self._file.save(key, (self._checksum(key, packed), packed))

    def load(self, key: Any) -> Any:
        checksum, packed = self._file.load(key) or (None, b"")
        return pickle.loads(packed) if checksum == self._checksum(key, packed) else None

    @staticmethod
    def _checksum(key: Any, packed: bytes) -> int:
        return zlib.crc32(packed, zlib.crc32(repr(key).encode()))


@cache
def compiled(function: Callable[..., Any], allocates: bool = True) -> Any:
    """Compile a function on its first call, rounding as Python does, and keep the code on disk."""
    options: Any = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }
    dispatcher: Any = numba.njit(**options)(function)
    # With no folder that can be written, each process compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        if dispatcher is not function:
            dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: FunctionT) -> FunctionT:
    """Let kernels call a plain function, at no cost. It cannot allocate arrays."""
    _register(function)
    return function


def checked_inlined(function: Callable[..., Any]) -> None:
    """Like `inlined`, but it may make arrays, and an index outside one raises an error."""
    register_jitable(forceinline=True, error_model="numpy", boundscheck=True, _nrt=True)(function)


@cache
def _register(function: Callable[..., Any]) -> None:
    # Without Numba's runtime there is no reference counting, which would cost more than the work.
    register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced and sys.stderr and sys.stderr.isatty():
            print("Compiling for this machine; later runs start at once.", file=sys.stderr)
        self.announced = True

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
