"""The two learners of Sutton and Barto's chapter 2 that are not settings of Q-learning."""

from dataclasses import dataclass

from bellmap._util.errors import require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learners.policy_gradient import Reinforce
from bellmap.learning.schedules import Schedule
from bellmap.learning.settings import SAMPLE_AVERAGE
from bellmap.learning.tabular import TabularLearner

# A gradient's step is not a share of an error, so small rewards may need one far above 1.
_MAX_GRADIENT_STEP = 1e100


@dataclass(frozen=True, kw_only=True)
class UCB(TabularLearner):
    """Upper confidence bounds: play the action that may plausibly be best.

        a = argmax over a of Q(a) + c x sqrt(ln t / N(a))

    Here N(a) counts the plays of a, and t those of all the actions. Each is tried once first. It is
    from Auer, Cesa-Bianchi and Fischer (2002); see Sutton and Barto, section 2.7. It is meant for a
    `bandit`. On another model it counts each state apart, and learns Q as Q-learning does.

    Args:
        c: How much to explore, in the unit of the rewards.
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages.
        initial_value: The value at which Q starts, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown or out of range.

    Example:
        >>> import bellmap as bm
        >>> bm.learn(bm.bandit([0, 3, 1]), bm.UCB(c=2), steps=1000).action(0)
        1
    """

    c: float = 2.0
    alpha: Schedule | str | None = SAMPLE_AVERAGE

    name = "ucb"
    lacks = ("epsilon", "exploration", "temperature", "bonus")
    defaults = Defaults(epsilon=0, exploring_share=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("c", require_number("c", self.c, 0))

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(
            rules.one_step.q_learning,
            scheme=Scheme(rules.exploration.upper_confidence_bound, memory=self.c),
            reported_settings={"exploration": "upper confidence bounds"},
        )


@dataclass(frozen=True, kw_only=True)
class GradientBandit(Reinforce):
    """The gradient bandit: a softmax over preferences h follows each reward r.

        h(b) += alpha x (r - the mean reward so far) x ((1 if b was played, else 0) - pi(b))

    See Sutton and Barto, section 2.8. It is `Reinforce` on episodes of one step, with a constant
    step size and a sample average as the baseline.

    Args:
        alpha: The step size, which is above 0.
        baseline: Whether to subtract the mean of the earlier rewards.
        initial_value: That mean before the first reward, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown or out of range.

    Example:
        >>> import bellmap as bm
        >>> bm.learn(bm.bandit([0, 3, 1]), bm.GradientBandit(alpha=0.1), steps=1000).action(0)
        1
    """

    alpha: float = 0.1

    name = "gradient-bandit"
    lacks = (*Reinforce.lacks, "epsilon", "baseline_alpha", "features", "initial_weights")
    takes_features = False
    max_alpha = _MAX_GRADIENT_STEP

    @property
    def value_alpha(self) -> str:
        return SAMPLE_AVERAGE
