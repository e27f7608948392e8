"""The Markov chain that a table's policy makes of its model."""

from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, require_count
from bellmap.results.value_table import ValueTable


def transition_matrix(table: ValueTable, stage: int) -> Any:
    """Return P(s, s') = the sum over a of pi(a | s) P(s' | s, a)."""
    from scipy.sparse import csr_array, diags_array

    if table.model is None:
        raise BellmapError("a saved result does not hold its model; explain(model, result) does")
    space, dynamics, n = table.space, table.model.dynamics, len(table.V)
    require_count("stage", stage, 0, (table.objective.horizon or 1) - 1)
    weights = table.weights_at(stage)
    played = np.flatnonzero(weights)
    policy = csr_array((weights[played], (space.pair_state[played], played)), (n, space.n_pairs))
    chances = dynamics.probability * (~dynamics.terminated | space.terminal[dynamics.next_state])
    outcomes = csr_array((chances, dynamics.next_state, dynamics.offsets), (space.n_pairs, n))
    return csr_array(policy @ outcomes + diags_array(space.terminal.astype(np.float64)))
