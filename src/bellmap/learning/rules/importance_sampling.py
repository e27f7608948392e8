"""Monte Carlo prediction, from Sutton and Barto's sections 5.1 and 5.5.

With rho the product of pi(a | s) / b(a | s) over the rest of the episode, and G the return after a
first visit to s, the ordinary estimate is V(s) = sum(rho G) / count, and the weighted one is
V(s) = sum(rho G) / sum(rho). On-policy, rho is 1 and both are the mean of G. Every pair of a state
holds its V. The every-visit forms count the return after each visit.

If an episode is cut after k more steps in s', G ends with gamma^k V(s'), and so is only as good as
V was at the time. A plain mean would keep those early errors almost for ever. So the step size is
(H + 1) / (H + count), in which H is 0 while no episode is cut, and grows with the mean of gamma^k.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount
from bellmap.learning.rules.learner_state import LearnerState, Step, pairs_of

# Early errors fade about as count to the power of minus this. A higher power keeps more noise.
_FORGETTING_POWER = 3.0


class WeightedReturns(NamedTuple):
    """The rule's memory: the episode under way, and the weight behind each state's estimate."""

    ratios: Floats
    """Per pair: pi / b. Live or on-policy, it is one number, which is that of the latest step."""
    episode_states: Ints
    """Per step of the episode: its state."""
    episode_rewards: Floats
    """Per step of the episode: its reward."""
    episode_ratios: Floats
    """Per step of the episode: its pi / b."""
    episode_length: MutableCount
    """The steps of the episode so far."""
    occurrences: Ints
    """Per state: how often it occurs in the episode."""
    counts: Floats
    """Per state: the number of returns."""
    weight: Floats
    """Per state: the sum of their rho."""
    bootstrapped: Floats
    """Per state: the sum of rho x gamma^k over the returns that were cut."""

    @staticmethod
    def empty(ratios: Floats, earlier_counts: Floats, episode_limit: int) -> "WeightedReturns":
        """Return the memory before any episode. Each V counts for its `earlier_counts` returns."""
        n_states = len(earlier_counts)
        return WeightedReturns(
            ratios=ratios,
            episode_states=np.zeros(episode_limit, np.int64),
            episode_rewards=np.zeros(episode_limit),
            episode_ratios=np.zeros(episode_limit),
            episode_length=MutableCount.zeros(),
            occurrences=np.zeros(n_states, np.int64),
            counts=earlier_counts.copy(),
            weight=earlier_counts.copy(),
            bootstrapped=np.zeros(n_states),
        )


@inlined
def average_returns(learner: LearnerState, step: Step, weighted: bool, first_visit: bool) -> None:
    """Note the step, and once the episode is over, update each state for its visits."""
    memory: WeightedReturns = learner.memory
    now = memory.episode_length.value
    memory.episode_states[now] = step.state
    memory.episode_rewards[now] = step.reward
    memory.episode_ratios[now] = memory.ratios[min(step.pair, len(memory.ratios) - 1)]
    memory.occurrences[step.state] += 1
    memory.episode_length.value = 0 if step.last else now + 1
    if not step.last:
        return

    rho = 1.0
    later_return = 0.0
    discount_at_cut = 0.0
    if not step.terminated:
        later_return = learner.q[pairs_of(learner, step.next_state).start]
        discount_at_cut = 1.0
    for time in range(now, -1, -1):
        state = memory.episode_states[time]
        rho *= memory.episode_ratios[time]
        later_return = memory.episode_rewards[time] + learner.gamma * later_return
        discount_at_cut *= learner.gamma
        memory.occurrences[state] -= 1
        is_first_visit = memory.occurrences[state] == 0
        if first_visit and not is_first_visit:
            continue
        # H is taken before this return is counted, since it must not depend on what it weighs.
        horizon = _step_size_horizon(memory, state)
        memory.counts[state] += 1
        memory.weight[state] += rho
        memory.bootstrapped[state] += rho * discount_at_cut
        if not weighted:
            alpha = (horizon + 1) / (horizon + memory.counts[state])
            _update_value(learner, state, rho * later_return, alpha)
        elif rho > 0:
            alpha = (horizon + 1) / (horizon + memory.weight[state] / rho)
            _update_value(learner, state, later_return, alpha)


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
        return _FORGETTING_POWER * cap
    return _FORGETTING_POWER * bootstrapped / observed


@inlined
def _update_value(learner: LearnerState, state: int, target: float, alpha: float) -> None:
    """Set V(state) <- V(state) + alpha x (target - V(state)), in every pair of the state."""
    for pair in pairs_of(learner, state):
        learner.q[pair] += alpha * (target - learner.q[pair])
