"""What can follow each (state, action) pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, owners
from bellmap.model.outcomes import Payments


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics:
    """The outcomes of pair `k` are `offsets[k]:offsets[k + 1]` of the arrays per outcome.

    Every probability is positive, and an outcome that enters a terminal state is terminated.
    Solvers need neither `probability` nor `reward`, so those are written out only when asked for.
    """

    offsets: Ints
    next_state: Ints
    terminated: Flags
    continuing: Floats
    """Per outcome: its probability, or 0 if it is terminated."""
    last_chances: Floats
    """Per terminated outcome: its probability."""
    payments: Payments
    ending: Floats
    """Per pair: the probability that the episode ends."""
    expected_reward: Floats
    """Per pair: the sum of probability x reward."""
    reward_size: Floats
    """Per pair: the sum of probability x |reward|, which scales the rounding of the former."""
    largest_reward: float
    """The largest absolute reward of any outcome."""

    @cached_property
    def probability(self) -> Floats:
        """Per outcome: its probability."""
        if not len(self.last_chances):
            return self.continuing
        probability = self.continuing.copy()
        probability[self.terminated] = self.last_chances
        return frozen(probability)

    @cached_property
    def reward(self) -> Floats:
        """Per outcome: its reward."""
        return frozen(self.payments.per_outcome(self.offsets, self.next_state))

    def probability_at(self, outcomes: Ints) -> Floats:
        """Return `probability[outcomes]`, without writing out the others."""
        found, ends = self.continuing[outcomes], self.terminated[outcomes]
        found[ends] = self.last_chances[
            np.searchsorted(np.flatnonzero(self.terminated), outcomes[ends])
        ]
        return found

    def per_pair(self, per_outcome: Floats) -> Floats:
        """Sum a quantity over each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def outcome_pair(self) -> Ints:
        """Return the pair of each outcome."""
        return owners(self.offsets)
