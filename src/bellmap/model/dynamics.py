"""What can follow each (state, action) pair: p(s', r | s, a), as flat arrays.

The layout is that of a compressed sparse row matrix, with a row for each pair and an entry for
each outcome.
"""

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, owners
from bellmap.model.payments import Payments
from bellmap.model.weights import Weights

# This is a round figure. An array of so many floats takes 480 kB, so arithmetic on a chunk stays in
# the cache and needs no large scratch arrays. Far smaller chunks would spend their time in Python.
_OUTCOMES_PER_CHUNK = 60_000


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics:
    """The outcomes of every pair.

    Every probability is positive, and an outcome that enters a terminal state is terminated.

    The arrays are those that the Bellman backup reads:

        Q[pair] = expected_reward[pair] + gamma * sum(continuing[o] * V[next_state[o]])

    where the sum is over the pair's outcomes o. So solvers need neither `probability` nor
    `reward`, and those two are written out only when something asks for them.
    """

    offsets: Ints
    """The outcomes of pair `k` are `offsets[k]:offsets[k + 1]` of the arrays per outcome."""
    next_state: Ints
    """Per outcome: the position of the state that it leads to."""
    terminated: Flags
    """Per outcome: whether it ends the episode."""
    continuing: Floats
    """Per outcome: its probability, or 0 if it is terminated."""
    terminated_probability: Floats
    """Per terminated outcome: its probability."""
    payments: Payments
    """The rewards, in the form that the source gave them."""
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
        if len(self.terminated_probability) == 0:
            return self.continuing
        probability = self.continuing.copy()
        probability[self.terminated] = self.terminated_probability
        return freeze(probability)

    @cached_property
    def reward(self) -> Floats:
        """Per outcome: its reward."""
        return freeze(self.payments.per_outcome(self.offsets, self.next_state))

    @property
    def weights(self) -> Weights:
        """The weight of each named reward in what is optimised."""
        return self.payments.weights

    @property
    def typical_payments(self) -> Payments:
        """The rewards that decide what names and signs mean, which here are all of them."""
        return self.payments

    def probability_at(self, outcomes: Ints) -> Floats:
        """Return `probability[outcomes]`, without writing out the others."""
        probability = self.continuing[outcomes]
        is_terminated = self.terminated[outcomes]
        rank_among_terminated = np.searchsorted(self._ending_outcomes, outcomes[is_terminated])
        probability[is_terminated] = self.terminated_probability[rank_among_terminated]
        return probability

    @cached_property
    def expected_parts(self) -> dict[str, Floats]:
        """For each named reward, per pair: the sum of probability x that reward."""
        return {
            name: self._summarize(Payments(amounts, self.payments.per)).expected
            for name, amounts in self.payments.parts.items()
        }

    def with_payments(self, payments: Payments) -> "Dynamics":
        """Return the same outcomes with other rewards."""
        rewards = self._summarize(payments)
        return dataclasses.replace(
            self,
            payments=payments,
            expected_reward=rewards.expected,
            reward_size=rewards.expected_size,
            largest_reward=rewards.largest,
        )

    def cut(self, pairs: slice) -> "Dynamics":
        """Return the outcomes of some consecutive pairs, as views of these arrays."""
        offsets = self.offsets[pairs.start : pairs.stop + 1]
        outcomes = slice(offsets[0], offsets[-1])
        ending_outcomes = slice(*np.searchsorted(self._ending_outcomes, offsets[[0, -1]]))
        part = {"pair": pairs, "outcome": outcomes, "arrival": slice(None)}[self.payments.per]
        return Dynamics(
            offsets=freeze(offsets - offsets[0]),
            next_state=self.next_state[outcomes],
            terminated=self.terminated[outcomes],
            continuing=self.continuing[outcomes],
            terminated_probability=self.terminated_probability[ending_outcomes],
            payments=self.payments.changed(lambda amounts: amounts[part]),
            ending=self.ending[pairs],
            expected_reward=self.expected_reward[pairs],
            reward_size=self.reward_size[pairs],
            largest_reward=self.largest_reward,
        )

    @cached_property
    def _ending_outcomes(self) -> Ints:
        return np.flatnonzero(self.terminated).astype(np.int32)

    def per_pair(self, per_outcome: Floats) -> Floats:
        """Sum a quantity over each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def outcome_pair(self) -> Ints:
        """Return the pair of each outcome."""
        return owners(self.offsets)

    def _summarize(self, payments: Payments) -> "RewardSummary":
        return summarize_rewards(payments, self.offsets, self.next_state, self.probability)


class PairChunk(NamedTuple):
    """Some consecutive pairs, with all their outcomes."""

    pairs: slice
    outcomes: slice
    offsets: Ints
    """The part of the model's offsets that covers these pairs. It is one longer than they are."""
    starts: Ints
    """Per pair: where its outcomes start, counted from the chunk's first outcome."""


def chunks(offsets: Ints) -> Iterator[PairChunk]:
    """Divide all pairs into chunks of about `_OUTCOMES_PER_CHUNK` outcomes, splitting no pair."""
    n_pairs = len(offsets) - 1
    ideal_first_outcomes = np.arange(0, offsets[-1], _OUTCOMES_PER_CHUNK, dtype=np.int32)
    first_pairs = np.searchsorted(offsets, ideal_first_outcomes)
    boundaries = np.unique(np.append(first_pairs, n_pairs))
    for first, stop in itertools.pairwise(boundaries.tolist()):
        yield PairChunk(
            pairs=slice(first, stop),
            outcomes=slice(offsets[first], offsets[stop]),
            offsets=offsets[first : stop + 1],
            starts=offsets[first:stop] - offsets[first],
        )


class RewardSummary(NamedTuple):
    """All that solvers need to know of the rewards."""

    expected: Floats
    """Per pair: the sum of probability x reward."""
    expected_size: Floats
    """Per pair: the sum of probability x |reward|."""
    largest: float
    """The largest absolute reward of any outcome."""


def summarize_rewards(
    payments: Payments, offsets: Ints, next_state: Ints, probability: Floats
) -> RewardSummary:
    """Compute each pair's expected reward, and make the payments' amounts read-only.

    This is r(s, a) = sum over s' and r of p(s', r | s, a) r (Sutton and Barto, section 3.1).
    """
    amounts = freeze(payments.amounts)
    if payments.per == "pair":
        size = np.abs(amounts)
        return RewardSummary(amounts, freeze(size), float(size.max()))

    n_pairs = len(offsets) - 1
    expected = np.empty(n_pairs)
    expected_size = np.empty(n_pairs)
    largest = 0.0
    for chunk in chunks(offsets):
        reward = payments.per_outcome(chunk.offsets, next_state)
        largest = float(max(largest, reward.max(), -reward.min()))
        terms = probability[chunk.outcomes] * reward
        expected[chunk.pairs] = np.add.reduceat(terms, chunk.starts)
        np.abs(terms, out=terms)
        expected_size[chunk.pairs] = np.add.reduceat(terms, chunk.starts)
    return RewardSummary(freeze(expected), freeze(expected_size), largest)
