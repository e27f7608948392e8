"""Compiled code on disk, kept so that it is never stale and can never stop a run.

Numba's own key covers only the function's file, and it trusts whatever it reads back. Mending that
takes its private interface, all uses of which are in this file. Where one fails, the function is
compiled without a cache.

`_SafeCache` takes the place of a dispatcher's cache, and wraps Numba's `FunctionCache`. It gives
that a fuller key, and a `_ChecksummedFile` to read and write through.

Numba's folder is the first that can be written of NUMBA_CACHE_DIR, the `__pycache__` beside the
source, and one in the user's cache.
"""

import contextlib
import importlib
import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from bellmap._util.fingerprint import fingerprint
from bellmap._util.progress import notify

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


@dataclass
class CacheRecord:
    """How many functions this process has loaded or compiled, and where their code is."""

    n_loaded: int = 0
    n_compiled: int = 0
    folders: set[Path] = field(default_factory=set)
    failure: str | None = None
    """Why some compiled code could not be saved, if that has happened."""


record = CacheRecord()


def attach_cache(dispatcher: Any, function: Callable[..., Any], options: object) -> None:
    """Keep the dispatcher's code on disk, under a key that covers the `repr` of `options`."""
    with contextlib.suppress(Exception):
        dispatcher._cache = _SafeCache(function, options, dispatcher._cache)


def is_cached(dispatcher: Any) -> bool:
    """Whether the dispatcher's present code is on disk for this machine, for any types."""
    try:
        return bool(dispatcher._cache.holds_code_for(dispatcher.targetctx.codegen()))
    except Exception:  # There is no cache, or its index is damaged.
        return False


def writable_folder() -> Path | None:
    """Return the folder in which the code of this file's neighbours would be saved, if any."""
    try:
        return Path(_writable_cache(attach_cache).cache_path)
    except Exception:
        return None


def _writable_cache(function: Callable[..., Any]) -> Any:
    """Return Numba's cache in the first of its folders that can be written, or raise an error."""
    from numba.core.caching import FunctionCache

    return FunctionCache(function)  # type: ignore[no-untyped-call]


@cache
def _read_only_cache_class() -> Any:
    """Return a kind of cache that takes Numba's first folder, even if that cannot be written.

    Numba would pass over such a folder, and with it the code that a read-only image was built with.
    """
    caching: Any = importlib.import_module("numba.core.caching")
    locators = []
    # These two look in NUMBA_CACHE_DIR, if that is set, and beside the source.
    for locator in caching.CompileResultCacheImpl._locator_classes[:2]:
        locators.append(type(locator.__name__, (locator,), {"ensure_cache_path": lambda _: None}))
    implementation = type("Impl", (caching.CompileResultCacheImpl,), {"_locator_classes": locators})
    return type("ReadOnlyCache", (caching.FunctionCache,), {"_impl_class": implementation})


class _SafeCache:
    """Passes on Numba's calls, whatever their arguments, and takes any failure for a miss."""

    def __init__(self, function: Callable[..., Any], options: object, null_cache: Any) -> None:
        self._null_cache = null_cache
        self._function = function
        self._options = options
        self._writable: Any = None
        # The caches to load from, by their folders. Most often both kinds have the same folder.
        self._readable: dict[str, Any] = {}
        with contextlib.suppress(Exception):
            self._add_readable(_read_only_cache_class()(function))
        with contextlib.suppress(Exception):
            self._writable = self._add_readable(_writable_cache(function))

    def _add_readable(self, on_disk: Any) -> Any:
        on_disk._index_key = self._key
        on_disk._cache_file = _ChecksummedFile(on_disk._cache_file)
        self._readable[on_disk.cache_path] = on_disk
        return on_disk

    def __getattr__(self, name: str) -> Any:
        """Leave all else to the object that stands for no cache."""
        return getattr(self._null_cache, name)

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        """Return the compiled code, or None if it has to be compiled."""
        for folder, on_disk in self._readable.items():
            try:
                code = on_disk.load_overload(*arguments, **keywords)
            except Exception:  # A damaged file can fail in any way.
                code = None
                with contextlib.suppress(Exception):
                    on_disk.flush()
            if code is not None:
                record.n_loaded += 1
                record.folders.add(Path(folder))
                return code
        _announce_compiling(self._function, can_save=self._writable is not None)
        return None

    def holds_code_for(self, codegen: Any) -> bool:
        """Whether some key in an index differs from the present one only in its signature."""
        _, _, *wanted = self._key(None, codegen)
        for on_disk in self._readable.values():
            if any(list(key[2:]) == wanted for key in on_disk._cache_file.stored_keys()):
                return True
        return False

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        """Keep the compiled code if that is possible."""
        record.n_compiled += 1
        if self._writable is None:
            record.failure = "no folder for it can be written"
            return
        try:
            self._writable.save_overload(*arguments, **keywords)
            record.folders.add(Path(self._writable.cache_path))
        except Exception as error:
            record.failure = str(error) or repr(error)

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

    def stored_keys(self) -> list[Any]:
        """Return the keys under which code is stored. There are none if the source has changed."""
        return list(self._file._load_index())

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


def _announce_compiling(function: Callable[..., Any], can_save: bool) -> None:
    """Say which part of bellmap the user is waiting for, and whether that will happen again."""
    module = function.__module__
    if module == "bellmap._util.sampling":
        # This is quick, and comes just before the learner or the simulator, which gets the notice.
        return
    in_advance = "`bellmap warm-up` does that in advance"
    if module.startswith("bellmap.learning."):
        part = "the learner"
        in_advance += " for the usual ones"
    elif module == "bellmap.analysis.episodes":
        part = "the simulator"
    else:
        part = "the solver"

    if can_save:
        notify(f"Compiling {part}, once for this machine. {in_advance}.")
    else:
        notify(
            f"Compiling {part}. Every run will wait for this, since the code cannot be saved; "
            "set NUMBA_CACHE_DIR to a folder that can be written."
        )
