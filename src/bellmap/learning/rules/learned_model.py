"""A model made of experience: every distinct outcome seen, and how often (section 8.1).

The outcomes are the rows of one array, in the order in which they were first seen. Each row is on
two linked lists, both newest first: that of its pair, and that of its next state. So the outcomes
of a pair are walked like this:

    row = model.pairs[pair].first_row
    while row != NO_ROW:
        outcome = model.outcomes[row]
        ...
        row = outcome.next_row_of_pair
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount, Record, RecordArray
from bellmap.learning.rules.learner_state import Step

# Row 0 is never used, so that in an array of zeros every list is empty.
NO_ROW = 0
# The next state of an outcome that terminates the episode.
ENDED = -1
# At 48 bytes each, this bounds the outcomes at 800 MB, unless there are over half as many pairs.
_MAX_OUTCOMES = 1 << 24


class SeenOutcome(Record):
    """A record of one next state that has followed one pair."""

    pair: int
    next_state: int
    """The state that followed, or `ENDED`."""
    count: int
    """How often it has followed."""
    mean_reward: float
    next_row_of_pair: int
    """Another outcome of the same pair, or `NO_ROW`."""
    next_row_into_state: int
    """Another outcome with the same next state, or `NO_ROW`."""


class SeenPair(Record):
    """A record of one pair, which is all zeros until the pair is played."""

    state: int
    first_row: int
    """The start of the list of its outcomes."""
    trials: int
    """The sum of their counts."""


class LearnedModel(NamedTuple):
    """The outcomes that a learner has seen."""

    outcomes: RecordArray[SeenOutcome]
    """Rows 1 to `n_outcomes` are in use."""
    n_outcomes: MutableCount
    pairs: RecordArray[SeenPair]
    first_row_into: Ints
    """Per state: the start of the list of the outcomes that lead to it."""
    tried_pairs: Ints
    """The first `n_tried` are the pairs that have been played."""
    n_tried: MutableCount

    @staticmethod
    def empty(n_states: int, n_pairs: int, steps: int) -> "LearnedModel":
        """Return a model with room for what `steps` can show. Unused room takes no memory."""
        possible_outcomes = n_pairs * (n_states + 1)
        capacity = min(possible_outcomes, steps, max(_MAX_OUTCOMES, 2 * n_pairs))
        return LearnedModel(
            outcomes=SeenOutcome.array(1 + capacity),
            n_outcomes=MutableCount.zeros(),
            pairs=SeenPair.array(n_pairs),
            first_row_into=np.zeros(n_states, np.int64),
            tried_pairs=np.zeros(n_pairs, np.int64),
            n_tried=MutableCount.zeros(),
        )


@inlined
def count_outcome(model: LearnedModel, step: Step) -> None:
    """Count a step's outcome. A new outcome is dropped if the model is full."""
    next_state = ENDED if step.terminated else step.next_state
    row = model.pairs[step.pair].first_row
    while row != NO_ROW and model.outcomes[row].next_state != next_state:
        row = model.outcomes[row].next_row_of_pair
    if row == NO_ROW:
        is_full = model.n_outcomes.value + 1 == len(model.outcomes)
        if is_full:
            return
        row = _add_outcome(model, step, next_state)
    outcome = model.outcomes[row]
    outcome.count += 1
    model.pairs[step.pair].trials += 1
    # Most rewards repeat, and then the division can be spared.
    if step.reward != outcome.mean_reward:
        outcome.mean_reward += (step.reward - outcome.mean_reward) / outcome.count


@inlined
def _add_outcome(model: LearnedModel, step: Step, next_state: int) -> int:
    """Put a new outcome, with a count of 0, at the start of its lists, and return its row."""
    seen_pair = model.pairs[step.pair]
    if seen_pair.first_row == NO_ROW:
        seen_pair.state = step.state
        model.tried_pairs[model.n_tried.value] = step.pair
        model.n_tried.value += 1

    model.n_outcomes.value += 1
    row = model.n_outcomes.value
    outcome = model.outcomes[row]
    outcome.pair = step.pair
    outcome.next_state = next_state
    outcome.next_row_of_pair = seen_pair.first_row
    seen_pair.first_row = row
    if next_state != ENDED:
        outcome.next_row_into_state = model.first_row_into[next_state]
        model.first_row_into[next_state] = row
    return row


@inlined
def sample_outcome(model: LearnedModel, pair: int, draw: float) -> tuple[int, float]:
    """Pick an outcome of a tried pair in proportion to its count, by a `draw` in [0, 1).

    Return its next state, which may be `ENDED`, and its mean reward.
    """
    seen_pair = model.pairs[pair]
    outcome = model.outcomes[seen_pair.first_row]
    remaining = draw * seen_pair.trials - outcome.count
    while remaining >= 0 and outcome.next_row_of_pair != NO_ROW:
        outcome = model.outcomes[outcome.next_row_of_pair]
        remaining -= outcome.count
    return outcome.next_state, outcome.mean_reward
