"""The one-step actor-critic of Sutton and Barto's section 13.5, on tables.

    delta = r + gamma x V(s') - V(s)
    V(s) += alpha x delta
    h(s, b) += actor's step size x delta x (1 if b was played else 0 - pi(b | s)),  pi = softmax(h)

As is usual in practice, the actor's step leaves out the factor gamma^t. The learner's Q only
reports what each action earns under pi.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import random_pair, softmax_of, softmax_weight
from bellmap.learning.rules.learner_state import (
    ALPHA,
    LearnerState,
    Step,
    epsilon,
    max_of,
    pairs_of,
    td_update,
    uniform,
)

# The default actor: its step size in units of a state's usual TD error, and how fast that adapts.
RELATIVE_STEP, _FORGETTING = 0.1, 0.01
# By default no preference falls further behind than this, so that any action can recover.
WIDEST_GAP = 6.0


class ActorAndCritic(NamedTuple):
    """The preferences h and the values V."""

    preferences: Floats
    values: Floats
    visits: Ints
    mean_square: Floats
    """Per state: of its recent TD errors."""

    @staticmethod
    def empty(n_states: int, n_pairs: int) -> "ActorAndCritic":
        """Return a uniform actor, and a critic that expects nothing."""
        return ActorAndCritic(
            np.zeros(n_pairs), np.zeros(n_states), np.zeros(n_states, np.int64), np.zeros(n_states)
        )


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Draw from pi, or any action with the chance epsilon."""
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    return softmax_of(learner, learner.memory.preferences, state, 1.0)


@inlined
def update(learner: LearnerState, step: Step, actor_alpha: float) -> None:
    """An `actor_alpha` of 0 asks for the default actor, which no scale of rewards upsets."""
    own: ActorAndCritic = learner.memory
    state, liking = step.state, own.preferences
    target = step.reward + (0.0 if step.terminated else learner.gamma * own.values[step.next_state])
    error, horizon = target - own.values[state], learner.step_size_horizon
    own.visits[state] += 1
    shrinking = 1.0 if horizon == np.inf else (horizon + 1) / (horizon + own.visits[state])
    own.values[state] += learner.rates[ALPHA] * shrinking * error
    td_update(learner, step.pair, target)

    push = actor_alpha * error
    if actor_alpha == 0:
        weight = max(_FORGETTING, 1 / own.visits[state])
        own.mean_square[state] += weight * (error**2 - own.mean_square[state])
        if own.mean_square[state] > 0:
            push = RELATIVE_STEP * learner.rates[ALPHA] * error / math.sqrt(own.mean_square[state])
    best, total = max_of(learner, liking, state), 0.0
    for pair in pairs_of(learner, state):
        total += softmax_weight(learner, pair, liking[pair] - best, 1.0)
    for pair in pairs_of(learner, state):
        chance = softmax_weight(learner, pair, liking[pair] - best, 1.0) / total
        liking[pair] += push * ((pair == step.pair) - chance)
        if actor_alpha == 0:
            liking[pair] = max(liking[pair], best - WIDEST_GAP)
