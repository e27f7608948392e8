"""REINFORCE, from Sutton and Barto's sections 13.3 and 13.4. `actor.py` has its two steps.

Once the episode is over, the advantage of each step is its return G, or else G - V(s). If the
episode is cut short, V of the last state stands in for the rest of G. So V is learned even where it
is no baseline. Q only reports what each action earns under pi.

A gradient cannot improve the policy in states that it never reaches. So by default a table gets
exploring starts (section 5.3): deep exploration plays the first steps of some episodes, and only
the policy's own steps are learned from. The best table is the same from any start.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules import linear
from bellmap.learning.rules.actor import (
    DECAY_DURATION,
    critic_value,
    evaluate_policy,
    gradient_step,
    scaled_gradient_step,
    update_critic,
)
from bellmap.learning.rules.actor_critic import explore_or_choose
from bellmap.learning.rules.learner_state import LearnerState, Step, td_update, uniform
from bellmap.learning.rules.multi_step import RecentSteps, append_step
from bellmap.learning.rules.novelty import Novelty, close_phase

# This is c in the default step of `actor.py`. It is large, as a return is mostly noise.
RELATIVE_STEP = 10.0
# An exploring start lasts 20 steps on average. Longer ones would more often end the episode.
TAKEOVER_CHANCE = 0.05


class RememberedEpisode(NamedTuple):
    """The steps that the policy has made in the episode under way."""

    steps: RecentSteps
    states: Ints
    """Per step: the state in which it began."""
    returns: Floats
    """Per step: G, once the episode is over."""

    @staticmethod
    def empty(episode_limit: int) -> "RememberedEpisode":
        """Return a memory with room for a whole episode."""
        return RememberedEpisode(
            steps=RecentSteps.empty(episode_limit),
            states=np.zeros(episode_limit, np.int64),
            returns=np.zeros(episode_limit),
        )


@inlined
def reinforce(
    learner: LearnerState, step: Step, episode: RememberedEpisode, alpha: float, has_baseline: bool
) -> None:
    """Sections 13.3 and 13.4: each step's update sees the weights that the one before it left."""
    length = _remember(learner, step, episode)
    if not step.last:
        return
    discount = 1.0
    for time in range(length):
        state = episode.states[time]
        advantage = _advantage(learner, episode, time, has_baseline)
        _update_values(learner, episode, time)
        evaluate_policy(learner, state)
        gradient_step(learner, state, episode.steps.pairs[time], alpha * discount * advantage)
        discount *= learner.gamma


@inlined
def scaled_reinforce(
    learner: LearnerState,
    step: Step,
    episode: RememberedEpisode,
    factor: float,
    has_baseline: bool,
) -> None:
    """Make the default step for each step of the episode, with pi and V as they were during it.

    A baseline that had seen this episode's returns would depend on its actions, and bias the steps.
    """
    length = _remember(learner, step, episode)
    if not step.last:
        return
    # The factor gamma^t wastes late steps, and a table can be best in all states without it. With
    # features it decides which policy is best, so it applies once the decay has done its exploring.
    has_features = not linear.is_table(learner.features)
    is_discounted = has_features and learner.rates.budget_used > DECAY_DURATION
    discount = 1.0
    for time in range(length):
        advantage = discount * _advantage(learner, episode, time, has_baseline)
        pair = episode.steps.pairs[time]
        scaled_gradient_step(learner, episode.states[time], pair, advantage, factor)
        if is_discounted:
            discount *= learner.gamma
    for time in range(length):
        _update_values(learner, episode, time)


@inlined
def reinforce_after_exploring(
    learner: LearnerState,
    step: Step,
    episode: RememberedEpisode,
    factor: float,
    has_baseline: bool,
) -> None:
    """Learn as `scaled_reinforce` does, from the step on at which the policy took over."""
    novelty: Novelty = learner.scheme_memory
    if novelty.phase.is_exploiting:
        scaled_reinforce(learner, step, episode, factor, has_baseline)


@inlined
def explore_then_choose(learner: LearnerState, state: int) -> int:
    """Explore deeply, but let the policy take over for the rest of the episode at a random step."""
    novelty: Novelty = learner.scheme_memory
    phase = novelty.phase
    if not phase.is_exploiting and uniform(learner) < TAKEOVER_CHANCE:
        close_phase(learner, phase)
        phase.is_exploiting = True
    return explore_or_choose(learner, state)


@inlined
def _remember(learner: LearnerState, step: Step, episode: RememberedEpisode) -> int:
    """Add a step, and return how many there are. After the last, work out their returns."""
    length = append_step(episode.steps, step)
    episode.states[length - 1] = step.state
    if step.last:
        later_return = 0.0 if step.terminated else critic_value(learner, step.next_state)
        for time in range(length - 1, -1, -1):
            later_return = episode.steps.rewards[time] + learner.gamma * later_return
            episode.returns[time] = later_return
    return length


@inlined
def _advantage(
    learner: LearnerState, episode: RememberedEpisode, time: int, has_baseline: bool
) -> float:
    """Return G - V(s) for one step of the episode, or G if there is no baseline."""
    baseline = critic_value(learner, episode.states[time]) if has_baseline else 0.0
    return float(episode.returns[time] - baseline)


@inlined
def _update_values(learner: LearnerState, episode: RememberedEpisode, time: int) -> None:
    """Move V and Q towards the return of one step of the episode."""
    state = episode.states[time]
    update_critic(learner, state, episode.returns[time] - critic_value(learner, state))
    td_update(learner, episode.steps.pairs[time], episode.returns[time])
