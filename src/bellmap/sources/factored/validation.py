"""Checks every outcome of a box, and turns the functions' results into what a block is made of.

A table also has entries for pairs that are not allowed, and for events whose chance is 0. Those
may hold anything, so a fault counts only if it can happen, and the others are made harmless.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.faults import MAX_SUM_ERROR
from bellmap.model.limits import MAX_REWARD
from bellmap.sources.factored.tables import (
    Box,
    Table,
    along_axis,
    entries_at,
    join_tables,
    long_axes,
    multiply_tables,
    sum_of_product,
)
from bellmap.sources.grid_axis import GridAxis
from bellmap.sources.named_rewards import RewardName
from bellmap.sources.variable_step import StepResults, VectorisedStep, at_stage, outside_error


class RewardLimits(NamedTuple):
    """Limits on one named reward, which always include 0."""

    lowest: float = 0.0
    highest: float = 0.0

    def including(self, other: "RewardLimits") -> "RewardLimits":
        """Return the range that covers both."""
        return RewardLimits(min(self.lowest, other.lowest), max(self.highest, other.highest))


def joined_ranges(
    first: dict[RewardName, RewardLimits], second: dict[RewardName, RewardLimits]
) -> dict[RewardName, RewardLimits]:
    """Return for each named reward the range that covers both of its ranges."""
    ranges = dict(first)
    for name, limits in second.items():
        ranges[name] = limits.including(first.get(name, RewardLimits()))
    return ranges


class OutcomeTables(NamedTuple):
    """The valid outcomes of a box."""

    next_positions: list[Table]
    """For each variable, the position of its next value. Last comes a 1 where the episode ends."""
    chances: list[Table]
    """For each random axis, the chance of each of its values."""
    mean_rewards: dict[RewardName, Table]
    reward_ranges: dict[RewardName, RewardLimits]
    can_end: bool

    def joined(
        self, other: "OutcomeTables", axis: int, lengths: tuple[int, int]
    ) -> "OutcomeTables":
        """Return the outcomes of this box and the next, given their lengths on `axis`."""

        def join(first: Table, second: Table) -> Table:
            return join_tables(first, second, axis, lengths)

        nothing = np.zeros((1,) * self.chances[0].ndim)
        mean_rewards = {}
        for name in self.mean_rewards | other.mean_rewards:
            first_means = self.mean_rewards.get(name, nothing)
            mean_rewards[name] = join(first_means, other.mean_rewards.get(name, nothing))
        return OutcomeTables(
            next_positions=list(map(join, self.next_positions, other.next_positions)),
            chances=list(map(join, self.chances, other.chances)),
            mean_rewards=mean_rewards,
            reward_ranges=joined_ranges(self.reward_ranges, other.reward_ranges),
            can_end=self.can_end or other.can_end,
        )


class BoxValidator:
    """Reads the results of one box.

    Args:
        step: The functions that gave the results.
        box: The states.
        allowed: The table of the pairs that exist.
        results: The tables of the results.
    """

    def __init__(
        self, step: VectorisedStep, box: Box, allowed: Table, results: StepResults
    ) -> None:
        self._step = step
        self._box = box
        self._allowed = allowed
        self._results = results
        self._n_pair_axes = len(box) + 1
        self._event_chances = self._read_event_chances()

    def outcome_tables(self) -> OutcomeTables:
        """Return the box's outcomes, or raise a ModelError that names a faulty one."""
        next_positions = []
        chances = list(self._event_chances)
        for variable, axis in enumerate(self._step.variables.axes):
            values = self._results.next_values[variable]
            if isinstance(axis, GridAxis):
                positions, upper_weight, is_outside = axis.bracket(values)
                rounding_axis = self._n_pair_axes + len(chances)
                is_upper = along_axis([0, 1], rounding_axis, values.ndim)
                positions = np.minimum(positions + is_upper, len(axis.labels) - 1)
                chances.append(np.where(is_upper, upper_weight, 1 - upper_weight))
            else:
                positions, is_outside = axis.positions_of(values)
            if is_outside is not None:
                self._refuse_leaving(variable, is_outside)
            next_positions.append(positions)

        terminated = self._results.terminated
        if terminated is None:
            terminated = np.zeros((1,) * self._allowed.ndim, bool)
        next_positions.append(terminated)

        mean_rewards = {}
        reward_ranges = {}
        for name, amounts in self._results.rewards.items():
            valid_amounts, reward_ranges[name] = self._read_reward(amounts)
            mean_rewards[name] = self._mean_of(valid_amounts)
        can_end = self._find_possible([terminated]) is not None
        return OutcomeTables(next_positions, chances, mean_rewards, reward_ranges, can_end)

    def _read_event_chances(self) -> list[Table]:
        fixed_chances = self._step.events.chances
        if fixed_chances is None:
            return [self._read_probability()]
        return [
            along_axis(chances, self._n_pair_axes + event, self._allowed.ndim)
            for event, chances in enumerate(fixed_chances)
        ]

    @np.errstate(invalid="ignore", over="ignore")
    def _read_probability(self) -> Table:
        """Check the table that `probability` gave, and scale it to sum to 1 over the events."""
        given: Table = self._results.probability
        event_axis = self._n_pair_axes
        shape = list(given.shape)
        shape[event_axis] = self._step.events.count
        probability = np.broadcast_to(given, shape)

        # The comparisons are negated so that a NaN fails them.
        if not probability.min() >= 0:
            outcome = self._find([~(probability >= -PROBABILITY_ROUNDING)])
            if outcome is not None:
                value = entries_at(probability, outcome)
                fault = "a probability that is NaN"
                if value < 0:
                    fault = f"the negative probability {value:g}"
                raise ModelError(f"{self._name(outcome)} have {fault}")
            probability = np.where(probability > 0, probability, 0.0)

        sums = probability.sum(event_axis, keepdims=True)
        is_wrong = ~(np.abs(sums - 1) <= MAX_SUM_ERROR)
        if is_wrong.any():
            outcome = self._find([is_wrong])
            if outcome is not None:
                state = self._step.variables.name_of(self._state_of(outcome))
                action = self._step.actions.labels[outcome[len(self._box)]]
                raise ModelError(
                    f"probabilities of {state} action {in_prose(action)}"
                    f"{at_stage(self._step.stage)} sum to {entries_at(sums, outcome):.8g}, not 1"
                )
            probability = np.where(is_wrong, 0.0, probability)
            sums = np.where(is_wrong, 1.0, sums)
        return probability / sums

    def _refuse_leaving(self, variable: int, is_outside: Table) -> None:
        """Refuse a next value that a variable lacks, unless the episode ends there."""
        conditions = [is_outside]
        if self._results.terminated is not None:
            conditions.append(~self._results.terminated)
        outcome = self._find_possible(conditions)
        if outcome is not None:
            value = np.asarray(entries_at(self._results.next_values[variable], outcome)).item()
            raise outside_error(self._name(outcome), self._step.variables.axes[variable], value)

    def _read_reward(self, amounts: Table) -> tuple[Table, RewardLimits]:
        """Check the amounts of one named reward, and find their range."""
        limits = RewardLimits(float(amounts.min(initial=0)), float(amounts.max(initial=0)))
        if limits.lowest >= -MAX_REWARD and limits.highest <= MAX_REWARD:
            return amounts, limits

        is_wrong = ~(np.abs(amounts) <= MAX_REWARD)
        outcome = self._find_possible([is_wrong])
        if outcome is None:
            return self._read_reward(np.where(is_wrong, 0.0, amounts))
        amount = entries_at(amounts, outcome)
        fault = f"{amount:g}; the limit is {MAX_REWARD:g}"
        if not np.isfinite(amount):
            fault = "NaN" if np.isnan(amount) else "infinite"
        raise ModelError(f"{self._name(outcome)} have a reward that is {fault}")

    def _mean_of(self, amounts: Table) -> Table:
        """Return each pair's mean of some amounts, over the events that they depend on."""
        chances = [
            self._event_chances[axis - self._n_pair_axes]
            for axis in sorted(long_axes(amounts))
            if axis >= self._n_pair_axes
        ]
        if not chances:
            return amounts.copy()
        return sum_of_product([amounts, multiply_tables(chances)], self._n_pair_axes)

    def _find_possible(self, conditions: list[Table]) -> list[int] | None:
        """Like `_find`, among the outcomes whose chance is above 0."""
        if not conditions[0].any():
            return None
        if self._step.events.chances is None:
            conditions = [*conditions, self._event_chances[0] > 0]
        return self._find(conditions)

    def _find(self, conditions: Sequence[Table]) -> list[int] | None:
        """Return the position of the first outcome of an allowed pair that meets all conditions."""
        flags_as_numbers = [flags.astype(np.float32) for flags in conditions]
        has_one = (sum_of_product(flags_as_numbers, self._n_pair_axes) > 0) & self._allowed
        if not has_one.any():
            return None
        pair = np.unravel_index(has_one.argmax(), has_one.shape)[: self._n_pair_axes]
        all_events = [slice(None)] * (has_one.ndim - len(pair))
        rows = []
        for flags in conditions:
            row = entries_at(flags, [*pair, *all_events])
            rows.append(np.reshape(row, flags.shape[len(pair) :]))
        meets_all = multiply_tables(rows)
        event = np.unravel_index(meets_all.argmax(), meets_all.shape)
        return [int(position) for position in (*pair, *event)]

    def _state_of(self, outcome: list[int]) -> int:
        positions = [span[position] for span, position in zip(self._box, outcome, strict=False)]
        return int(np.ravel_multi_index(positions, self._step.variables.states.shape))

    def _name(self, outcome: list[int]) -> str:
        event = outcome[self._n_pair_axes :][: len(self._step.events.axes)]
        return self._step.name_outcome(self._state_of(outcome), outcome[len(self._box)], event)
