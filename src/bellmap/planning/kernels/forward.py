"""Moving a distribution over the states forward through the stages of a finite horizon."""

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.rows import PairRows


@kernel
def follow_stages(
    rows: PairRows, chosen: Ints, weights: Floats, discount: float, mass: Floats, plays: Floats
) -> None:
    """Fill in a policy's distribution over the states at each stage, from the first one.

        mass[t + 1, s'] = discount x the sum over s and a of mass[t, s] pi_t(a | s) P(s' | s, a)

    Args:
        rows: The problem.
        chosen: Stages x states: the pair that the policy plays, or -1. It may be empty.
        weights: If `chosen` is empty, the chance of playing each pair, at every stage alike.
        discount: The factor by which each stage counts less than the one before.
        mass: (Stages + 1) x states. The first row is the start, and the others must be zeros.
        plays: Per pair: a total, to which the mass that plays the pair at any stage is added.
    """
    n_states = mass.shape[1]
    for stage in range(len(mass) - 1):
        next_mass = mass[stage + 1]
        for state in range(n_states):
            state_mass = mass[stage, state]
            if state_mass == 0:
                continue
            if len(chosen) == 0:
                for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
                    _play(rows, np.uint32(pair), state_mass * weights[pair], next_mass, plays)
            elif chosen[stage, state] >= 0:
                _play(rows, np.uint32(chosen[stage, state]), state_mass, next_mass, plays)
        if discount < 1:
            for state in range(n_states):
                next_mass[state] *= discount


@inlined
def _play(rows: PairRows, pair: Index, pair_mass: float, next_mass: Floats, plays: Floats) -> None:
    """Count `pair_mass` as playing `pair`, and share it out among the pair's next states."""
    if pair_mass > 0:
        plays[pair] += pair_mass
        for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
            next_mass[rows.next_state[entry]] += pair_mass * rows.probability[entry]
