"""A model made of experience: every distinct outcome seen, and how often."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import Step

# Columns of `LearnedModel.outcomes`, of `LearnedModel.pairs`, and of `LearnedModel.sizes`.
PAIR, NEXT_STATE, COUNT, SIBLING, FELLOW_ENTRY = range(5)
STATE, LATEST, TRIALS = range(3)
OUTCOMES, TRIED = range(2)
ENDED = -1
_MOST_OUTCOMES = 1 << 24


class LearnedModel(NamedTuple):
    """The outcomes are chained by their pair and by their next state. Row 0 is none."""

    outcomes: Ints
    mean_reward: Floats
    pairs: Ints
    latest_into_state: Ints
    tried: Ints
    """The pairs that have been played, in order."""
    sizes: Ints

    @staticmethod
    def empty(n_states: int, n_pairs: int, steps: int) -> "LearnedModel":
        """Return a model with room for what `steps` can show. Unused room takes no memory."""
        rows = 1 + min(n_pairs * (n_states + 1), steps, max(_MOST_OUTCOMES, 2 * n_pairs))
        return LearnedModel(
            np.zeros((rows, 5), np.int64),
            np.zeros(rows),
            np.zeros((n_pairs, 3), np.int64),
            np.zeros(n_states, np.int64),
            np.zeros(n_pairs, np.int64),
            np.zeros(2, np.int64),
        )


@inlined
def record(seen: LearnedModel, step: Step) -> None:
    """Count a step's outcome, if there is room for it."""
    next_state = ENDED if step.terminated else step.next_state
    row = seen.pairs[step.pair, LATEST]
    while row and seen.outcomes[row, NEXT_STATE] != next_state:
        row = seen.outcomes[row, SIBLING]
    if row == 0:
        if seen.sizes[OUTCOMES] + 1 == len(seen.mean_reward):
            return
        row = _new_outcome(seen, step, next_state)
    seen.outcomes[row, COUNT] += 1
    seen.pairs[step.pair, TRIALS] += 1
    if step.reward != seen.mean_reward[row]:
        seen.mean_reward[row] += (step.reward - seen.mean_reward[row]) / seen.outcomes[row, COUNT]


@inlined
def _new_outcome(seen: LearnedModel, step: Step, next_state: int) -> int:
    pair = step.pair
    if seen.pairs[pair, LATEST] == 0:
        seen.tried[seen.sizes[TRIED]], seen.pairs[pair, STATE] = pair, step.state
        seen.sizes[TRIED] += 1
    seen.sizes[OUTCOMES] += 1
    row = seen.sizes[OUTCOMES]
    seen.outcomes[row, PAIR], seen.outcomes[row, NEXT_STATE] = pair, next_state
    seen.outcomes[row, SIBLING], seen.pairs[pair, LATEST] = seen.pairs[pair, LATEST], row
    if next_state != ENDED:
        seen.outcomes[row, FELLOW_ENTRY] = seen.latest_into_state[next_state]
        seen.latest_into_state[next_state] = row
    return int(row)


@inlined
def recall(seen: LearnedModel, pair: int, draw: float) -> tuple[int, float]:
    """Return a next state of `pair`, or `ENDED`, as often as it was seen; and its reward."""
    row = seen.pairs[pair, LATEST]
    remaining = draw * seen.pairs[pair, TRIALS] - seen.outcomes[row, COUNT]
    while remaining >= 0 and seen.outcomes[row, SIBLING]:
        row = seen.outcomes[row, SIBLING]
        remaining -= seen.outcomes[row, COUNT]
    return seen.outcomes[row, NEXT_STATE], seen.mean_reward[row]
