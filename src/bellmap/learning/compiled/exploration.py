"""How a learner picks its next action, and the mean value of doing so."""

import math

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.compiling import inlined
from bellmap.learning.compiled.mind import EXPLORATION, Mind, best_value, pairs_of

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
    epsilon, count = mind.dials[EXPLORATION], mind.stop[state] - mind.first[state]
    # Either side of epsilon, the same draw is still uniform once it is stretched.
    if draw < epsilon:
        return int(mind.first[state] + min(int(draw / epsilon * count), count - 1))
    return greedy_pair(mind, mind.q, state, (draw - epsilon) / (1 - epsilon))


@inlined
def greedy_pair(mind: Mind, q: Floats, state: int, draw: float) -> int:
    """Return a best pair of `state`; `draw`, in [0, 1), picks among ties."""
    best, ties, found = -np.inf, 0, 0
    for pair in pairs_of(mind, state):
        found = pair if q[pair] > best else found
        best = q[pair] if q[pair] > best else best
    for pair in pairs_of(mind, state):
        ties += q[pair] == best
    if ties > 1:
        skip = int(draw * ties)
        for pair in pairs_of(mind, state):
            skip -= q[pair] == best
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
        weight = _softmax_weight(mind.q[pair] - best, temperature) if softmax else 1.0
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
        worst = min(worst, mind.q[pair])
    return float(mind.dials[EXPLORATION] * (best_value(mind, mind.q, state) - worst))


@inlined
def _softmax_weight(gap: float, temperature: float) -> float:
    return 1.0 if gap == 0 else math.exp(gap / temperature) if temperature > 0 else 0.0


@inlined
def _softmax_pair(mind: Mind, state: int, draw: float) -> int:
    """Draw a with probability in proportion to exp(Q(state, a) / temperature)."""
    best, temperature = best_value(mind, mind.q, state), _scaled_dial(mind, state)
    total = 0.0
    for pair in pairs_of(mind, state):
        total += _softmax_weight(mind.q[pair] - best, temperature)
    total *= draw
    for pair in pairs_of(mind, state):
        total -= _softmax_weight(mind.q[pair] - best, temperature)
        if total < 0:
            return pair
    return int(mind.stop[state] - 1)


@inlined
def _count_bonus_pair(mind: Mind, state: int, draw: float) -> int:
    """Maximise Q(state, a) + bonus / sqrt(visits), trying each action once first."""
    bonus, count = _scaled_dial(mind, state), mind.stop[state] - mind.first[state]
    best, found = -np.inf, int(mind.first[state])
    for turn in range(count):
        # Starting at a random action breaks ties.
        pair = mind.first[state] + (turn + int(draw * count)) % count
        visits = mind.visits[pair]
        score = mind.q[pair] + bonus / math.sqrt(visits) if visits else np.inf
        if score > best:
            best, found = score, pair
    return found
