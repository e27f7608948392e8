"""How a learner picks its next action from Q, and the mean value of doing so.

The schemes here are `epsilon_greedy`, `softmax`, `count_bonus`, `upper_confidence_bound` and
`given_policy`. Each takes the learner's state and the number of a state, and returns a legal pair
to play. The scheme called "deep" is in `novelty.py`.
"""

import math

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index
from bellmap._util.jit import inlined
from bellmap._util.sampling import draw as draw_entry
from bellmap.learning.rules.learner_state import (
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
    """Choose any action with the chance epsilon, and otherwise one of the best.

    Args:
        learner: The learner's state.
        state: The number of the state to act in.

    Returns:
        A legal pair of `state`. Ties for the highest Q are broken at random.

    Example:
        >>> import bellmap as bm
        >>> import numpy as np
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]], epsilon=0.2)
        >>> with np.errstate(over="ignore"):  # Uncompiled, the stream warns as it wraps round.
        ...     played = [bm.extend.epsilon_greedy(learner, 1) for _ in range(500)]
        >>> round(played.count(3) / 500, 1)
        0.9
    """
    # One draw serves twice. On either side of epsilon, it is uniform again once it is stretched.
    draw = uniform(learner)
    chance = epsilon(learner)
    if draw < chance:
        return _pick_legal(learner, learner.legal, state, draw / chance)

    # The best pair seldom changes, and the processor can run ahead while that guess is checked.
    first = pairs_of(learner, state).start
    guess = first + int(learner.last_greedy[np.uint32(state)])
    n_at_least_as_good = 0
    for pair in pairs_of(learner, state):
        if learner.q[pair] >= learner.q[guess]:
            n_at_least_as_good += 1
    if n_at_least_as_good == 1 and is_legal(learner, guess):
        return guess

    best_pair = argmax_of(learner, learner.q, state, (draw - chance) / (1 - chance))
    learner.last_greedy[state] = best_pair - first
    return best_pair


@inlined
def random_pair(learner: LearnerState, state: int) -> int:
    """Choose an action at random.

    Args:
        learner: The learner's state.
        state: The number of the state to act in.

    Returns:
        One of the legal pairs of `state`, which are all equally likely.

    Example:
        >>> import bellmap as bm
        >>> import numpy as np
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
        >>> with np.errstate(over="ignore"):  # Uncompiled, the stream warns as it wraps round.
        ...     sorted({bm.extend.random_pair(learner, 1) for _ in range(20)})
        [2, 3]
    """
    return _pick_legal(learner, learner.legal, state, uniform(learner))


@inlined
def greedy_pair(learner: LearnerState, state: int) -> int:
    """Choose one of the best actions.

    Args:
        learner: The learner's state.
        state: The number of the state to act in.

    Returns:
        A legal pair of `state` with the highest Q. Ties are broken at random.

    Example:
        >>> import bellmap as bm
        >>> import numpy as np
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
        >>> with np.errstate(over="ignore"):  # Uncompiled, the stream warns as it wraps round.
        ...     bm.extend.greedy_pair(learner, 1)
        3
    """
    return argmax_of(learner, learner.q, state, uniform(learner))


@inlined
def _pick_legal(learner: LearnerState, legal: Flags | None, state: int, draw: float) -> int:
    """Return the legal pair of `state` that a `draw` in [0, 1) falls on.

    `legal` is `learner.legal`. As an argument, it lets the compiler drop the code for masks.
    """
    pairs = pairs_of(learner, state)
    if legal is None:
        n_pairs = pairs.stop - pairs.start
        return pairs.start + min(int(draw * n_pairs), n_pairs - 1)
    n_legal = 0
    for pair in pairs:
        if legal[pair]:
            n_legal += 1
    to_skip = min(int(draw * n_legal), n_legal - 1)
    for pair in pairs:
        if legal[pair]:
            if to_skip == 0:
                return pair
            to_skip -= 1
    return pairs.start


@inlined
def argmax_of(learner: LearnerState, table: Floats, state: int, draw: float) -> int:
    """Return a legal pair of `state` that is highest in `table`. A `draw` in [0, 1) breaks ties."""
    pairs = pairs_of(learner, state)
    best = max_of(learner, table, state)
    n_ties = 0
    for pair in pairs:
        if table[pair] == best and is_legal(learner, pair):
            n_ties += 1
    if n_ties == 0:  # The values have overflowed, which the trainer reports.
        return _pick_legal(learner, learner.legal, state, draw)

    # Count the pairs before the chosen tie. Leaving the loop there would be a jump that the
    # processor cannot predict.
    ties_to_skip = min(int(draw * n_ties), n_ties - 1)
    chosen = pairs.start
    for pair in pairs:
        if table[pair] == best and is_legal(learner, pair):
            ties_to_skip -= 1
        if ties_to_skip >= 0:
            chosen += 1
    return chosen


@inlined
def expected_q(learner: LearnerState, state: int) -> float:
    """Return the mean Q-value of a state under epsilon-greedy play.

    It holds only if the learner explores by epsilon. Under softmax or a count bonus, the
    temperature or the bonus would be taken for epsilon, and the result means nothing.

    Args:
        learner: The learner's state.
        state: The number of a state.

    Returns:
        (1 - epsilon) x the highest Q + epsilon x the mean Q, both over the legal actions.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]], epsilon=0.5)
        >>> bm.extend.expected_q(learner, 1)
        6.0
    """
    total = 0.0
    n_legal = 0
    for pair in pairs_of(learner, state):
        if is_legal(learner, pair):
            total += learner.q[pair]
            n_legal += 1
    chance = epsilon(learner)
    return float((1 - chance) * max_q(learner, state) + chance * total / n_legal)


@inlined
def _temperature_or_bonus(learner: LearnerState, state: int) -> float:
    """Return how much softmax or the count bonus explores in `state`, in the unit of Q.

    Their scheme's memory is one flag: whether the schedule is a multiple of the spread of the
    state's Q-values, as the default is.
    """
    is_relative = learner.scheme_memory
    if not is_relative:
        return float(learner.rates.exploration)
    worst = np.inf
    for pair in pairs_of(learner, state):
        if is_legal(learner, pair):
            worst = min(worst, learner.q[pair])
    spread = max_q(learner, state) - worst
    return float(learner.rates.exploration * spread)


@inlined
def softmax_weight(learner: LearnerState, pair: int, gap: float, temperature: float) -> float:
    """Return exp(gap / temperature) for a legal pair, and 0 for any other.

    `gap` is the pair's value minus the highest in its state, so the weight cannot overflow. At
    temperature 0, only the best pairs have any weight.
    """
    if not is_legal(learner, pair):
        return 0.0
    if gap == 0:
        return 1.0
    if temperature > 0:
        return math.exp(gap / temperature)
    return 0.0


@inlined
def softmax_of(learner: LearnerState, table: Floats, state: int, temperature: float) -> int:
    """Draw a with probability in proportion to exp(table(state, a) / temperature)."""
    best = max_of(learner, table, state)
    total_weight = 0.0
    for pair in pairs_of(learner, state):
        total_weight += softmax_weight(learner, pair, table[pair] - best, temperature)
    remaining = total_weight * uniform(learner)
    for pair in pairs_of(learner, state):
        remaining -= softmax_weight(learner, pair, table[pair] - best, temperature)
        if remaining < 0:
            return pair
    # Only rounding, or values that have overflowed, can lead here.
    return argmax_of(learner, table, state, 0.0)


@inlined
def softmax(learner: LearnerState, state: int) -> int:
    """Draw a with probability in proportion to exp(Q(state, a) / temperature)."""
    return softmax_of(learner, learner.q, state, _temperature_or_bonus(learner, state))


@inlined
def softmax_q(learner: LearnerState, state: int) -> float:
    """Return the sum over a of pi(a | state) Q(state, a), for the softmax pi."""
    best = max_q(learner, state)
    temperature = _temperature_or_bonus(learner, state)
    total_weight = 0.0
    weighted_sum = 0.0
    for pair in pairs_of(learner, state):
        weight = softmax_weight(learner, pair, learner.q[pair] - best, temperature)
        total_weight += weight
        weighted_sum += weight * learner.q[pair]
    return weighted_sum / total_weight


@inlined
def count_bonus(learner: LearnerState, state: int) -> int:
    """Maximise Q(state, a) + bonus / sqrt(visits), trying each action once first.

    This is the upper confidence bound of section 2.7, without its logarithm of time. The
    exploring share of the steps, if there is one, is played at random instead.
    """
    bonus = _temperature_or_bonus(learner, state)
    chosen = random_pair(learner, state)
    exploring_share = learner.rates.exploring_share
    if exploring_share > 0 and uniform(learner) < exploring_share:
        return chosen
    return _best_with_bonus(learner, state, bonus, chosen)


@inlined
def upper_confidence_bound(learner: LearnerState, state: int) -> int:
    """Section 2.7: maximise Q(state, a) + c x sqrt(ln t / visits), trying each action once first.

    The scheme's memory is c, and t counts the visits of the state, this one included.
    """
    time = 1
    for pair in pairs_of(learner, state):
        time += learner.visits[pair]
    bonus = learner.scheme_memory * math.sqrt(math.log(time))
    return _best_with_bonus(learner, state, bonus, random_pair(learner, state))


@inlined
def _best_with_bonus(learner: LearnerState, state: int, bonus: float, first: int) -> int:
    """Return the legal pair with the highest Q + bonus / sqrt(visits).

    Ties are broken by going round the pairs from the random one `first`.
    """
    pairs = pairs_of(learner, state)
    n_pairs = pairs.stop - pairs.start
    chosen = first
    best_score = -np.inf
    for position in range(n_pairs):
        pair = pairs.start + (position + first - pairs.start) % n_pairs
        visits = learner.visits[pair]
        score = np.inf
        if visits != 0:
            score = learner.q[pair] + bonus / math.sqrt(visits)
        if score > best_score and is_legal(learner, pair):
            best_score = score
            chosen = pair
    return chosen


@inlined
def given_policy(learner: LearnerState, state: int) -> Index:
    """Play any action with the chance epsilon, and otherwise follow a fixed policy.

    The scheme's memory is that policy, as an `AliasTable` with a row for each state. If a mask
    forbids the pair that it draws, a greedy one is played.
    """
    if uniform(learner) < epsilon(learner):
        return random_pair(learner, state)
    pair: Index = np.int64(draw_entry(learner.scheme_memory, state, learner.stream))
    if is_legal(learner, pair):
        return pair
    return greedy_pair(learner, state)
