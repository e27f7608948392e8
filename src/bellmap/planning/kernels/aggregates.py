"""The loops of a two-level method: grouping neighbours, and smoothing around the coarse solve."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.chain import Chain, diagonal

# A weaker link, as a share of its row's strongest, does not make two values alike.
_STRONG = 0.1


@allocating_kernel
def aggregate(chain: Chain, size: int, group: Ints) -> int:
    """Grow groups of up to `size` rows along strong links, and count them. Scraps join another."""
    members, count = np.empty(size, np.int64), 0
    for row in range(len(group)):
        group[row] = -1
    for seed in range(len(group)):
        if group[seed] < 0:
            found, neighbour = _grow(chain, seed, count, group, members)
            is_scrap = 3 * found < size and neighbour >= 0
            for at in range(found * is_scrap):
                group[members[at]] = neighbour
            count += not is_scrap
    return count


@inlined
def _grow(chain: Chain, seed: int, number: int, group: Ints, members: Ints) -> tuple[int, int]:
    group[seed], members[0], head, found, neighbour = number, seed, 0, 1, -1
    while head < found < len(members):
        entries, strongest = range(chain.first[members[head]], chain.stop[members[head]]), 0.0
        for entry in entries:
            strongest = max(strongest, chain.weight[entry])
        for entry in entries:
            other = chain.column[entry]
            if chain.weight[entry] >= _STRONG * strongest and found < len(members):
                if group[other] < 0:
                    group[other], members[found], found = number, other, found + 1
                elif group[other] != number and neighbour < 0:
                    neighbour = group[other]
        head += 1
    return found, neighbour


@allocating_kernel
def coarsen(
    chain: Chain, group: Ints, by_group: Ints, offsets: Ints, column: Ints, weight: Floats
) -> None:
    """Add up the weights between different groups, as rows; `by_group` lists the chain's rows."""
    slot_of, count = np.zeros(len(offsets), np.int64), 0
    for row in by_group:
        own = group[row]
        for entry in range(chain.first[row], chain.stop[row]):
            other = group[chain.column[entry]]
            if other != own and slot_of[other] > offsets[own]:
                weight[slot_of[other] - 1] += chain.weight[entry]
            elif other != own:
                column[count], weight[count] = other, chain.weight[entry]
                slot_of[other] = count = count + 1
        offsets[own + 1] = count


@kernel
def smooth_forwards(chain: Chain, group: Ints, given: Floats, x: Floats, coarse: Floats) -> None:
    """Set x = (I - L)^-1 given, and add its residual, U x, up by group."""
    for row in range(np.uint32(len(x))):
        x[row] = given[row] + weighted_sum(
            chain.column, chain.weight, chain.first[row], chain.middle[row], x
        )
    for row in range(np.uint32(len(x))):
        coarse[np.uint32(group[row])] += weighted_sum(
            chain.column, chain.weight, chain.middle[row], chain.stop[row], x
        )


@kernel
def smooth_backwards(
    chain: Chain, group: Ints, given: Floats, x: Floats, coarse: Floats, gain: float
) -> None:
    """Add each group's correction to x, and make one Gauss-Seidel sweep from the last row."""
    for at in range(np.uint32(len(x))):
        x[at] += coarse[np.uint32(group[at])]
    for back in range(len(x)):
        row = np.uint32(len(x) - 1 - back)
        onward = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], x)
        x[row] = given[row] - gain * chain.scale[row] + onward


@kernel
def multiply(chain: Chain, damping: float, gain: float, x: Floats, out: Floats) -> None:
    """Set out = (1 + damping) x - W x + gain."""
    for row in range(np.uint32(len(x))):
        onward = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], x)
        out[row] = (diagonal(chain, row) + damping) * x[row] - onward + gain * chain.scale[row]
