"""The Markov chain that a table's policy makes of its model."""

from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, require_count
from bellmap.model.mdp import refuse_unlisted
from bellmap.model.plain import model_at_stage, pairs_at_stage
from bellmap.results.value_table import ValueTable


def transition_matrix(table: ValueTable, stage: int) -> Any:
    """Return P(s, s') = the sum over a of pi(a | s) P(s' | s, a), as a SciPy sparse array.

    This is the product of the policy, as a matrix of states x pairs, and the model's transitions,
    as a matrix of pairs x states. Terminal states, which have no pairs, then get a 1 on the
    diagonal.
    """
    from scipy.sparse import csr_array, diags_array

    if table.model is None:
        raise BellmapError("a saved result does not hold its model; explain(model, result) does")
    refuse_unlisted(table.model, "transition_matrix")
    horizon = table.objective.horizon
    last_stage = 0 if horizon is None else horizon - 1
    require_count("stage", stage, 0, last_stage)
    model = model_at_stage(table.model, stage)
    space = model.space
    dynamics = model.stored_dynamics
    staging = table.model.staging
    terminal = space.terminal if staging is None else staging.terminal
    n_states = len(table.V)

    weights = table.weights_at(stage)[pairs_at_stage(table.model, stage)]
    played_pairs = np.flatnonzero(weights)
    policy = csr_array(
        (weights[played_pairs], (space.pair_state[played_pairs], played_pairs)),
        shape=(n_states, space.n_pairs),
    )

    # An episode that ends in a state with actions must not seem to go on from there.
    is_kept = ~dynamics.terminated | terminal[dynamics.next_state]
    probabilities = np.where(is_kept, dynamics.probability, 0.0)
    transitions = csr_array(
        (probabilities, dynamics.next_state, dynamics.offsets), shape=(space.n_pairs, n_states)
    )

    terminal_loops = diags_array(terminal.astype(np.float64))
    return csr_array(policy @ transitions + terminal_loops)
