"""The priority queue holds each pair once."""

from hypothesis import given
from hypothesis import strategies as st

from bellmap.learning.rules import heap


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 1))))
def test_the_queue_gives_each_pair_once_by_its_highest_priority(offers):
    queue, highest = heap.Heap.empty(10), {}
    for pair, priority in offers:
        heap.push(queue, pair, priority)
        highest[pair] = max(priority, highest.get(pair, 0))
    taken = [heap.pop(queue) for _ in highest]
    assert [highest[pair] for pair in taken] == sorted(highest.values(), reverse=True)
    assert (set(taken), queue.length.value) == (set(highest), 0)
