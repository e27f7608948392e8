"""The learners that update from one transition. Their rules are in `rules/one_step.py`."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.errors import require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.linear import LinearLearner
from bellmap.learning.schedules import Linear
from bellmap.learning.tabular import TabularLearner

# An on-policy learner finds the optimum only if its epsilon falls to 0. Under deep exploration that
# happens early, which leaves time to unlearn what the random actions cost.
ON_POLICY = Defaults(epsilon=Linear(0.3, 0), deep_epsilon=Linear(0.1, 0, episodes=1000))

# The limits on eta are generous. They refuse 0, with which the gain would never be learned.
_MIN_ETA = 1e-12
_MAX_ETA = 100


@dataclass(frozen=True, kw_only=True)
class QLearning(LinearLearner):
    """Q-learning, which learns the optimal values however it explores.

        Q(s, a) += alpha x (r + gamma x max over a' of Q(s', a') - Q(s, a))

    It is from Watkins (1989); see Sutton and Barto, section 6.5. With `alpha` and `epsilon` given,
    it is the textbook's algorithm. Otherwise `run.settings` reports the defaults that a run took.

    Args:
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.
        features: `Tiles`, or a function from a state to a vector x. Q(s, a) is then x(s) . w(a),
            and an update adds its step times x(s) to w(a). Continuous observations get `Tiles()`.
        initial_weights: For a function, the first weights: one for each feature, or a row of them.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.QLearning(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    name = "q-learning"
    bootstraps_off_policy = True

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.q_learning)


@dataclass(frozen=True, kw_only=True)
class Sarsa(LinearLearner):
    """SARSA, which learns the values of the policy that it explores with.

        Q(s, a) += alpha x (r + gamma x Q(s', a') - Q(s, a))

    Here a' is the action that is really taken next. See Sutton and Barto, section 6.4.

    Args:
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.
        features: `Tiles`, or a function from a state to a vector x. Q(s, a) is then x(s) . w(a),
            and an update adds its step times x(s) to w(a). Continuous observations get `Tiles()`.
        initial_weights: For a function, the first weights: one for each feature, or a row of them.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.Sarsa(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    name = "sarsa"
    defaults = ON_POLICY

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.sarsa, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class ExpectedSarsa(LinearLearner):
    """Expected SARSA, whose target averages over the next action and so is less noisy.

        Q(s, a) += alpha x (r + gamma x sum over a' of pi(a' | s') Q(s', a') - Q(s, a))

    Here pi is epsilon-greedy in Q, or its softmax. Under a count bonus or a user's own way to
    explore, one action drawn from pi stands in for the sum. See Sutton and Barto, section 6.6.

    Args:
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule. By default it falls to 0.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.
        features: `Tiles`, or a function from a state to a vector x. Q(s, a) is then x(s) . w(a),
            and an update adds its step times x(s) to w(a). Continuous observations get `Tiles()`.
        initial_weights: For a function, the first weights: one for each feature, or a row of them.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.ExpectedSarsa(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    name = "expected-sarsa"
    defaults = ON_POLICY

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the rule whose expectation suits the way to explore."""
        if self.strategy in ("epsilon-greedy", "deep"):
            return Algorithm(rules.one_step.expected_sarsa)
        if self.strategy == "softmax":
            return Algorithm(rules.one_step.expected_softmax_sarsa)
        if self.strategy == "count-bonus":
            return Algorithm(rules.one_step.expected_bonus_sarsa)
        # A user's scheme gives actions but no probabilities. SARSA's target has the same mean.
        return Algorithm(rules.one_step.sarsa, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class DoubleQ(TabularLearner):
    """Double Q-learning, which keeps two tables so that noise is not mistaken for value.

        Q1(s, a) += alpha x (r + gamma x Q2(s', argmax over a' of Q1(s', a')) - Q1(s, a))

    At each step a coin says which table is Q1. The learner plays by the mean of the two, and
    reports that. It is from van Hasselt (2010); see Sutton and Barto, section 6.7.

    Args:
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.DoubleQ(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    name = "double-q"
    # Each table is updated on half of a pair's visits, so this is twice Q-learning's default.
    # Its targets do not turn noise into overestimates, so noise need not limit its step size.
    defaults = Defaults(step_size_horizon=8, noise_tolerance=math.inf)

    def algorithm(self, setup: Setup) -> Algorithm:
        both_tables = np.stack([setup.q, setup.q])
        return Algorithm(rules.one_step.double_q, memory=both_tables)


@dataclass(frozen=True, kw_only=True)
class DifferentialQ(TabularLearner):
    """Differential Q-learning, for the average reward of a task that never ends.

        delta = r - g + max over a' of Q(s', a') - Q(s, a)
        Q(s, a) += alpha x delta
        g += eta x alpha x delta

    Here g estimates the gain, which is the best reward per step. It is from Wan, Naik and Sutton
    (2021). It serves only average reward, for which it is the default learner.

    Args:
        eta: The gain's step size, as a multiple of alpha. It is from 1e-12 to 100.
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.DifferentialQ(eta=0.1)  # For bm.learn(mdp, learner, average=True).
        >>> learner.eta, learner.serves
        (0.1, ('average',))
    """

    # Every step updates the gain, but only one Q-value. A larger eta follows the gain sooner, and
    # passes more noise into every target.
    eta: float = 0.01

    name = "differential-q"
    serves = ("average",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("eta", require_number("eta", self.eta, _MIN_ETA, _MAX_ETA))

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.differential_q, settings=(self.eta,))
