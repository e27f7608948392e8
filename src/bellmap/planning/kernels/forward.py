"""Moving a distribution over the states forward through the stages of a finite horizon."""

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import inlined, kernel
from bellmap.planning.kernels.rows import PairRows


@kernel
def follow_stages(
    rows: PairRows, chosen: Ints, weights: Floats, discount: float, mass: Floats, plays: Floats
) -> None:
    """Set mass[t + 1] = discount x mass[t] P(t), and add up how often each pair is played.

    The policy is `chosen`, by stage and state; or if that is empty, `weights` at every stage.
    """
    for stage in range(len(mass) - 1):
        for state in range(mass.shape[1]):
            here = mass[stage, state]
            if here == 0:
                continue
            if len(chosen) == 0:
                for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
                    _play(rows, np.uint32(pair), here * weights[pair], mass[stage + 1], plays)
            elif chosen[stage, state] >= 0:
                _play(rows, np.uint32(chosen[stage, state]), here, mass[stage + 1], plays)
        for state in range(mass.shape[1] * (discount < 1)):
            mass[stage + 1, state] *= discount


@inlined
def _play(rows: PairRows, pair: Index, mass: float, onward: Floats, plays: Floats) -> None:
    if mass > 0:
        plays[pair] += mass
        for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
            onward[rows.next_state[entry]] += mass * rows.probability[entry]
