"""Compiled code on disk, kept so that it is never stale and can never stop a run.

Numba's own key covers only the function's file, and it trusts whatever it reads back. Mending that
takes its private interface, all uses of which are in this file. Where one fails, the function is
compiled without a cache.
"""

import contextlib
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

from bellmap._util.fingerprint import fingerprint

# Numba takes these compile options from environment variables or from .numba_config.yaml.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DISABLE_INTEL_SVML",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)
_KEY_MARK = "bellmap"


def attach_cache(dispatcher: Any, function: Callable[..., Any], options: object) -> None:
    """Keep the dispatcher's code on disk, under a key that covers the `repr` of `options`."""
    # This also fails if no folder can be written.
    with contextlib.suppress(Exception):
        dispatcher._cache = _Cache(function, options, dispatcher._cache)


class _Cache:
    """Passes on Numba's calls, whatever their arguments, and takes any failure for a miss."""

    def __init__(self, function: Callable[..., Any], options: object, null_cache: Any) -> None:
        from numba.core.caching import FunctionCache

        self._null_cache = null_cache
        self._function = function
        self._options = options
        self._on_disk: Any = FunctionCache(function)  # type: ignore[no-untyped-call]
        self._on_disk._index_key = self._key  # type: ignore[method-assign]
        self._on_disk._cache_file = _CheckedFile(self._on_disk._cache_file)  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Any:
        """Leave all else to the object that stands for no cache."""
        return getattr(self._null_cache, name)

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        """Return the compiled code, or None if it has to be compiled."""
        try:
            code = self._on_disk.load_overload(*arguments, **keywords)
        except Exception:  # A damaged file can fail in any way.
            code = None
            with contextlib.suppress(Exception):
                self._on_disk.flush()
        if code is None:
            _announce_compiling()
        return code

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        """Keep the compiled code if that is possible."""
        with contextlib.suppress(Exception):
            self._on_disk.save_overload(*arguments, **keywords)

    def _key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        from numba import config

        settings = [getattr(config, name, None) for name in _SETTINGS]
        options = repr((self._options, settings))
        machine = codegen.magic_tuple()
        return _KEY_MARK, str(signature), machine, options, fingerprint(self._function)


class _CheckedFile:
    """Stores machine code with a checksum that also covers its key."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.flush = file.flush

    def save(self, key: Any, data: Any) -> None:
        """Store `data` under `key`."""
        from numba.core import serialize

        packed = serialize.dumps(data)  # type: ignore[no-untyped-call]
        self._file.save(key, (_checksum(key, packed), packed))

    def load(self, key: Any) -> Any:
        """Return what is stored under `key`, or None if it is missing or damaged."""
        checksum, packed = self._file.load(key) or (None, b"")
        if checksum != _checksum(key, packed):
            return None
        return pickle.loads(packed)


def _checksum(key: Any, packed: bytes) -> int:
    if key[0] != _KEY_MARK:
        raise ValueError("Numba has used its own key, under which code can be stale")
    return zlib.crc32(packed, zlib.crc32(repr(key).encode()))


@cache
def _announce_compiling() -> None:
    """Explain the wait, once in a process."""
    if sys.stderr and sys.stderr.isatty():
        print("Compiling for this machine; later runs start at once.", file=sys.stderr)
