"""Describing what `solve` and `evaluate` return."""

from collections.abc import Sequence
from typing import Any

from bellmap._util.arrays import Floats
from bellmap.analysis.replay import solution_replay
from bellmap.results.audit import Audit
from bellmap.results.replay import Replay
from bellmap.results.solution import Solution
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, ViewData
from bellmap.views.presenters.value_table import TablePresenter, values_noun
from bellmap.views.presenters.wording import counted, number, upper_bound, worth

_FACTS = "start_value error_bound converged method note"


@presents(Solution)
class SolutionPresenter(TablePresenter[Solution]):
    """True values, with what is proved about them."""

    def verdict(self) -> str:
        solution = self.result
        bound, what = solution.error_bound, "value" if solution.gain is None else "gain"
        how = "" if solution.method == "evaluation" else f"{solution.method}, "
        how += counted(solution.iterations, "iteration")
        clauses = (
            worth(self.objective, number(solution.start_value, 6)),
            "no error bound is proved"
            if bound is None
            else f"every {what} is proved to within {upper_bound(bound)}",
            how if solution.converged else f"not converged: {how}",
        )
        return "; ".join(clauses)

    def notes(self) -> list[str]:
        return [self.result.note] if self.result.note else []

    def states(self, dims: Dims = None) -> ViewData:
        noun = values_noun(self.table)
        title = f"Optimal {noun}" if self.result.converged else f"{noun.capitalize()} so far"
        title = f"The policy's {noun}" if self.result.method == "evaluation" else title
        return ViewData(self.table, title, occupancy=self.occupancy)

    def plots(self, kind: str) -> Sequence[Plot]:
        residuals = {self.result.method: self.result.residuals}
        return [convergence(residuals)] if kind == "convergence" else []

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        watchable = animated and grade is None and self.result.method != "evaluation"
        return solution_replay(self.result) if watchable else super().replay(animated, grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        found = []
        if replay and len(replay.frames) > 1:
            values = [frame.table.start_value for frame in replay.frames]
            series = Series("value", [frame.position for frame in replay.frames], values)
            found.append(Curves("Value of the start", replay.unit, "", [series]))
        if replay and replay.residuals is not None and (replay.residuals[:, 1] > 0).sum() > 1:
            found.append(
                convergence({"largest change": replay.residuals}, replay.unit or "iteration")
            )
        return found

    def graded(self) -> Presenter[Any]:
        return self

    def about(self) -> dict[str, Any]:
        return super().about() | self._fields(_FACTS)

    def document(self) -> dict[str, Any]:
        gain = {} if self.result.gain is None else {"gain": self._by_state(self.result.gain)}
        return super().document() | gain | self._fields(f"{_FACTS} iterations")


def convergence(residuals: dict[str, Floats], unit: str = "iteration") -> Curves:
    """Return the largest change of each iteration. A change of 0 has no place on the log scale."""
    series = [Series(name, *rows[rows[:, 1] > 0].T) for name, rows in residuals.items()]
    scale: Any = "log" if len(series) == 1 else "log-log"
    return Curves("Convergence", unit, "largest change in a value", series, scale, has_key=True)
