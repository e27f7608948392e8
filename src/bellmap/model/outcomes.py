"""The two forms in which a source hands its outcomes to the builder."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap.model.labels import Labels


class Payments(NamedTuple):
    """Rewards, with one amount for each outcome, each pair, or each state that is arrived in."""

    amounts: Floats
    per: Literal["outcome", "pair", "arrival"] = "outcome"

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
    """Where each outcome stands in the user's file, for messages."""
    line_noun: str = "line"

    @property
    def reward(self) -> Floats:
        """Per outcome: its reward."""
        return self.payments.per_outcome(self.offsets, self.next_state)

    def select(self, pairs: Ints) -> "Pairs":
        """Return the given pairs, in that order."""
        first, stop, paid = self.offsets[pairs], self.offsets[pairs + 1], self.payments
        paid = Payments(paid.amounts[pairs], "pair") if paid.per == "pair" else paid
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
            payments=Payments(paid.amounts.take(kept)) if paid.per == "outcome" else paid,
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
    reward: Floats
    terminated: Flags
    line: Ints | None = None
    """Where each outcome stands in the user's file, for messages."""
    line_noun: str = "line"

    def select(self, which: Ints | Flags) -> "Transitions":
        """Return the outcomes that `which` picks."""
        columns: dict[str, Any] = {
            name: data[which] for name, data in vars(self).items() if isinstance(data, np.ndarray)
        }
        return dataclasses.replace(self, **columns)

    def grouped(self) -> Pairs:
        """Sort by state and action."""
        rows, pair = self, self.state * np.int64(len(self.actions)) + self.action
        if (pair[1:] < pair[:-1]).any():
            order = np.argsort(pair, kind="stable")
            rows, pair = self.select(order), pair[order]
        first = np.flatnonzero(np.diff(pair, prepend=-1))
        offsets = np.append(first, len(pair)).astype(np.int32)
        outcomes = rows.next_state, rows.probability, Payments(rows.reward), rows.terminated
        return Pairs(
            rows.states,
            rows.actions,
            rows.state[first],
            rows.action[first],
            offsets,
            *outcomes,
            rows.line,
            rows.line_noun,
        )
