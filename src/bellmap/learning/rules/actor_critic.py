"""The one-step actor-critic of Sutton and Barto's section 13.5, on tables.

The critic keeps values V. The actor keeps preferences h, and its policy pi is their softmax.

    delta = r + gamma x V(s') - V(s)
    V(s) += alpha x delta
    h(s, b) += actor's step size x delta x ((1 if b was played, else 0) - pi(b | s)), for every b

As is usual in practice, the actor's step leaves out the factor gamma^t. The learner's Q only
reports what each action earns under pi.

The default actor divides delta by the root mean square of the state's recent TD errors, so that
the scale of rewards does not matter.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import random_pair, softmax_of, softmax_weight
from bellmap.learning.rules.learner_state import (
    LearnerState,
    Step,
    epsilon,
    max_of,
    pairs_of,
    td_update,
    uniform,
)

# The default actor's step size, in units of a state's usual TD error. A larger one learns sooner,
# but may commit to an action before the critic can judge it.
RELATIVE_STEP = 0.1
# The mean square follows about the last 100 errors: enough to be steady, few enough to keep up.
_MEAN_SQUARE_STEP_SIZE = 0.01
# The default actor lets no preference fall further behind the best. Every action then keeps about
# 1/400 of the best one's probability, and so can recover.
WIDEST_GAP = 6.0
_TEMPERATURE = 1.0


class ActorAndCritic(NamedTuple):
    """The rule's memory."""

    preferences: Floats
    """Per pair: h."""
    values: Floats
    """Per state: V."""
    visits: Ints
    """Per state: how often it has been updated."""
    mean_square_error: Floats
    """Per state: the mean square of its recent TD errors."""

    @staticmethod
    def empty(n_states: int, n_pairs: int) -> "ActorAndCritic":
        """Return a uniform actor, and a critic that expects nothing."""
        return ActorAndCritic(
            preferences=np.zeros(n_pairs),
            values=np.zeros(n_states),
            visits=np.zeros(n_states, np.int64),
            mean_square_error=np.zeros(n_states),
        )


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Draw from pi, or any action with the chance epsilon."""
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    return softmax_of(learner, learner.memory.preferences, state, _TEMPERATURE)


@inlined
def update(learner: LearnerState, step: Step, actor_alpha: float) -> None:
    """Update the critic and then the actor. An `actor_alpha` of 0 asks for the default actor."""
    memory: ActorAndCritic = learner.memory
    state = step.state
    future = 0.0 if step.terminated else memory.values[step.next_state]
    target = step.reward + learner.gamma * future
    error = target - memory.values[state]

    # The critic's step size shrinks as `step_size` does, but with the visits of the state.
    memory.visits[state] += 1
    critic_alpha = learner.rates.alpha
    horizon = learner.step_size_horizon
    if horizon != np.inf:
        critic_alpha *= (horizon + 1) / (horizon + memory.visits[state])
    memory.values[state] += critic_alpha * error
    td_update(learner, step.pair, target)

    is_default_actor = actor_alpha == 0
    actor_step = actor_alpha * error
    if is_default_actor:
        weight = max(_MEAN_SQUARE_STEP_SIZE, 1 / memory.visits[state])
        memory.mean_square_error[state] += weight * (error**2 - memory.mean_square_error[state])
        if memory.mean_square_error[state] > 0:
            usual_error = math.sqrt(memory.mean_square_error[state])
            actor_step = RELATIVE_STEP * learner.rates.alpha * error / usual_error

    preferences = memory.preferences
    best = max_of(learner, preferences, state)
    total_weight = 0.0
    for pair in pairs_of(learner, state):
        total_weight += softmax_weight(learner, pair, preferences[pair] - best, _TEMPERATURE)
    for pair in pairs_of(learner, state):
        pi = softmax_weight(learner, pair, preferences[pair] - best, _TEMPERATURE) / total_weight
        indicator = 1.0 if pair == step.pair else 0.0
        preferences[pair] += actor_step * (indicator - pi)
        if is_default_actor:
            preferences[pair] = max(preferences[pair], best - WIDEST_GAP)
