"""The one-step actor-critic of Sutton and Barto's section 13.5. `actor.py` has the two updates."""

from bellmap._util.jit import inlined
from bellmap.learning.rules.actor import critic_value, update_actor, update_critic
from bellmap.learning.rules.learner_state import LearnerState, Step, td_update


@inlined
def actor_critic(learner: LearnerState, step: Step, actor_alpha: float) -> None:
    """The advantage is the TD error, delta = r + gamma x V(s') - V(s)."""
    future = 0.0 if step.terminated else critic_value(learner, step.next_state)
    target = step.reward + learner.gamma * future
    error = target - critic_value(learner, step.state)
    update_critic(learner, step.state, error)
    update_actor(learner, step.state, step.pair, error, actor_alpha)
    td_update(learner, step.pair, target)
