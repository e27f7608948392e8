"""Advantages with a limit on their own rounding, and what follows from them, in one pass."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.backup import Sharing
from bellmap.planning.kernels.rows import PairRows, leak_of
from bellmap.planning.rounding import NOISE, advantage_error, roundings

# However loose the bound, Q-values that differ by this share of their size are not tied.
WIDEST_TIE = 1e-4


class RowSums(NamedTuple):
    """For pairs that share rows: each row's sums around the value of its likeliest next state."""

    row_of: Ints
    sums: Floats
    """Distinct rows x 4: that value c, and the sums of p (V - c), of p |V - c| and of p."""


@inlined
def _around(
    rows: PairRows | Sharing, pair: Index, values: Floats, centre: float
) -> tuple[float, float]:
    drift = spread = 0.0
    for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
        term = rows.probability[entry] * (values[rows.next_state[entry]] - centre)
        drift, spread = drift + term, spread + abs(term)
    return drift, spread


@kernel
def sum_rows(first: int, stop: int, rows: Sharing, values: Floats, sums: Floats) -> None:
    """Fill in some rows of `RowSums.sums`."""
    for row in range(np.uint32(first), np.uint32(stop)):
        likeliest, most, mass = rows.offsets[row], 0.0, 0.0
        for entry in range(rows.offsets[row], rows.offsets[row + np.uint32(1)]):
            mass += rows.probability[entry]
            if rows.probability[entry] > most:
                likeliest, most = entry, rows.probability[entry]
        sums[row, 0] = centre = values[rows.next_state[likeliest]]
        sums[row, 3] = mass
        sums[row, 1], sums[row, 2] = _around(rows, row, values, centre)


@inlined
def _advantage(
    rows: PairRows, shared: RowSums, pair: Index, values: Floats, own: float, misread: float
) -> tuple[float, float]:
    """Return r + gamma x the sum of P(s') (V(s') - V(s)) - leak x V(s), and a limit on its error.

    Subtracting before summing makes rounding scale with the differences between values, not with
    their size, which is what keeps bounds tight as gamma nears 1.
    """
    if len(shared.row_of):
        row = shared.row_of[pair]
        apart = shared.sums[row, 3] * (shared.sums[row, 0] - own)
        drift = shared.sums[row, 1] + apart
        spread = shared.sums[row, 2] + 2 * abs(apart)
    else:
        drift, spread = _around(rows, pair, values, own)
    leak, entries = leak_of(rows, pair), rows.offsets[pair + np.uint32(1)] - rows.offsets[pair]
    rate = roundings(entries + rows.merged)
    error = advantage_error(rate, rows.reward_size[pair], spread, own, leak, misread)
    return rows.reward[pair] + rows.gamma * drift - leak * own, error


@kernel
def examine(
    first: int,
    stop: int,
    rows: PairRows,
    shared: RowSums,
    values: Floats,
    misread: float,
    slack: float,
    found: Floats,
    errors: Floats,
    chosen: Ints,
) -> tuple[float, float, float]:
    """Write each pair's advantage, its error unless `errors` is empty, and the greedy policy.

    That policy plays the first pair within `slack`, and within rounding, of the best. Return the
    least (advantage - error) / leak along it, the greatest (advantage + error) / leak of any
    pair, and the least error / leak along it. Where nothing leaks, the leak counts as 1.
    """
    low, high, finest = np.inf, -np.inf, np.inf
    for state in range(first, stop):
        own, begin, end = values[state], rows.pair_offsets[state], rows.pair_offsets[state + 1]
        best, top, second, doubt = begin, -np.inf, -np.inf, 0.0
        for pair in range(begin, end):
            advantage, error = _advantage(rows, shared, pair, values, own, misread)
            found[pair], leak = advantage, leak_of(rows, pair) if rows.gamma < 1 else 1.0
            if len(errors):
                errors[pair] = error
            if not advantage + error <= high * leak:
                high = (advantage + error) / leak if advantage + error < np.inf else np.inf
            if advantage > top:
                best, second, top, doubt = pair, top, advantage, error
        chosen[state] = best if end > begin else -1
        if end > begin:
            floor = top - min(NOISE * (abs(own) + rows.reward_size[best]), slack)
            if second >= floor:
                for pair in range(begin, best):
                    if found[pair] >= floor:
                        best, chosen[state] = pair, pair
                        top, doubt = _advantage(rows, shared, pair, values, own, misread)
                        break
            leak = leak_of(rows, best) if rows.gamma < 1 else 1.0
            low, finest = min(low, (top - doubt) / leak), min(finest, doubt / leak)
    return low, high, finest


@kernel
def add_errors(found: Floats, errors: Floats, chosen: Ints) -> None:
    """Turn advantages into the most that they can be; along the policy, in size."""
    for pair in chosen:
        if pair >= 0:
            found[pair] = abs(found[pair])
    for pair in range(len(found)):
        found[pair] += errors[pair]


@kernel
def flag_ties(
    first: int,
    stop: int,
    rows: PairRows,
    values: Floats,
    q: Floats,
    doubt: Floats,
    lift: bool,
    tied: Flags,
) -> None:
    """Flag the pairs whose `q` is within `doubt`, or rounding, of their state's best.

    `doubt` is one number, or one for each pair. With `lift`, `q` holds advantages, which become
    Q-values.
    """
    for state in range(first, stop):
        pairs, top = range(rows.pair_offsets[state], rows.pair_offsets[state + 1]), -np.inf
        own = abs(values[state]) if abs(values[state]) < np.inf else 0.0
        for pair in pairs:
            top = q[pair] if q[pair] > top else top
        for pair in pairs:
            size = own + rows.reward_size[pair]
            margin = max(
                NOISE * size, min(doubt[pair] if len(doubt) > 1 else doubt[0], WIDEST_TIE * size)
            )
            tied[pair] = q[pair] >= top - margin
            if lift:
                q[pair] += values[state]
