"""The size of a problem's ordinary rewards, by which tolerances are scaled.

The largest reward would do, were it not that models often forbid an action by a huge penalty. So
rewards that dwarf the others are left out.
"""

import numpy as np

from bellmap._util.arrays import Floats

# Only the order of magnitude matters, so a sample of about this many pairs will do.
_SAMPLE_SIZE = 1000
# A sample with fewer rewards than this, zeros aside, may well have missed the ones that matter.
_MIN_REWARDS_SAMPLED = 100
# The smallest one in this many rewards is ignored, so that a few specks do not set the unit.
_IGNORED_ONE_IN = 10
# A reward that is this many times the next smaller one is taken for a penalty. A lower ratio would
# leave out true prizes, and a higher one would let penalties loosen the tolerances.
_PENALTY_RATIO = 1e5


def ordinary_reward_size(reward_size: Floats) -> float:
    """Return the largest of the pairs' `reward_size` that is no penalty, or 1 if all are 0."""
    n_pairs = len(reward_size)
    # An even stride could meet the same action in every state, so it is made odd.
    stride = max(1, n_pairs // _SAMPLE_SIZE) | 1
    sample = reward_size[::stride]
    sizes = np.sort(sample[sample > 0])
    if len(sizes) < _MIN_REWARDS_SAMPLED and len(sample) < n_pairs:
        largest = reward_size.max()
        sizes = np.append(sizes, largest if largest != 0 else 1.0)
    if len(sizes) == 0:
        return 1.0

    n_ignored = len(sizes) // _IGNORED_ONE_IN
    if sizes[-1] <= _PENALTY_RATIO * sizes[n_ignored]:
        return float(sizes[-1])
    sizes = sizes[n_ignored:]
    before_jumps = np.flatnonzero(sizes[1:] > _PENALTY_RATIO * sizes[:-1])
    if len(before_jumps) == 0:
        return float(sizes[-1])
    return float(sizes[before_jumps[0]])
