"""What can follow each (state, action) pair."""

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, owners
from bellmap.model.outcomes import Payments

# Arithmetic on this many outcomes at a time stays in the cache, and needs no large scratch arrays.
_CHUNK = 60_000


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

    @cached_property
    def expected_parts(self) -> dict[str, Floats]:
        """For each named reward, per pair: the sum of probability x that reward."""
        arrays = self.offsets, self.next_state, self.probability
        return {
            name: expectations(Payments(part, self.payments.per), *arrays)[0]
            for name, part in self.payments.parts.items()
        }

    def with_payments(self, payments: Payments) -> "Dynamics":
        """Return the same outcomes with other rewards."""
        expected, size, largest = expectations(
            payments, self.offsets, self.next_state, self.probability
        )
        return dataclasses.replace(
            self,
            payments=payments,
            expected_reward=expected,
            reward_size=size,
            largest_reward=largest,
        )

    def per_pair(self, per_outcome: Floats) -> Floats:
        """Sum a quantity over each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def outcome_pair(self) -> Ints:
        """Return the pair of each outcome."""
        return owners(self.offsets)


def chunks(offsets: Ints) -> Iterator[tuple[slice, slice, Ints]]:
    """Yield ranges of pairs, of their outcomes, and where each pair starts within the latter."""
    marks = np.arange(0, offsets[-1], _CHUNK, dtype=np.int32)
    cuts = np.unique(np.append(np.searchsorted(offsets, marks), len(offsets) - 1))
    for first, stop in itertools.pairwise(cuts.tolist()):
        yield (
            slice(first, stop),
            slice(offsets[first], offsets[stop]),
            offsets[first:stop] - offsets[first],
        )


def expectations(
    payments: Payments, offsets: Ints, next_state: Ints, probability: Floats
) -> tuple[Floats, Floats, float]:
    """Return `expected_reward`, `reward_size` and `largest_reward`."""
    if payments.per == "pair":
        size = np.abs(payments.amounts)
        return frozen(payments.amounts), frozen(size), float(size.max())
    expected, size, largest = np.empty(len(offsets) - 1), np.empty(len(offsets) - 1), 0.0
    frozen(payments.amounts)
    for pairs, outcomes, starts in chunks(offsets):
        reward = payments.per_outcome(offsets[pairs.start : pairs.stop + 1], next_state)
        largest = float(max(largest, reward.max(), -reward.min()))
        paid = probability[outcomes] * reward
        expected[pairs] = np.add.reduceat(paid, starts)
        size[pairs] = np.add.reduceat(np.abs(paid, out=paid), starts)
    return frozen(expected), frozen(size), largest
