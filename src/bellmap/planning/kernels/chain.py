"""One policy's equations over a block of states, whose other successors are already solved.

Each row is divided by the chance of leaving its state, so that they read x = paid + L x + U x,
with L and U strictly lower and upper triangular.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, kernel
from bellmap.planning.kernels.rows import Rows, leak_of

# The vectors that BiCGSTAB and its caller work in.
VECTORS = 9


class Chain(NamedTuple):
    """Row i has L in the entries `first[i]:middle[i]`, and U in `middle[i]:stop[i]`."""

    states: Ints
    place: Ints
    """Per state of the whole problem: its row, or -1."""
    held: Ints
    """Per row: the pair that it holds, or -1."""
    first: Ints
    middle: Ints
    stop: Ints
    column: Ints
    weight: Floats
    paid: Floats
    leak: Floats
    """Per row: 1 less the sum of its weights."""
    scale: Floats
    """Per row: what it was multiplied by."""
    x: Floats
    vectors: Floats


@allocating_kernel
def chain_over(rows: Rows, states: Ints, place: Ints) -> Chain:
    """Return a chain with room for any policy. `place` must be -1 outside `states`."""
    n, room, widest = len(states), 0, 0
    held, first = np.empty(n, np.int32), np.empty(n, np.uint32)
    for row, state in enumerate(states):
        place[state], held[row], first[row], width = row, -1, room, 0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            width = max(width, np.int64(rows.offsets[pair + np.uint32(1)] - rows.offsets[pair]))
        room, widest = room + width + 1, max(widest, width)
    # The last entries are where `gather` keeps a row's upper part until it has found the lower.
    column, weight = np.empty(room + widest + 1, np.uint32), np.empty(room + widest + 1)
    middle, stop, paid, leak = (
        np.empty(n, np.uint32),
        np.empty(n, np.uint32),
        np.empty(n),
        np.empty(n),
    )
    scale, x, vectors = np.empty(n), np.empty(n), np.empty((VECTORS, n))
    return Chain(
        states, place, held, first, middle, stop, column, weight, paid, leak, scale, x, vectors
    )


@kernel
def gather(rows: Rows, chain: Chain, chosen: Ints, values: Floats) -> int:
    """Copy in the values, and the rows whose choice has changed; return the chain's entries."""
    column, weight, entries = chain.column, chain.weight, 0
    for row, state in enumerate(chain.states):
        chain.x[row], pair = values[state], chosen[state]
        if pair != chain.held[row]:
            paid, leak, going = rows.reward[pair], leak_of(rows, pair), 0.0
            lower, upper = np.uint64(chain.first[row]), np.uint64(len(column) - 1)
            for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                other, share = (
                    chain.place[rows.next_state[entry]],
                    rows.gamma * rows.probability[entry],
                )
                if other < 0 and share > 0:
                    paid, leak = paid + share * values[rows.next_state[entry]], leak + share
                elif other != row and share > 0:
                    column[lower] = column[upper] = other
                    weight[lower] = weight[upper] = share
                    lower, upper = lower + np.uint64(other < row), upper - np.uint64(other > row)
                    going += share
            scale = 1 / (leak + going) if leak + going > 0 else 1.0
            chain.held[row], chain.middle[row] = pair, lower
            for kept in range(np.uint64(chain.first[row]), lower):
                weight[kept] *= scale
            for kept in range(len(column) - 1, np.int64(upper), -1):
                column[lower], weight[lower] = column[kept], weight[kept] * scale
                lower += np.uint64(1)
            chain.stop[row], chain.scale[row] = lower, scale
            chain.paid[row], chain.leak[row] = paid * scale, leak * scale
        entries += np.int64(chain.stop[row] - chain.first[row]) + 1
    return entries


@kernel
def residual(chain: Chain, gain: float, out: Floats) -> tuple[float, float]:
    """Set out = paid - gain + W x - x; return its largest size, and that of x."""
    largest = size = 0.0
    for row in range(len(out)):
        own = chain.x[row]
        total = chain.paid[row] - gain * chain.scale[row] - chain.leak[row] * own
        for entry in range(chain.first[row], chain.stop[row]):
            total += chain.weight[entry] * (chain.x[chain.column[entry]] - own)
        out[row] = total
        largest, size = abs(total) if abs(total) > largest else largest, max(size, abs(own))
    return largest, size
