"""Monte Carlo prediction, from Sutton and Barto's sections 5.1 and 5.5.

With rho the product of pi(a | s) / b(a | s) over the rest of the episode, and G the return after a
first visit to s, the ordinary estimate is V(s) = sum(rho G) / count, and the weighted one is
V(s) = sum(rho G) / sum(rho). On-policy, rho is 1 and both are the mean of G. Every pair of a state
holds its V.

If an episode is cut after k more steps in s', G ends with gamma^k V(s'), and so is only as good as
V was at the time. A plain mean would keep those early errors almost for ever. So the step size is
(H + 1) / (H + count), in which H is 0 while no episode is cut, and grows with the mean of gamma^k.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import LearnerState, Step, pairs_of

# Early errors fade about as count to the power of minus this. A higher power keeps more noise.
_FORGETTING = 3.0


class WeightedReturns(NamedTuple):
    """The episode under way, and the weight behind each state's estimate."""

    ratios: Floats
    """Per pair: pi / b. Live or on-policy, it is one number, which is that of the latest step."""
    states: Ints
    rewards: Floats
    step_ratios: Floats
    length: Ints
    occurrences: Ints
    counts: Floats
    """Per state: the number of returns."""
    weight: Floats
    """Per state: the sum of their rho."""
    bootstrapped: Floats
    """Per state: the sum of rho x gamma^k over those that were cut."""

    @staticmethod
    def empty(ratios: Floats, earlier: Floats, episode_limit: int) -> "WeightedReturns":
        """Return the memory before any episode. Each state's V counts for `earlier` returns."""
        return WeightedReturns(
            ratios=ratios,
            states=np.zeros(episode_limit, np.int64),
            rewards=np.zeros(episode_limit),
            step_ratios=np.zeros(episode_limit),
            length=np.zeros(1, np.int64),
            occurrences=np.zeros(len(earlier), np.int64),
            counts=earlier.copy(),
            weight=earlier.copy(),
            bootstrapped=np.zeros(len(earlier)),
        )


@inlined
def average_returns(learner: LearnerState, step: Step, weighted: bool) -> None:
    """Note the step, and once the episode is over, move each state that it passed."""
    memory: WeightedReturns = learner.memory
    now = memory.length[0]
    memory.states[now] = step.state
    memory.rewards[now] = step.reward
    memory.step_ratios[now] = memory.ratios[min(step.pair, len(memory.ratios) - 1)]
    memory.occurrences[step.state] += 1
    memory.length[0] = 0 if step.last else now + 1
    if not step.last:
        return
    rho = 1.0
    earned = 0.0 if step.terminated else learner.q[pairs_of(learner, step.next_state).start]
    discount_at_cut = 0.0 if step.terminated else 1.0
    for time in range(now, -1, -1):
        state = memory.states[time]
        rho *= memory.step_ratios[time]
        earned = memory.rewards[time] + learner.gamma * earned
        discount_at_cut *= learner.gamma
        memory.occurrences[state] -= 1
        if memory.occurrences[state] > 0:
            continue
        # H must not depend on the return that it weighs.
        horizon = _step_size_horizon(memory, state)
        memory.counts[state] += 1
        memory.weight[state] += rho
        memory.bootstrapped[state] += rho * discount_at_cut
        if not weighted:
            alpha = (horizon + 1) / (horizon + memory.counts[state])
            _move(learner, state, rho * earned, alpha)
        elif rho > 0:
            alpha = (horizon + 1) / (horizon + memory.weight[state] / rho)
            _move(learner, state, earned, alpha)


@inlined
def _step_size_horizon(memory: WeightedReturns, state: int) -> float:
    """Return H, which follows b / (1 - b) for the mean share b of V in the returns so far."""
    bootstrapped = float(memory.bootstrapped[state])
    if bootstrapped == 0:
        return 0.0
    observed = float(memory.weight[state]) - bootstrapped
    # The cap makes the step size fall to 0 even where every return is cut.
    cap = math.sqrt(memory.counts[state])
    if bootstrapped >= cap * observed:
        return _FORGETTING * cap
    return _FORGETTING * bootstrapped / observed


@inlined
def _move(learner: LearnerState, state: int, target: float, alpha: float) -> None:
    for pair in pairs_of(learner, state):
        learner.q[pair] += alpha * (target - learner.q[pair])
