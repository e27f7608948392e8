"""A problem as kernels take it, and a way to run a kernel in several threads."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import inlined
from bellmap._util.threads import thread_count, thread_pool

ResultT = TypeVar("ResultT")

# Waking a thread costs about as much as reading this many entries.
ENTRIES_PER_THREAD = 100_000


class PairRows(NamedTuple):
    """The arrays of a `Problem`, which describes them, with unsigned indices."""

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
    """Cut `count` items, which hold `entries` in all, into a (first, stop) for each thread."""
    if entries < 2 * ENTRIES_PER_THREAD:
        return [(0, count)]
    n_threads = min(thread_count(), entries // ENTRIES_PER_THREAD)
    cuts = [count * thread // n_threads for thread in range(n_threads + 1)]
    return list(itertools.pairwise(cuts))


def in_threads(
    function: Callable[..., ResultT], count: int, entries: int, *arguments: Any
) -> list[ResultT]:
    """Call `function(first, stop, *arguments)` on all the `thread_ranges` at once.

    The calling thread takes the first range. The results come in the order of the ranges.
    """
    first_range, *other_ranges = thread_ranges(count, entries)
    if not other_ranges:
        return [function(*first_range, *arguments)]
    pool = thread_pool()
    futures = [pool.submit(function, first, stop, *arguments) for first, stop in other_ranges]
    first_result = function(*first_range, *arguments)
    return [first_result] + [future.result() for future in futures]
