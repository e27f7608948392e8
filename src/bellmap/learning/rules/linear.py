"""Values that are linear in features, with a table as the case of one active feature.

    Q(s, a) = sum over i of x_i(s) x w(i, a)        V(s) = sum over i of x_i(s) x w(i)

The gradient of either is x(s), so a gradient step adds a multiple of x(s) to the weights (Sutton
and Barto, sections 9.4 and 10.1). Every function here takes `features`, which is None for a table.
The weights are then the values themselves, and the compiler drops the code for features.

Rules and ways to explore read Q from an array over the pairs. With features, that array is a cache:
the loop calls `evaluate_state` for each state before anything reads it.
"""

from typing import NamedTuple

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import Record


class RewardRange(Record):
    """A record of the largest size of any reward so far, by which divergence is judged."""

    largest: float


class Features(NamedTuple):
    """The features of each state that are not 0."""

    number: Ints
    """An array of states x active features, with the number of each feature."""
    value: Floats
    """The value of each of those features. A state that has fewer fills its row with 0."""
    pair_state: Ints
    pair_column: Ints
    """Per pair: the column of the weights that it uses, which is usually its action."""
    n_columns: int
    """The weights are an array of features x columns, laid out in one row."""
    is_binary: bool
    """Whether every feature is 0 or 1."""
    rewards: RewardRange


@inlined
def is_table(features: Features | None) -> bool:
    """Tell whether the values are kept in a table."""
    return features is None


@inlined
def n_active(features: Features | None) -> int:
    """Return how many features of a state may be other than 0."""
    if features is None:
        return 1
    return int(features.number.shape[1])


@inlined
def active_feature(features: Features | None, state: int, position: int) -> tuple[int, float]:
    """Return the number of one of a state's features, and its value."""
    if features is None:
        return state, 1.0
    return features.number[state, position], features.value[state, position]


@inlined
def active_weight(features: Features | None, pair: int, position: int) -> tuple[int, float]:
    """Return the number of one of the weights that a pair's value rests on, and its feature."""
    if features is None:
        return pair, 1.0
    state = features.pair_state[pair]
    weight = features.number[state, position] * features.n_columns + features.pair_column[pair]
    return weight, features.value[state, position]


@inlined
def pair_value(features: Features | None, weights: Floats, pair: int) -> float:
    """Return x(s) . w(a) for a pair (s, a)."""
    if features is None:
        return float(weights[pair])
    total = 0.0
    for position in range(n_active(features)):
        weight, feature = active_weight(features, pair, position)
        total += feature * weights[weight]
    return total


@inlined
def add_to_pair(features: Features | None, weights: Floats, pair: int, amount: float) -> None:
    """Set w(a) <- w(a) + amount x x(s) for a pair (s, a)."""
    if features is None:
        weights[pair] += amount
        return
    for position in range(n_active(features)):
        weight, feature = active_weight(features, pair, position)
        weights[weight] += amount * feature


@inlined
def state_value(features: Features | None, weights: Floats, state: int) -> float:
    """Return x(s) . w, where `weights` has one number for each feature."""
    if features is None:
        return float(weights[state])
    total = 0.0
    for position in range(n_active(features)):
        total += features.value[state, position] * weights[features.number[state, position]]
    return total


@inlined
def add_to_state(features: Features | None, weights: Floats, state: int, amount: float) -> None:
    """Set w <- w + amount x x(s), where `weights` has one number for each feature."""
    if features is None:
        weights[state] += amount
        return
    for position in range(n_active(features)):
        weights[features.number[state, position]] += amount * features.value[state, position]


@inlined
def evaluate_state(
    features: Features | None, weights: Floats, pairs: range, pair_values: Floats
) -> None:
    """Bring the `pair_values` of one state's `pairs` up to date. A table's always are."""
    if features is not None:
        for pair in pairs:
            pair_values[pair] = pair_value(features, weights, pair)


@inlined
def are_binary(features: Features | None) -> bool:
    """Tell whether every feature is 0 or 1, as a table's are."""
    if features is None:
        return True
    return features.is_binary


@inlined
def note_reward(features: Features | None, reward: float) -> None:
    """Keep the largest size of a reward. A table cannot diverge, and keeps nothing."""
    if features is not None:
        features.rewards.largest = max(features.rewards.largest, abs(reward))
