"""Rules that learn a model from experience and plan with it. Sections are Sutton and Barto's."""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.heap import Heap, offer, take
from bellmap.learning.rules.learned_model import (
    COUNT,
    ENDED,
    FELLOW_ENTRY,
    LATEST,
    NEXT_STATE,
    PAIR,
    SIBLING,
    STATE,
    TRIALS,
    TRIED,
    LearnedModel,
    recall,
    record,
)
from bellmap.learning.rules.learner_state import (
    LearnerState,
    Step,
    is_legal,
    max_q,
    pairs_of,
    td_update,
    uniform,
)
from bellmap.learning.rules.one_step import q_learning

# A change below this share of a value is not worth passing back.
NEGLIGIBLE = 1e-6
# Positions in `LastOutcomes.counts`.
_LISTED, _NOW = range(2)


class LastOutcomes(NamedTuple):
    """What followed each pair when it was last played, for a world that may change."""

    next_state: Ints
    reward: Floats
    played_at: Ints
    """The step at which it was; 0 unless the pair is among the first `counts[0]` of `listed`."""
    listed: Ints
    counts: Ints

    @staticmethod
    def empty(n_pairs: int) -> "LastOutcomes":
        """Return the model of a learner that has seen nothing."""
        next_state, played_at, listed = np.zeros((3, n_pairs), np.int64)
        return LastOutcomes(next_state, np.zeros(n_pairs), played_at, listed, np.zeros(2, np.int64))


@inlined
def dyna_q(learner: LearnerState, step: Step, planning_steps: int) -> None:
    """Section 8.2: a Q-learning update, then more of them on outcomes drawn as they were seen."""
    seen: LearnedModel = learner.memory
    q_learning(learner, step)
    record(seen, step)
    for _ in range(planning_steps):
        pair = seen.tried[int(uniform(learner) * seen.sizes[TRIED])]
        next_state, reward = recall(seen, pair, uniform(learner))
        _replay(learner, pair, next_state, reward)


@inlined
def dyna_q_plus(learner: LearnerState, step: Step, planning_steps: int, kappa: float) -> None:
    """Sections 8.2 and 8.3: replay last outcomes, paying r + kappa x sqrt(steps since played).

    With a kappa, an untried action of a visited state is taken to stay put and pay nothing.
    """
    last: LastOutcomes = learner.memory
    q_learning(learner, step)
    last.counts[_NOW] += 1
    for pair in pairs_of(learner, step.state):
        if not last.played_at[pair] and (pair == step.pair or (kappa and is_legal(learner, pair))):
            last.listed[last.counts[_LISTED]] = pair
            last.next_state[pair], last.played_at[pair] = step.state, 1
            last.counts[_LISTED] += 1
    last.next_state[step.pair] = ENDED if step.terminated else step.next_state
    last.reward[step.pair], last.played_at[step.pair] = step.reward, last.counts[_NOW]
    for _ in range(planning_steps):
        pair = last.listed[int(uniform(learner) * last.counts[_LISTED])]
        bonus = kappa * math.sqrt(last.counts[_NOW] - last.played_at[pair])
        _replay(learner, pair, last.next_state[pair], last.reward[pair] + bonus)


@inlined
def _replay(learner: LearnerState, pair: int, next_state: int, reward: float) -> None:
    future = 0.0 if next_state == ENDED else max_q(learner, next_state)
    td_update(learner, pair, reward + learner.gamma * future)


@inlined
def prioritized_sweeping(learner: LearnerState, step: Step, planning_steps: int) -> None:
    """Section 8.4: back up the pairs whose values would change most, and queue what leads there."""
    seen, queue = learner.memory
    record(seen, step)
    _back_up(learner, seen, queue, step.pair)
    for _ in range(planning_steps):
        if queue.items[0] == 0:
            break
        _back_up(learner, seen, queue, take(queue))


@inlined
def _back_up(learner: LearnerState, seen: LearnedModel, queue: Heap, pair: int) -> None:
    state, row = seen.pairs[pair, STATE], seen.pairs[pair, LATEST]
    if row == 0:
        return
    before, total = max_q(learner, state), 0.0
    while row:
        next_state = seen.outcomes[row, NEXT_STATE]
        future = 0.0 if next_state == ENDED else max_q(learner, next_state)
        total += seen.outcomes[row, COUNT] * (seen.mean_reward[row] + learner.gamma * future)
        row = seen.outcomes[row, SIBLING]
    td_update(learner, pair, total / seen.pairs[pair, TRIALS])
    change = abs(max_q(learner, state) - before)
    row = seen.latest_into_state[state] if change > NEGLIGIBLE * abs(before) else 0
    while row:
        earlier = seen.outcomes[row, PAIR]
        offer(queue, earlier, change * seen.outcomes[row, COUNT] / seen.pairs[earlier, TRIALS])
        row = seen.outcomes[row, FELLOW_ENTRY]
