"""The loops of `methods/two_level.py`: grouping neighbours, and smoothing around the coarse solve.

The notation is that of `chain.py`.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel, signed
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.chain import Chain, diagonal

# A link is strong if it has this share of its row's greatest weight. Weaker links do not make two
# values alike, while a higher share would leave many rows without a group to join.
_STRONG_SHARE = 0.1
_NO_GROUP = -1


@allocating_kernel
def aggregate(chain: Chain, group_size: int, group_of: Ints) -> int:
    """Grow groups of up to `group_size` rows along strong links, and return how many there are.

    `group_of` gets each row's group. One that stays below a third of that size joins a neighbour.
    """
    members = np.empty(group_size, np.int64)
    n_groups: int = signed(0)
    for row in range(len(group_of)):
        group_of[row] = _NO_GROUP
    for seed in range(len(group_of)):
        if group_of[seed] != _NO_GROUP:
            continue
        n_members, neighbour = _grow_group(chain, seed, n_groups, group_of, members)
        if 3 * n_members < group_size and neighbour != _NO_GROUP:
            for index in range(n_members):
                group_of[members[index]] = neighbour
        else:
            n_groups += 1
    return n_groups


@inlined
def _grow_group(
    chain: Chain, seed: int, group: int, group_of: Ints, members: Ints
) -> tuple[int, int]:
    """Fill `members` by a breadth-first search from `seed`, through rows that have no group yet.

    Return the number of members, and the first other group that the search met, if any.
    """
    group_of[seed] = group
    members[0] = seed
    n_members = 1
    n_searched = 0
    neighbour = _NO_GROUP
    while n_searched < n_members < len(members):
        row = members[n_searched]
        n_searched += 1
        entries = range(chain.first[row], chain.stop[row])
        strongest = 0.0
        for entry in entries:
            strongest = max(strongest, chain.weight[entry])
        for entry in entries:
            column = chain.column[entry]
            if chain.weight[entry] >= _STRONG_SHARE * strongest and n_members < len(members):
                if group_of[column] == _NO_GROUP:
                    group_of[column] = group
                    members[n_members] = column
                    n_members += 1
                elif group_of[column] != group and neighbour == _NO_GROUP:
                    neighbour = group_of[column]
    return n_members, neighbour


@allocating_kernel
def coarsen(
    chain: Chain, group_of: Ints, rows_by_group: Ints, offsets: Ints, column: Ints, weight: Floats
) -> None:
    """Add up the weights between different groups, into a sparse matrix with a row for each group.

    `rows_by_group` lists the chain's rows, sorted by group. `offsets` must start as zeros.
    """
    # Per group: 1 + the latest entry that leads to it, which may belong to an earlier row.
    entry_stop = np.zeros(len(offsets), np.int64)
    n_entries = 0
    for row in rows_by_group:
        source = group_of[row]
        for entry in range(chain.first[row], chain.stop[row]):
            target = group_of[chain.column[entry]]
            if target == source:
                continue
            if entry_stop[target] > offsets[source]:
                weight[entry_stop[target] - 1] += chain.weight[entry]
            else:
                column[n_entries] = target
                weight[n_entries] = chain.weight[entry]
                n_entries += 1
                entry_stop[target] = n_entries
        offsets[source + 1] = n_entries


@kernel
def smooth_forwards(chain: Chain, group_of: Ints, b: Floats, x: Floats, coarse: Floats) -> None:
    """Set x = (I - L)^-1 b, and add its residual, U x, to each row's group in `coarse`."""
    for row in range(np.uint32(len(x))):
        lower = weighted_sum(chain.column, chain.weight, chain.first[row], chain.middle[row], x)
        x[row] = b[row] + lower
    for row in range(np.uint32(len(x))):
        upper = weighted_sum(chain.column, chain.weight, chain.middle[row], chain.stop[row], x)
        coarse[np.uint32(group_of[row])] += upper


@kernel
def smooth_backwards(
    chain: Chain, group_of: Ints, b: Floats, x: Floats, coarse: Floats, gain: float
) -> None:
    """Add each group's correction in `coarse` to x, and make one Gauss-Seidel sweep backwards."""
    for index in range(np.uint32(len(x))):
        x[index] += coarse[np.uint32(group_of[index])]
    for from_end in range(len(x)):
        row = np.uint32(len(x) - 1 - from_end)
        successors = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], x)
        x[row] = b[row] - gain * chain.scale[row] + successors


@kernel
def multiply(chain: Chain, damping: float, gain: float, x: Floats, out: Floats) -> None:
    """Set out = (1 + damping) x - W x + gain."""
    for row in range(np.uint32(len(x))):
        successors = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], x)
        out[row] = (diagonal(chain, row) + damping) * x[row] - successors + gain * chain.scale[row]
