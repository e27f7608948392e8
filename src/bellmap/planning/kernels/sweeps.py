"""Many sweeps of the Bellman backup in one call."""

import math

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import inlined, kernel, signed
from bellmap.planning.kernels.backup import Choices, Sharing, Sweep, improve, refresh_shared_rows
from bellmap.planning.kernels.rows import PairRows

# Positions in a record of the sweeps so far.
DONE, DRIFT, SIZE, LOW, HIGH, RATE, REWARD_SIZE, FLOOR = range(8)


@inlined
def rows_of(table: Floats, record: Floats) -> tuple[int, int]:
    """Return the rows of `table` that the next sweep reads and writes, going up and around."""
    done = int(record[DONE])
    return (-done - 1) % len(table), (-done - 2) % len(table)


@inlined
def account(record: Floats, low: float, high: float) -> float:
    """Note a sweep's least and greatest change; return the largest in size.

    The drift also covers the rounding of two Q-values, so that skipping a state loses nothing.
    """
    change = max(high, -low)
    record[DONE], record[LOW], record[HIGH] = record[DONE] + 1, low, high
    record[SIZE] += change
    span = max(high, -record[FLOOR]) - min(low, record[FLOOR])
    # Sweeps in place skip nothing, so their drift stays infinite.
    if record[DRIFT] < math.inf:
        size = record[REWARD_SIZE] + record[SIZE] + record[DRIFT]
        record[DRIFT] += span + 4 * record[RATE] * size
    return change


@kernel
def sweep_many(
    rows: PairRows,
    sharing: Sharing,
    states: Ints,
    table: Floats,
    plan: Ints,
    choices: Choices,
    record: Floats,
    threshold: float,
    changes: Floats,
) -> int:
    """Sweep until `changes` is full or one is within `threshold`; return how often.

    Unless `plan` is empty, it keeps each sweep's policy.
    """
    for sweep in range(len(changes)):
        source, target = rows_of(table, record)
        refresh_shared_rows(signed(0), len(sharing.expected_values), sharing, table[source])
        how = Sweep(record[DRIFT], -1.0, False, 0.0)
        low, high, _ = improve(
            signed(0),
            len(states),
            rows,
            sharing,
            states,
            table[source],
            table[target],
            choices,
            how,
        )
        for state in range(plan.shape[1]):
            plan[target, state] = choices.chosen[state]
        changes[sweep] = account(record, low, high)
        if changes[sweep] <= threshold:
            return sweep + 1
    return len(changes)
