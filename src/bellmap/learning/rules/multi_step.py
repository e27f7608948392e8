"""Rules that pass a reward back over several steps. Sections are Sutton and Barto's."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import LearnerState, Step, max_q, step_size, td_update

# A weaker trace is dropped, so that a step costs in proportion to the traces that matter.
FAINTEST_TRACE = 1e-4


class Recent(NamedTuple):
    """A ring of the episode's latest steps."""

    pairs: Ints
    rewards: Floats
    length: Ints
    """One number: the steps of this episode so far."""
    occurrences: Ints
    """Per pair: how often it is in the ring. Only Monte Carlo keeps count."""

    @staticmethod
    def empty(capacity: int, n_pairs: int = 0) -> "Recent":
        """Return a ring with room for `capacity` steps."""
        pairs, length, occurrences = (np.zeros(size, np.int64) for size in (capacity, 1, n_pairs))
        return Recent(pairs, np.zeros(capacity), length, occurrences)


class Traces(NamedTuple):
    """The eligibility traces that are active: those of the first `active[0]` of `pairs`."""

    pairs: Ints
    strength: Floats
    """Per pair of the whole table; 0 unless it is active."""
    active: Ints

    @staticmethod
    def empty(n_pairs: int) -> "Traces":
        """Return traces that are all 0."""
        return Traces(np.zeros(n_pairs, np.int64), np.zeros(n_pairs), np.zeros(1, np.int64))


@inlined
def n_step_sarsa(learner: LearnerState, step: Step) -> None:
    """Section 7.2: the target is r1 + gamma r2 + ... + gamma^(n-1) rn + gamma^n Q(sn, an)."""
    recent: Recent = learner.memory
    n, now = len(recent.pairs), remember(recent, step)
    oldest = now - n
    # An episode's end settles every step that is still waiting.
    for time in range(max(oldest, 0), now if step.last else oldest + 1):
        target = 0.0 if step.terminated else learner.q[step.next_pair]
        for later in range(now - 1, time - 1, -1):
            target = recent.rewards[later % n] + learner.gamma * target
        td_update(learner, recent.pairs[time % n], target)


@inlined
def monte_carlo(learner: LearnerState, step: Step, first_visit: bool) -> None:
    """Section 5.4: once the episode is over, the target is the whole return that followed."""
    recent: Recent = learner.memory[0]
    counted: Ints = learner.memory[1]
    now = remember(recent, step)
    recent.occurrences[step.pair] += 1
    if step.last:
        target = 0.0 if step.terminated else learner.q[step.next_pair]
        for time in range(now - 1, -1, -1):
            pair = recent.pairs[time]
            target = recent.rewards[time] + learner.gamma * target
            recent.occurrences[pair] -= 1
            if not (first_visit and recent.occurrences[pair]):
                # The step size goes by the returns that were used, and not by the visits.
                counted[pair] += 1
                visits, learner.visits[pair] = learner.visits[pair], counted[pair]
                td_update(learner, pair, target)
                learner.visits[pair] = visits


@inlined
def sarsa_lambda(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.7, with replacing traces: every traced pair shares SARSA's error."""
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    error = step.reward + learner.gamma * future - learner.q[step.pair]
    _share(learner, step.pair, error, 0.0 if step.last else learner.gamma * lam)


@inlined
def q_lambda(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.10 (Watkins): share Q-learning's error, and cut the traces on exploring."""
    future = 0.0 if step.terminated else max_q(learner, step.next_state)
    error = step.reward + learner.gamma * future - learner.q[step.pair]
    cut = step.last or learner.q[step.next_pair] < future
    _share(learner, step.pair, error, 0.0 if cut else learner.gamma * lam)


@inlined
def remember(recent: Recent, step: Step) -> int:
    """Add a step to the ring, and return how many the episode has had."""
    time = recent.length[0]
    recent.pairs[time % len(recent.pairs)] = step.pair
    recent.rewards[time % len(recent.pairs)] = step.reward
    recent.length[0] = 0 if step.last else time + 1
    return int(time + 1)


@inlined
def _share(learner: LearnerState, newest: int, error: float, decay: float) -> None:
    """Set z(newest) to 1; then Q <- Q + alpha x error x z, and z <- decay x z."""
    traces: Traces = learner.memory
    if traces.strength[newest] == 0:
        traces.pairs[traces.active[0]] = newest
        traces.active[0] += 1
    traces.strength[newest] = 1
    kept = 0
    for slot in range(traces.active[0]):
        pair = traces.pairs[slot]
        learner.q[pair] += step_size(learner, pair) * error * traces.strength[pair]
        traces.strength[pair] *= decay
        if traces.strength[pair] < FAINTEST_TRACE:
            traces.strength[pair] = 0
        else:
            traces.pairs[kept] = pair
            kept += 1
    traces.active[0] = kept
