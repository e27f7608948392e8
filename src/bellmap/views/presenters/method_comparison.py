"""The description of a comparison of solver methods, which `compare_methods` returns."""

from collections.abc import Sequence
from typing import Any

from bellmap.results.comparison import MethodComparison, MethodTrial
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import Bars, Plot, TextTable
from bellmap.views.presenters.ranking import RankingPresenter, fields_except
from bellmap.views.presenters.solution import convergence_curves
from bellmap.views.presenters.wording import number, upper_bound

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
        runs = self._runs_by_label()
        return f"{_speed_clause(runs)}; {_iterations_clause(runs)}"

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
        runs = self.result.runs
        varies_gamma = len({run.gamma for run in runs}) > 1
        varies_tol = len({run.tol for run in runs}) > 1
        runs_by_label = {}
        for run in runs:
            label = run.method
            if varies_gamma:
                label += f" gamma={run.gamma:.15g}"
            if varies_tol:
                label += f" tol={run.tol:.15g}"
            runs_by_label[label] = run
        return runs_by_label


def _speed_clause(runs: dict[str, MethodTrial]) -> str:
    """Name the quickest method, with all that timing noise cannot tell from it."""
    quickest = min(runs.values(), key=lambda run: run.seconds)
    cutoff = _TIMING_FACTOR * (quickest.seconds + quickest.noise) + _TIMING_SLACK_SECONDS
    labels = [label for label, run in runs.items() if run.seconds <= cutoff]
    if len(labels) == 1:
        return f"{labels[0]} is quickest"
    return f"{_join_several(labels)} are as quick as each other, within timing noise"


def _iterations_clause(runs: dict[str, MethodTrial]) -> str:
    fewest = min(run.iterations for run in runs.values())
    labels = [label for label, run in runs.items() if run.iterations == fewest]
    if len(labels) == 1:
        return f"{labels[0]} takes the fewest iterations"
    return f"{_join_several(labels)} take the fewest iterations"


def _join_several(names: Sequence[str]) -> str:
    """Write two or more names as "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _bound_text(bound: float | None) -> str:
    return "none" if bound is None else upper_bound(bound)
