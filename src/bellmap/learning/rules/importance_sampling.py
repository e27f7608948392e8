"""Off-policy Monte Carlo prediction, from Sutton and Barto's section 5.5.

With rho the product of pi(a | s) / b(a | s) over the rest of the episode, and G the return after a
first visit to s, the ordinary estimate is V(s) = sum(rho G) / count, and the weighted one is
V(s) = sum(rho G) / sum(rho). Every pair of a state holds its V.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import LearnerState, Step, pairs_of


class WeightedReturns(NamedTuple):
    """The episode under way, and the weight behind each state's estimate."""

    ratios: Floats
    """Per pair: pi / b. Live, it is one number, which is that of the latest step."""
    states: Ints
    rewards: Floats
    step_ratios: Floats
    length: Ints
    occurrences: Ints
    weight: Floats
    is_supported: Flags
    """Per state: whether the policy could have played any episode from it."""

    @staticmethod
    def empty(ratios: Floats, n_states: int, episode_limit: int) -> "WeightedReturns":
        """Return the memory before any episode."""
        sizes = episode_limit, 1, n_states
        states, length, occurrences = (np.zeros(size, np.int64) for size in sizes)
        rewards, step_ratios = np.zeros((2, episode_limit))
        return WeightedReturns(
            ratios,
            states,
            rewards,
            step_ratios,
            length,
            occurrences,
            np.zeros(n_states),
            np.zeros(n_states, bool),
        )


@inlined
def update(learner: LearnerState, step: Step, weighted: bool) -> None:
    """Note the step, and once the episode is over, move each state that it passed."""
    own: WeightedReturns = learner.memory
    now = own.length[0]
    own.states[now], own.rewards[now] = step.state, step.reward
    own.step_ratios[now] = own.ratios[min(step.pair, len(own.ratios) - 1)]
    own.occurrences[step.state] += 1
    own.length[0] = 0 if step.last else now + 1
    if not step.last:
        return
    rho = 1.0
    earned = 0.0 if step.terminated else learner.q[pairs_of(learner, step.next_state).start]
    for time in range(now, -1, -1):
        state = own.states[time]
        rho, earned = rho * own.step_ratios[time], own.rewards[time] + learner.gamma * earned
        own.occurrences[state] -= 1
        if own.occurrences[state] == 0 and (rho > 0 or not weighted):
            own.weight[state] += rho if weighted else 1.0
            own.is_supported[state] |= rho > 0
            value = learner.q[pairs_of(learner, state).start]
            error = rho * (earned - value) if weighted else rho * earned - value
            for pair in pairs_of(learner, state):
                learner.q[pair] = value + error / own.weight[state]
