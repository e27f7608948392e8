"""REINFORCE, from Sutton and Barto's sections 13.3 and 13.4. `actor.py` has the two updates."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.actor import critic_value, update_actor, update_critic
from bellmap.learning.rules.learner_state import LearnerState, Step, td_update
from bellmap.learning.rules.multi_step import RecentSteps, append_step


class RememberedEpisode(NamedTuple):
    """The rule's memory: the episode under way."""

    steps: RecentSteps
    states: Ints
    """Per step: the state in which it began."""

    @staticmethod
    def empty(episode_limit: int) -> "RememberedEpisode":
        """Return a memory with room for a whole episode."""
        return RememberedEpisode(
            RecentSteps.empty(episode_limit), np.zeros(episode_limit, np.int64)
        )


@inlined
def reinforce(learner: LearnerState, step: Step, actor_alpha: float, has_baseline: bool) -> None:
    """Once the episode is over, the advantage of each step is its return G, or else G - V(s).

    If the episode is cut short, V of the last state stands in for the rest of G. So V is learned
    even where it is no baseline.
    """
    episode: RememberedEpisode = learner.memory
    length = append_step(episode.steps, step)
    episode.states[length - 1] = step.state
    if not step.last:
        return

    # Each reward is replaced by the return from its step on.
    returns = episode.steps.rewards
    later_return = 0.0 if step.terminated else critic_value(learner, step.next_state)
    for time in range(length - 1, -1, -1):
        later_return = returns[time] + learner.gamma * later_return
        returns[time] = later_return

    for time in range(length):
        state = episode.states[time]
        pair = episode.steps.pairs[time]
        error = returns[time] - critic_value(learner, state)
        advantage = error if has_baseline else returns[time]
        update_critic(learner, state, error)
        update_actor(learner, state, pair, advantage, actor_alpha)
        td_update(learner, pair, returns[time])
