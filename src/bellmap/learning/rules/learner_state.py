"""What every learner keeps, and the few operations that update rules are written in."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.jit import inlined

# Positions in `LearnerState.rates`.
ALPHA, EXPLORATION = 0, 1
NO_PAIR = -1


class LearnerState(NamedTuple):
    """Q-values to maximise. State `s` has the pairs `offsets[s]:offsets[s + 1]`."""

    q: Floats
    visits: Ints
    offsets: Ints
    legal: Flags | None
    """Per pair: whether its state's latest action mask allows it. A model has no masks."""
    gamma: float
    step_size_horizon: float
    """H in the step size alpha x (H + 1) / (H + visits); infinite for a plain alpha."""
    strategy: int
    relative: bool
    """Whether the exploration rate is a share of each state's own values."""
    rates: Floats
    random: np.random.Generator


class Step(NamedTuple):
    """One transition. `next_pair` is chosen before the update only for rules that need it."""

    pair: int
    reward: float
    next_state: int
    next_pair: int
    terminated: bool
    last: bool
    """Whether the episode stops here, terminated or cut short."""


@inlined
def pairs_of(learner: LearnerState, state: int) -> range:
    """Return the pairs of `state`."""
    # Passing through unsigned numbers spares Numba its check for negative indices.
    first, stop = learner.offsets[np.uint32(state)], learner.offsets[np.uint32(state + 1)]
    return range(np.int64(np.uint32(first)), np.int64(np.uint32(stop)))


@inlined
def allows(legal: Flags | None, pair: int) -> bool:
    """Whether `pair` may be played. Without masks, the compiler drops the test."""
    if legal is None:
        return True
    return bool(legal[pair])


@inlined
def max_q(learner: LearnerState, q: Floats, state: int) -> float:
    """Return the max over a of q(state, a)."""
    best = -np.inf
    for pair in pairs_of(learner, state):
        best = q[pair] if q[pair] > best and allows(learner.legal, pair) else best
    return best


@inlined
def step_size(learner: LearnerState, pair: int) -> float:
    """Return alpha for `pair`. The shrinking form is that of Jin et al. (2018)."""
    if learner.step_size_horizon == np.inf:
        return float(learner.rates[ALPHA])
    return float(
        learner.rates[ALPHA]
        * (learner.step_size_horizon + 1)
        / (learner.step_size_horizon + learner.visits[pair])
    )


@inlined
def td_update(learner: LearnerState, q: Floats, pair: int, target: float) -> None:
    """Set q(pair) <- q(pair) + alpha x delta, for the TD error delta = target - q(pair)."""
    q[pair] += step_size(learner, pair) * (target - q[pair])
