"""Inexact policy iteration on one strongly connected component, and the pass over all of them.

A component with a way out starts with Gauss-Seidel sweeps, for as long as each halves the change.
After that each round makes the policy greedy and evaluates it, only roughly while it still changes.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel
from bellmap.planning.kernels.backup import Choices, Sharing, Sweep, improve, settle
from bellmap.planning.kernels.chain import Chain, chain_over, gather
from bellmap.planning.kernels.evaluation import DIRECT, GAIN, evaluate
from bellmap.planning.kernels.rows import Rows
from bellmap.planning.rounding import ROUNDOFF

# Positions in a record of how far a component has come, after those that `evaluate` uses.
THRESHOLD, CLOSED, ROUNDS, SWEEPING, IN_PLACE, DRIFT, DAMPING, LEFT, CHANGE, EARLIER, SIZE = range(
    4, 15
)
ROUGH = 0.03
_FIRST_DAMPING, _DAMPING_DECAY, _LEAST_DAMPING = 1e-3, 0.03, 1e-15
MOST_SMALL_ROUNDS = 40


@allocating_kernel
def begin(rows: Rows, chain: Chain, threshold: float, always_direct: int, is_all: bool) -> Floats:
    """Return the record of a component. It is closed if no pair ends or leaves it."""
    record, closed = np.zeros(SIZE + 1), True
    for state in chain.states:
        first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
        for pair in range(first, stop):
            closed &= rows.ending[pair] == 0
        for entry in range(rows.offsets[first], rows.offsets[first if is_all else stop]):
            closed &= chain.place[rows.next_state[entry]] >= 0
        if not closed:
            break
    record[THRESHOLD], record[CLOSED], record[SWEEPING], record[IN_PLACE] = (
        threshold,
        closed,
        not closed,
        not closed,
    )
    record[LEFT] = record[CHANGE] = record[EARLIER] = np.inf
    record[DAMPING], record[DIRECT] = (
        _FIRST_DAMPING * (rows.gamma == 1),
        len(chain.states) <= always_direct,
    )
    return record


@inlined
def sweep_of(record: Floats) -> Sweep:
    """Return how the next improvement goes through the states."""
    margin = 0.25 * record[THRESHOLD] + 16 * ROUNDOFF * record[SIZE]
    return Sweep(record[DRIFT], margin, record[IN_PLACE] > 0 and record[ROUNDS] % 2 == 0)


@allocating_kernel
def advance(
    rows: Rows,
    chain: Chain,
    record: Floats,
    values: Floats,
    chosen: Ints,
    low: float,
    high: float,
    changes: int,
) -> bool:
    """Take in what `improve` returned, and evaluate the policy; return whether it is done."""
    change, threshold = max(high - record[GAIN], record[GAIN] - low, 0.0), record[THRESHOLD]
    record[ROUNDS] += 1
    if record[IN_PLACE]:
        record[DRIFT] += max(high, 0.0) - min(low, 0.0)
    if record[SWEEPING]:
        record[SWEEPING] = change < record[EARLIER] / 3
        record[EARLIER], record[CHANGE] = record[CHANGE], change
        if record[SWEEPING] or change <= threshold:
            return bool(change <= threshold)
    elif changes == 0 and record[LEFT] <= threshold:
        record[CHANGE] = change
        return True
    record[CHANGE], few = change, changes * 100 <= len(chain.states)
    record[LEFT] = evaluated(
        rows, chain, record, values, chosen, 0.0 if changes == 0 else ROUGH**2 if few else ROUGH
    )
    _keep(chain, record, values)
    record[DAMPING] = max(record[DAMPING] * _DAMPING_DECAY, _LEAST_DAMPING * (rows.gamma == 1))
    # In place, a change runs along a chain in one sweep; but where many change, it misleads.
    record[IN_PLACE] = few or record[DIRECT] or not record[CLOSED]
    return False


@allocating_kernel
def evaluated(
    rows: Rows, chain: Chain, record: Floats, values: Floats, chosen: Ints, reduction: float
) -> float:
    """Leave a policy's values in `chain.x`, and return the residual."""
    entries, closed = gather(rows, chain, chosen, values), record[CLOSED] > 0
    return evaluate(
        chain,
        entries,
        record,
        rows.gamma,
        closed,
        record[DAMPING],
        reduction,
        0.5 * record[THRESHOLD],
    )


@kernel
def _keep(chain: Chain, record: Floats, values: Floats) -> None:
    low, high, size = (np.inf, -np.inf, 0.0) if record[CLOSED] else (0.0, 0.0, 0.0)
    for row, state in enumerate(chain.states):
        change, values[state] = chain.x[row] - values[state], chain.x[row]
        low, high, size = min(low, change), max(high, change), max(size, abs(chain.x[row]))
    record[DRIFT], record[SIZE] = record[DRIFT] + (high - low), size


@kernel
def copy_at(states: Ints, source: Floats, target: Floats) -> None:
    """Copy the values of some states."""
    for state in states:
        target[state] = source[state]


@allocating_kernel
def solve_small(
    rows: Rows,
    unshared: Sharing,
    order: Ints,
    ends: Ints,
    at: int,
    most_entries: int,
    threshold: float,
    always_direct: int,
    values: Floats,
    choices: Choices,
    place: Ints,
    changes: Floats,
) -> tuple[int, bool]:
    """Solve the components from `at` on, until one is large or slow, or much work is done.

    Return the next component, and whether it is such a one. `changes` gets each round's largest.
    """
    work = 0
    while at < len(ends) and work < 500 * most_entries:
        states = order[ends[at - 1] if at else 0 : ends[at]]
        if len(states) == 1:
            settle(rows, states[0], values, choices.chosen)
            at, work = at + 1, work + 1
            continue
        entries = 0
        for state in states:
            entries += np.int64(
                rows.offsets[rows.pair_offsets[state + 1]] - rows.offsets[rows.pair_offsets[state]]
            )
        if entries > most_entries:
            return at, True
        chain = chain_over(rows, states, place)
        record, done, rounds = begin(rows, chain, threshold, always_direct, False), False, 0
        while not done and rounds < MOST_SMALL_ROUNDS:
            out = values if record[IN_PLACE] else values[:0]
            found = improve(
                0, len(states), rows, unshared, states, values, out, choices, sweep_of(record)
            )
            done = advance(rows, chain, record, values, choices.chosen, *found)
            changes[rounds], rounds = max(changes[rounds], record[CHANGE]), rounds + 1
        for state in states:
            place[state] = -1
        if not done:
            return at, True
        at, work = at + 1, work + 4 * rounds * entries
    return at, False
