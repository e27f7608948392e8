"""Rules that learn a model from experience and plan with it. Sections are Sutton and Barto's.

The model counts every outcome that it has seen, so it suits random worlds too.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.heap import Heap, offer, take
from bellmap.learning.rules.learner_state import NO_PAIR, LearnerState, Step, max_q, td_update
from bellmap.learning.rules.one_step import q_learning

# Columns of `LearnedModel.outcomes`, and of `LearnedModel.sizes`.
PAIR, NEXT_STATE, COUNT, SIBLING, FELLOW_ENTRY = range(5)
OUTCOMES, TRIED = range(2)
ENDED = -1
# A change below this share of a value is not worth passing back.
NEGLIGIBLE = 1e-6


class LearnedModel(NamedTuple):
    """The distinct outcomes seen, chained by their pair and by their next state. Row 0 is none."""

    outcomes: Ints
    mean_reward: Floats
    latest_of_pair: Ints
    latest_into_state: Ints
    pair_state: Ints
    tried: Ints
    sizes: Ints
    queue: Heap
    planning_steps: int

    @staticmethod
    def empty(
        pair_state: Ints, n_states: int, capacity: int, planning_steps: int
    ) -> "LearnedModel":
        """Return a model with room for `capacity` distinct outcomes."""
        n_pairs = len(pair_state)
        return LearnedModel(
            np.zeros((capacity + 1, 5), np.int64),
            np.zeros(capacity + 1),
            np.zeros(n_pairs, np.int64),
            np.zeros(n_states, np.int64),
            pair_state,
            np.zeros(n_pairs, np.int64),
            np.zeros(2, np.int64),
            Heap.empty(n_pairs),
            planning_steps,
        )


@inlined
def dyna_q(learner: LearnerState, seen: LearnedModel, step: Step) -> None:
    """Section 8.2: a Q-learning update, then more of them on remembered transitions."""
    q_learning(learner, None, step)
    _record(seen, step)
    for _ in range(seen.planning_steps):
        pair = seen.tried[int(learner.random.random() * seen.sizes[TRIED])]
        q_learning(learner, None, _recall(learner, seen, pair))


@inlined
def prioritized_sweeping(learner: LearnerState, seen: LearnedModel, step: Step) -> None:
    """Section 8.4: back up the pairs whose values would change most, and queue what leads there."""
    _record(seen, step)
    _back_up(learner, seen, step.pair)
    for _ in range(seen.planning_steps):
        if seen.queue.items[0] == 0:
            break
        _back_up(learner, seen, take(seen.queue))


@inlined
def _back_up(learner: LearnerState, seen: LearnedModel, pair: int) -> None:
    state = seen.pair_state[pair]
    before, total, count = max_q(learner, learner.q, state), 0.0, 0
    row = seen.latest_of_pair[pair]
    while row:
        next_state = seen.outcomes[row, NEXT_STATE]
        future = 0.0 if next_state == ENDED else max_q(learner, learner.q, next_state)
        total += seen.outcomes[row, COUNT] * (seen.mean_reward[row] + learner.gamma * future)
        count += seen.outcomes[row, COUNT]
        row = seen.outcomes[row, SIBLING]
    if count:
        td_update(learner, learner.q, pair, total / count)
    change = abs(max_q(learner, learner.q, state) - before)
    row = seen.latest_into_state[state] if change > NEGLIGIBLE * abs(before) else 0
    while row:
        earlier = seen.outcomes[row, PAIR]
        offer(seen.queue, earlier, change * seen.outcomes[row, COUNT] / learner.visits[earlier])
        row = seen.outcomes[row, FELLOW_ENTRY]


@inlined
def _record(seen: LearnedModel, step: Step) -> None:
    next_state = ENDED if step.terminated else step.next_state
    row = seen.latest_of_pair[step.pair]
    while row and seen.outcomes[row, NEXT_STATE] != next_state:
        row = seen.outcomes[row, SIBLING]
    if row == 0:
        if seen.sizes[OUTCOMES] + 1 == len(seen.mean_reward):
            return
        row = _new_outcome(seen, step.pair, next_state)
    seen.outcomes[row, COUNT] += 1
    seen.mean_reward[row] += (step.reward - seen.mean_reward[row]) / seen.outcomes[row, COUNT]


@inlined
def _new_outcome(seen: LearnedModel, pair: int, next_state: int) -> int:
    if seen.latest_of_pair[pair] == 0:
        seen.tried[seen.sizes[TRIED]] = pair
        seen.sizes[TRIED] += 1
    seen.sizes[OUTCOMES] += 1
    row = seen.sizes[OUTCOMES]
    seen.outcomes[row, PAIR], seen.outcomes[row, NEXT_STATE] = pair, next_state
    seen.outcomes[row, SIBLING], seen.latest_of_pair[pair] = seen.latest_of_pair[pair], row
    if next_state != ENDED:
        seen.outcomes[row, FELLOW_ENTRY] = seen.latest_into_state[next_state]
        seen.latest_into_state[next_state] = row
    return int(row)


@inlined
def _recall(learner: LearnerState, seen: LearnedModel, pair: int) -> Step:
    """Draw one of the outcomes of `pair`, as often as it was seen."""
    row = seen.latest_of_pair[pair]
    remaining = learner.random.random() * learner.visits[pair] - seen.outcomes[row, COUNT]
    while remaining >= 0 and seen.outcomes[row, SIBLING]:
        row = seen.outcomes[row, SIBLING]
        remaining -= seen.outcomes[row, COUNT]
    next_state = seen.outcomes[row, NEXT_STATE]
    return Step(pair, seen.mean_reward[row], next_state, NO_PAIR, next_state == ENDED, False)
