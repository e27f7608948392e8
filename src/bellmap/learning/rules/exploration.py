"""How a learner picks its next action from Q, and the mean value of doing so."""

import math

import numpy as np

from bellmap._util.arrays import Floats, Index
from bellmap._util.jit import inlined
from bellmap._util.sampling import draw as draw_entry
from bellmap.learning.rules.learner_state import (
    EXPLORATION,
    EXPLORING_SHARE,
    LearnerState,
    epsilon,
    is_legal,
    max_of,
    max_q,
    pairs_of,
    uniform,
)


@inlined
def epsilon_greedy(learner: LearnerState, state: int) -> int:
    """Play any action with the chance epsilon, and otherwise one of the best."""
    draw, chance = uniform(learner), epsilon(learner)
    # Either side of epsilon, the same draw is still uniform once it is stretched.
    if draw < chance:
        return _nth_legal(learner, learner.legal, state, draw / chance)
    # The best pair seldom changes, and the processor can run ahead while the guess is checked.
    first = pairs_of(learner, state).start
    guess, rivals = first + int(learner.last_greedy[np.uint32(state)]), 0
    for pair in pairs_of(learner, state):
        rivals += learner.q[pair] >= learner.q[guess]
    if rivals == 1 and is_legal(learner, guess):
        return guess
    found = argmax_of(learner, learner.q, state, (draw - chance) / (1 - chance))
    learner.last_greedy[state] = found - first
    return found


@inlined
def random_pair(learner: LearnerState, state: int) -> int:
    """Draw any legal pair of `state`."""
    return _nth_legal(learner, learner.legal, state, uniform(learner))


@inlined
def greedy_pair(learner: LearnerState, state: int) -> int:
    """Return a legal pair of `state` with the highest Q, breaking ties at random."""
    return argmax_of(learner, learner.q, state, uniform(learner))


@inlined
def _nth_legal(learner: LearnerState, legal: object, state: int, draw: float) -> int:
    pairs = pairs_of(learner, state)
    count, found = pairs.stop - pairs.start, pairs.start
    if legal is None:
        return found + min(int(draw * count), count - 1)
    for pair in pairs:
        count -= not is_legal(learner, pair)
    skip = min(int(draw * count), count - 1)
    for pair in pairs:
        skip -= is_legal(learner, pair)
        found += skip >= 0
    return found


@inlined
def argmax_of(learner: LearnerState, table: Floats, state: int, draw: float) -> int:
    """Return a legal pair of `state` that is highest in `table`; `draw` picks among ties."""
    best, ties, pairs = max_of(learner, table, state), 0, pairs_of(learner, state)
    for pair in pairs:
        ties += (table[pair] == best) & is_legal(learner, pair)
    if ties == 0:  # The values have overflowed, which the trainer reports.
        return _nth_legal(learner, learner.legal, state, draw)
    skip, found = min(int(draw * ties), ties - 1), pairs.start
    for pair in pairs:
        skip -= (table[pair] == best) & is_legal(learner, pair)
        found += skip >= 0
    return found


@inlined
def expected_q(learner: LearnerState, state: int) -> float:
    """Return the sum over a of pi(a | state) Q(state, a), for the epsilon-greedy pi."""
    total, count = 0.0, 0
    for pair in pairs_of(learner, state):
        total += learner.q[pair] * is_legal(learner, pair)
        count += is_legal(learner, pair)
    chance = epsilon(learner)
    return float((1 - chance) * max_q(learner, state) + chance * total / count)


@inlined
def _amount(learner: LearnerState, state: int) -> float:
    """Return the temperature or the bonus, which the scheme's memory says is relative or not."""
    if not learner.scheme_memory:
        return float(learner.rates[EXPLORATION])
    worst = np.inf
    for pair in pairs_of(learner, state):
        worst = min(worst, learner.q[pair]) if is_legal(learner, pair) else worst
    return float(learner.rates[EXPLORATION] * (max_q(learner, state) - worst))


@inlined
def softmax_weight(learner: LearnerState, pair: int, gap: float, temperature: float) -> float:
    """Return exp(gap / temperature) for a legal pair that lies `gap` above its state's best."""
    if not is_legal(learner, pair):
        return 0.0
    return 1.0 if gap == 0 else math.exp(gap / temperature) if temperature > 0 else 0.0


@inlined
def softmax_of(learner: LearnerState, table: Floats, state: int, temperature: float) -> int:
    """Draw a with probability in proportion to exp(table(state, a) / temperature)."""
    best, total = max_of(learner, table, state), 0.0
    for pair in pairs_of(learner, state):
        total += softmax_weight(learner, pair, table[pair] - best, temperature)
    total *= uniform(learner)
    for pair in pairs_of(learner, state):
        total -= softmax_weight(learner, pair, table[pair] - best, temperature)
        if total < 0:
            return pair
    return argmax_of(learner, table, state, 0.0)


@inlined
def softmax(learner: LearnerState, state: int) -> int:
    """Draw a with probability in proportion to exp(Q(state, a) / temperature)."""
    return softmax_of(learner, learner.q, state, _amount(learner, state))


@inlined
def softmax_q(learner: LearnerState, state: int) -> float:
    """Return the sum over a of pi(a | state) Q(state, a), for the softmax pi."""
    best, temperature, total, weighted = max_q(learner, state), _amount(learner, state), 0.0, 0.0
    for pair in pairs_of(learner, state):
        weight = softmax_weight(learner, pair, learner.q[pair] - best, temperature)
        total, weighted = total + weight, weighted + weight * learner.q[pair]
    return weighted / total


@inlined
def count_bonus(learner: LearnerState, state: int) -> int:
    """Maximise Q(state, a) + bonus / sqrt(visits), trying each action once first.

    Any exploring share of the steps is played at random instead.
    """
    bonus, pairs = _amount(learner, state), pairs_of(learner, state)
    found = random_pair(learner, state)
    if learner.rates[EXPLORING_SHARE] and uniform(learner) < learner.rates[EXPLORING_SHARE]:
        return found
    best, count, offset = -np.inf, pairs.stop - pairs.start, found - pairs.start
    for turn in range(count):
        # Starting at a random action breaks ties.
        pair = pairs.start + (turn + offset) % count
        visits = learner.visits[pair]
        score = learner.q[pair] + bonus / math.sqrt(visits) if visits else np.inf
        if score > best and is_legal(learner, pair):
            best, found = score, pair
    return found


@inlined
def given_policy(learner: LearnerState, state: int) -> Index:
    """Play any action with the chance epsilon, and otherwise by the scheme's alias table."""
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    pair: Index = np.int64(draw_entry(learner.scheme_memory, state, learner.stream))
    return pair if is_legal(learner, pair) else greedy_pair(learner, state)
