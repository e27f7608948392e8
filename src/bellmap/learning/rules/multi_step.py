"""Rules that pass a reward back over several steps. Sections are Sutton and Barto's."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import Mind, Step, best_value, nudge, step_size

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
    first_visit: bool

    @staticmethod
    def empty(capacity: int, n_pairs: int = 0, first_visit: bool = False) -> "Recent":
        pairs, length, occurrences = (np.zeros(size, np.int64) for size in (capacity, 1, n_pairs))
        return Recent(pairs, np.zeros(capacity), length, occurrences, first_visit)


class Traces(NamedTuple):
    """The eligibility traces that are active: those of the first `active[0]` of `pairs`."""

    pairs: Ints
    strength: Floats
    """Per pair of the whole table; 0 unless it is active."""
    active: Ints
    lam: float

    @staticmethod
    def empty(n_pairs: int, lam: float) -> "Traces":
        return Traces(np.zeros(n_pairs, np.int64), np.zeros(n_pairs), np.zeros(1, np.int64), lam)


@inlined
def n_step_sarsa(mind: Mind, recent: Recent, step: Step) -> None:
    """Section 7.2: the target is r1 + gamma r2 + ... + gamma^(n-1) rn + gamma^n Q(sn, an)."""
    n, now = len(recent.pairs), _remember(recent, step)
    oldest = now - n
    # An episode's end settles every step that is still waiting.
    for time in range(max(oldest, 0), now if step.last else oldest + 1):
        target = 0.0 if step.terminated else mind.q[step.next_pair]
        for later in range(now - 1, time - 1, -1):
            target = recent.rewards[later % n] + mind.gamma * target
        nudge(mind, mind.q, recent.pairs[time % n], target)


@inlined
def monte_carlo(mind: Mind, recent: Recent, step: Step) -> None:
    """Section 5.4: once the episode is over, the target is the whole return that followed."""
    now = _remember(recent, step)
    recent.occurrences[step.pair] += 1
    if step.last:
        target = 0.0 if step.terminated else mind.q[step.next_pair]
        for time in range(now - 1, -1, -1):
            pair = recent.pairs[time]
            target = recent.rewards[time] + mind.gamma * target
            recent.occurrences[pair] -= 1
            if recent.first_visit and recent.occurrences[pair]:
                # A skipped visit must not shrink the step size.
                mind.visits[pair] -= 1
            else:
                nudge(mind, mind.q, pair, target)


@inlined
def sarsa_lambda(mind: Mind, traces: Traces, step: Step) -> None:
    """Section 12.7, with replacing traces: every traced pair shares SARSA's error."""
    future = 0.0 if step.terminated else mind.q[step.next_pair]
    error = step.reward + mind.gamma * future - mind.q[step.pair]
    _share(mind, traces, step.pair, error, 0.0 if step.last else mind.gamma * traces.lam)


@inlined
def q_lambda(mind: Mind, traces: Traces, step: Step) -> None:
    """Section 12.10 (Watkins): share Q-learning's error, and cut the traces on exploring."""
    future = 0.0 if step.terminated else best_value(mind, mind.q, step.next_state)
    error = step.reward + mind.gamma * future - mind.q[step.pair]
    cut = step.last or mind.q[step.next_pair] < future
    _share(mind, traces, step.pair, error, 0.0 if cut else mind.gamma * traces.lam)


@inlined
def _remember(recent: Recent, step: Step) -> int:
    """Add a step to the ring, and return how many the episode has had."""
    time = recent.length[0]
    recent.pairs[time % len(recent.pairs)] = step.pair
    recent.rewards[time % len(recent.pairs)] = step.reward
    recent.length[0] = 0 if step.last else time + 1
    return int(time + 1)


@inlined
def _share(mind: Mind, traces: Traces, newest: int, error: float, decay: float) -> None:
    """Set z(newest) to 1; then Q <- Q + alpha x error x z, and z <- decay x z."""
    if traces.strength[newest] == 0:
        traces.pairs[traces.active[0]] = newest
        traces.active[0] += 1
    traces.strength[newest] = 1
    kept = 0
    for slot in range(traces.active[0]):
        pair = traces.pairs[slot]
        mind.q[pair] += step_size(mind, pair) * error * traces.strength[pair]
        traces.strength[pair] *= decay
        if traces.strength[pair] < FAINTEST_TRACE:
            traces.strength[pair] = 0
        else:
            traces.pairs[kept] = pair
            kept += 1
    traces.active[0] = kept
