"""How a learner picks its next action, and the mean value of doing so."""

import math

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import EXPLORATION, LearnerState, allows, max_q, pairs_of

# In the order of `STRATEGIES` in the learners' settings.
EPSILON_GREEDY, SOFTMAX, COUNT_BONUS = 0, 1, 2


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Draw the pair to play in `state`."""
    draw = learner.random.random()
    if learner.strategy == SOFTMAX:
        return _softmax_pair(learner, state, draw)
    if learner.strategy == COUNT_BONUS:
        return _count_bonus_pair(learner, state, draw)
    epsilon = learner.rates[EXPLORATION]
    # Either side of epsilon, the same draw is still uniform once it is stretched.
    if draw < epsilon:
        return _any_pair(
            learner.legal, learner.offsets[state], learner.offsets[state + 1], draw / epsilon
        )
    return greedy_pair(learner, learner.q, state, (draw - epsilon) / (1 - epsilon))


@inlined
def _any_pair(legal: Flags | None, first: int, stop: int, draw: float) -> int:
    if legal is None:
        return int(first + min(int(draw * (stop - first)), stop - first - 1))
    count, found = 0, np.int64(first)
    for pair in range(first, stop):
        count += legal[pair]
    skip = int(draw * count)
    for pair in range(first, stop):
        if legal[pair] and skip >= 0:
            found, skip = np.int64(pair), skip - 1
    return int(found)


@inlined
def greedy_pair(learner: LearnerState, q: Floats, state: int, draw: float) -> int:
    """Return a best pair of `state`; `draw`, in [0, 1), picks among ties."""
    best, ties, found = -np.inf, 0, 0
    for pair in pairs_of(learner, state):
        better = q[pair] > best and allows(learner.legal, pair)
        found, best = pair if better else found, q[pair] if better else best
    for pair in pairs_of(learner, state):
        ties += q[pair] == best and allows(learner.legal, pair)
    if ties > 1:
        skip = int(draw * ties)
        for pair in pairs_of(learner, state):
            skip -= q[pair] == best and allows(learner.legal, pair)
            if skip < 0:
                return pair
    return found


@inlined
def expected_value(learner: LearnerState, state: int) -> float:
    """Return the sum over a of pi(a | state) Q(state, a), for the pi that `choose` follows."""
    if learner.strategy == COUNT_BONUS:
        return float(learner.q[_count_bonus_pair(learner, state, 0.0)])
    best, total, weighted = max_q(learner, learner.q, state), 0.0, 0.0
    softmax = learner.strategy == SOFTMAX
    temperature = _exploration_rate(learner, state) if softmax else 0.0
    for pair in pairs_of(learner, state):
        weight = (
            _softmax_weight(learner, pair, best, temperature)
            if softmax
            else 1.0 * allows(learner.legal, pair)
        )
        total += weight
        weighted += weight * learner.q[pair]
    mixing = 1.0 if softmax else learner.rates[EXPLORATION]
    return float((1 - mixing) * best + mixing * weighted / total)


@inlined
def _exploration_rate(learner: LearnerState, state: int) -> float:
    if not learner.relative:
        return float(learner.rates[EXPLORATION])
    worst = np.inf
    for pair in pairs_of(learner, state):
        worst = min(worst, learner.q[pair]) if allows(learner.legal, pair) else worst
    return float(learner.rates[EXPLORATION] * (max_q(learner, learner.q, state) - worst))


@inlined
def _softmax_weight(learner: LearnerState, pair: int, best: float, temperature: float) -> float:
    if not allows(learner.legal, pair):
        return 0.0
    gap = learner.q[pair] - best
    return 1.0 if gap == 0 else math.exp(gap / temperature) if temperature > 0 else 0.0


@inlined
def _softmax_pair(learner: LearnerState, state: int, draw: float) -> int:
    """Draw a with probability in proportion to exp(Q(state, a) / temperature)."""
    best, temperature = max_q(learner, learner.q, state), _exploration_rate(learner, state)
    total = 0.0
    for pair in pairs_of(learner, state):
        total += _softmax_weight(learner, pair, best, temperature)
    total *= draw
    for pair in pairs_of(learner, state):
        total -= _softmax_weight(learner, pair, best, temperature)
        if total < 0:
            return pair
    return greedy_pair(learner, learner.q, state, 0.0)


@inlined
def _count_bonus_pair(learner: LearnerState, state: int, draw: float) -> int:
    """Maximise Q(state, a) + bonus / sqrt(visits), trying each action once first."""
    bonus, first = _exploration_rate(learner, state), learner.offsets[state]
    best, found, count = -np.inf, int(first), learner.offsets[state + 1] - first
    for turn in range(count):
        # Starting at a random action breaks ties.
        pair = first + (turn + int(draw * count)) % count
        visits = learner.visits[pair]
        score = learner.q[pair] + bonus / math.sqrt(visits) if visits else np.inf
        if score > best and allows(learner.legal, pair):
            best, found = score, pair
    return found
