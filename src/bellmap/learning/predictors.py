"""The learners behind `estimate`, which predict a policy's values and do not improve it.

The on-policy ones are control learners that are run where each state has only one action, as
`estimate.py` explains. Every predictor applies its rule twice at each step: to the values, and to
the share of each value that is still a first guess (`rules/first_guess.py`). `settling.py` reads
those shares after the run.
"""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learners import MonteCarlo, NStepSarsa, Sarsa
from bellmap.learning.settings import SAMPLE_AVERAGE
from bellmap.learning.settling import SETTLED_SHARE, Evidence
from bellmap.learning.tabular import TabularLearner

# The policy is given, so a predictor has no use for these.
_EXPLORATION_SETTINGS = ("epsilon", "exploration", "temperature", "bonus")


@dataclass(frozen=True, kw_only=True)
class Predictor(TabularLearner):
    """A learner that also tracks how much of each value is still a first guess.

    A subclass gets its rule in one of two ways. It lists a control learner as its second base
    class, as `TD0` does, or it overrides `algorithm_for_values`.
    """

    lacks: ClassVar[tuple[str, ...]] = _EXPLORATION_SETTINGS

    @property
    def evidence(self) -> Evidence:
        """What the values of this predictor's latest run rest on. `algorithm` stores it."""
        evidence: Evidence = vars(self)["_evidence"]
        return evidence

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        """Return the rule for the values, with an empty memory."""
        # This reaches the control learner, which comes next among the bases of a subclass.
        return super().algorithm(setup)  # type: ignore[safe-super]

    def algorithm_for_shares(self, setup: Setup) -> Algorithm:
        """Return the same rule for the shares of first guesses, with a memory of its own."""
        return self.algorithm_for_values(setup)

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return one rule that updates both the values and the shares."""
        from bellmap.learning.rules import first_guess  # This loads Numba.

        for_values = self.algorithm_for_values(setup)
        for_shares = self.algorithm_for_shares(setup)
        # A value that an earlier run has learned is not a guess.
        shares = np.where(setup.visits > 0, 0.0, 1.0)

        def has_settled() -> Flags:
            return shares <= SETTLED_SHARE

        returns = None
        has_estimate = None
        if for_values.rule is rules.importance_sampling.average_returns:
            returns = for_values.memory
            has_estimate = has_settled
        evidence = Evidence(pair_shares=shares, first_pairs=setup.offsets[:-1], returns=returns)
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
            has_estimate=has_estimate,
        )


@dataclass(frozen=True, kw_only=True)
class TD0(Predictor, Sarsa):
    """TD(0), from Sutton and Barto's section 6.1: V(s) += alpha x (r + gamma x V(s') - V(s))."""

    name = "td0"
    # A longer `step_size_horizon` forgets the first guess sooner, and a shorter one averages more
    # of the noise away.
    defaults = Defaults(step_size_horizon=2, epsilon=0, exploring_share=0)


@dataclass(frozen=True, kw_only=True)
class NStepTD(Predictor, NStepSarsa):
    """Section 7.1: the target is r1 + gamma r2 + ... + gamma^(n-1) rn + gamma^n V(sn)."""

    name = "n-step"
    defaults = TD0.defaults


@dataclass(frozen=True, kw_only=True)
class MonteCarloMean(Predictor, MonteCarlo):
    """Section 5.1: V(s) is the mean of the returns that follow first visits to s.

    If `alpha` is a number or a schedule, V(s) moves towards each return by that step size instead.
    """

    name = "monte-carlo"
    # These give the step size 1 / n.
    defaults = Defaults(step_size_horizon=0, alpha_fades=False, epsilon=0, exploring_share=0)

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        """Return the mean of returns, which is importance sampling in which every ratio is 1."""
        if self.alpha not in (None, SAMPLE_AVERAGE):
            return super().algorithm_for_values(setup)
        first_pairs = setup.offsets[:-1]
        earlier_counts = setup.visits[first_pairs].astype(np.float64)
        return _mean_of_returns(setup, np.ones(1), earlier_counts, weighted=True)


@dataclass(frozen=True, kw_only=True)
class ImportanceSampling(Predictor):
    """Section 5.5: V(s) of a policy pi is a reweighted mean of the returns of a behaviour b.

    `estimate` sets the fields, and they are not reported as settings.
    """

    method: str
    """The weighted or the ordinary method, by its name in `estimate`."""
    ratios: Floats | None = None
    """Per pair of a model: pi / b. Live, it is `PolicyFollower.ratio`, that of the latest step."""
    behavior_probabilities: Floats | None = None
    """Per pair of a model: b. Live, it is None, because `PolicyFollower` plays the behaviour."""

    lacks = ("alpha", *_EXPLORATION_SETTINGS, "method", "ratios", "behavior_probabilities")
    defaults = Defaults(epsilon=0, exploring_share=0, fades_discount=False)

    def __post_init__(self) -> None:
        # The inherited checks are skipped, since they would refuse the fields that are in `lacks`.
        self._set_attribute("name", self.method)
        if self.initial_value is not None:
            self._set_attribute(
                "initial_value", require_number("initial_value", self.initial_value)
            )

    def algorithm_for_values(self, setup: Setup) -> Algorithm:
        return self._reweighted_mean(setup, weighted=self.method.startswith("weighted"))

    def algorithm_for_shares(self, setup: Setup) -> Algorithm:
        # The shares always take the weighted mean. The ordinary one would replace a first guess
        # with the 0 of an episode whose rho is 0, although that shows nothing of the policy.
        return self._reweighted_mean(setup, weighted=True)

    def _reweighted_mean(self, setup: Setup, weighted: bool) -> Algorithm:
        """Return the rule, and on a model also a scheme that plays the behaviour."""
        from bellmap._util.sampling import AliasTable

        assert self.ratios is not None
        earlier_counts = np.zeros(setup.n_states)
        if self.behavior_probabilities is None:
            return _mean_of_returns(setup, self.ratios, earlier_counts, weighted)

        # The loop gives pairs to terminal states too, which have none in the model.
        has_actions = [bool(setup.actions_of(state)) for state in range(setup.n_states)]
        is_model_pair = np.repeat(has_actions, np.diff(setup.offsets))
        ratios = np.ones(setup.n_pairs)
        ratios[is_model_pair] = self.ratios
        probabilities = np.ones(setup.n_pairs)
        probabilities[is_model_pair] = self.behavior_probabilities

        behavior = AliasTable.of(setup.offsets, probabilities)
        scheme = Scheme(rules.exploration.given_policy, memory=behavior)
        algorithm = _mean_of_returns(setup, ratios, earlier_counts, weighted)
        return dataclasses.replace(algorithm, scheme=scheme)


def _mean_of_returns(
    setup: Setup, ratios: Floats, earlier_counts: Floats, weighted: bool
) -> Algorithm:
    """Return the rule that averages returns. Each first V counts for `earlier_counts` of them."""
    sampling = rules.importance_sampling
    memory = sampling.WeightedReturns.empty(ratios, earlier_counts, setup.episode_limit)
    return Algorithm(sampling.average_returns, memory=memory, settings=(weighted,))
