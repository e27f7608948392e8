"""A problem as kernels take it, and a way to run a kernel on all cores."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import inlined

ResultT = TypeVar("ResultT")
# Waking a thread costs about as much as this many entries.
ENTRIES_PER_THREAD = 100_000
_MOST_THREADS = 8


class PairRows(NamedTuple):
    """The arrays of a `Problem`. Unsigned indices spare Numba its check for negative ones."""

    pair_offsets: Ints
    offsets: Ints
    next_state: Ints
    probability: Floats
    ending: Floats
    reward: Floats
    reward_size: Floats
    gamma: float
    merged: int


@inlined
def leak_of(rows: PairRows, pair: Index) -> Number:
    """Return the share of the future that discounting and ending take away."""
    return (1 - rows.gamma) + rows.gamma * rows.ending[pair]


def thread_ranges(count: int, entries: int) -> list[tuple[int, int]]:
    """Cut `count` items, which hold `entries` in all, into a range for each thread."""
    if entries < 2 * ENTRIES_PER_THREAD:
        return [(0, count)]
    threads = min(_threads(), entries // ENTRIES_PER_THREAD)
    return list(itertools.pairwise(count * share // threads for share in range(threads + 1)))


def in_threads(
    work: Callable[..., ResultT], count: int, entries: int, *arguments: Any
) -> list[ResultT]:
    """Call `work(first, stop, *arguments)` on each of the `shares`, all at once."""
    own, *others = thread_ranges(count, entries)
    if not others:
        return [work(*own, *arguments)]
    started = [_pool(os.getpid()).submit(work, *share, *arguments) for share in others]
    return [work(*own, *arguments), *(each.result() for each in started)]


@cache
def _threads() -> int:
    from loky import cpu_count

    return min(int(cpu_count()), _MOST_THREADS)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS - 1)
