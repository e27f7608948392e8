"""Backward induction through a problem in which every pair leads only to later states."""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.lazy_jit import kernel
from bellmap.planning.kernels.backup import expected_value
from bellmap.planning.kernels.rows import PairRows
from bellmap.planning.rounding import carried_error, q_value_error


@kernel
def induce_backwards(
    rows: PairRows,
    rate: float,
    gamma_gap: float,
    values: Floats,
    q: Floats,
    errors: Floats,
    carried: Floats,
) -> None:
    """Fill in `values`, `q` and each state's bound in `errors`, from the last state to the first.

    A state without pairs keeps its value and error. The bounds are those of `backup_errors` in
    `objectives/horizon.py`, and `carried` is space for the error that each state passes on.
    """
    for state in range(len(values) - 1, -1, -1):
        pairs = range(rows.pair_offsets[state], rows.pair_offsets[state + 1])
        if len(pairs) > 0:
            best_q = -np.inf
            for pair in pairs:
                next_value = expected_value(rows, np.uint32(pair), values)
                q[pair] = rows.reward[pair] + rows.gamma * next_value
                best_q = max(best_q, q[pair])
            error = 0.0
            for pair in pairs:
                next_error = expected_value(rows, np.uint32(pair), carried)
                q_error = q_value_error(rows.reward_size[pair], next_error, rate)
                error = max(error, q_error - (best_q - q[pair]))
            values[state] = best_q
            errors[state] = error
        carried[state] = carried_error(values[state], errors[state], rows.gamma, rate, gamma_gap)
