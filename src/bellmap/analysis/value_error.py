"""How far learned Q-values are from Q*, in a model with stages or with time.

`diagnosis` measures that in an ordinary model, and goes on to look for a cause. It tests the values
against the usual updates, which know nothing of stages or time, so here it could only mislead.
"""

import math

import numpy as np

from bellmap._util.arrays import Flags
from bellmap.analysis.diagnosis.estimates import is_usable, root_mean_square
from bellmap.results.value_table import ValueTable


def value_error_of(believed: ValueTable, optimal: ValueTable, reachable: Flags) -> float | None:
    """Return the root mean square of Q - Q* over the learned entries, if there are any.

    An entry was learned if a run tried it, or in any other table, if it is not 0. All stages count
    if both tables have their Q-values, and otherwise only the first. `reachable` flags the states
    in which an episode can act.
    """
    space = optimal.space
    q = believed.objective.sign * believed.pair_values
    true_q = optimal.pair_values
    is_learned = (q != 0) & believed.visited[believed.space.pair_state]
    stages = believed.stages
    true_stages = optimal.stages
    if stages is not None and true_stages is not None:
        assert true_stages.pair_values is not None
        if stages.pair_values is not None and len(stages.chosen) == len(true_stages.chosen):
            q = believed.objective.sign * stages.pair_values
            true_q = true_stages.pair_values
            is_learned = q != 0 if stages.visits is None else stages.visits > 0
    if ((q > 0) & ~is_usable(q)).any():
        return math.inf

    believed_pairs = space.pairs_in(believed.space)
    q = q[..., believed_pairs]
    is_compared = is_learned[..., believed_pairs] & (believed_pairs >= 0)
    is_compared &= is_usable(q) & np.isfinite(true_q) & reachable[space.pair_state]
    if not is_compared.any():
        return None
    errors = q[is_compared] - optimal.objective.sign * true_q[is_compared]
    if optimal.objective.average:
        # Q is then fixed only up to a constant, so the nearest is taken.
        errors -= errors.mean()
    return root_mean_square(errors)
