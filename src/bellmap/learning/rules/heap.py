"""A priority queue in which a pair waits at most once. `heapq` cannot raise a priority."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined


class Heap(NamedTuple):
    """A binary max-heap in `items[1:]`; `items[0]` is its size."""

    items: Ints
    slot: Ints
    """Per pair: its place in `items`, or 0 if it is not waiting."""
    priority: Floats

    @staticmethod
    def empty(n_pairs: int) -> "Heap":
        """Return a queue with room for every pair."""
        return Heap(np.zeros(n_pairs + 1, np.int64), np.zeros(n_pairs, np.int64), np.zeros(n_pairs))


@inlined
def offer(heap: Heap, pair: int, priority: float) -> None:
    """Queue `pair`, or raise its priority if it already waits."""
    slot = heap.slot[pair]
    if slot == 0:
        heap.items[0] += 1
        slot = heap.items[0]
    elif priority <= heap.priority[pair]:
        return
    heap.priority[pair] = priority
    while slot > 1 and heap.priority[heap.items[slot // 2]] < priority:
        _place(heap, heap.items[slot // 2], slot)
        slot //= 2
    _place(heap, pair, slot)


@inlined
def take(heap: Heap) -> int:
    """Remove and return the most urgent pair."""
    top, last = heap.items[1], heap.items[heap.items[0]]
    heap.items[0] -= 1
    size, slot = heap.items[0], 1
    while 2 * slot <= size:
        child = 2 * slot
        if child < size and heap.priority[heap.items[child + 1]] > heap.priority[heap.items[child]]:
            child += 1
        if heap.priority[heap.items[child]] <= heap.priority[last]:
            break
        _place(heap, heap.items[child], slot)
        slot = child
    _place(heap, last, slot)
    heap.slot[top] = 0
    return int(top)


@inlined
def _place(heap: Heap, pair: int, slot: int) -> None:
    heap.items[slot] = pair
    heap.slot[pair] = slot
