"""A problem as kernels take it, and a way to run a kernel on all cores."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from loky import cpu_count

from bellmap._util.arrays import Floats, Ints, frozen
from bellmap.planning.problem import Problem

ResultT = TypeVar("ResultT")

# Waking a thread costs about as much as this many entries.
_ENTRIES_PER_THREAD = 150_000
_MOST_THREADS = 8


class Rows(NamedTuple):
    """The fields of `Problem`. Unsigned indices spare Numba its check for negative ones."""

    pair_offsets: Ints
    offsets: Ints
    next_state: Ints
    probability: Floats
    ending: Floats
    reward: Floats
    reward_size: Floats
    gamma: float

    @staticmethod
    def of(problem: Problem) -> "Rows":
        indices = problem.pair_offsets, problem.offsets, problem.next_state
        first, second, third = (
            frozen(each.astype(np.int32, copy=False).view(np.uint32)) for each in indices
        )
        numbers = problem.probability, problem.ending, problem.reward, problem.reward_size
        probability, ending, reward, size = (frozen(each.view()) for each in numbers)
        return Rows(first, second, third, probability, ending, reward, size, float(problem.gamma))


def across_states(
    kernel: Callable[..., ResultT], n_states: int, entries: int, *arguments: Any
) -> list[ResultT]:
    """Call `kernel(first, stop, *arguments)` on a share of the states in each thread."""
    threads = max(1, min(cpu_count(), _MOST_THREADS, entries // _ENTRIES_PER_THREAD))
    shares = list(itertools.pairwise(n_states * share // threads for share in range(threads + 1)))
    others = [_pool(os.getpid()).submit(kernel, *share, *arguments) for share in shares[1:]]
    return [kernel(*shares[0], *arguments), *(each.result() for each in others)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS - 1)
