"""The description of a comparison of solver methods, which `compare_methods` returns."""

from collections.abc import Sequence
from typing import Any

from bellmap.results.comparison import MethodComparison, MethodTrial
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import Bars, Plot, TextTable
from bellmap.views.presenters.ranking import RankingPresenter, fields_except
from bellmap.views.presenters.solution import convergence_curves
from bellmap.views.presenters.wording import joined, number, sentences, upper_bound

# A method counts as slower only beyond this factor and these seconds. A machine's load can
# explain a smaller difference, and the verdict would then change from one run to the next.
_TIMING_FACTOR = 1.5
_TIMING_SLACK_SECONDS = 0.0003


@presents(MethodComparison)
class MethodsPresenter(RankingPresenter[MethodComparison]):
    """Describes solver methods by their iterations, time and error."""

    def summary(self) -> list[str]:
        return ["Error is the largest difference from values proved far more tightly."]

    def verdict(self) -> str:
        """Name the quickest method for each gamma and tolerance, since each is another problem."""
        runs_by_setting: dict[str, dict[str, MethodTrial]] = {}
        for run in self.result.runs:
            runs_by_setting.setdefault(self._setting_of(run), {})[run.method] = run
        if len(runs_by_setting) == 1:
            (runs,) = runs_by_setting.values()
            return sentences(_speed_clause(runs), _iterations_clause(runs))
        return sentences(
            *(f"at{setting}, {_speed_clause(runs)}" for setting, runs in runs_by_setting.items())
        )

    def notes(self) -> list[str]:
        return [f"{label}: {run.note}" for label, run in self._runs_by_label().items() if run.note]

    def tables(self) -> list[TextTable]:
        runs_by_label = self._runs_by_label()
        runs = runs_by_label.values()
        cells: dict[str, Sequence[str]] = {
            "method": list(runs_by_label),
            "iterations": [f"{run.iterations:,}" for run in runs],
            "seconds": [number(run.seconds, 2) for run in runs],
            "error": [number(run.error, 2) for run in runs],
            "proved bound": [_bound_text(run.error_bound) for run in runs],
        }
        return [TextTable("Results", cells, text_columns=["method"])]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot how each method converged, and how long it took."""
        runs_by_label = self._runs_by_label()
        runs = runs_by_label.values()
        residuals = {label: run.residuals for label, run in runs_by_label.items()}
        times = Bars(
            title="Time",
            unit="seconds",
            names=list(runs_by_label),
            lengths=[run.seconds for run in runs],
            labels=[f"{run.iterations:,} iterations, error {number(run.error, 1)}" for run in runs],
        )
        return [convergence_curves(residuals), times]

    def document(self) -> dict[str, Any]:
        rows = [fields_except(run, ["residuals"]) for run in self.result.runs]
        quickest_first = sorted(rows, key=lambda row: row["seconds"])
        return self.about() | {"runs": rows, "summary": quickest_first}

    def _runs_by_label(self) -> dict[str, MethodTrial]:
        """Label each run by its method, and by its gamma and tolerance if those were varied."""
        return {run.method + self._setting_of(run): run for run in self.result.runs}

    def _setting_of(self, trial: MethodTrial) -> str:
        """Name a run's gamma and tolerance, each after a space, if those were varied."""
        runs = self.result.runs
        setting = ""
        if len({run.gamma for run in runs}) > 1:
            setting += f" gamma={trial.gamma:.15g}"
        if len({run.tol for run in runs}) > 1:
            setting += f" tol={trial.tol:.15g}"
        return setting


def _speed_clause(runs: dict[str, MethodTrial]) -> str:
    """Name the quickest method, with all that timing noise cannot tell from it."""
    quickest = min(runs.values(), key=lambda run: run.seconds)
    seconds = f"{number(quickest.seconds, 2)} seconds"
    if len(runs) == 1:
        return f"only {quickest.method} was run, and it takes {seconds}"
    cutoff = _TIMING_FACTOR * (quickest.seconds + quickest.noise) + _TIMING_SLACK_SECONDS
    methods = [method for method, run in runs.items() if run.seconds <= cutoff]
    if len(methods) == 1:
        return f"use {quickest.method}, which is quickest at {seconds}"
    return f"use {joined(methods, 'or')}, which tie at about {seconds}, within timing noise"


def _iterations_clause(runs: dict[str, MethodTrial]) -> str | None:
    if len(runs) == 1:
        return None
    fewest = min(run.iterations for run in runs.values())
    methods = [method for method, run in runs.items() if run.iterations == fewest]
    return f"the fewest iterations, {fewest:,}, are taken by {joined(methods)}"


def _bound_text(bound: float | None) -> str:
    return "none" if bound is None else upper_bound(bound)
