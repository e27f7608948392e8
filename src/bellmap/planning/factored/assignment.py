"""Decides which worker of a cluster owns each block."""

import heapq
import math
from collections.abc import Mapping, Sequence


def assign_blocks(
    blocks_by_worker: Mapping[str, Sequence[int]], threads: Mapping[str, int], n_blocks: int
) -> dict[str, list[int]]:
    """Share out the blocks in proportion to the workers' threads, moving as few as possible.

    Neighbouring blocks take about the same time, so each worker gets some from all over the list.

    Args:
        blocks_by_worker: What each worker has owned so far. Some of those workers may be gone.
        threads: The number of threads of each worker that is there now.
        n_blocks: The number of blocks.
    """
    n_threads = sum(threads.values())
    assigned = {}
    for worker in threads:
        blocks = blocks_by_worker.get(worker, [])
        n_kept = min(len(blocks), math.ceil(n_blocks * threads[worker] / n_threads))
        assigned[worker] = [blocks[rank * len(blocks) // n_kept] for rank in range(n_kept)]

    def load_with_one_more(worker: str) -> tuple[float, str]:
        return (len(assigned[worker]) + 1) / threads[worker], worker

    loads = sorted(map(load_with_one_more, threads))
    for index in sorted(set(range(n_blocks)).difference(*assigned.values())):
        _, worker = loads[0]
        assigned[worker].append(index)
        heapq.heapreplace(loads, load_with_one_more(worker))
    return {worker: sorted(blocks) for worker, blocks in assigned.items()}
