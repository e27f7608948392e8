"""What every learner keeps, and the few operations that update rules are written in.

A pair is a state together with one of its actions. States and pairs are numbered from 0, and the
pairs of a state are consecutive, so Q is one flat array.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import Record
from bellmap._util.sampling import new_stream, next_uniform
from bellmap.learning.rules.linear import (
    Features,
    add_to_pair,
    evaluate_state,
    pair_value,
)

NO_PAIR = -1
# The largest H in the step size of a pair that has always terminated. Its targets do not depend on
# Q, so old ones are as good as new ones, and a small H nearly averages them.
ENDING_HORIZON = 2.0
# This keeps a sum of squared errors of 0 from being divided by.
_TINY = 1e-300


class Rates(Record):
    """A record of the single numbers that change during a run. The loop sets all but `gain`."""

    alpha: float
    """The present value of the step size's schedule."""
    exploration: float
    """The present epsilon, temperature or bonus, whichever the scheme goes by."""
    exploring_share: float
    """The share of the steps that deep exploration, or the count bonus, sets aside to explore."""
    budget_used: float
    """The share of the budget that is gone, as the schedules count it."""
    gain: float
    """The estimated reward per step, which a rule for average reward keeps."""
    has_episode_begun: bool
    """With exploring starts, whether the episode's first action has been chosen."""


class NoiseLimit(NamedTuple):
    """The limit L + K / (mean squared TD error) that noise puts on a pair's H."""

    min_horizon: float
    """L."""
    tolerated_variance: float
    """K. It is infinite until there are values to measure the noise against."""
    squared_errors: Floats
    """Per pair: the sum of the squares of its TD errors."""


class LearnerState(NamedTuple):
    """What an update rule or a way to explore works on. It changes the arrays in place.

    In a rule, `learner` is this, and not the `Learner` whose settings the user chose.

    A pair is a state with one of its actions, and `pairs_of` lists those of a state. Values are
    to be maximised, so costs arrive as negative rewards. The Q-values of a terminal state stay 0.
    The fields that are not listed here serve the functions of `bellmap.extend`.

    Attributes:
        q: The Q-value of each pair.
        visits: How often each pair has been played, the step at hand included.
        gamma: The discount.
        memory: The rule's own arrays for this run, or None. `update_rule` makes them with its
            `memory`, and a built-in learner gives them as `Algorithm.memory`.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]], gamma=0.9)
        >>> learner.q.tolist(), learner.gamma
        ([1.0, 2.0, 3.0, 7.0], 0.9)
    """

    q: Floats
    visits: Ints
    endings: Ints
    """Per pair: how many of its visits terminated the episode."""
    gamma: float
    memory: Any
    scheme_memory: Any
    """Whatever the exploration scheme keeps."""
    rates: Rates
    step_size_horizon: float
    """H in the step size alpha x (H + 1) / (H + visits). It is infinite for a plain alpha."""
    prior_visits: float
    """How many visits the first Q-values count for in that step size."""
    noise_limit: NoiseLimit | None
    """What lowers the H of a noisy pair, if anything does."""
    offsets: Ints
    """State `s` has the pairs from `offsets[s]` to just before `offsets[s + 1]`."""
    width: tuple[int, ...] | None
    """If all states have the same few actions, a tuple with an item for each, and otherwise None.

    A tuple's length is part of its type, so the compiler can unroll every loop over the actions.
    """
    legal: Flags | None
    """Per pair: whether its state's latest action mask allows it. A model has no masks."""
    last_greedy: Ints
    """Per state: the position among its pairs of the last one that `epsilon_greedy` found best."""
    stream: Ints
    """The state of the run's random numbers."""
    features: Features | None
    """What Q is linear in, or None for a table. With features, `q` is a cache: see `linear.py`."""
    weights: Floats
    """The weights of those features. For a table, this is the same array as `q`."""

    @staticmethod
    def from_table(
        q: ArrayLike, gamma: float = 1.0, alpha: float = 0.5, epsilon: float = 0.0, seed: int = 0
    ) -> "LearnerState":
        """Make a learner's state outside any run, for trying a function in plain Python.

        Args:
            q: The Q-values, with a row for each state and a column for each action.
            gamma: The discount.
            alpha: The step size, which stays constant.
            epsilon: The chance of a random action.
            seed: The seed of the draws.

        Returns:
            A state with a copy of `q`, no visits, no memory and no action masks.

        Example:
            >>> import bellmap as bm
            >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
            >>> learner.visits.tolist()
            [0, 0, 0, 0]
        """
        table = np.array(q, np.float64)
        n_states, n_actions = table.shape
        pair_values = table.ravel()
        rates = Rates.zeros()
        rates.alpha = alpha
        rates.exploration = epsilon
        return LearnerState(
            q=pair_values,
            visits=np.zeros(table.size, np.int64),
            endings=np.zeros(table.size, np.int64),
            gamma=gamma,
            memory=None,
            scheme_memory=None,
            rates=rates,
            step_size_horizon=np.inf,
            prior_visits=0.0,
            noise_limit=None,
            offsets=np.arange(n_states + 1) * n_actions,
            width=None,
            legal=None,
            last_greedy=np.zeros(n_states, np.int64),
            stream=new_stream(np.random.SeedSequence(seed)),
            features=None,
            weights=pair_values,
        )


class Step(NamedTuple):
    """One transition, which an update rule learns from.

    Attributes:
        state: The state in which the action was taken.
        pair: That state together with the action.
        reward: The reward that followed. A cost arrives as a negative reward.
        next_state: The state that followed.
        next_pair: The pair chosen in `next_state`. It is -1 if the episode terminated, and always
            -1 unless the `Algorithm` has `looks_ahead`. `update_rule` sets that for a rule that
            reads this field.
        terminated: Whether nothing follows, so that the target must not bootstrap.
        last: Whether the episode stops here, terminated or cut short.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]], gamma=0.5)
        >>> step = bm.extend.Step(
        ...     state=0, pair=1, reward=1.0, next_state=1, next_pair=2, terminated=False, last=False
        ... )
        >>> print(step.reward + learner.gamma * learner.q[step.next_pair])
        2.5
    """

    state: int
    pair: int
    reward: float
    next_state: int
    next_pair: int
    terminated: bool
    last: bool


@inlined
def pairs_of(learner: LearnerState, state: int) -> range:
    """Return the pairs of a state.

    Args:
        learner: The learner's state.
        state: The number of a state.

    Returns:
        Its pairs in the order of its actions, including any that an action mask forbids.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
        >>> bm.extend.pairs_of(learner, 1)
        range(2, 4)
    """
    return _pairs_of(learner.offsets, learner.width, state)


# Numba drops a test for None while compiling, but only if what is tested is an argument. That is
# why `pairs_of` and `is_legal` hand their fields on to a second function.
@inlined
def _pairs_of(offsets: Ints, width: tuple[int, ...] | None, state: Index) -> range:
    # Passing through unsigned numbers spares Numba its check for negative indices.
    state = np.int64(np.uint32(state))
    if width is None:
        return range(np.int64(np.uint32(offsets[state])), np.int64(np.uint32(offsets[state + 1])))
    first = state * len(width)
    return range(first, first + len(width))


@inlined
def is_legal(learner: LearnerState, pair: int) -> bool:
    """Tell whether a pair may be played.

    Args:
        learner: The learner's state.
        pair: The number of a pair.

    Returns:
        Whether the latest action mask of its state allows it. On a model, or in an environment
        without masks, every pair is legal.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
        >>> bm.extend.is_legal(learner, 3)
        True
    """
    return _is_legal(learner.legal, pair)


@inlined
def _is_legal(legal: Flags | None, pair: int) -> bool:
    if legal is None:
        return True
    return bool(legal[pair])


@inlined
def uniform(learner: LearnerState) -> float:
    """Draw a random number from the run's own seeded stream.

    Args:
        learner: The learner's state.

    Returns:
        A number that is uniform in [0, 1).

    Example:
        >>> import bellmap as bm
        >>> import numpy as np
        >>> learner = bm.extend.LearnerState.from_table([[1, 2]])
        >>> with np.errstate(over="ignore"):  # Uncompiled, the stream warns as it wraps round.
        ...     0 <= bm.extend.uniform(learner) < 1
        True
    """
    return next_uniform(learner.stream)


@inlined
def epsilon(learner: LearnerState) -> float:
    """Return the present chance of a random action.

    Args:
        learner: The learner's state.

    Returns:
        The value that the schedule of `epsilon` has reached. For a learner that explores by
        softmax or by a count bonus, it is that of `temperature` or `bonus` instead.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2]], epsilon=0.1)
        >>> bm.extend.epsilon(learner)
        0.1
    """
    return float(learner.rates.exploration)


@inlined
def max_of(learner: LearnerState, table: Floats, state: int) -> float:
    """Return the max over the legal a of table(state, a), for any table over the pairs."""
    best = -np.inf
    for pair in pairs_of(learner, state):
        if table[pair] > best and is_legal(learner, pair):
            best = table[pair]
    return best


@inlined
def max_q(learner: LearnerState, state: int) -> float:
    """Return the highest Q-value of a state.

    Args:
        learner: The learner's state.
        state: The number of a state.

    Returns:
        The max over the legal a of Q(state, a).

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2], [3, 7]])
        >>> print(bm.extend.max_q(learner, 1))
        7.0
    """
    return max_of(learner, learner.q, state)


@inlined
def step_size(learner: LearnerState, pair: int) -> float:
    """Return the step size for an update of a pair.

    If the learner was given a number or a schedule as `alpha`, this is its present value. By
    default it is alpha x (H + 1) / (H + visits), the form of Jin et al. (2018), where alpha falls
    from 1 to 0 over the budget. Sample averages, `alpha="1/n"`, are the case alpha = 1 and H = 0.
    A pair whose TD errors are large beside the values has a lower H, as `defaults.py` explains.
    A run that starts from given values counts some prior visits too. For a pair that has always
    terminated, whose target cannot change, alpha is 1 and H is at most 2.

    Args:
        learner: The learner's state.
        pair: The number of a pair.

    Returns:
        The share of the TD error by which `td_update` would move the pair's Q-value.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2]], alpha=0.25)
        >>> bm.extend.step_size(learner, 0)
        0.25
    """
    alpha = float(learner.rates.alpha)
    horizon = learner.step_size_horizon
    if horizon == np.inf:
        return alpha
    visits = max(learner.visits[pair], 1)
    horizon = _limited_by_noise(learner.noise_limit, horizon, pair, visits)
    has_always_terminated = learner.endings[pair] == visits
    if has_always_terminated:
        alpha = 1.0
        horizon = min(horizon, ENDING_HORIZON)
    return float(alpha * (horizon + 1) / (horizon + learner.prior_visits + visits))


@inlined
def _limited_by_noise(limit: NoiseLimit | None, horizon: float, pair: int, visits: int) -> float:
    if limit is None:
        return horizon
    mean_squared_error = limit.squared_errors[pair] / visits + _TINY
    return float(min(horizon, limit.min_horizon + limit.tolerated_variance / mean_squared_error))


@inlined
def count_error(limit: NoiseLimit | None, pair: int, error: float) -> None:
    """Count a TD error towards a pair's later step sizes. `limit` is `learner.noise_limit`."""
    if limit is not None:
        limit.squared_errors[pair] += error * error


@inlined
def td_update(learner: LearnerState, pair: int, target: float) -> None:
    """Move a Q-value towards a target: Q(pair) <- Q(pair) + step size x (target - Q(pair)).

    Args:
        learner: The learner's state, whose `q` is changed in place.
        pair: The number of the pair to update.
        target: The new estimate of its value, such as r + gamma x max over a of Q(s', a).

    Example:
        >>> import bellmap as bm
        >>> learner = bm.extend.LearnerState.from_table([[1, 2]], alpha=0.5)
        >>> bm.extend.td_update(learner, 0, 5.0)
        >>> learner.q.tolist()
        [3.0, 2.0]
    """
    error = target - pair_value(learner.features, learner.weights, pair)
    add_to_pair(learner.features, learner.weights, pair, step_size(learner, pair) * error)
    count_error(learner.noise_limit, pair, error)


@inlined
def evaluate_q(features: Features | None, learner: LearnerState, state: int) -> None:
    """Bring `learner.q` up to date for the pairs of a state. In a table, it always is.

    `features` is `learner.features`. As an argument, it lets the compiler drop the call.
    """
    if features is not None:
        evaluate_state(features, learner.weights, pairs_of(learner, state), learner.q)
