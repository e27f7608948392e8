"""The learners that pass a reward back over several steps, by `rules/multi_step.py`."""

import math
from dataclasses import dataclass

from bellmap._util.errors import require_count, require_flag, require_number
from bellmap.learning import feature_defaults, rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults, span
from bellmap.learning.learners.one_step import ON_POLICY
from bellmap.learning.linear import LinearLearner, accumulation_factor
from bellmap.learning.schedules import Linear
from bellmap.learning.tabular import TabularLearner

# Each update sums n rewards, so this round figure bounds the work of a step.
_MAX_N = 10_000
# A larger lambda carries a reward back sooner, at the price of more noise and slower steps.
_TABLE_LAMBDA = 0.6
# Later rewards add more noise than news to a return, but an episode this short is never cut.
_MIN_RETURN_STEPS = 100


@dataclass(frozen=True, kw_only=True)
class NStepSarsa(TabularLearner):
    """SARSA that waits for `n` rewards before it bootstraps.

        G = r1 + gamma x r2 + ... + gamma^(n-1) x rn + gamma^n x Q(sn, an)
        Q(s, a) += alpha x (G - Q(s, a))

    With n = 1 it is SARSA. See Sutton and Barto, section 7.2.

    Args:
        n: The number of real rewards in each target, from 1 to 10,000. More of them carry a reward
            back sooner, and make the target noisier.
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
        >>> run = bm.learn(corridor, bm.NStepSarsa(n=2), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    n: int = 3

    name = "n-step-sarsa"
    defaults = ON_POLICY

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("n", require_count("n", self.n, 1, _MAX_N))

    def algorithm(self, setup: Setup) -> Algorithm:
        recent_steps = rules.multi_step.RecentSteps.empty(self.n)
        return Algorithm(rules.multi_step.n_step_sarsa, memory=recent_steps, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class SarsaLambda(LinearLearner):
    """SARSA(lambda), whose error also corrects recent pairs, through eligibility traces z.

        delta = r + gamma x Q(s', a') - Q(s, a)
        z(s, a) = 1
        Q += alpha x delta x z, for every pair
        z *= gamma x lambda

    The traces are replacing ones, and are dropped below 1e-4, or below 0.05 with the default
    lambda for tiles of continuous observations. With features other than 0 and 1, they accumulate.
    See Sutton and Barto, section 12.7.

    Args:
        lam: Lambda, from 0 to 1: the share of an error that passes one step further back. A larger
            one carries a reward back sooner, at the price of more noise and slower steps. By
            default it is 0.6 for a table, and larger with features.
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
        >>> run = bm.learn(corridor, bm.SarsaLambda(lam=0.8), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    lam: float | None = None

    name = "sarsa-lambda"
    defaults = ON_POLICY

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lam is not None:
            self._set_attribute("lam", require_number("lam", self.lam, 0, 1))

    def step_size_factor(self, gamma: float, has_binary_features: bool) -> float:
        """Allow for traces that accumulate, which replacing ones do not."""
        if has_binary_features:
            return 1.0
        return accumulation_factor(gamma, self._lambda(has_features=True))

    def _lambda(self, has_features: bool) -> float:
        if self.lam is not None:
            return self.lam
        return feature_defaults.LAMBDA if has_features else _TABLE_LAMBDA

    def algorithm(self, setup: Setup) -> Algorithm:
        lam = self._lambda(has_features=False)
        faintest_trace = feature_defaults.FAINTEST_TRACE
        if self.lam is None and setup.approximation is not None:
            lam = setup.approximation.defaults.lam
            faintest_trace = setup.approximation.defaults.faintest_trace
        return Algorithm(
            rules.multi_step.sarsa_lambda,
            memory=rules.multi_step.Traces.empty(setup.n_weights, faintest_trace),
            settings=(lam,),
            looks_ahead=True,
            reported_settings={"lam": lam},
        )


@dataclass(frozen=True, kw_only=True)
class QLambda(TabularLearner):
    """Watkins' Q(lambda): Q-learning with eligibility traces z, which exploration cuts.

        delta = r + gamma x max over a' of Q(s', a') - Q(s, a)
        z(s, a) = 1
        Q += alpha x delta x z, for every pair
        z *= gamma x lambda if the next action is greedy, and otherwise z = 0

    It is from Watkins (1989); see Sutton and Barto, section 12.10.

    Args:
        lam: Lambda, from 0 to 1: the share of an error that passes one step further back. With 0,
            the update is Q-learning's.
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
        >>> run = bm.learn(corridor, bm.QLambda(lam=0.8), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    lam: float = _TABLE_LAMBDA

    name = "q-lambda"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("lam", require_number("lam", self.lam, 0, 1))

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(
            rules.multi_step.q_lambda,
            memory=rules.multi_step.Traces.empty(setup.n_pairs),
            settings=(self.lam,),
            looks_ahead=True,
        )


@dataclass(frozen=True, kw_only=True)
class MonteCarlo(TabularLearner):
    """On-policy Monte Carlo control, which learns from whole returns once an episode is over.

        G = r1 + gamma x r2 + gamma^2 x r3 + ...
        Q(s, a) += alpha x (G - Q(s, a))

    If the episode is cut short, Q of the next pair stands in for the rest of G. See Sutton and
    Barto, section 5.4. Deep exploration gives it exploring starts (section 5.3), and cuts a return
    short after 1 / (1 - gamma) steps, or after 100 if that is more.

    Args:
        first_visit: Whether only a pair's first visit in an episode counts, or every visit.
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with the count of a pair's returns, and with the budget that is left.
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
        >>> bm.learn(corridor, bm.MonteCarlo(), steps=5000).action((0, 0))
        'right'
    """

    first_visit: bool = True

    name = "monte-carlo"
    # Whole returns are noisy, so the step size starts to fall early and the budget is large. They
    # hold no maximum that would turn noise into bias. Without exploring starts, play starts nearly
    # at random, because the learner must see every state before its policy narrows.
    defaults = Defaults(
        step_size_horizon=0.2,
        noise_tolerance=math.inf,
        epsilon=Linear(0.9, 0),
        deep_epsilon=Linear(0.3, 0, episodes=100_000),
        effort=4,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("first_visit", require_flag("first_visit", self.first_visit))

    def algorithm(self, setup: Setup) -> Algorithm:
        rule = rules.multi_step.monte_carlo
        scheme = None
        reported = {}
        if self.strategy == "deep":
            rule = rules.multi_step.monte_carlo_exploring_starts
            return_steps = max(round(span(setup.objective)), _MIN_RETURN_STEPS)
            novelty = rules.novelty.Novelty.empty(setup.n_pairs, return_steps)
            reported = {"start_chance": rules.novelty.START_CHANCE, "return_steps": return_steps}
            scheme = Scheme(rules.novelty.choose, rules.novelty.observe_until_start, novelty)
        return Algorithm(
            rule,
            memory=rules.multi_step.MonteCarloMemory.empty(setup.episode_limit, setup.visits),
            settings=(self.first_visit,),
            looks_ahead=True,
            scheme=scheme,
            reported_settings=reported,
        )
