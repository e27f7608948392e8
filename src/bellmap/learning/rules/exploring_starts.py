"""Exploring starts, from Sutton and Barto's section 5.3: each episode begins with a random action.

The world draws the first state. This module adds the first action to any way to explore.
"""

from collections.abc import Callable
from functools import cache

from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import random_pair
from bellmap.learning.rules.learner_state import LearnerState, Step

Choose = Callable[[LearnerState, int], int]
Observe = Callable[[LearnerState, Step], None]


@cache
def with_random_first_action(choose: Choose, observe: Observe) -> tuple[Choose, Observe]:
    """Return a scheme's two functions, changed to begin every episode with a random action."""

    def choose_after_start(learner: LearnerState, state: int) -> int:
        if learner.rates.has_episode_begun:
            return choose(learner, state)
        learner.rates.has_episode_begun = True
        return random_pair(learner, state)

    def observe_endings(learner: LearnerState, step: Step) -> None:
        observe(learner, step)
        if step.last:
            learner.rates.has_episode_begun = False

    # Numba files its cache under this name.
    choose_after_start.__name__ = f"{choose.__name__}_after_start"
    return inlined(choose_after_start), inlined(observe_endings)
