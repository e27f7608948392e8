"""Compiled code on disk, kept so that it is never stale and can never stop a run.

Numba's own key covers only the function's file, and it trusts whatever it reads back. Mending that
takes its private interface, all uses of which are in this file. Where one fails, the function is
compiled without a cache.

`_SafeCache` takes the place of a dispatcher's cache, and wraps Numba's `FunctionCache`. It gives
that a fuller key, and a `_ChecksummedFile` to read and write through.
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
_NUMBA_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DISABLE_INTEL_SVML",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)
# Each key starts with this, which tells it from a key that Numba made.
_KEY_MARK = "bellmap"


def attach_cache(dispatcher: Any, function: Callable[..., Any], options: object) -> None:
    """Keep the dispatcher's code on disk, under a key that covers the `repr` of `options`."""
    # This also fails if no folder can be written.
    with contextlib.suppress(Exception):
        dispatcher._cache = _SafeCache(function, options, dispatcher._cache)


class _SafeCache:
    """Passes on Numba's calls, whatever their arguments, and takes any failure for a miss."""

    def __init__(self, function: Callable[..., Any], options: object, null_cache: Any) -> None:
        from numba.core.caching import FunctionCache

        self._null_cache = null_cache
        self._function = function
        self._options = options
        self._on_disk: Any = FunctionCache(function)  # type: ignore[no-untyped-call]
        self._on_disk._index_key = self._key  # type: ignore[method-assign]
        self._on_disk._cache_file = _ChecksummedFile(self._on_disk._cache_file)  # type: ignore[assignment]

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
        """Return all that decides the machine code: types, processor, options and source."""
        from numba import config

        settings = [getattr(config, name, None) for name in _NUMBA_SETTINGS]
        options = repr((self._options, settings))
        machine = codegen.magic_tuple()
        return _KEY_MARK, str(signature), machine, options, fingerprint(self._function)


class _ChecksummedFile:
    """Stores machine code with a checksum that also covers its key."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.flush = file.flush

    def save(self, key: Any, data: Any) -> None:
        """Store `data` under `key`."""
        from numba.core import serialize

        _check_key(key)
        packed = serialize.dumps(data)  # type: ignore[no-untyped-call]
        self._file.save(key, (_checksum(key, packed), packed))

    def load(self, key: Any) -> Any:
        """Return what is stored under `key`, or None if it is missing or damaged."""
        _check_key(key)
        stored = self._file.load(key)
        if not stored:
            return None
        checksum, packed = stored
        if checksum != _checksum(key, packed):
            return None
        return pickle.loads(packed)


def _check_key(key: Any) -> None:
    if key[0] != _KEY_MARK:
        raise ValueError("Numba has used its own key, under which code can be stale")


def _checksum(key: Any, packed: bytes) -> int:
    key_checksum = zlib.crc32(repr(key).encode())
    return zlib.crc32(packed, key_checksum)


@cache
def _announce_compiling() -> None:
    """Explain the wait, once in a process."""
    if sys.stderr and sys.stderr.isatty():
        print("Compiling for this machine; later runs start at once.", file=sys.stderr)
