"""Rules that learn a model from experience and plan with it. Sections are Sutton and Barto's."""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount, Record, RecordArray
from bellmap.learning.rules.heap import Heap, pop, push
from bellmap.learning.rules.learned_model import (
    ENDED,
    NO_ROW,
    LearnedModel,
    count_outcome,
    sample_outcome,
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

# Prioritized sweeping does not pass back a change below this share of a value. It is the book's
# theta, made relative so that the scale of rewards does not matter. A smaller one costs backups.
_NEGLIGIBLE_CHANGE = 1e-6
_NOT_MODELLED = 0


class LastOutcome(Record):
    """A record of what followed one pair when it was last played."""

    next_state: int
    """The state that followed, or `ENDED`."""
    reward: float
    time: int
    """The step at which it was played, counted from 1, or else `_NOT_MODELLED`."""


class LastOutcomes(NamedTuple):
    """The model of `dyna_q_plus`, which suits a world that may change."""

    outcomes: RecordArray[LastOutcome]
    """Per pair."""
    modelled_pairs: Ints
    """The first `n_modelled` are the pairs that planning draws from."""
    n_modelled: MutableCount
    time: MutableCount
    """The real steps so far."""

    @staticmethod
    def empty(n_pairs: int) -> "LastOutcomes":
        """Return the model of a learner that has seen nothing."""
        return LastOutcomes(
            outcomes=LastOutcome.array(n_pairs),
            modelled_pairs=np.zeros(n_pairs, np.int64),
            n_modelled=MutableCount.zeros(),
            time=MutableCount.zeros(),
        )


class ModelAndQueue(NamedTuple):
    """The memory of `prioritized_sweeping`."""

    model: LearnedModel
    queue: Heap
    """The pairs that wait for a backup, by how much it may change them."""


@inlined
def dyna_q(learner: LearnerState, step: Step, planning_steps: int) -> None:
    """Section 8.2: make a Q-learning update, and then more of them on simulated steps.

    Each simulated step takes a tried pair at random, and draws one of the outcomes seen after it.
    """
    model: LearnedModel = learner.memory
    q_learning(learner, step)
    count_outcome(model, step)
    for _ in range(planning_steps):
        pair = model.tried_pairs[int(uniform(learner) * model.n_tried.value)]
        next_state, reward = sample_outcome(model, pair, uniform(learner))
        _simulated_update(learner, pair, next_state, reward)


@inlined
def dyna_q_plus(learner: LearnerState, step: Step, planning_steps: int, kappa: float) -> None:
    """Sections 8.2 and 8.3: Dyna-Q that simulates each pair's last outcome.

    A simulated step pays r + kappa x sqrt(steps since the pair was played). If kappa is above 0,
    an untried action of a visited state is taken to stay put and pay nothing.
    """
    model: LastOutcomes = learner.memory
    q_learning(learner, step)
    model.time.value += 1
    now = model.time.value

    for pair in pairs_of(learner, step.state):
        outcome = model.outcomes[pair]
        belongs_in_model = pair == step.pair or (kappa > 0 and is_legal(learner, pair))
        if belongs_in_model and outcome.time == _NOT_MODELLED:
            model.modelled_pairs[model.n_modelled.value] = pair
            model.n_modelled.value += 1
            outcome.next_state = step.state
            outcome.time = 1

    outcome = model.outcomes[step.pair]
    outcome.next_state = ENDED if step.terminated else step.next_state
    outcome.reward = step.reward
    outcome.time = now

    for _ in range(planning_steps):
        pair = model.modelled_pairs[int(uniform(learner) * model.n_modelled.value)]
        outcome = model.outcomes[pair]
        bonus = kappa * math.sqrt(now - outcome.time)
        _simulated_update(learner, pair, outcome.next_state, outcome.reward + bonus)


@inlined
def _simulated_update(learner: LearnerState, pair: int, next_state: int, reward: float) -> None:
    """Make Q-learning's update for an outcome that comes from a model."""
    future = 0.0 if next_state == ENDED else max_q(learner, next_state)
    td_update(learner, pair, reward + learner.gamma * future)


@inlined
def prioritized_sweeping(learner: LearnerState, step: Step, planning_steps: int) -> None:
    """Section 8.4: back up the pair just played, and then those that may change most.

    The target is the expected one: the sum over the outcomes seen of
    count / trials x (r + gamma x max over a of Q(s', a)).
    """
    memory: ModelAndQueue = learner.memory
    count_outcome(memory.model, step)
    _back_up(learner, memory.model, memory.queue, step.pair)
    for _ in range(planning_steps):
        if memory.queue.length.value == 0:
            break
        _back_up(learner, memory.model, memory.queue, pop(memory.queue))


@inlined
def _back_up(learner: LearnerState, model: LearnedModel, queue: Heap, pair: int) -> None:
    """Update `pair`, and if its state's value changes, queue the pairs that lead to that state."""
    seen_pair = model.pairs[pair]
    if seen_pair.first_row == NO_ROW:  # The model was full when the pair was first played.
        return
    state = seen_pair.state
    old_value = max_q(learner, state)

    target_sum = 0.0
    row = seen_pair.first_row
    while row != NO_ROW:
        outcome = model.outcomes[row]
        next_state = outcome.next_state
        future = 0.0 if next_state == ENDED else max_q(learner, next_state)
        target_sum += outcome.count * (outcome.mean_reward + learner.gamma * future)
        row = outcome.next_row_of_pair
    td_update(learner, pair, target_sum / seen_pair.trials)

    change = abs(max_q(learner, state) - old_value)
    if change > _NEGLIGIBLE_CHANGE * abs(old_value):
        row = model.first_row_into[state]
        while row != NO_ROW:
            outcome = model.outcomes[row]
            priority = change * outcome.count / model.pairs[outcome.pair].trials
            push(queue, outcome.pair, priority)
            row = outcome.next_row_into_state
