"""What can follow each (state, action) pair."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics:
    """The outcomes of pair `k` are `offsets[k]:offsets[k + 1]` of the next four arrays.

    Every probability is positive, and an outcome that enters a terminal state is terminated.
    """

    offsets: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Flags
    continuing: Floats
    """Per outcome: its probability, or 0 if it is terminated."""
    ending: Floats
    """Per pair: the probability that the episode ends."""
    expected_reward: Floats
    """Per pair: the sum of probability x reward."""
    reward_size: Floats
    """Per pair: the sum of probability x |reward|, which scales the rounding of the former."""
    largest_reward: float
    """The largest absolute reward of any outcome."""

    def per_pair(self, per_outcome: Floats) -> Floats:
        """Sum a quantity over each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def outcome_pair(self) -> Ints:
        """Return the pair of each outcome."""
        return owners(self.offsets)
