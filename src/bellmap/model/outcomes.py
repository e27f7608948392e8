"""The two forms in which a source hands its outcomes to the builder.

`Transitions` has one row for each outcome, in any order, as a table does. `Pairs` has the outcomes
grouped by (state, action) pair, as a sparse matrix does, which spares the builder a sort.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap.model.dynamics import chunks
from bellmap.model.labels import Labels
from bellmap.model.payments import Payments
from bellmap.model.timing import Timing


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
    stage: Ints | None = None
    """If the model varies over a horizon, per pair: its stage. A pair then comes once a stage."""
    timing: Timing | None = None
    """If steps take time, how long each outcome's does."""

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
            self,
            state=self.state[pairs],
            action=self.action[pairs],
            payments=payments,
            stage=None if self.stage is None else self.stage[pairs],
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
            timing=None if self.timing is None else self.timing.select(outcomes),
        )

    def without_impossible(self) -> "Pairs":
        """Return the same pairs without the outcomes whose probability is 0."""
        is_possible = self.probability > 0
        if is_possible.all():
            return self
        sizes = np.empty(len(self.state), np.int32)
        for chunk in chunks(self.offsets):
            # Counting converts the flags to integers, so it goes a chunk at a time.
            counts = np.add.reduceat(is_possible[chunk.outcomes], chunk.starts, dtype=np.int32)
            sizes[chunk.pairs] = counts
        return self.with_outcomes(is_possible, offsets_of(sizes))

    def with_payments(self, payments: Payments) -> "Pairs":
        """Return the same outcomes, with payments that were made from theirs."""
        timing = self.timing
        if timing is not None:
            if timing.reward_rate is not None and not payments.parts:
                # A lone named reward may have lost its name.
                timing = dataclasses.replace(
                    timing, reward_rate=Payments(timing.reward_rate.amounts)
                )
            timing = timing.following(self.payments, payments)
        return dataclasses.replace(self, payments=payments, timing=timing)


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
    stage: Ints | None = None
    timing: Timing | None = None

    def select(self, which: Ints | Flags) -> "Transitions":
        """Return the outcomes that `which` picks, by their positions or by a flag for each."""
        arrays: dict[str, Any] = {name: array[which] for name, array in _arrays_of(self).items()}
        payments = self.payments.changed(lambda amounts: amounts[which])
        timing = None if self.timing is None else self.timing.select(which)
        return dataclasses.replace(self, payments=payments, timing=timing, **arrays)

    def grouped(self) -> Pairs:
        """Group the outcomes by pair, in the order of `sort_keys`. A pair's keep their order."""
        rows = self
        pair_keys = sort_keys(self)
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
            stage=None if rows.stage is None else rows.stage[first_outcomes],
            timing=rows.timing,
        )


def sort_keys(rows: Pairs | Transitions) -> Ints:
    """Return numbers that put the rows in order of stage, then state, and then action."""
    state = rows.state.astype(np.int64)
    if rows.stage is not None:
        state += rows.stage * np.int64(len(rows.states))
    return state * len(rows.actions) + rows.action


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

    timing = first.timing
    if timing is not None:
        assert timing.reward_rate is None
        durations = [rows.timing.duration for rows in parts if rows.timing is not None]
        timing = dataclasses.replace(timing, duration=np.concatenate(durations))
    return dataclasses.replace(first, payments=payments, timing=timing, **arrays)
