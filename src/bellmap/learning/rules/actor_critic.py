"""Two one-step actor-critics. `actor.py` has the policy and its gradient steps.

`actor_critic` is that of Sutton and Barto's section 13.5, which follows one sampled TD error.

`natural_actor_critic` is the default for a table. Its critic is Q, and its actor follows the
natural gradient, which for a softmax over a table is Q itself (Kakade, 2001):

    Q(s, a) += alpha x (r + gamma x sum over b of pi(b | s') Q(s', b) - Q(s, a))
    h(s, b) -= 20 / sqrt(visits of s) x (max Q(s, .) - Q(s, b)) / (max Q(s, .) - min Q(s, .))

The second line is for every b. So an unlikely action rises as fast as a likely one, and rare
rewards are averaged before the actor sees them. No preference falls more than 15 behind the best,
so that any can recover. Neither line depends on how a was chosen, which allows deep exploration.
"""

import math

from bellmap._util.jit import inlined
from bellmap.learning.rules.actor import (
    WIDEST_GAP,
    ActorAndCritic,
    choose,
    critic_value,
    evaluate_policy,
    gradient_step,
    scaled_gradient_step,
    update_critic,
)
from bellmap.learning.rules.exploration import argmax_of
from bellmap.learning.rules.learner_state import (
    LearnerState,
    Step,
    is_legal,
    max_of,
    max_q,
    pairs_of,
    td_update,
    uniform,
)
from bellmap.learning.rules.novelty import Novelty

# This is c in the default step of `actor.py`. The TD errors of a young critic are biased, and with
# a larger one the actor can commit to them and never find a reward again.
RELATIVE_STEP = 3.0
# With a larger natural step the actor is greedy in Q, and follows its luck as Q-learning does.
NATURAL_STEP = 20.0


@inlined
def actor_critic(learner: LearnerState, step: Step, actor_alpha: float, is_textbook: bool) -> None:
    """Section 13.5: the advantage is the TD error, delta = r + gamma x V(s') - V(s).

    Unless the step `is_textbook`, `actor_alpha` is the factor of the default step. Q only reports
    what each action earns under pi. As is usual in practice, the step leaves out gamma^t.
    """
    future = 0.0 if step.terminated else critic_value(learner, step.next_state)
    target = step.reward + learner.gamma * future
    error = target - critic_value(learner, step.state)
    update_critic(learner, step.state, error)
    td_update(learner, step.pair, target)

    if is_textbook:
        gradient_step(learner, step.state, step.pair, actor_alpha * error)
    else:
        scaled_gradient_step(learner, step.state, step.pair, error, actor_alpha)


@inlined
def natural_actor_critic(learner: LearnerState, step: Step) -> None:
    """Update the table Q as expected SARSA does for pi, and let the preferences follow it."""
    actor: ActorAndCritic = learner.memory
    future = 0.0
    if not step.terminated:
        evaluate_policy(learner, step.next_state)
        for pair in pairs_of(learner, step.next_state):
            future += actor.policy[pair] * learner.q[pair]
    td_update(learner, step.pair, step.reward + learner.gamma * future)
    _natural_step(learner, step.state)


@inlined
def _natural_step(learner: LearnerState, state: int) -> None:
    """Lower each preference by its action's shortfall in Q, and then bound the gaps."""
    actor: ActorAndCritic = learner.memory
    actor.visits[state] += 1
    pairs = pairs_of(learner, state)
    best_q = max_q(learner, state)
    spread = 0.0
    for pair in pairs:
        if is_legal(learner, pair):
            spread = max(spread, best_q - learner.q[pair])
    if spread == 0:
        return

    preferences = actor.preferences
    step_size = NATURAL_STEP / math.sqrt(actor.visits[state])
    for pair in pairs:
        if is_legal(learner, pair):
            preferences[pair] -= step_size * (best_q - learner.q[pair]) / spread
    best_preference = max_of(learner, preferences, state)
    for pair in pairs:
        if is_legal(learner, pair):
            preferences[pair] = max(preferences[pair] - best_preference, -WIDEST_GAP)


@inlined
def explore_or_choose(learner: LearnerState, state: int) -> int:
    """Explore deeply, as `novelty.py` does, with the actor playing the phases that exploit."""
    novelty: Novelty = learner.scheme_memory
    if novelty.phase.is_exploiting:
        return choose(learner, state)
    return argmax_of(learner, novelty.e_minus_one, state, uniform(learner))
