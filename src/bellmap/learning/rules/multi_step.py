"""Rules that pass a reward back over several steps. Sections are Sutton and Barto's.

All of them read `step.next_pair`. Where the step limit stops an episode, that pair's Q-value stands
in for the rest.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import MutableCount
from bellmap.learning.feature_defaults import FAINTEST_TRACE
from bellmap.learning.rules.learner_state import (
    LearnerState,
    Step,
    count_error,
    max_q,
    step_size,
    td_update,
)
from bellmap.learning.rules.linear import active_weight, are_binary, n_active
from bellmap.learning.rules.novelty import Novelty, cut_short


class RecentSteps(NamedTuple):
    """A ring buffer of the episode's latest steps. Step t, from 0, is at t modulo the capacity."""

    pairs: Ints
    rewards: Floats
    episode_length: MutableCount
    """The steps of this episode so far."""

    @staticmethod
    def empty(capacity: int) -> "RecentSteps":
        """Return a buffer with room for `capacity` steps."""
        return RecentSteps(
            pairs=np.zeros(capacity, np.int64),
            rewards=np.zeros(capacity),
            episode_length=MutableCount.zeros(),
        )


class MonteCarloMemory(NamedTuple):
    """The memory of `monte_carlo`."""

    episode: RecentSteps
    """It has room for a whole episode."""
    occurrences: Ints
    """Per pair: how often it occurs in the episode."""
    returns_used: Ints
    """Per pair: how many returns it has been updated with."""

    @staticmethod
    def empty(episode_limit: int, earlier_visits: Ints) -> "MonteCarloMemory":
        """Return the memory before any episode. Each Q counts for its `earlier_visits` returns."""
        return MonteCarloMemory(
            episode=RecentSteps.empty(episode_limit),
            occurrences=np.zeros(len(earlier_visits), np.int64),
            returns_used=earlier_visits.copy(),
        )


class Traces(NamedTuple):
    """The eligibility traces, with a list of those that are not 0."""

    strength: Floats
    """Per weight, which in a table is per pair: its trace z."""
    traced: Ints
    """The first `n_traced` are the weights whose trace is not 0."""
    n_traced: MutableCount
    faintest: float
    """A weaker trace is dropped."""

    @staticmethod
    def empty(n_weights: int, faintest: float = FAINTEST_TRACE) -> "Traces":
        """Return traces that are all 0."""
        return Traces(
            strength=np.zeros(n_weights),
            traced=np.zeros(n_weights, np.int64),
            n_traced=MutableCount.zeros(),
            faintest=faintest,
        )


@inlined
def n_step_sarsa(learner: LearnerState, step: Step) -> None:
    """Section 7.2: the target is r1 + gamma r2 + ... + gamma^(n-1) rn + gamma^n Q(sn, an).

    The capacity of the `RecentSteps` in memory is n.
    """
    recent: RecentSteps = learner.memory
    n = len(recent.pairs)
    length = append_step(recent, step)
    # Update the step that now has n rewards after it, and at an episode's end every later one.
    due = length - n
    stop = length if step.last else due + 1
    for time in range(max(due, 0), stop):
        target = 0.0 if step.terminated else learner.q[step.next_pair]
        for later in range(length - 1, time - 1, -1):
            target = recent.rewards[later % n] + learner.gamma * target
        td_update(learner, recent.pairs[time % n], target)


@inlined
def monte_carlo(learner: LearnerState, step: Step, first_visit: bool) -> None:
    """Section 5.4: once the episode is over, the target is r1 + gamma r2 + gamma^2 r3 + ..."""
    memory: MonteCarloMemory = learner.memory
    episode = memory.episode
    length = append_step(episode, step)
    memory.occurrences[step.pair] += 1
    if not step.last:
        return
    target = 0.0 if step.terminated else learner.q[step.next_pair]
    for time in range(length - 1, -1, -1):
        pair = episode.pairs[time]
        target = episode.rewards[time] + learner.gamma * target
        memory.occurrences[pair] -= 1
        occurs_earlier = memory.occurrences[pair] > 0
        if first_visit and occurs_earlier:
            continue
        memory.returns_used[pair] += 1
        # The step size must go by the returns used, so for this update they replace the visits.
        visits = learner.visits[pair]
        learner.visits[pair] = memory.returns_used[pair]
        td_update(learner, pair, target)
        learner.visits[pair] = visits


@inlined
def monte_carlo_exploring_starts(learner: LearnerState, step: Step, first_visit: bool) -> None:
    """Section 5.3: `monte_carlo`, for which each exploiting phase of `novelty` is an episode."""
    novelty: Novelty = learner.scheme_memory
    if not novelty.phase.is_exploiting:
        return
    if novelty.phase.steps + 1 >= novelty.max_phase_steps:
        step = cut_short(step, step.next_pair)
    monte_carlo(learner, step, first_visit)


@inlined
def sarsa_lambda(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.7, with traces z: w += alpha x delta x z, and z <- gamma x lambda x z.

    The error is SARSA's: delta = r + gamma x Q(s', a') - Q(s, a). The traces are replacing ones,
    which are defined only for features of 0 and 1, such as a table's. With others they accumulate.
    """
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    error = step.reward + learner.gamma * future - learner.q[step.pair]
    decay = 0.0 if step.last else learner.gamma * lam
    update_by_traces(learner, step.pair, error, decay, are_binary(learner.features))


@inlined
def q_lambda(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.10 (Watkins): as `sarsa_lambda`, but an action that is not greedy clears z.

    The error is Q-learning's: delta = r + gamma x max over a' of Q(s', a') - Q(s, a).
    """
    future = 0.0 if step.terminated else max_q(learner, step.next_state)
    error = step.reward + learner.gamma * future - learner.q[step.pair]
    clears_traces = step.last or learner.q[step.next_pair] < future
    decay = 0.0 if clears_traces else learner.gamma * lam
    update_by_traces(learner, step.pair, error, decay, True)


@inlined
def append_step(recent: RecentSteps, step: Step) -> int:
    """Add a step to the buffer, and return the episode's length with it."""
    time = recent.episode_length.value
    position = time % len(recent.pairs)
    recent.pairs[position] = step.pair
    recent.rewards[position] = step.reward
    recent.episode_length.value = 0 if step.last else time + 1
    return time + 1


@inlined
def update_by_traces(
    learner: LearnerState, played: int, error: float, decay: float, replacing: bool
) -> None:
    """Set z <- z + x(played), or if `replacing`, set z to 1 wherever x(played) is 1.

    Then set w <- w + alpha x error x z, and z <- decay x z.
    """
    traces: Traces = learner.memory
    for position in range(n_active(learner.features)):
        weight, feature = active_weight(learner.features, played, position)
        if feature == 0:
            continue
        if traces.strength[weight] == 0:
            traces.traced[traces.n_traced.value] = weight
            traces.n_traced.value += 1
        if replacing:
            traces.strength[weight] = feature
        else:
            traces.strength[weight] += feature

    n_still_traced = 0
    for position in range(traces.n_traced.value):
        weight = traces.traced[position]
        # A table's weight is a pair. With features, the step size does not depend on the pair.
        strength = traces.strength[weight]
        learner.weights[weight] += step_size(learner, weight) * error * strength
        count_error(learner.noise_limit, weight, error * strength)
        strength *= decay
        if abs(strength) < traces.faintest:
            traces.strength[weight] = 0
        else:
            traces.strength[weight] = strength
            traces.traced[n_still_traced] = weight
            n_still_traced += 1
    traces.n_traced.value = n_still_traced
