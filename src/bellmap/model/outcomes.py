"""The two forms in which a source hands its outcomes to the builder."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.weights import Reward, Weights, weights_of

Per = Literal["outcome", "pair", "arrival"]


@dataclass(frozen=True, eq=False)
class Payments:
    """Rewards, with one amount for each outcome, each pair, or each state that is arrived in."""

    amounts: Floats
    per: Per = "outcome"
    parts: Mapping[str, Floats] = field(default_factory=dict)
    """If the model has named rewards: each of them, shaped like `amounts`."""
    weights: Weights = field(default_factory=dict)
    """What each part counts for in `amounts`."""

    @classmethod
    @np.errstate(invalid="ignore", over="ignore")
    def of(
        cls, parts: Mapping[str, Floats], reward: Reward | None, per: Per = "outcome"
    ) -> "Payments":
        """Return the sum of the parts that `reward` asks for; by default the one called so."""
        if reward is None and len(parts) > 1 and "reward" not in parts:
            first, second, *_ = parts
            raise ModelError(
                f"there are several rewards, {', '.join(parts)}; say what to optimise, "
                f'as with reward="{first} - {second}"'
            )
        usual = {"reward" if "reward" in parts else next(iter(parts), ""): 1}
        used = weights_of(usual if reward is None else reward, parts)
        weights = used | {name: 0.0 for name in parts if name not in used}
        amounts = np.zeros(len(next(iter(parts.values()))))
        for name, weight in weights.items():
            # A part that counts for nothing still spoils the sum if it is not finite.
            amounts += weight * parts[name]
        return cls(amounts, per, parts, weights)

    def changed(self, change: Callable[[Floats], Floats]) -> "Payments":
        """Return the payments with the same change made to the sum and to every part."""
        parts = {name: change(part) for name, part in self.parts.items()}
        return Payments(change(self.amounts), self.per, parts, self.weights)

    def size(self) -> "Payments":
        """Return amounts that are 0 only where nothing is paid, under any name."""
        return Payments(
            np.asarray(sum(map(np.abs, [self.amounts, *self.parts.values()]))), self.per
        )

    def per_outcome(self, offsets: Ints, next_state: Ints, first: int = 0) -> Floats:
        """Return the reward of each outcome of the pairs from `first` on that `offsets` covers."""
        outcomes = slice(offsets[0], offsets[-1])
        if self.per == "pair":
            return np.repeat(self.amounts[first : first + len(offsets) - 1], np.diff(offsets))
        return (
            self.amounts[outcomes]
            if self.per == "outcome"
            else self.amounts.take(next_state[outcomes])
        )


@dataclass(frozen=True)
class Pairs:
    """Outcomes by (state, action) pair: those of pair `k` are `offsets[k]:offsets[k + 1]`.

    Every pair has at least one. The builder keeps and changes the arrays: pass copies.
    """

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    offsets: Ints
    next_state: Ints
    probability: Floats
    payments: Payments
    terminated: Flags
    line: Ints | None = None
    place: Callable[[int], str] = str
    """Says where an outcome's `line` is in the user's file, for messages."""

    @property
    def reward(self) -> Floats:
        """Per outcome: its reward."""
        return self.payments.per_outcome(self.offsets, self.next_state)

    def select(self, pairs: Ints) -> "Pairs":
        """Return the given pairs, in that order."""
        first, stop, paid = self.offsets[pairs], self.offsets[pairs + 1], self.payments
        paid = paid.changed(lambda each: each[pairs]) if paid.per == "pair" else paid
        picked = dataclasses.replace(
            self, state=self.state[pairs], action=self.action[pairs], payments=paid
        )
        return picked.with_outcomes(ranges(first, stop), offsets_of(stop - first))

    def with_outcomes(self, kept: Ints, offsets: Ints) -> "Pairs":
        """Return the same pairs with only the outcomes `kept`, which `offsets` divides up."""
        paid = self.payments
        return dataclasses.replace(
            self,
            offsets=offsets,
            next_state=self.next_state.take(kept),
            probability=self.probability.take(kept),
            payments=paid.changed(lambda each: each.take(kept)) if paid.per == "outcome" else paid,
            terminated=self.terminated.take(kept),
            line=None if self.line is None else self.line.take(kept),
        )


@dataclass(frozen=True)
class Transitions:
    """Outcomes in any order, as equally long arrays. The builder keeps them: pass copies."""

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
    """Says where an outcome's `line` is in the user's file, for messages."""

    def select(self, which: Ints | Flags) -> "Transitions":
        """Return the outcomes that `which` picks."""
        columns: dict[str, Any] = {
            name: data[which] for name, data in vars(self).items() if isinstance(data, np.ndarray)
        }
        payments = self.payments.changed(lambda each: each[which])
        return dataclasses.replace(self, payments=payments, **columns)

    def grouped(self) -> Pairs:
        """Sort by state and action."""
        rows, pair = self, self.state * np.int64(len(self.actions)) + self.action
        if (pair[1:] < pair[:-1]).any():
            order = np.argsort(pair, kind="stable")
            rows, pair = self.select(order), pair[order]
        first = np.flatnonzero(np.diff(pair, prepend=-1))
        offsets = np.append(first, len(pair)).astype(np.int32)
        outcomes = rows.next_state, rows.probability, rows.payments, rows.terminated
        return Pairs(
            rows.states,
            rows.actions,
            rows.state[first],
            rows.action[first],
            offsets,
            *outcomes,
            rows.line,
            rows.place,
        )


def concatenated(parts: Sequence[Transitions]) -> Transitions:
    """Return the outcomes of all `parts`, which have the same labels and named rewards."""
    if len(parts) == 1:
        return parts[0]
    first, paid = parts[0], [each.payments for each in parts]
    names = [name for name, data in vars(first).items() if isinstance(data, np.ndarray)]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in parts]) for name in names
    }
    named = {name: np.concatenate([each.parts[name] for each in paid]) for name in paid[0].parts}
    amounts = np.concatenate([each.amounts for each in paid])
    payments = Payments(amounts, parts=named, weights=paid[0].weights)
    return dataclasses.replace(first, payments=payments, **arrays)
