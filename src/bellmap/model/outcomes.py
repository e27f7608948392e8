"""The two forms in which a source hands its outcomes to the builder, and their rewards.

`Transitions` has one row for each outcome, in any order, as a table does. `Pairs` has the outcomes
grouped by (state, action) pair, as a sparse matrix does, which spares the builder a sort.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.weights import Reward, Weights, weights_of

# What one amount belongs to: an outcome, a pair, or the state that an outcome arrives in.
Per = Literal["outcome", "pair", "arrival"]


@dataclass(frozen=True, eq=False)
class Payments:
    """A model's rewards or costs, in the most compact form that its source has."""

    amounts: Floats
    """What is optimised. With named rewards, it is their weighted sum."""
    per: Per = "outcome"
    """Whether there is an amount for each outcome, each pair, or each state that is arrived in."""
    parts: Mapping[str, Floats] = field(default_factory=dict)
    """If the model has named rewards: each of them, shaped like `amounts`."""
    weights: Weights = field(default_factory=dict)
    """The weight of each part in `amounts`. A part that is only totalled has the weight 0."""

    @classmethod
    @np.errstate(invalid="ignore", over="ignore")
    def of(
        cls, parts: Mapping[str, Floats], reward: Reward | None, per: Per = "outcome"
    ) -> "Payments":
        """Add up named rewards with the weights that `reward` asks for.

        If `reward` is None, the only part is optimised, or else the one that is called "reward".
        """
        if reward is None:
            reward = {_default_reward_name(parts): 1}
        weights = weights_of(reward, parts)
        for name in parts:
            weights.setdefault(name, 0.0)

        first_part = next(iter(parts.values()))
        amounts = np.zeros(len(first_part))
        for name, weight in weights.items():
            # A part with the weight 0 is added too. If it is not finite, the sum then shows that.
            amounts += weight * parts[name]
        return cls(amounts, per, parts, weights)

    def changed(self, change: Callable[[Floats], Floats]) -> "Payments":
        """Return the payments with the same change made to the sum and to every part."""
        parts = {name: change(part) for name, part in self.parts.items()}
        return Payments(change(self.amounts), self.per, parts, self.weights)

    def magnitudes(self) -> "Payments":
        """Return amounts that are 0 only where nothing is paid, under any name."""
        total = np.abs(self.amounts)
        for part in self.parts.values():
            total = total + np.abs(part)
        return Payments(total, self.per)

    def per_outcome(self, offsets: Ints, next_state: Ints) -> Floats:
        """Return the reward of each outcome from `offsets[0]` up to `offsets[-1]`.

        Args:
            offsets: Where the outcomes of some consecutive pairs start, and where the last end.
                If the amounts are per pair, these must be all the pairs.
            next_state: The next state of every outcome of the model.
        """
        if self.per == "pair":
            return np.repeat(self.amounts, np.diff(offsets))
        outcomes = slice(offsets[0], offsets[-1])
        if self.per == "arrival":
            return self.amounts.take(next_state[outcomes])
        return self.amounts[outcomes]


def _default_reward_name(parts: Mapping[str, Floats]) -> str:
    """Return the named reward to optimise when the user has chosen none."""
    if "reward" in parts:
        return "reward"
    names = list(parts)
    if len(names) > 1:
        raise ModelError(
            f"there are several rewards, {', '.join(names)}; say what to optimise, "
            f'as with reward="{names[0]} - {names[1]}"'
        )
    return names[0] if names else ""


@dataclass(frozen=True)
class Pairs:
    """Outcomes that are grouped by (state, action) pair. Every pair has at least one.

    The builder keeps and changes the arrays, so pass copies.
    """

    states: Labels
    actions: Labels
    state: Ints
    """Per pair: the position of its state in `states`."""
    action: Ints
    """Per pair: the position of its action in `actions`."""
    offsets: Ints
    """The outcomes of pair `k` are `offsets[k]:offsets[k + 1]` of the arrays per outcome."""
    next_state: Ints
    """Per outcome: the position of the state that it leads to."""
    probability: Floats
    """Per outcome: its probability."""
    payments: Payments
    terminated: Flags
    """Per outcome: whether it ends the episode."""
    line: Ints | None = None
    """Per outcome: the number of its line in the user's file, if there is a file."""
    place: Callable[[int], str] = str
    """Says where a `line` is in the user's file, for messages."""

    @property
    def reward(self) -> Floats:
        """Per outcome: its reward."""
        return self.payments.per_outcome(self.offsets, self.next_state)

    def select(self, pairs: Ints) -> "Pairs":
        """Return the pairs at some positions, in that order, with all their outcomes."""
        first = self.offsets[pairs]
        stop = self.offsets[pairs + 1]
        return self._with_pairs(pairs).with_outcomes(ranges(first, stop), offsets_of(stop - first))

    def where(self, is_kept: Flags) -> "Pairs":
        """Return the flagged pairs. Unlike `select`, this lists no position for each outcome."""
        sizes = np.diff(self.offsets)
        is_kept_outcome = np.repeat(is_kept, sizes)
        return self._with_pairs(is_kept).with_outcomes(is_kept_outcome, offsets_of(sizes[is_kept]))

    def _with_pairs(self, pairs: Ints | Flags) -> "Pairs":
        """Pick from the arrays per pair alone. The caller must pick the outcomes next."""
        payments = self.payments
        if payments.per == "pair":
            payments = payments.changed(lambda amounts: amounts[pairs])
        return dataclasses.replace(
            self, state=self.state[pairs], action=self.action[pairs], payments=payments
        )

    def with_outcomes(self, outcomes: Ints | Flags, offsets: Ints) -> "Pairs":
        """Return the same pairs with only some outcomes, which `offsets` divides among them.

        The outcomes are picked by their positions, or by a flag for each.
        """
        payments = self.payments
        if payments.per == "outcome":
            payments = payments.changed(lambda amounts: amounts[outcomes])
        terminated = np.zeros(offsets[-1], bool)
        if self.terminated.any():
            terminated = self.terminated[outcomes]
        return dataclasses.replace(
            self,
            offsets=offsets,
            next_state=self.next_state[outcomes],
            probability=self.probability[outcomes],
            payments=payments,
            terminated=terminated,
            line=None if self.line is None else self.line[outcomes],
        )


@dataclass(frozen=True)
class Transitions:
    """Outcomes in any order. Every array, and the payments, have one item for each outcome.

    The fields mean what those of `Pairs` do. The builder keeps the arrays, so pass copies.
    """

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats
    payments: Payments
    terminated: Flags
    line: Ints | None = None
    place: Callable[[int], str] = str

    def select(self, which: Ints | Flags) -> "Transitions":
        """Return the outcomes that `which` picks, by their positions or by a flag for each."""
        arrays: dict[str, Any] = {name: array[which] for name, array in _arrays_of(self).items()}
        payments = self.payments.changed(lambda amounts: amounts[which])
        return dataclasses.replace(self, payments=payments, **arrays)

    def grouped(self) -> Pairs:
        """Group the outcomes by pair, in order of state and action. A pair's keep their order."""
        rows = self
        pair_keys = self.state * np.int64(len(self.actions)) + self.action
        is_unsorted = (pair_keys[1:] < pair_keys[:-1]).any()
        if is_unsorted:
            order = np.argsort(pair_keys, kind="stable")
            rows = self.select(order)
            pair_keys = pair_keys[order]

        first_outcomes = np.flatnonzero(np.diff(pair_keys, prepend=-1))
        offsets = np.append(first_outcomes, len(pair_keys)).astype(np.int32)
        return Pairs(
            states=rows.states,
            actions=rows.actions,
            state=rows.state[first_outcomes],
            action=rows.action[first_outcomes],
            offsets=offsets,
            next_state=rows.next_state,
            probability=rows.probability,
            payments=rows.payments,
            terminated=rows.terminated,
            line=rows.line,
            place=rows.place,
        )


def _arrays_of(rows: Transitions) -> dict[str, Any]:
    """Return the fields that are arrays, by name. `line` is one of them unless it is None."""
    return {name: value for name, value in vars(rows).items() if isinstance(value, np.ndarray)}


def concatenate_transitions(parts: Sequence[Transitions]) -> Transitions:
    """Return the outcomes of all `parts`, which have the same labels and named rewards."""
    first = parts[0]
    if len(parts) == 1:
        return first

    arrays: dict[str, Any] = {}
    for name in _arrays_of(first):
        arrays[name] = np.concatenate([getattr(rows, name) for rows in parts])

    named_rewards = {}
    for name in first.payments.parts:
        named_rewards[name] = np.concatenate([rows.payments.parts[name] for rows in parts])
    amounts = np.concatenate([rows.payments.amounts for rows in parts])
    payments = Payments(amounts, parts=named_rewards, weights=first.payments.weights)
    return dataclasses.replace(first, payments=payments, **arrays)
