"""Each block has one owner, shares follow threads, and few blocks move when workers change."""

import math

import numpy as np
import pytest

from bellmap.planning.factored.assignment import assign_blocks


@pytest.mark.parametrize("seed", range(20))
def test_shares_are_fair_and_only_a_surplus_moves(seed):
    rng = np.random.default_rng(seed)
    n_blocks = int(rng.integers(1, 200))
    all_threads = {name: int(rng.integers(1, 9)) for name in "abcdef"}
    before = {}
    for _ in range(6):
        names = rng.choice(list(all_threads), rng.integers(1, 7), replace=False).tolist()
        threads = {name: all_threads[name] for name in names}
        after = assign_blocks(before, threads, n_blocks)

        assert sorted(index for own in after.values() for index in own) == list(range(n_blocks))
        for name, own in after.items():
            fair_share = math.ceil(n_blocks * threads[name] / sum(threads.values()))
            earlier = before.get(name, [])
            assert len(set(own) & set(earlier)) >= min(len(earlier), fair_share)
        most_per_thread = max(len(own) / threads[name] for name, own in after.items())
        assert most_per_thread <= n_blocks / sum(threads.values()) + 1
        before = after


def test_a_newcomer_gets_blocks_from_all_over_the_list():
    assert assign_blocks({"a": range(6)}, {"a": 1, "b": 1}, 6) == {"a": [0, 2, 4], "b": [1, 3, 5]}
