"""A softmax policy and its gradient steps, from Sutton and Barto's chapter 13.

The actor keeps preferences h(s, a) = x(s) . theta(a), and its policy pi is their softmax. The
critic keeps V(s) = x(s) . w. In a table, theta is h and w is V. After a, the gradient of ln pi is

    g(b) = ((1 if b is a, else 0) - pi(b | s)) x x(s), for every b

The textbook's step is theta += step size x gamma^t x A x g, where A is the advantage.
`actor_critic.py` and `reinforce.py` differ in how they estimate A.

The default step needs no unit. For the weights of each active feature, it is

    theta += (1 - u)^2 / sqrt(1000 + n) x (c x A / RMS x g / max x . x - decay x theta)

where u is the share of the budget that is gone, n counts the steps in which the feature was active,
and RMS is the root mean square of their advantages. That is much like AdaGrad (Duchi et al., 2011).
The RMS covers a growing number of steps, so a rare large reward comes to count in full. The decay
keeps every action in play without changing their order. It fades to 0, so it leaves no bias.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import argmax_of, random_pair, softmax_weight
from bellmap.learning.rules.learner_state import LearnerState, epsilon, max_of, pairs_of, uniform
from bellmap.learning.rules.linear import (
    active_feature,
    active_weight,
    add_to_pair,
    add_to_state,
    evaluate_state,
    n_active,
    state_value,
)

# The constants were tuned, and "Default settings" in docs/benchmarks.md reports the result.

# These visits keep the first steps small, while the critic and the RMS are still far off.
_PRIOR_VISITS = 1000
# The mean square has the step size (H + 1) / (H + n) with this H, so it covers about the latest
# tenth of the advantages. Those of the first policies may be far larger, and must be forgotten.
_MEAN_SQUARE_HORIZON = 10
# A larger decay explores more, and makes a path beside a cliff look worse than it is.
_FIRST_DECAY = 0.1
# The decay reaches 0 after this share of the budget. The policy then needs the rest to sharpen.
DECAY_DURATION = 0.4
# A preference that is this far behind the best has a probability of 3e-7, which no value can feel.
WIDEST_GAP = 15.0
_TEMPERATURE = 1.0


class ActorAndCritic(NamedTuple):
    """The memory of every rule that has an actor."""

    actor_weights: Floats
    """Theta, laid out as the weights of Q are."""
    preferences: Floats
    """Per pair: h. With features it is a cache, and in a table it is `actor_weights` itself."""
    policy: Floats
    """Per pair: pi, as `evaluate_policy` last left it for the pair's state."""
    critic_weights: Floats
    """Per feature: w."""
    critic_visits: Ints
    """Per state of a table: how often V has been updated."""
    visits: Ints
    """Per feature: how many of the actor's steps it has taken part in."""
    mean_square: Floats
    """Per feature: the mean square of the advantages of those steps."""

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
            policy=np.zeros(n_pairs),
            critic_weights=np.zeros(n_features),
            critic_visits=np.zeros(n_states, np.int64),
            visits=np.zeros(n_features, np.int64),
            mean_square=np.zeros(n_features),
        )


@inlined
def evaluate_policy(learner: LearnerState, state: int) -> None:
    """Work out pi(. | state), and leave it in the actor's `policy`."""
    actor: ActorAndCritic = learner.memory
    pairs = pairs_of(learner, state)
    evaluate_state(learner.features, actor.actor_weights, pairs, actor.preferences)
    best = max_of(learner, actor.preferences, state)
    total_weight = 0.0
    for pair in pairs:
        weight = softmax_weight(learner, pair, actor.preferences[pair] - best, _TEMPERATURE)
        actor.policy[pair] = weight
        total_weight += weight
    for pair in pairs:
        actor.policy[pair] /= total_weight


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Draw from pi, or any action with the chance epsilon. Pi is left in the actor's `policy`."""
    actor: ActorAndCritic = learner.memory
    evaluate_policy(learner, state)
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    remaining = uniform(learner)
    for pair in pairs_of(learner, state):
        remaining -= actor.policy[pair]
        if remaining < 0:
            return pair
    # Only rounding, or preferences that have overflowed, can lead here.
    return argmax_of(learner, actor.preferences, state, 0.0)


@inlined
def critic_value(learner: LearnerState, state: int) -> float:
    """Return V(state)."""
    actor: ActorAndCritic = learner.memory
    return state_value(learner.features, actor.critic_weights, state)


@inlined
def update_critic(learner: LearnerState, state: int, error: float) -> None:
    """Set w <- w + alpha x error x x(state). A table's default alpha shrinks with the visits."""
    actor: ActorAndCritic = learner.memory
    alpha = learner.rates.alpha
    horizon = learner.step_size_horizon
    if horizon != np.inf:
        actor.critic_visits[state] += 1
        alpha *= (horizon + 1) / (horizon + actor.critic_visits[state])
    add_to_state(learner.features, actor.critic_weights, state, alpha * error)


@inlined
def gradient_step(learner: LearnerState, state: int, played: int, amount: float) -> None:
    """Set theta <- theta + amount x the gradient of ln pi(played), with pi from `policy`."""
    actor: ActorAndCritic = learner.memory
    for pair in pairs_of(learner, state):
        change = amount * _score(actor, pair, played)
        add_to_pair(learner.features, actor.actor_weights, pair, change)


@inlined
def scaled_gradient_step(
    learner: LearnerState, state: int, played: int, advantage: float, factor: float
) -> None:
    """Make the default step, with pi from `policy`. The `factor` is c / max x . x."""
    actor: ActorAndCritic = learner.memory
    budget_used = learner.rates.budget_used
    decay = _FIRST_DECAY * max(1 - budget_used / DECAY_DURATION, 0.0)
    for position in range(n_active(learner.features)):
        number, feature = active_feature(learner.features, state, position)
        if feature == 0:
            continue
        amount = factor * feature * _relative_advantage(actor, number, advantage)
        step_size = (1 - budget_used) ** 2 / math.sqrt(_PRIOR_VISITS + actor.visits[number])
        for pair in pairs_of(learner, state):
            weight, _ = active_weight(learner.features, pair, position)
            direction = amount * _score(actor, pair, played) - decay * actor.actor_weights[weight]
            actor.actor_weights[weight] += step_size * direction


def describe_scaled_step(relative_step: float) -> str:
    """Return the default step size as `run.settings` gives it, where c is `relative_step`."""
    return (
        f"{relative_step:g} x (the share of the budget left)^2 / sqrt({_PRIOR_VISITS}+n) / the RMS "
        f"advantage; the weights decay during the first {DECAY_DURATION:.0%} of the budget"
    )


@inlined
def _score(actor: ActorAndCritic, pair: int, played: int) -> float:
    """Return the derivative of ln pi(played) by h(pair), for two pairs of one state."""
    indicator = 1.0 if pair == played else 0.0
    return float(indicator - actor.policy[pair])


@inlined
def _relative_advantage(actor: ActorAndCritic, feature_number: int, advantage: float) -> float:
    """Count an advantage for a feature, and return it as a multiple of their root mean square."""
    actor.visits[feature_number] += 1
    share = (_MEAN_SQUARE_HORIZON + 1) / (_MEAN_SQUARE_HORIZON + actor.visits[feature_number])
    mean_square = actor.mean_square[feature_number]
    mean_square += share * (advantage**2 - mean_square)
    actor.mean_square[feature_number] = mean_square
    if mean_square == 0:
        return 0.0
    return advantage / math.sqrt(mean_square)
