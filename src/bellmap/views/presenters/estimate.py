"""The description of what `estimate` returns: values without a policy, beside any true ones."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap.analysis.comparing.prediction import TrueValues, error_weights
from bellmap.analysis.replay import still_replay
from bellmap.model.mdp import MDP
from bellmap.results.audit import Audit
from bellmap.results.columns import Columns
from bellmap.results.replay import Replay
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, StatesView
from bellmap.views.presenters.run import RunPresenter
from bellmap.views.presenters.wording import counted, number, sentences, values_noun


@presents(Run)
def _present_run(run: Run, world: MDP | None = None) -> RunPresenter:
    if run.is_estimate:
        return EstimatePresenter(run, world)
    return RunPresenter(run, world)


class EstimatePresenter(RunPresenter):
    """Describes estimated values, with their error if the model is at hand."""

    @cached_property
    def _truth(self) -> TrueValues | None:
        """The exact values, weighted as `compare` does by default, if the model is at hand."""
        model = self.table.model
        values = self.result.true_values
        if model is None or values is None:
            return None
        weights = error_weights(model, "uniform")
        return TrueValues(model, values, weights / weights.sum())

    @cached_property
    def _true_table(self) -> ValueTable | None:
        if self._truth is None:
            return None
        model = self._truth.model
        pair_values = self._truth.values[~model.space.terminal]
        return ValueTable.greedy(model, pair_values, np.ones(model.n_states, bool))

    @property
    def _rms_error(self) -> float | None:
        if self._truth is None:
            return None
        return float(self._truth.rms_error(self.table.V))

    def verdict(self) -> str:
        """Give the estimate of the start, and on a model its true value and the RMS error."""
        verdict = super().verdict()
        if self._truth is None or self._true_table is None:
            return verdict
        states = counted(int(np.count_nonzero(self._truth.weights)), "state")
        return sentences(
            verdict,
            f"the true {self.objective.value_noun} is "
            f"{number(self._true_table.start_value)}, and the RMS error is "
            f"{number(self._rms_error or 0.0, 3)} over the {states} that the policy can reach",
        )

    def states(self, dims: Dims = None) -> StatesView:
        view = super().states(dims)
        if self._true_table is None:
            return view
        truth = StatesView(self._true_table, f"True {values_noun(self.table)}", is_estimate=True)
        return dataclasses.replace(view, optimal=truth)

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the RMS error against steps. Without a model, "learning" gives the returns."""
        if kind in ("auto", "learning") and self._error_curves():
            return self._error_curves()
        return super().plots(kind)

    def curves(self, replay: Replay | None) -> list[Curves]:
        return self._error_curves()

    def _error_curves(self) -> list[Curves]:
        """Return the curve of the RMS error of the run's snapshots, if it can be known."""
        snapshots = self.result.snapshots
        if self._truth is None or snapshots is None:
            return []
        estimates = np.zeros((len(snapshots.steps), len(self.table.V)))
        estimates[:, ~self.table.space.terminal] = snapshots.pair_values
        errors = Series("RMS error", snapshots.steps, self._truth.rms_error(estimates))
        return [Curves("Error of the estimates", "steps", "RMS error", [errors], scale="from zero")]

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        replay = super().replay(animated, grade)
        if self._true_table is None:
            return replay
        [true_frame] = still_replay(self._true_table).frames
        return dataclasses.replace(replay, optimal=true_frame)

    def graded(self) -> Presenter[Any]:
        """Return this description as it is, since there is no policy to audit."""
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        if self._truth is None:
            return super().about()
        return super().about() | {"rms_error": self._rms_error}

    def document(self) -> dict[str, Any]:
        document = super().document()
        del document["policy"]
        document["true_values"] = (
            None if self._truth is None else self._by_state(self._truth.values)
        )
        document["rms_error"] = self._rms_error
        return document
