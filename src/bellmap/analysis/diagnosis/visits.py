"""Whether the entries that a learner updated most have shifted towards a suspect's targets.

Once learning has settled, its errors cancel over its updates:

    E[sum over s, a of d(s, a) x (Q(s, a) - target(s, a))] = 0

where d is the share of the updates that a pair gets (Sutton and Barto, section 9.4). That holds for
any step size. The entries that lag, or that stayed low after bad luck, are those with a small d.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.diagnosis.estimates import Estimates

# A table does not tell how its learner played, so a tutorial's usual settings stand in.
_EPSILON = 0.1
_EPISODE_STEPS = 100


def expected_visits(estimates: Estimates) -> Floats:
    """Return how often an episode plays each pair, if it is epsilon-greedy in the table."""
    from scipy import sparse

    mdp = estimates.truth.mdp
    space = mdp.space
    dynamics = mdp.dynamics
    is_greedy = estimates.q == estimates.best_values[space.pair_state]
    n_greedy = np.bincount(space.pair_state, is_greedy)[space.pair_state]
    n_actions = np.diff(space.pair_offsets)[space.pair_state]
    policy = (1 - _EPSILON) * is_greedy / n_greedy + _EPSILON / n_actions

    arrivals = sparse.csc_array(
        (dynamics.continuing.copy(), dynamics.next_state.copy(), dynamics.offsets.copy()),
        shape=(mdp.n_states, space.n_pairs),
    )
    visits = np.zeros(space.n_pairs)
    chances = mdp.start
    for _ in range(_EPISODE_STEPS):
        played = policy * chances[space.pair_state]
        visits += played
        chances = arrivals @ played
    return visits


def standard_shift(residuals: Floats, effects: Floats, visits: Floats) -> float:
    """Return the weighted mean of the residuals in the direction of `effects`, in standard errors.

    Args:
        residuals: For each entry, Q less its sound target, in standard deviations of a target.
        effects: For each entry, how far a mistake would move that target, in the same units.
        visits: For each entry, how often it is played.
    """
    weights = visits * np.abs(effects)
    if not weights.sum() > 0:
        return 0.0
    weights = weights / weights.sum()
    shifts = residuals * np.sign(effects)
    variance = float(weights @ shifts**2) * float(weights @ weights)
    return float(weights @ shifts) / math.sqrt(variance) if variance > 0 else 0.0
