"""The pass over all pairs on which the proofs rest: advantages, with limits on their rounding.

The advantage of a pair under values V is A(s, a) = r + gamma x the sum of P(s') V(s') - V(s). Since
the probabilities of going on and of ending sum to 1, it can be computed as

    A(s, a) = r + gamma x the sum of P(s') (V(s') - V(s)) - leak x V(s),

where leak = 1 - gamma + gamma x the chance of ending. Subtracting before summing makes rounding
scale with the differences between values and not with their size, which keeps bounds tight as gamma
nears 1. Each advantage comes with an error, such that

    |exact A - computed A| <= error.

`rounding.advantage_and_error` gives both. That is the usual bound for a sum in floating point
(Higham, Accuracy and Stability, section 4.2), and also covers reading the model's numbers. So a
proof uses A + error wherever it needs the most that A can be, and A - error for the least.

`objectives/__init__.py` explains how bounds on values follow.
"""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.lazy_jit import inlined, kernel, shows_cache
from bellmap.planning.kernels.backup import Sharing
from bellmap.planning.kernels.rows import PairRows, leak_of
from bellmap.planning.rounding import NOISE, advantage_and_error

# However loose the bound, Q-values that differ by this share of their size are not tied. A wider
# margin would call plainly worse actions best, and a narrower one would split true ties.
WIDEST_TIE = 1e-4

# These are the columns of `RowSums.sums`.
_CENTRE = 0  # c, the value of the row's likeliest next state
_CHANGE = 1  # the sum of P(s') (V(s') - c)
_SPREAD = 2  # the sum of P(s') |V(s') - c|
_MASS = 3  # the sum of P(s')


class RowSums(NamedTuple):
    """The sums over each distinct row, for pairs that share rows. It is empty if none do.

    Pairs of different states share a row, so it cannot be summed around V(s). It is summed around
    the value of its likeliest next state, and `_advantage` moves the sums from there to V(s).
    """

    row_of: Ints
    """Per pair: its distinct row."""
    sums: Floats
    """Per distinct row: the four columns that are named above."""


@inlined
def _sums_around(
    rows: PairRows | Sharing, row: Index, values: Floats, centre: float
) -> tuple[float, float]:
    """Return the sums of P(s') (V(s') - centre) and of P(s') |V(s') - centre| over one row."""
    change = 0.0
    spread = 0.0
    for entry in range(rows.offsets[row], rows.offsets[row + np.uint32(1)]):
        term = rows.probability[entry] * (values[rows.next_state[entry]] - centre)
        change += term
        spread += abs(term)
    return change, spread


@kernel
def sum_rows(first: int, stop: int, rows: Sharing, values: Floats, sums: Floats) -> None:
    """Fill in `RowSums.sums` for the distinct rows from `first` to `stop`."""
    for row in range(np.uint32(first), np.uint32(stop)):
        likeliest = rows.offsets[row]
        largest_probability = 0.0
        mass = 0.0
        for entry in range(rows.offsets[row], rows.offsets[row + np.uint32(1)]):
            mass += rows.probability[entry]
            if rows.probability[entry] > largest_probability:
                likeliest = entry
                largest_probability = rows.probability[entry]
        centre = values[rows.next_state[likeliest]]
        change, spread = _sums_around(rows, row, values, centre)
        sums[row, _CENTRE] = centre
        sums[row, _CHANGE] = change
        sums[row, _SPREAD] = spread
        sums[row, _MASS] = mass


@inlined
def _advantage(
    rows: PairRows, shared: RowSums, pair: Index, values: Floats, value: float, gamma_error: float
) -> tuple[float, float]:
    """Return the advantage of `pair`, whose state is worth `value`, and a limit on its error."""
    if len(shared.row_of):
        row = shared.row_of[pair]
        shift = shared.sums[row, _MASS] * (shared.sums[row, _CENTRE] - value)
        change = shared.sums[row, _CHANGE] + shift
        # The shift counts twice, since the mass in it is itself a rounded sum.
        spread = shared.sums[row, _SPREAD] + 2 * abs(shift)
    else:
        change, spread = _sums_around(rows, pair, values, value)
    n_entries = rows.offsets[pair + np.uint32(1)] - rows.offsets[pair]
    return advantage_and_error(
        rows.reward[pair],
        rows.reward_size[pair],
        n_entries + rows.merged,
        leak_of(rows, pair),
        value,
        change,
        spread,
        rows.gamma,
        gamma_error,
    )


@kernel
def examine(
    first: int,
    stop: int,
    rows: PairRows,
    shared: RowSums,
    values: Floats,
    gamma_error: float,
    advantages: Floats,
    errors: Floats,
    chosen: Ints,
    leads: Floats,
) -> tuple[float, float, float]:
    """Write the `advantages` of `values`, their `errors`, and the greedy policy `chosen`.

    `errors` may be empty, and is then left out. The policy plays the first pair with the greatest
    advantage. `leads` gets how far that lies above the next lower one, or infinity if none does.

    Returns:
        low: The least (advantage - error) / leak along the policy.
        high: The greatest (advantage + error) / leak of any pair, or infinity after an overflow.
        finest: The least error / leak along the policy.

        At gamma 1 a leak can be 0, so there these three are not divided by it.
    """
    low = np.inf
    high = -np.inf
    finest = np.inf
    for state in range(np.uint32(first), np.uint32(stop)):
        value = values[state]
        first_pair = rows.pair_offsets[state]
        stop_pair = rows.pair_offsets[state + np.uint32(1)]
        if stop_pair <= first_pair:
            chosen[state] = -1
            leads[state] = np.inf
            continue

        best = first_pair
        best_advantage = -np.inf
        best_error = 0.0
        runner_up = -np.inf
        for pair in range(first_pair, stop_pair):
            advantage, error = _advantage(rows, shared, pair, values, value, gamma_error)
            advantages[pair] = advantage
            if len(errors):
                errors[pair] = error
            leak = leak_of(rows, pair) if rows.gamma < 1 else 1.0
            upper = advantage + error
            # Written in this way, the test spares most divisions, and NaN makes `high` infinite.
            if not upper <= high * leak:
                high = upper / leak if upper < np.inf else np.inf

            # Each line compiles to one instruction, where a branch would often be mispredicted.
            is_better = advantage > best_advantage
            loser = best_advantage if is_better else advantage
            loser = runner_up if advantage == best_advantage else loser
            runner_up = loser if loser > runner_up else runner_up
            best = pair if is_better else best
            best_error = error if is_better else best_error
            best_advantage = advantage if is_better else best_advantage

        chosen[state] = best
        leads[state] = best_advantage - runner_up
        leak = leak_of(rows, best) if rows.gamma < 1 else 1.0
        low = min(low, (best_advantage - best_error) / leak)
        finest = min(finest, best_error / leak)
    return low, high, finest


@inlined
def tie_width(size: Any, q_error: Any) -> Any:
    """Return how far below the best a Q-value of this `size` can be, and yet count as tied."""
    return np.maximum(NOISE * size, np.minimum(q_error, WIDEST_TIE * size))


@shows_cache
@kernel
def flag_ties(
    first: int,
    stop: int,
    rows: PairRows,
    values: Floats,
    q: Floats,
    q_errors: Floats,
    add_values: bool,
    tied: Flags,
) -> None:
    """Flag in `tied` the pairs whose `q` is within `q_errors`, or rounding, of their state's best.

    `q_errors` holds one number for each pair, or one for all. With `add_values`, `q` holds
    advantages, and V(s) is added to each to make it a Q-value.
    """
    for state in range(first, stop):
        pairs = range(rows.pair_offsets[state], rows.pair_offsets[state + 1])
        value_size = abs(values[state]) if abs(values[state]) < np.inf else 0.0
        best_q = -np.inf
        for pair in pairs:
            if q[pair] > best_q:
                best_q = q[pair]
        for pair in pairs:
            size = value_size + rows.reward_size[pair]
            q_error = q_errors[pair] if len(q_errors) > 1 else q_errors[0]
            tied[pair] = q[pair] >= best_q - tie_width(size, q_error)
            if add_values:
                q[pair] += values[state]
