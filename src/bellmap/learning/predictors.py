"""The learners behind `estimate`, which also keep account of what their values rest on."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learners import MonteCarlo, NStepSarsa, Sarsa
from bellmap.learning.settings import SAMPLE_AVERAGE
from bellmap.learning.settling import SETTLED_SHARE, Evidence
from bellmap.learning.tabular import TabularLearner

_NO_EXPLORATION = "epsilon", "exploration", "temperature", "bonus"


@dataclass(frozen=True, kw_only=True)
class Predictor(TabularLearner):
    """Runs its rule on the values, and on the shares of them that are first guesses."""

    lacks: ClassVar[tuple[str, ...]] = _NO_EXPLORATION

    @property
    def evidence(self) -> Evidence:
        """That of the latest run."""
        evidence: Evidence = vars(self)["_evidence"]
        return evidence

    def for_values(self, setup: Setup) -> Algorithm:
        """Return the rule for the values, with an empty memory."""
        return super().algorithm(setup)  # type: ignore[safe-super]

    def for_shares(self, setup: Setup) -> Algorithm:
        """Return the same rule for the shares, with an empty memory."""
        return self.for_values(setup)

    def algorithm(self, setup: Setup) -> Algorithm:
        from bellmap.learning.rules import first_guess  # This loads Numba.

        for_values = self.for_values(setup)
        for_shares = self.for_shares(setup)
        shares = np.where(setup.visits > 0, 0.0, 1.0)
        is_mean = for_values.rule is rules.importance_sampling.average_returns
        returns = for_values.memory if is_mean else None
        self._keep("_evidence", Evidence(shares, setup.offsets[:-1], returns))
        tables = first_guess.TwoTables(
            for_values.memory, for_values.settings, shares, for_shares.memory, for_shares.settings
        )
        return dataclasses.replace(
            for_values,
            rule=first_guess.tracking_shares(for_values.rule),
            memory=tables,
            settings=(),
            has_estimate=(lambda: shares <= SETTLED_SHARE) if is_mean else None,
        )


@dataclass(frozen=True, kw_only=True)
class TD0(Predictor, Sarsa):
    """V(s) moves towards r + gamma x V(s')."""

    name = "td0"
    defaults = Defaults(step_size_horizon=2, epsilon=0, exploring_share=0)


@dataclass(frozen=True, kw_only=True)
class NStepTD(Predictor, NStepSarsa):
    """TD that waits for `n` rewards before it bootstraps."""

    name = "n-step"
    defaults = TD0.defaults


@dataclass(frozen=True, kw_only=True)
class MonteCarloMean(Predictor, MonteCarlo):
    """V(s) is the mean of the returns that follow first visits, unless `alpha` is a number."""

    name = "monte-carlo"
    defaults = Defaults(step_size_horizon=0, fades=False, epsilon=0, exploring_share=0)

    def for_values(self, setup: Setup) -> Algorithm:
        if self.alpha not in (None, SAMPLE_AVERAGE):
            return super().for_values(setup)
        earlier = setup.visits[setup.offsets[:-1]].astype(np.float64)
        return _mean_of_returns(np.ones(1), earlier, setup, weighted=True)


@dataclass(frozen=True, kw_only=True)
class ImportanceSampling(Predictor):
    """V(s) is a mean of the returns of another policy, reweighted."""

    method: str
    ratios: Floats | None = None
    """pi / b: for each of a model's pairs, or live the one number that `Following` keeps."""
    chances: Floats | None = None
    """b, for each of a model's pairs."""

    lacks = "alpha", *_NO_EXPLORATION, "method", "ratios", "chances"
    defaults = Defaults(epsilon=0, exploring_share=0, fades_discount=False)

    def __post_init__(self) -> None:
        self._keep("name", self.method)

    def for_values(self, setup: Setup) -> Algorithm:
        return self._reweighting(setup, weighted=self.method.startswith("weighted"))

    def for_shares(self, setup: Setup) -> Algorithm:
        # The ordinary mean also replaces a first guess by the 0 of an episode that shows nothing.
        return self._reweighting(setup, weighted=True)

    def _reweighting(self, setup: Setup, weighted: bool) -> Algorithm:
        from bellmap._util.sampling import AliasTable

        assert self.ratios is not None
        earlier = np.zeros(setup.n_states)
        if self.chances is None:
            return _mean_of_returns(self.ratios, earlier, setup, weighted)
        is_acting = [bool(setup.actions_of(state)) for state in range(setup.n_states)]
        model_pairs = np.repeat(is_acting, np.diff(setup.offsets))
        ratios, chances = np.ones((2, setup.n_pairs))
        ratios[model_pairs] = self.ratios
        chances[model_pairs] = self.chances
        scheme = Scheme(rules.exploration.given_policy, None, AliasTable.of(setup.offsets, chances))
        return dataclasses.replace(
            _mean_of_returns(ratios, earlier, setup, weighted), scheme=scheme
        )


def _mean_of_returns(ratios: Floats, earlier: Floats, setup: Setup, weighted: bool) -> Algorithm:
    memory = rules.importance_sampling.WeightedReturns.empty(ratios, earlier, setup.episode_limit)
    return Algorithm(rules.importance_sampling.average_returns, memory, (weighted,))
