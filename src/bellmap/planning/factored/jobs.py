"""One solve or evaluation of a factored model: where its blocks are, and what its user is shown."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.model.weights import Weights
from bellmap.planning.factored.bellman import BellmanOperator
from bellmap.planning.factored.forecast import announce_or_refuse
from bellmap.planning.reward_unit import ordinary_reward_size
from bellmap.planning.tracker import Tracker
from bellmap.sources.factored.dynamics import StepDynamics
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.runner import Runner, ThreadRunner

if TYPE_CHECKING:
    from bellmap.planning.factored.cluster import ClusterConnection

ResultT = TypeVar("ResultT")


class FactoredJob:
    """A context in which work is done with a model's Bellman operator.

    Args:
        mdp: The model.
        description: What to call the work, beside its progress.
        cluster: A Dask client or an address, or None to work in this process.
        weights: A sum of named rewards to add up in place of the model's objective.

    Attributes:
        sign: The factor that turns the model's numbers into rewards to maximise, and back.
        tracker: The record of the iterations.
        reward_unit: The size of an ordinary reward.
        final_values: What each state is worth to a maximiser when the horizon runs out, if any.
    """

    def __init__(
        self, mdp: MDP, description: str, cluster: Any = None, weights: Weights | None = None
    ) -> None:
        dynamics = mdp.stored_dynamics
        assert isinstance(dynamics, StepDynamics)
        self.sign = mdp.objective.sign if weights is None else 1.0
        self.reward_unit = ordinary_reward_size(np.abs(dynamics.sample.amounts))
        self.final_values = None
        if weights is None and mdp.final_values is not None:
            self.final_values = self.sign * mdp.final_values

        self._mdp = mdp
        self._dynamics = dynamics
        self._cluster = cluster
        self._coefficients = {
            name: self.sign * coefficient
            for name, coefficient in dynamics.coefficients(weights).items()
        }
        self._progress = Progress(description)
        self.tracker = Tracker()
        self._runner_scope = ExitStack()
        self._connection_scope = ExitStack()
        self._connection: ClusterConnection | None = None
        self._operator: BellmanOperator | None = None
        self._factoring: Factoring | None = None
        self._is_forecast_due = mdp.unlisted is not None

    def run(self, work: Callable[[BellmanOperator], ResultT], stage: int = 0) -> ResultT:
        """Do some work with one stage's operator. It begins again if the structure changes."""

        def attempt(factoring: Factoring) -> ResultT:
            operator = self._operator_for(factoring, stage)
            result = work(operator)
            self._dynamics.check_rewards(operator.facts, self._mdp.objective)
            return result

        return self._dynamics.source.run(attempt, stage)

    def _operator_for(self, factoring: Factoring, stage: int) -> BellmanOperator:
        if self._operator is not None and factoring is self._factoring:
            return self._operator
        will_build = self._cluster is not None or not factoring.is_whole
        if self._mdp.unlisted is not None and will_build:
            self._dynamics.source.check_unchanged(stage)
        self._runner_scope.close()
        runner = self._runner_scope.enter_context(self._runner_for(factoring))
        if self._is_forecast_due:
            announce_or_refuse(runner, self._mdp.horizon)
            # A new structure needs a new forecast, but a new stage does not.
            self._is_forecast_due = not self._dynamics.source.by_stage
        self._factoring = factoring
        self._operator = BellmanOperator(runner, self._coefficients, self._mdp.gamma, self._show)
        return self._operator

    def _runner_for(self, factoring: Factoring) -> AbstractContextManager[Runner]:
        if self._cluster is None:
            return ThreadRunner(factoring)
        # Imported only here, since asyncio is slow to load.
        from bellmap.planning.factored.cluster import ClusterRunner, connection_to

        if self._connection is None:
            connecting = connection_to(self._cluster, factoring.step)
            self._connection = self._connection_scope.enter_context(connecting)
        return ClusterRunner(self._connection, factoring)

    def _show(self, share_of_pass: float) -> None:
        status = f"iteration {self.tracker.iterations + 1:,}"
        if self._mdp.horizon is not None:
            status = f"stage {self.tracker.iterations + 1:,} of {self._mdp.horizon:,}"
        self._progress.update(share_of_pass, status)

    def __enter__(self) -> Self:
        self._progress.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        try:
            with self._connection_scope:
                self._runner_scope.close()
        finally:
            self._progress.__exit__(*error)
