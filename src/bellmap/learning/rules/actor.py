"""A softmax policy and its gradient step, from Sutton and Barto's chapter 13.

The actor keeps preferences h(s, a) = x(s) . theta(a), and its policy pi is their softmax. The
critic keeps V(s) = x(s) . w. In a table, theta is h and w is V. After a, with the advantage A,

    theta(b) += actor's step size x A x ((1 if b is a, else 0) - pi(b | s)) x x(s), for every b

As is usual in practice, that step leaves out the factor gamma^t. The learner's Q only reports what
each action earns under pi. `actor_critic.py` and `reinforce.py` differ in how they estimate A.

The default actor divides A by the root mean square of the state's recent advantages, so that the
scale of rewards does not matter.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules import linear
from bellmap.learning.rules.exploration import random_pair, softmax_of, softmax_weight
from bellmap.learning.rules.learner_state import LearnerState, epsilon, max_of, pairs_of, uniform
from bellmap.learning.rules.linear import (
    add_to_pair,
    add_to_state,
    evaluate_state,
    state_value,
)

# The default actor's step size, in units of a state's usual advantage. A larger one learns sooner,
# but may commit to an action before the critic can judge it.
RELATIVE_STEP = 0.1
# The mean square follows about the last 100 errors: enough to be steady, few enough to keep up.
_MEAN_SQUARE_STEP_SIZE = 0.01
# The default actor lets no preference fall further behind the best. Every action then keeps about
# 1/400 of the best one's probability, and so can recover.
WIDEST_GAP = 6.0
_TEMPERATURE = 1.0


class ActorAndCritic(NamedTuple):
    """The memory that both rules have. It is the scheme's memory too."""

    actor_weights: Floats
    """Theta, laid out as the weights of Q are."""
    preferences: Floats
    """Per pair: h. With features it is a cache, and in a table it is `actor_weights` itself."""
    critic_weights: Floats
    """Per feature: w."""
    visits: Ints
    """Per state: how often it has been updated."""
    mean_square_error: Floats
    """Per state: the mean square of its recent advantages."""

    @staticmethod
    def empty(
        n_states: int, n_pairs: int, shape: tuple[int, int] | None = None
    ) -> "ActorAndCritic":
        """Return a uniform actor, and a critic that expects nothing.

        With features, `shape` is that of the weights: features x actions.
        """
        preferences = np.zeros(n_pairs)
        actor_weights = preferences
        n_features = n_states
        if shape is not None:
            actor_weights = np.zeros(shape).ravel()
            n_features = shape[0]
        return ActorAndCritic(
            actor_weights=actor_weights,
            preferences=preferences,
            critic_weights=np.zeros(n_features),
            visits=np.zeros(n_states, np.int64),
            mean_square_error=np.zeros(n_states),
        )


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Draw from pi, or any action with the chance epsilon."""
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    actor: ActorAndCritic = learner.scheme_memory
    pairs = pairs_of(learner, state)
    evaluate_state(learner.features, actor.actor_weights, pairs, actor.preferences)
    return softmax_of(learner, actor.preferences, state, _TEMPERATURE)


@inlined
def critic_value(learner: LearnerState, state: int) -> float:
    """Return V(state)."""
    actor: ActorAndCritic = learner.scheme_memory
    return state_value(learner.features, actor.critic_weights, state)


@inlined
def update_critic(learner: LearnerState, state: int, error: float) -> None:
    """Set w <- w + alpha x error x x(state). The default alpha shrinks with the state's visits."""
    actor: ActorAndCritic = learner.scheme_memory
    actor.visits[state] += 1
    alpha = learner.rates.alpha
    horizon = learner.step_size_horizon
    if horizon != np.inf:
        alpha *= (horizon + 1) / (horizon + actor.visits[state])
    add_to_state(learner.features, actor.critic_weights, state, alpha * error)


@inlined
def update_actor(
    learner: LearnerState, state: int, played: int, advantage: float, actor_alpha: float
) -> None:
    """Make the gradient step for the pair `played`. An `actor_alpha` of 0 asks for the default."""
    actor: ActorAndCritic = learner.scheme_memory
    features = learner.features
    is_default_actor = actor_alpha == 0
    actor_step = actor_alpha * advantage
    if is_default_actor:
        actor_step = RELATIVE_STEP * learner.rates.alpha * _relative(learner, state, advantage)

    pairs = pairs_of(learner, state)
    preferences = actor.preferences
    evaluate_state(features, actor.actor_weights, pairs, preferences)
    best = max_of(learner, preferences, state)
    total_weight = 0.0
    for pair in pairs:
        total_weight += softmax_weight(learner, pair, preferences[pair] - best, _TEMPERATURE)
    for pair in pairs:
        gap = preferences[pair] - best
        pi = softmax_weight(learner, pair, gap, _TEMPERATURE) / total_weight
        indicator = 1.0 if pair == played else 0.0
        change = actor_step * (indicator - pi)
        if is_default_actor:
            change = max(change, min(-WIDEST_GAP - gap, 0.0))
        add_to_pair(features, actor.actor_weights, pair, change)


@inlined
def _relative(learner: LearnerState, state: int, advantage: float) -> float:
    """Return an advantage as a multiple of the root mean square of the recent ones."""
    actor: ActorAndCritic = learner.scheme_memory
    # States that share features must share a scale, or it would reweight them in the gradient.
    group = state if linear.is_table(learner.features) else 0
    weight = max(_MEAN_SQUARE_STEP_SIZE, 1 / max(actor.visits[group], 1))
    actor.mean_square_error[group] += weight * (advantage**2 - actor.mean_square_error[group])
    if actor.mean_square_error[group] == 0:
        return 0.0
    return advantage / math.sqrt(actor.mean_square_error[group])
