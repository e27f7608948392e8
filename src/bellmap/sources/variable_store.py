"""Holds the arrays of the model that `from_variables` makes, and fills them chunk by chunk."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Per
from bellmap.model.weights import Reward
from bellmap.sources.named_rewards import RewardName, payments_of
from bellmap.sources.variable_step import StepOutcomes, broadcast_result


class OutcomeStore:
    """The outcomes of all pairs, without those whose probability is 0.

    The arrays have room for pairs x events from the start, so nothing is ever copied to grow them.
    What stays unused costs nothing, since pages that are never written take no memory. Rewards are
    kept per pair until one turns out to depend on the event.
    """

    def __init__(self, n_pairs: int, n_events: int) -> None:
        capacity = n_pairs * n_events
        self._n_stored_pairs = 0
        self._n_stored_outcomes = 0
        self._outcomes_per_pair = np.empty(n_pairs, np.int32)
        self._next_state = np.empty(capacity, np.int32)
        self._probability = np.empty(capacity)
        self._terminated = np.zeros(capacity, bool)
        self._rewards: dict[RewardName, Floats] = {}
        self._rewards_are_per: Per = "pair"

    @property
    def filled_share(self) -> float:
        """The share of the pairs that have been added."""
        return self._n_stored_pairs / len(self._outcomes_per_pair)

    def add(self, chunk: StepOutcomes) -> None:
        """Append the outcomes of the next pairs."""
        shape = chunk.probability.shape
        n_pairs, n_events = shape
        is_kept = _outcomes_to_keep(chunk.probability)
        pairs = slice(self._n_stored_pairs, self._n_stored_pairs + n_pairs)
        self._outcomes_per_pair[pairs] = n_events if is_kept is None else is_kept.sum(axis=1)
        n_outcomes = int(self._outcomes_per_pair[pairs].sum())
        outcomes = slice(self._n_stored_outcomes, self._n_stored_outcomes + n_outcomes)

        def write(target: Any, values: Any) -> None:
            """Write the chunk's kept values into an array that has an item for each outcome."""
            values = broadcast_result("step", values, shape)
            if is_kept is None:
                target[outcomes].reshape(shape)[:] = values
            else:
                target[outcomes] = values[is_kept]

        write(self._next_state, chunk.next_state)
        write(self._probability, chunk.probability)
        if chunk.terminated is not None:
            write(self._terminated, chunk.terminated)

        if self._rewards_are_per == "pair" and any(map(_depends_on_event, chunk.rewards.values())):
            self._spread_rewards_over_outcomes()
        for name, amounts in chunk.rewards.items():
            stored_amounts = self._reward_array(name)
            if self._rewards_are_per == "pair":
                column = broadcast_result("step", amounts, (n_pairs, 1))
                stored_amounts[pairs] = column[:, 0]
            else:
                write(stored_amounts, amounts)

        self._n_stored_pairs = pairs.stop
        self._n_stored_outcomes = outcomes.stop

    def _reward_array(self, name: RewardName) -> Floats:
        """Return the array of a named reward. One that is new is 0 for all that went before."""
        if name not in self._rewards:
            if self._rewards_are_per == "pair":
                self._rewards[name] = np.zeros(len(self._outcomes_per_pair))
            else:
                self._rewards[name] = np.zeros(len(self._next_state))
        return self._rewards[name]

    def _spread_rewards_over_outcomes(self) -> None:
        """Change from a reward for each pair to a reward for each outcome."""
        stored_pairs = slice(self._n_stored_pairs)
        stored_outcomes = slice(self._n_stored_outcomes)
        repeats = self._outcomes_per_pair[stored_pairs]
        for name, per_pair in self._rewards.items():
            per_outcome = np.zeros(len(self._next_state))
            per_outcome[stored_outcomes] = np.repeat(per_pair[stored_pairs], repeats)
            self._rewards[name] = per_outcome
        self._rewards_are_per = "outcome"

    def pairs(
        self, states: Labels, actions: Labels, state: Ints, action: Ints, reward: Reward | None
    ) -> Pairs:
        """Return the builder's input, once every pair has been added.

        `state` and `action` give each pair's positions among the labels, and `reward` is the sum
        of named rewards to optimise.
        """
        used = slice(self._n_stored_outcomes)
        # This leaves rewards per pair whole, since every pair has at least one outcome.
        rewards = {name: amounts[used] for name, amounts in self._rewards.items()}
        payments = payments_of(rewards, reward, self._rewards_are_per)
        return Pairs(
            states=states,
            actions=actions,
            state=state,
            action=action,
            offsets=offsets_of(self._outcomes_per_pair),
            next_state=self._next_state[used],
            probability=self._probability[used],
            payments=payments,
            terminated=self._terminated[used],
        )


def _outcomes_to_keep(probability: Floats) -> Flags | None:
    """Flag the possible outcomes in an array of pairs x events, or return None if all are."""
    if probability.all():
        return None
    is_kept: Flags = probability != 0
    # A pair without any possible outcome keeps its first, for the builder to refuse.
    is_kept[:, 0] |= ~is_kept.any(axis=1)
    return is_kept


def _depends_on_event(amounts: Floats) -> bool:
    """Whether an array that broadcasts to pairs x events has more than one column."""
    return amounts.ndim > 0 and amounts.shape[-1] != 1
