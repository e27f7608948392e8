"""Finds what is wrong with a model's outcomes, and says where.

This takes arrays as long as all the outcomes, so the builder calls it only when one of its quick
checks has failed. A test such as `~(x >= 0)` is negated so that it catches NaN too.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError, list_problems, suggestion
from bellmap._util.spelling import in_prose
from bellmap.model.limits import MAX_REWARD
from bellmap.model.outcomes import Pairs
from bellmap.model.start import SUM_TOLERANCE

# How far a pair's probabilities may sum from 1. The small margin lets a sum that is exactly at the
# tolerance in decimals, such as 3 x 0.33333, pass however it is rounded in binary.
MAX_SUM_ERROR = SUM_TOLERANCE * (1 + 1e-9)


class _FaultyOutcomes(NamedTuple):
    """The outcomes that have one kind of fault."""

    outcomes: Ints
    describe: Callable[[int], str]
    """Gives the message for one of them. Of perhaps millions, only a few are ever described."""


def refuse_faults(rows: Pairs, dead_ends: Flags) -> None:
    """Raise a ModelError that counts the faults and lists the first few, if there are any.

    `dead_ends` flags the states that have no actions although nobody declared them terminal.
    """
    faults = [
        _find_bad_probabilities(rows),
        _find_bad_sums(rows),
        _find_bad_rewards(rows),
        _find_entered_dead_ends(rows, dead_ends),
    ]
    n_faults = sum(len(fault.outcomes) for fault in faults)
    if n_faults > 0:
        raise ModelError(list_problems(_messages(rows, faults), n_faults))


def pair_name(rows: Pairs, pair: int) -> str:
    """Name a pair for a message, as in "state worn action repair"."""
    state = rows.states[rows.state[pair]]
    action = rows.actions[rows.action[pair]]
    name = f"state {in_prose(state)} action {in_prose(action)}"
    if rows.stage is None:
        return name
    return f"{name} at stage {rows.stage[pair]}"


def outcome_fault(rows: Pairs, outcome: int, fault: str) -> str:
    """Put the name of an outcome's pair before a `fault`, such as "has a negative duration"."""
    return _with_place(rows, outcome, f"{pair_name(rows, _pair_of(rows, outcome))} {fault}")


def _with_place(rows: Pairs, outcome: int, message: str) -> str:
    """Put an outcome's place in the user's file before a message, if there is a file."""
    if rows.line is None:
        return message
    return f"{rows.place(rows.line[outcome])}: {message}"


def _pair_of(rows: Pairs, outcome: int) -> int:
    return int(np.searchsorted(rows.offsets, outcome, "right")) - 1


def _messages(rows: Pairs, faults: Sequence[_FaultyOutcomes]) -> Iterator[str]:
    """Yield a message for each fault."""
    for fault in faults:
        for outcome in fault.outcomes:
            yield _with_place(rows, outcome, fault.describe(outcome))


def _find_bad_probabilities(rows: Pairs) -> _FaultyOutcomes:
    """Find the probabilities that are negative or NaN."""

    def describe(outcome: int) -> str:
        name = pair_name(rows, _pair_of(rows, outcome))
        probability = rows.probability[outcome]
        if probability < 0:
            return f"negative probability at {name}: {probability:g}"
        return f"a probability of {name} is NaN"

    return _FaultyOutcomes(np.flatnonzero(~(rows.probability >= 0)), describe)


def _find_bad_sums(rows: Pairs) -> _FaultyOutcomes:
    """Find the first outcome of each pair whose probabilities do not sum to 1."""
    first_outcomes = rows.offsets[:-1]
    sums = np.add.reduceat(rows.probability, first_outcomes)

    def describe(outcome: int) -> str:
        pair = _pair_of(rows, outcome)
        message = f"probabilities of {pair_name(rows, pair)} sum to {sums[pair]:.8g}, not 1"
        looks_like_percentages = 99 < sums[pair] < 101
        if looks_like_percentages:
            message += "; write percentages with %, in the cells or the heading"
        return message

    # A sum that is NaN is left out here, since its probability is already reported.
    return _FaultyOutcomes(first_outcomes[np.abs(sums - 1) > MAX_SUM_ERROR], describe)


def _find_bad_rewards(rows: Pairs) -> _FaultyOutcomes:
    """Find the rewards that are NaN, infinite or beyond the limit."""
    rewards = rows.reward

    def describe(outcome: int) -> str:
        name = pair_name(rows, _pair_of(rows, outcome))
        reward = rewards[outcome]
        if np.isnan(reward):
            return f"reward of {name} is NaN"
        if np.isinf(reward):
            return f"reward of {name} is infinite"
        return f"reward of {name} is {reward:g}; the limit is {MAX_REWARD:g}"

    return _FaultyOutcomes(np.flatnonzero(~(np.abs(rewards) <= MAX_REWARD)), describe)


def _find_entered_dead_ends(rows: Pairs, dead_ends: Flags) -> _FaultyOutcomes:
    """Find, for each dead end, the first outcome that can enter it without ending the episode."""

    def describe(outcome: int) -> str:
        label = rows.states[rows.next_state[outcome]]
        hint = ""
        if isinstance(label, str):
            # A state without actions is often a misspelling of another.
            other_labels = (str(rows.states[int(state)]) for state in np.flatnonzero(~dead_ends))
            hint = suggestion(label, other_labels)
        return (
            f"state {in_prose(label)} has no actions and is not terminal{hint}; "
            f"{pair_name(rows, _pair_of(rows, outcome))} leads to it"
        )

    entering = np.flatnonzero(dead_ends[rows.next_state] & ~rows.terminated)
    entering = entering[rows.probability[entering] != 0]
    _, first_per_state = np.unique(rows.next_state[entering], return_index=True)
    return _FaultyOutcomes(entering[first_per_state], describe)
