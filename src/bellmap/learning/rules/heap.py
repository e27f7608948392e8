"""A priority queue in which a pair waits at most once. `heapq` cannot raise a priority."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount

_NOT_QUEUED = 0
_ROOT = 1


class Heap(NamedTuple):
    """A binary max-heap. Slots count from 1, so the children of slot i are 2i and 2i + 1."""

    pairs: Ints
    """Per slot: the pair in it."""
    slot: Ints
    """Per pair: its slot, or `_NOT_QUEUED`."""
    priority: Floats
    """Per pair: its priority, while it is queued."""
    length: MutableCount
    """The number of pairs queued."""

    @staticmethod
    def empty(n_pairs: int) -> "Heap":
        """Return a queue with room for every pair."""
        return Heap(
            pairs=np.zeros(n_pairs + 1, np.int64),
            slot=np.zeros(n_pairs, np.int64),
            priority=np.zeros(n_pairs),
            length=MutableCount.zeros(),
        )


@inlined
def push(heap: Heap, pair: int, priority: float) -> None:
    """Queue `pair`. If it is already queued, it keeps the higher of its two priorities."""
    slot = heap.slot[pair]
    if slot == _NOT_QUEUED:
        heap.length.value += 1
        slot = heap.length.value
    elif priority <= heap.priority[pair]:
        return
    heap.priority[pair] = priority
    while slot > _ROOT and heap.priority[heap.pairs[slot // 2]] < priority:
        _put(heap, heap.pairs[slot // 2], slot)
        slot //= 2
    _put(heap, pair, slot)


@inlined
def pop(heap: Heap) -> int:
    """Remove and return the pair with the highest priority. The queue must not be empty."""
    top_pair = heap.pairs[_ROOT]
    last_pair = heap.pairs[heap.length.value]
    heap.length.value -= 1
    length = heap.length.value

    # The last pair takes the root's place, and sinks until neither child is above it.
    slot = _ROOT
    while 2 * slot <= length:
        child = 2 * slot
        has_sibling = child < length
        if has_sibling and heap.priority[heap.pairs[child + 1]] > heap.priority[heap.pairs[child]]:
            child += 1
        if heap.priority[heap.pairs[child]] <= heap.priority[last_pair]:
            break
        _put(heap, heap.pairs[child], slot)
        slot = child
    _put(heap, last_pair, slot)
    heap.slot[top_pair] = _NOT_QUEUED
    return int(top_pair)


@inlined
def _put(heap: Heap, pair: int, slot: int) -> None:
    heap.pairs[slot] = pair
    heap.slot[pair] = slot
