"""One policy's equations over a block of states, whose other successors are already solved.

Each row is divided by the chance of leaving its state, so that they read x = paid + L x + U x,
with L and U strictly lower and upper triangular.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel, signed
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.rows import PairRows, leak_of

# The vectors that BiCGSTAB and its caller work in.
VECTORS = 7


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
def allocate_chain(rows: PairRows, states: Ints, place: Ints) -> Chain:
    """Return a chain with room for any policy. `place` must be -1 outside `states`."""
    n, room = len(states), 0
    held, first = np.empty(n, np.int32), np.empty(n, np.uint32)
    for row, state in enumerate(states):
        place[state], held[row], first[row], width = row, -1, room, 0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            width = max(width, signed(rows.offsets[pair + np.uint32(1)] - rows.offsets[pair]))
        room += width
    column, weight = np.empty(room, np.uint32), np.empty(room)
    middle, stop = np.empty(n, np.uint32), np.empty(n, np.uint32)
    paid, leak, scale, x = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    return Chain(
        states,
        place,
        held,
        first,
        middle,
        stop,
        column,
        weight,
        paid,
        leak,
        scale,
        x,
        np.empty((VECTORS, n)),
    )


@kernel
def load_policy(
    first: int, stop: int, rows: PairRows, chain: Chain, chosen: Ints, values: Floats
) -> int:
    """Copy in some rows' values, and their entries if the choice has changed; count the entries."""
    entries = 0
    for row in range(first, stop):
        state = chain.states[row]
        chain.x[row] = values[state]
        if chosen[state] != chain.held[row]:
            _copy_row(rows, np.uint32(chosen[state]), chain, row, values)
        entries += signed(chain.stop[row] - chain.first[row]) + 1
    return entries


@inlined
def _copy_row(rows: PairRows, pair: Index, chain: Chain, row: int, values: Floats) -> None:
    """Fill L in from the front and U from the back, without a branch, then close the gap."""
    column, weight, one = chain.column, chain.weight, np.uint64(1)
    paid, leak, going = rows.reward[pair], leak_of(rows, pair), 0.0
    begin, end = rows.offsets[pair], rows.offsets[pair + np.uint32(1)]
    lower = np.uint64(chain.first[row])
    upper = last = lower + np.uint64(end - begin)
    for entry in range(begin, end):
        other, share = chain.place[rows.next_state[entry]], rows.gamma * rows.probability[entry]
        if other < 0 and share > 0:
            paid, leak = paid + share * values[rows.next_state[entry]], leak + share
        elif other != row and share > 0:
            column[lower] = column[upper - one] = other
            weight[lower] = weight[upper - one] = share
            lower, upper = lower + np.uint64(other < row), upper - np.uint64(other > row)
            going += share
    for gap in range(lower, min(upper, lower + (last - upper))):
        source = last - one - (gap - lower)
        column[gap], weight[gap] = column[source], weight[source]
    scale = 1 / (leak + going) if leak + going > 0 else 1.0
    chain.held[row], chain.middle[row], chain.stop[row] = pair, lower, lower + (last - upper)
    for kept in range(chain.first[row], chain.stop[row]):
        weight[kept] *= scale
    chain.paid[row], chain.leak[row], chain.scale[row] = paid * scale, leak * scale, scale


@inlined
def diagonal(chain: Chain, row: Index) -> Number:
    """Return the factor of x on the left of a row: 1, or 0 if its state is never left."""
    return 1.0 if chain.stop[row] > chain.first[row] else chain.leak[row]


@inlined
def _shortfall(chain: Chain, row: Index, given: Floats) -> Number:
    onward = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], given)
    return chain.paid[row] + onward - diagonal(chain, row) * given[row]


@kernel
def sweep_chain(
    first: int, stop: int, chain: Chain, given: Floats, out: Floats
) -> tuple[float, float, float]:
    """Back up some rows as they were before scaling; return the extreme changes, and value."""
    low, high, size = np.inf, -np.inf, 0.0
    for row in range(np.uint32(first), np.uint32(stop)):
        change = _shortfall(chain, row, given) / chain.scale[row]
        out[row] = value = given[row] + change
        low, high = change if change < low else low, change if change > high else high
        size = abs(value) if abs(value) > size else size
    return low, high, size


@kernel
def sweep_chain_twice(chain: Chain, times: int) -> None:
    """Make 2 x `times` plain sweeps of `chain.x`."""
    for _ in range(times):
        sweep_chain(signed(0), len(chain.x), chain, chain.x, chain.vectors[0])
        sweep_chain(signed(0), len(chain.x), chain, chain.vectors[0], chain.x)


@kernel
def residual(chain: Chain, gain: float, out: Floats) -> tuple[float, float]:
    """Set out = paid - gain + W x - x; return its largest size, and that of x."""
    largest = size = 0.0
    for row in range(np.uint32(len(out))):
        own = abs(chain.x[row])
        out[row] = total = _shortfall(chain, row, chain.x) - gain * chain.scale[row]
        largest, size = abs(total) if abs(total) > largest else largest, own if own > size else size
    return largest, size
