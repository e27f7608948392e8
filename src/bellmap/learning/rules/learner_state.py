"""What every learner keeps, and the few operations that update rules are written in."""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.jit import inlined
from bellmap._util.sampling import next_uniform

# Positions in `LearnerState.rates`.
RATES = ALPHA, EXPLORATION, EXPLORING_SHARE, GAIN = range(4)
NO_PAIR, ENDING_HORIZON = -1, 2.0


class LearnerState(NamedTuple):
    """What a rule works on. A pair is a state with one of its actions; `pairs_of` lists them.

    Values are to be maximised, so costs arrive as negative rewards.
    """

    q: Floats
    """Per pair."""
    visits: Ints
    """Per pair: how often it has been played, the step at hand included."""
    endings: Ints
    """Per pair: how many of those steps terminated."""
    gamma: float
    memory: Any
    """Whatever else the rule keeps."""
    scheme_memory: Any
    """Whatever the exploration scheme keeps."""
    rates: Floats
    step_size_horizon: float
    """H in the step size alpha x (H + 1) / (H + visits); infinite for a plain alpha."""
    prior_visits: float
    """How many visits the first Q-values count for."""
    offsets: Ints
    width: tuple[int, ...] | None
    """If all states have few actions, and as many: a tuple that long, which unrolls every loop."""
    legal: Flags | None
    """Per pair: whether its state's latest action mask allows it. A model has no masks."""
    last_greedy: Ints
    """Per state: how far into its pairs the best one was when last asked for."""
    stream: Ints


class Step(NamedTuple):
    """One transition. `next_pair` is chosen before the update only for rules that read it."""

    state: int
    pair: int
    reward: float
    next_state: int
    next_pair: int
    terminated: bool
    last: bool
    """Whether the episode stops here, terminated or cut short."""


@inlined
def pairs_of(learner: LearnerState, state: int) -> range:
    """Return the pairs of `state`, in the order of its actions."""
    return _pairs_of(learner.offsets, learner.width, state)


@inlined
def _pairs_of(offsets: Ints, width: tuple[int, ...] | None, state: Index) -> range:
    # Passing through unsigned numbers spares Numba its check for negative indices.
    state = np.int64(np.uint32(state))
    if width is None:
        return range(np.int64(np.uint32(offsets[state])), np.int64(np.uint32(offsets[state + 1])))
    return range(state * len(width), state * len(width) + len(width))


@inlined
def is_legal(learner: LearnerState, pair: int) -> bool:
    """Whether the latest action mask lets `pair` be played."""
    return _allows(learner.legal, pair)


@inlined
def _allows(legal: Flags | None, pair: int) -> bool:
    # Without masks, the compiler drops the test.
    if legal is None:
        return True
    return bool(legal[pair])


@inlined
def uniform(learner: LearnerState) -> float:
    """Draw a number in [0, 1) from the run's own seeded stream."""
    return next_uniform(learner.stream)


@inlined
def epsilon(learner: LearnerState) -> float:
    """Return the present value of the learner's `epsilon`."""
    return float(learner.rates[EXPLORATION])


@inlined
def max_of(learner: LearnerState, table: Floats, state: int) -> float:
    """Return the max over the legal a of table(state, a)."""
    best = -np.inf
    for pair in pairs_of(learner, state):
        best = table[pair] if table[pair] > best and is_legal(learner, pair) else best
    return best


@inlined
def max_q(learner: LearnerState, state: int) -> float:
    """Return the max over the legal a of Q(state, a)."""
    return max_of(learner, learner.q, state)


@inlined
def step_size(learner: LearnerState, pair: int) -> float:
    """Return alpha for `pair`. The shrinking form is that of Jin et al. (2018)."""
    alpha, horizon = float(learner.rates[ALPHA]), learner.step_size_horizon
    if horizon == np.inf:
        return alpha
    visits = max(learner.visits[pair], 1)
    if learner.endings[pair] == visits:
        # Where nothing follows, old targets are as good as new ones, so it nearly averages them.
        alpha, horizon = 1.0, min(horizon, ENDING_HORIZON)
    return float(alpha * (horizon + 1) / (horizon + learner.prior_visits + visits))


@inlined
def td_update(learner: LearnerState, pair: int, target: float) -> None:
    """Set Q(pair) <- Q(pair) + alpha x delta, for the TD error delta = target - Q(pair)."""
    learner.q[pair] += step_size(learner, pair) * (target - learner.q[pair])
