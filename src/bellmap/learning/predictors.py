"""The learners behind `estimate`, which predict a policy's values and do not improve it.

The on-policy ones are control learners that are run where each state has only one action, as
`estimate.py` explains. With a table, a predictor applies its rule twice at each step: to the
values, and to the share of each value that is still a first guess (`rules/first_guess.py`).
`settling.py` reads those shares after the run.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import require_flag, require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Setting
from bellmap.learning.learners import MonteCarlo, NStepSarsa, Sarsa
from bellmap.learning.linear import LinearLearner, accumulation_factor
from bellmap.learning.settings import SAMPLE_AVERAGE
from bellmap.learning.settling import Evidence

if TYPE_CHECKING:
    from bellmap.learning.rules.learner_state import LearnerState

# Off-policy TD multiplies its step by the ratio, so by default it starts from this share of the
# usual one. That allows for a behaviour which is 20 times less likely to play an action.
_OFF_POLICY_STEP_SIZE = 0.05
# The policy is given, so a predictor has no use for these.
_EXPLORATION_SETTINGS = ("epsilon", "exploration", "temperature", "bonus")


@dataclass(frozen=True, kw_only=True)
class Predictor(LinearLearner):
    """A learner that also tracks how much of each value is still a first guess.

    A subclass gets its rule in one of two ways. It lists a control learner as its second base
    class, as `TD0` does, or it overrides `algorithm_for_values`.
    """

    lacks: ClassVar[tuple[str, ...]] = _EXPLORATION_SETTINGS
    values_states = True
    is_weighted: ClassVar[bool] = True
    """Whether a mean of returns is divided by the sum of their ratios, and not by their count."""

    @property
    def evidence(self) -> Evidence | None:
        """What the values of this predictor's latest run rest on, if they were in a table."""
        evidence: Evidence | None = vars(self).get("_evidence")
        return evidence

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        """Return the rule for the values, with an empty memory."""
        # This reaches the control learner, which comes next among the bases of a subclass.
        return super().algorithm(setup)  # type: ignore[safe-super]

    def algorithm_for_shares(self, setup: Setup) -> Algorithm:
        """Return the same rule for the shares of first guesses, with a memory of its own."""
        return self.algorithm_for_values(setup)

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return one rule that updates both the values and, for a table, the shares."""
        from bellmap.learning.rules import first_guess  # This loads Numba.

        for_values = self.algorithm_for_values(setup)
        if setup.approximation is not None:
            return for_values
        for_shares = self.algorithm_for_shares(setup)
        # A value that an earlier run has learned is not a guess.
        shares = np.where(setup.visits > 0, 0.0, 1.0)

        is_mean_of_returns = for_values.rule is rules.importance_sampling.average_returns
        evidence = Evidence(
            pair_shares=shares,
            offsets=setup.offsets,
            returns=for_values.memory if is_mean_of_returns else None,
            is_weighted=self.is_weighted,
        )
        self._set_attribute("_evidence", evidence)

        tables = first_guess.TwoTables(
            value_memory=for_values.memory,
            value_settings=for_values.settings,
            shares=shares,
            share_memory=for_shares.memory,
            share_settings=for_shares.settings,
        )
        return dataclasses.replace(
            for_values,
            rule=first_guess.tracking_shares(for_values.rule),
            memory=tables,
            settings=(),
            has_estimate=evidence.has_estimate if is_mean_of_returns else None,
        )


@dataclass(frozen=True, kw_only=True)
class TD0(Predictor, Sarsa):
    """TD(0), from Sutton and Barto's section 6.1: V(s) += alpha x (r + gamma x V(s') - V(s))."""

    name = "td0"
    # A longer `step_size_horizon` forgets the first guess sooner, and a shorter one averages more
    # of the noise away.
    defaults = Defaults(step_size_horizon=2, noise_tolerance=math.inf, epsilon=0, exploring_share=0)


@dataclass(frozen=True, kw_only=True)
class NStepTD(Predictor, NStepSarsa):
    """Section 7.1: the target is r1 + gamma r2 + ... + gamma^(n-1) rn + gamma^n V(sn)."""

    name = "n-step"
    defaults = TD0.defaults
    remembers_episode = True


@dataclass(frozen=True, kw_only=True)
class _LambdaPredictor(Predictor):
    """The setting that TD(lambda) and the lambda-return share."""

    # A larger lambda leans less on the values that are being learned, and has more noise.
    lam: float = 0.8

    defaults = TD0.defaults

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("lam", require_number("lam", self.lam, 0, 1))


@dataclass(frozen=True, kw_only=True)
class TDLambda(_LambdaPredictor):
    """Section 12.2: w += alpha x delta x z, with accumulating traces z."""

    name = "td-lambda"

    def step_size_factor(self, gamma: float, has_binary_features: bool) -> float:
        return accumulation_factor(gamma, self.lam)

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        traces = rules.multi_step.Traces.empty(setup.n_weights)
        rule = rules.prediction.td_lambda
        return Algorithm(rule, memory=traces, settings=(self.lam,), looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class LambdaReturn(_LambdaPredictor):
    """Section 12.1: once the episode is over, each state moves towards its lambda-return."""

    name = "lambda-return"
    remembers_episode = True

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        episode = rules.multi_step.RecentSteps.empty(setup.episode_limit)
        rule = rules.prediction.lambda_return
        return Algorithm(rule, memory=episode, settings=(self.lam,), looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class MonteCarloMean(Predictor, MonteCarlo):
    """Section 5.1: V(s) is the mean of the returns that follow first visits to s, or all visits.

    With features, or if `alpha` is a number or a schedule, V(s) moves towards each return instead.
    """

    name = "monte-carlo"
    remembers_episode = True
    # These give the step size 1 / n.
    defaults = Defaults(
        step_size_horizon=0,
        noise_tolerance=math.inf,
        alpha_fades=False,
        epsilon=0,
        exploring_share=0,
    )

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        """Return the mean of returns, which is importance sampling in which every ratio is 1."""
        if self.alpha not in (None, SAMPLE_AVERAGE) or setup.approximation is not None:
            return super().algorithm_for_values(setup)
        first_pairs = setup.offsets[:-1]
        earlier_counts = setup.visits[first_pairs].astype(np.float64)
        return _mean_of_returns(setup, np.ones(1), earlier_counts, True, self.first_visit)


@dataclass(frozen=True, eq=False)
class Behavior:
    """The policy that is played. It may be an array, so it is compared by identity."""

    policy: Any


_UNIFORM_BEHAVIOR = Behavior("uniform")


@dataclass(frozen=True, kw_only=True)
class OffPolicyPredictor(Predictor):
    """A predictor of the values of a policy pi, from the play of a behaviour b.

    These fields are not reported as settings. `estimate.py` works out the last two.
    """

    behavior: Behavior = _UNIFORM_BEHAVIOR
    ratios: Floats | None = None
    """Per pair of a model: pi / b. Live, it is `PolicyFollower.ratio`, that of the latest step."""
    behavior_probabilities: Floats | None = None
    """Per pair of a model: b. Live, it is None, because `PolicyFollower` plays the behaviour."""

    defaults = Defaults(
        noise_tolerance=math.inf, epsilon=0, exploring_share=0, fades_discount=False
    )

    @property
    def settings(self) -> dict[str, Setting]:
        settings = super().settings
        del settings["behavior"], settings["ratios"], settings["behavior_probabilities"]
        return settings

    def _ratios_and_scheme(self, setup: Setup) -> tuple[Floats, Scheme | None]:
        """Return the ratios as the loop numbers them, and on a model, a scheme that plays b."""
        from bellmap._util.sampling import AliasTable

        assert self.ratios is not None
        if self.behavior_probabilities is None:
            return self.ratios, None

        # The loop gives pairs to terminal states too, which have none in the model.
        has_actions = [bool(setup.actions_of(state)) for state in range(setup.n_states)]
        is_model_pair = np.repeat(has_actions, np.diff(setup.offsets))
        ratios = np.ones(setup.n_pairs)
        ratios[is_model_pair] = self.ratios
        probabilities = np.ones(setup.n_pairs)
        probabilities[is_model_pair] = self.behavior_probabilities
        behavior = AliasTable.of(setup.offsets, probabilities)
        return ratios, Scheme(rules.exploration.given_policy, memory=behavior)


@dataclass(frozen=True, kw_only=True)
class OffPolicyTD(OffPolicyPredictor):
    """Section 11.1: V(s) += alpha x rho x (r + gamma x V(s') - V(s)), where rho = pi / b."""

    name = "td0"
    bootstraps_off_policy = True
    # V is kept in one pair, whose visits are not the state's, so the step size ignores them.
    defaults = dataclasses.replace(OffPolicyPredictor.defaults, step_size_horizon=math.inf)

    def step_size_factor(self, gamma: float, has_binary_features: bool) -> float:
        return _OFF_POLICY_STEP_SIZE

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        ratios, scheme = self._ratios_and_scheme(setup)

        def copy_value_to_other_pairs(learner: "LearnerState") -> None:
            first_pairs = setup.offsets[:-1]
            learner.q[:] = np.repeat(learner.q[first_pairs], np.diff(setup.offsets))

        rule = rules.prediction.off_policy_td
        return Algorithm(rule, memory=ratios, scheme=scheme, refresh_q=copy_value_to_other_pairs)


@dataclass(frozen=True, kw_only=True)
class WeightedImportanceSampling(OffPolicyPredictor):
    """Section 5.5: V(s) = sum(rho G) / sum(rho), over the returns G of the behaviour."""

    first_visit: bool = True

    name = "weighted-importance-sampling"
    lacks = ("alpha", *_EXPLORATION_SETTINGS, "features", "initial_weights")
    # A mean of returns keeps its own counts, so its H need not follow the episodes.
    defaults = dataclasses.replace(OffPolicyPredictor.defaults, step_size_horizon=0)
    takes_features = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("first_visit", require_flag("first_visit", self.first_visit))

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        return self._reweighted_mean(setup, self.is_weighted)

    def algorithm_for_shares(self, setup: Setup) -> Algorithm:
        # The shares always take the weighted mean. The ordinary one would replace a first guess
        # with the 0 of an episode whose rho is 0, although that shows nothing of the policy.
        return self._reweighted_mean(setup, weighted=True)

    def _reweighted_mean(self, setup: Setup, weighted: bool) -> Algorithm:
        ratios, scheme = self._ratios_and_scheme(setup)
        earlier_counts = np.zeros(setup.n_states)
        algorithm = _mean_of_returns(setup, ratios, earlier_counts, weighted, self.first_visit)
        return dataclasses.replace(algorithm, scheme=scheme)


@dataclass(frozen=True, kw_only=True)
class OrdinaryImportanceSampling(WeightedImportanceSampling):
    """Section 5.5: V(s) = sum(rho G) / the count of the returns G."""

    name = "ordinary-importance-sampling"
    is_weighted = False


def _mean_of_returns(
    setup: Setup, ratios: Floats, earlier_counts: Floats, weighted: bool, first_visit: bool
) -> Algorithm:
    """Return the rule that averages returns. Each first V counts for `earlier_counts` of them."""
    sampling = rules.importance_sampling
    memory = sampling.WeightedReturns.empty(ratios, earlier_counts, setup.episode_limit)
    return Algorithm(sampling.average_returns, memory=memory, settings=(weighted, first_visit))
