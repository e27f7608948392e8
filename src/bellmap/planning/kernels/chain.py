"""One policy's equations over a block of states, whose other successors are already solved.

The equations start as V = r + gamma P V. The values of states outside the block are known, so they
join the reward. Each row is then divided by 1 - gamma p, where p is the chance of staying in its
state, which removes the diagonal. That leaves

    x = reward + W x,  with W = L + U,

where x holds the block's values, and L and U are strictly lower and upper triangular.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, Number
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel, signed
from bellmap.planning.kernels.backup import weighted_sum
from bellmap.planning.kernels.rows import PairRows, leak_of


class Chain(NamedTuple):
    """Row i has L in the entries `first[i]:middle[i]`, and U in `middle[i]:stop[i]`."""

    states: Ints
    """Per row: its state."""
    row_of: Ints
    """Per state of the whole problem: its row, or -1 if it is outside the block."""
    pair: Ints
    """Per row: the pair whose outcomes it holds, or -1 if none is loaded yet."""
    first: Ints
    middle: Ints
    stop: Ints
    column: Ints
    """Per entry: the row that it leads to."""
    weight: Floats
    """Per entry: its element of W."""
    reward: Floats
    """Per row: its reward, with the discounted values of its successors outside the block."""
    leak: Floats
    """Per row: 1 less the sum of its weights."""
    scale: Floats
    """Per row: the factor by which it was multiplied: 1 / (1 - gamma p), or 1 if gamma p is 1."""
    x: Floats
    """Per row: the present estimate of its value."""


@allocating_kernel
def allocate_chain(rows: PairRows, states: Ints, row_of: Ints) -> Chain:
    """Return a chain over `states` with room for any policy, which `load_policy` then fills.

    `row_of` must be -1 outside `states`. The chain keeps it, and its other entries are set here.
    """
    n = len(states)
    loaded_pair = np.empty(n, np.int32)
    first = np.empty(n, np.uint32)
    capacity = 0
    for row, state in enumerate(states):
        row_of[state] = row
        loaded_pair[row] = -1
        first[row] = capacity
        longest = 0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            longest = max(longest, signed(rows.offsets[pair + np.uint32(1)] - rows.offsets[pair]))
        capacity += longest
    return Chain(
        states=states,
        row_of=row_of,
        pair=loaded_pair,
        first=first,
        middle=np.empty(n, np.uint32),
        stop=np.empty(n, np.uint32),
        column=np.empty(capacity, np.uint32),
        weight=np.empty(capacity),
        reward=np.empty(n),
        leak=np.empty(n),
        scale=np.empty(n),
        x=np.empty(n),
    )


@kernel
def load_policy(
    first: int, stop: int, rows: PairRows, chain: Chain, chosen: Ints, values: Floats
) -> int:
    """Make some rows hold the equations of the policy `chosen`, and start their x at `values`.

    Only the rows whose choice has changed are written again. Return the number of entries in all
    these rows, counting each row's diagonal.
    """
    n_entries = 0
    for row in range(first, stop):
        state = chain.states[row]
        chain.x[row] = values[state]
        if chosen[state] != chain.pair[row]:
            _load_row(rows, np.uint32(chosen[state]), chain, row, values)
        n_entries += signed(chain.stop[row] - chain.first[row]) + 1
    return n_entries


@inlined
def _load_row(rows: PairRows, pair: Index, chain: Chain, row: int, values: Floats) -> None:
    """Write the equation of `pair` into a row: L from the front of its room, U from the back."""
    unit = np.uint64(1)
    first_entry = rows.offsets[pair]
    stop_entry = rows.offsets[pair + np.uint32(1)]
    reward = rows.reward[pair]
    leak = leak_of(rows, pair)
    inner_weight = 0.0
    lower_stop = np.uint64(chain.first[row])
    room_stop = lower_stop + np.uint64(stop_entry - first_entry)
    upper_first = room_stop
    for entry in range(first_entry, stop_entry):
        column = chain.row_of[rows.next_state[entry]]
        weight = rows.gamma * rows.probability[entry]
        if column < 0 and weight > 0:
            reward += weight * values[rows.next_state[entry]]
            leak += weight
        elif column != row and weight > 0:
            # Writing at both ends, and keeping one, avoids a branch that is hard to predict.
            chain.column[lower_stop] = column
            chain.weight[lower_stop] = weight
            chain.column[upper_first - unit] = column
            chain.weight[upper_first - unit] = weight
            lower_stop = lower_stop + unit if column < row else lower_stop
            upper_first = upper_first - unit if column > row else upper_first
            inner_weight += weight

    # The entries that were left out make a gap between L and U. Fill it from the back of U.
    row_stop = lower_stop + (room_stop - upper_first)
    for gap in range(lower_stop, min(upper_first, row_stop)):
        source = room_stop - unit - (gap - lower_stop)
        chain.column[gap] = chain.column[source]
        chain.weight[gap] = chain.weight[source]
    chain.pair[row] = pair
    chain.middle[row] = lower_stop
    chain.stop[row] = row_stop

    leaving = leak + inner_weight
    scale = 1 / leaving if leaving > 0 else 1.0
    for slot in range(chain.first[row], chain.stop[row]):
        chain.weight[slot] *= scale
    chain.reward[row] = reward * scale
    chain.leak[row] = leak * scale
    chain.scale[row] = scale


@inlined
def diagonal(chain: Chain, row: Index) -> Number:
    """Return the factor of x on the left of a row: 1, or 0 if its state is never left."""
    has_entries = chain.stop[row] > chain.first[row]
    return 1.0 if has_entries else chain.leak[row]


@inlined
def _row_residual(chain: Chain, row: Index, x: Floats) -> Number:
    """Return one row of reward + W x - x."""
    successors = weighted_sum(chain.column, chain.weight, chain.first[row], chain.stop[row], x)
    return chain.reward[row] + successors - diagonal(chain, row) * x[row]


@kernel
def sweep_chain(
    first: int, stop: int, chain: Chain, x: Floats, out: Floats
) -> tuple[float, float, float]:
    """Set some rows of `out` to r + gamma P x, the policy's backup as it was before scaling.

    Return the least and the greatest change, and the largest absolute value in `out`.
    """
    low = np.inf
    high = -np.inf
    value_size = 0.0
    for row in range(np.uint32(first), np.uint32(stop)):
        change = _row_residual(chain, row, x) / chain.scale[row]
        value = x[row] + change
        out[row] = value
        low = change if change < low else low
        high = change if change > high else high
        value_size = abs(value) if abs(value) > value_size else value_size
    return low, high, value_size


@kernel
def sweep_chain_twice(chain: Chain, scratch: Floats, times: int) -> None:
    """Make 2 x `times` plain sweeps of `chain.x`, to `scratch` and back."""
    for _ in range(times):
        sweep_chain(signed(0), len(chain.x), chain, chain.x, scratch)
        sweep_chain(signed(0), len(chain.x), chain, scratch, chain.x)


@kernel
def compute_residual(chain: Chain, gain: float, out: Floats) -> tuple[float, float]:
    """Set out = reward - gain * scale + W x - x. Return the largest |out| and the largest |x|."""
    largest = 0.0
    value_size = 0.0
    for row in range(np.uint32(len(chain.x))):
        value = chain.x[row]
        residual = _row_residual(chain, row, chain.x) - gain * chain.scale[row]
        out[row] = residual
        largest = abs(residual) if abs(residual) > largest else largest
        value_size = abs(value) if abs(value) > value_size else value_size
    return largest, value_size
