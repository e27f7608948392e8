"""How many threads the planner uses, and holding BLAS to one of them.

A public function enters `using_threads`, and all that it calls reads the number from
`thread_count`. The number belongs to the calling thread, so concurrent calls may differ in it.

BLAS gains little here from threads of its own, which wait for each other by spinning. On a busy
machine they can make a solve 20 times slower, so the planner does without them.
"""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from bellmap._util.errors import require_count

# A sweep runs near the bandwidth of memory, so ever more threads would add little.
_MAX_DEFAULT_THREADS = 8
# This only guards against a slip.
_MAX_THREADS = 1024
# OpenBLAS keeps a dot product of up to this length on one thread by itself.
_MAX_SERIAL_DOT_LENGTH = 10_000
# A few pools serve a program that goes back and forth between numbers of threads.
_POOLS_KEPT = 4

_requested_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def using_threads(threads: int | None, n_pairs: int = 0) -> Iterator[None]:
    """Give the planner up to `threads` threads within a block, and give BLAS one.

    Args:
        threads: The user's number, not yet checked. None keeps that of any enclosing block.
        n_pairs: The size of the model. Unless `threads` is given, BLAS is left alone for a small
            model, which would take less time to solve than threadpoolctl takes to load.
    """
    holds_blas = threads is not None or n_pairs > _MAX_SERIAL_DOT_LENGTH
    if threads is None:
        threads = _requested_threads.get()
    else:
        threads = require_count("threads", threads, 1, _MAX_THREADS)
    token = _requested_threads.set(threads)
    try:
        with one_blas_thread() if holds_blas else nullcontext():
            yield
    finally:
        _requested_threads.reset(token)


def requested_threads() -> int | None:
    """Return the number of threads that the user has asked for, or None for the default."""
    return _requested_threads.get()


def thread_count() -> int:
    """Return the most threads to use. The default may import loky, which takes some 45 ms."""
    threads = _requested_threads.get()
    if threads is not None:
        return threads
    return _default_threads(os.getpid(), _affinity())


def thread_pool() -> ThreadPoolExecutor:
    """Return the threads that work beside the calling one, where `thread_count` is at least 2."""
    return _pool(os.getpid(), _affinity(), thread_count() - 1)


def _affinity() -> frozenset[int]:
    """Return the cores that this thread may run on, or none if the system does not say."""
    if not hasattr(os, "sched_getaffinity"):
        return frozenset()
    return frozenset(os.sched_getaffinity(0))


@cache
def _default_threads(process_id: int, affinity: frozenset[int]) -> int:
    """Count the usable cores, within a container's quota, once for each process and affinity."""
    if len(affinity) == 1:
        return 1
    from loky import cpu_count

    return min(int(cpu_count()), _MAX_DEFAULT_THREADS)


@lru_cache(_POOLS_KEPT)
def _pool(process_id: int, affinity: frozenset[int], n_threads: int) -> ThreadPoolExecutor:
    """Return a pool. Threads do not survive a fork, and keep the affinity that they began with."""
    return ThreadPoolExecutor(n_threads)


class _BlasHolds:
    """The `one_blas_thread` blocks that are open in any thread, and the settings to give back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # The identity of the thread of each open block.
        self.holders: list[int] = []
        # For each library whose setting is process-wide and was lowered, the user's setting.
        self.user_settings: list[tuple[Any, int]] = []

    def restore_if_unheld(self) -> None:
        """Give the process-wide settings back, unless a block is still open."""
        while self.user_settings and not self.holders:
            _set_blas_threads(*self.user_settings.pop(0))

    def drop_other_threads(self) -> None:
        """Forget the blocks of the threads that a fork has left behind."""
        self.lock = threading.Lock()
        self.holders = [holder for holder in self.holders if holder == threading.get_ident()]
        self.restore_if_unheld()


_holds = _BlasHolds()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_holds.drop_other_threads)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread within a block, and then give the user's setting back.

    SciPy has its own copy of BLAS, and only a library that is loaded can be held. So enter the
    block after importing `scipy.linalg` or `scipy.sparse.linalg`, even within another such block.

    Blocks may nest, and may overlap in several threads. A process-wide setting is given back when
    the last of them ends. After the first, a block costs some microseconds.
    """
    libraries = _blas_libraries(has_scipy="scipy.linalg.cython_lapack" in sys.modules)
    thread_settings: list[tuple[Any, int]] = []
    with _holds.lock:
        _holds.holders.append(threading.get_ident())
    try:
        with _holds.lock:
            for library in libraries:
                n_threads = library.get_num_threads()
                if n_threads is None or n_threads == 1:
                    continue
                settings = thread_settings if _is_set_by_thread(library) else _holds.user_settings
                settings.append((library, n_threads))
                _set_blas_threads(library, 1)
        yield
    finally:
        with _holds.lock:
            _holds.holders.remove(threading.get_ident())
            for library, n_threads in thread_settings:
                _set_blas_threads(library, n_threads)
            _holds.restore_if_unheld()


@cache
def _blas_libraries(has_scipy: bool) -> list[Any]:
    """Find the loaded copies of BLAS. That takes milliseconds, so it is done only twice.

    `has_scipy` says whether an extension module that links to SciPy's copy has been loaded.
    """
    import numpy  # noqa: F401  This loads NumPy's copy.
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _is_set_by_thread(library: Any) -> bool:
    """Whether threadpoolctl may set the library's threads for the calling thread alone."""
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_blas_threads(library: Any, n_threads: int) -> None:
    library.set_num_threads(n_threads)
    # Recent versions of threadpoolctl reserve the setting of OpenBLAS for the thread that
    # made it. Here another thread may be the one to give it back.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()
