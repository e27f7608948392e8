"""How a learner picks its next action, and the mean value of doing so."""

import math

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import EXPLORATION, Mind, allows, best_value, pairs_of

# In the order of `STRATEGIES` in the learners' settings.
EPSILON_GREEDY, SOFTMAX, COUNT_BONUS = 0, 1, 2


@inlined
def choose(mind: Mind, state: int) -> int:
    """Draw the pair to play in `state`."""
    draw = mind.random.random()
    if mind.strategy == SOFTMAX:
        return _softmax_pair(mind, state, draw)
    if mind.strategy == COUNT_BONUS:
        return _count_bonus_pair(mind, state, draw)
    epsilon = mind.dials[EXPLORATION]
    # Either side of epsilon, the same draw is still uniform once it is stretched.
    if draw < epsilon:
        return _any_pair(mind.legal, mind.offsets[state], mind.offsets[state + 1], draw / epsilon)
    return greedy_pair(mind, mind.q, state, (draw - epsilon) / (1 - epsilon))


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
def greedy_pair(mind: Mind, q: Floats, state: int, draw: float) -> int:
    """Return a best pair of `state`; `draw`, in [0, 1), picks among ties."""
    best, ties, found = -np.inf, 0, 0
    for pair in pairs_of(mind, state):
        better = q[pair] > best and allows(mind.legal, pair)
        found, best = pair if better else found, q[pair] if better else best
    for pair in pairs_of(mind, state):
        ties += q[pair] == best and allows(mind.legal, pair)
    if ties > 1:
        skip = int(draw * ties)
        for pair in pairs_of(mind, state):
            skip -= q[pair] == best and allows(mind.legal, pair)
            if skip < 0:
                return pair
    return found


@inlined
def expected_value(mind: Mind, state: int) -> float:
    """Return the sum over a of pi(a | state) Q(state, a), for the pi that `choose` follows."""
    if mind.strategy == COUNT_BONUS:
        return float(mind.q[_count_bonus_pair(mind, state, 0.0)])
    best, total, weighted = best_value(mind, mind.q, state), 0.0, 0.0
    softmax = mind.strategy == SOFTMAX
    temperature = _scaled_dial(mind, state) if softmax else 0.0
    for pair in pairs_of(mind, state):
        weight = (
            _softmax_weight(mind, pair, best, temperature)
            if softmax
            else 1.0 * allows(mind.legal, pair)
        )
        total += weight
        weighted += weight * mind.q[pair]
    mixing = 1.0 if softmax else mind.dials[EXPLORATION]
    return float((1 - mixing) * best + mixing * weighted / total)


@inlined
def _scaled_dial(mind: Mind, state: int) -> float:
    if not mind.relative:
        return float(mind.dials[EXPLORATION])
    worst = np.inf
    for pair in pairs_of(mind, state):
        worst = min(worst, mind.q[pair]) if allows(mind.legal, pair) else worst
    return float(mind.dials[EXPLORATION] * (best_value(mind, mind.q, state) - worst))


@inlined
def _softmax_weight(mind: Mind, pair: int, best: float, temperature: float) -> float:
    if not allows(mind.legal, pair):
        return 0.0
    gap = mind.q[pair] - best
    return 1.0 if gap == 0 else math.exp(gap / temperature) if temperature > 0 else 0.0


@inlined
def _softmax_pair(mind: Mind, state: int, draw: float) -> int:
    """Draw a with probability in proportion to exp(Q(state, a) / temperature)."""
    best, temperature = best_value(mind, mind.q, state), _scaled_dial(mind, state)
    total = 0.0
    for pair in pairs_of(mind, state):
        total += _softmax_weight(mind, pair, best, temperature)
    total *= draw
    for pair in pairs_of(mind, state):
        total -= _softmax_weight(mind, pair, best, temperature)
        if total < 0:
            return pair
    return greedy_pair(mind, mind.q, state, 0.0)


@inlined
def _count_bonus_pair(mind: Mind, state: int, draw: float) -> int:
    """Maximise Q(state, a) + bonus / sqrt(visits), trying each action once first."""
    bonus, first = _scaled_dial(mind, state), mind.offsets[state]
    best, found, count = -np.inf, int(first), mind.offsets[state + 1] - first
    for turn in range(count):
        # Starting at a random action breaks ties.
        pair = first + (turn + int(draw * count)) % count
        visits = mind.visits[pair]
        score = mind.q[pair] + bonus / math.sqrt(visits) if visits else np.inf
        if score > best and allows(mind.legal, pair):
            best, found = score, pair
    return found
