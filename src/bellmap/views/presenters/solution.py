"""The description of what `solve` and `evaluate` return.

As in `value_table.py`, the analyses are imported on first use.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO, averages_endings, note_without_endings
from bellmap.results.solution import Solution
from bellmap.results.staged_table import varies_by_stage
from bellmap.views.presenters.base import GRID_ONLY, Presenter, presents
from bellmap.views.presenters.coarse_grid import coarse_grid_facts, coarse_grid_notes, move_clause
from bellmap.views.presenters.decision import decision_clause
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, StatesView
from bellmap.views.presenters.stages import value_curves
from bellmap.views.presenters.value_table import TablePresenter
from bellmap.views.presenters.wording import (
    ADVISED,
    GIVEN,
    capitalised,
    counted,
    is_worth_phrase,
    number,
    per_period,
    percent,
    sentences,
    start_notes,
    subject_after,
    upper_bound,
    values_noun,
    worth_clause,
)

if TYPE_CHECKING:
    from bellmap.results.audit import Audit
    from bellmap.results.replay import Replay

# A start value below this share of the largest value may be what rounding left of a true 0.
_ROUNDING_RESIDUE = 1e-12
# The verdict names a method only if the user chose it, which is any but these.
_DEFAULT_METHODS = ("auto", "evaluation", "backward-induction")


@presents(Solution)
class SolutionPresenter(TablePresenter[Solution]):
    """Describes true values, with what is proved about them."""

    @property
    def _is_evaluation(self) -> bool:
        """Whether the values are those of a policy that the user gave, and not of the best."""
        return self.result.method == "evaluation"

    def verdict(self) -> str:
        """Say what to do, what that is worth from the start, and how closely that is proved."""
        solution = self.result
        value = number(self._shown_start_value(), 6)
        if solution.error_bound is None:
            proof = "no error bound is proved"
        else:
            bound = upper_bound(solution.error_bound)
            proof = f"that {self.objective.value_noun} is proved to within {bound}"
        effort = f"{solution.method}, {counted(solution.iterations, 'iteration')}"
        if not solution.converged:
            subject = GIVEN if self._is_evaluation else "the best policy"
            worth = worth_clause(f"by the values so far, {subject}", self.objective, value)
            return sentences(f"not converged ({effort}), so do not rely on it yet", worth, proof)

        if self._is_evaluation:
            return sentences(worth_clause(GIVEN, self.objective, value), proof)
        if np.isinf(solution.start_value):
            is_worth = is_worth_phrase(self.objective, value)
            return f"every policy {is_worth}, since none can avoid endless loss"
        if averages_endings(solution):
            return f"no policy does better than 0 {per_period(self.objective)} from the start"

        if solution.error_bound is not None:
            proof = f"it is optimal, and {proof}"
        if solution.method not in _DEFAULT_METHODS:
            proof += f" ({effort})"
        decision = decision_clause(self.table)
        worth = worth_clause(subject_after(decision, ADVISED), self.objective, value)
        return sentences(decision, worth, proof)

    def _shown_start_value(self) -> float:
        """Return the start's value, or 0 if it is a residue of rounding within the error bound."""
        solution = self.result
        size = abs(solution.start_value)
        largest = np.abs(solution.worth[np.isfinite(solution.worth)]).max(initial=0)
        if size <= _ROUNDING_RESIDUE * largest and size <= (solution.error_bound or 0):
            return 0.0
        return solution.start_value

    def full_verdict(self) -> str | None:
        verdict = super().full_verdict()
        if averages_endings(self.result):
            return sentences(verdict, f"but {self._endings_clause()}")
        if self._step_limit_clause:
            return sentences(verdict, f"but {self._step_limit_clause}")
        return verdict

    def grid_clause(self) -> str:
        if self.result.error_bound is None:
            return super().grid_clause()
        return f"the bound is {GRID_ONLY}{move_clause(self.result)}"

    def _endings_clause(self) -> str:
        return ENDINGS_AVERAGE_ZERO.replace("a step", per_period(self.objective))

    @cached_property
    def _step_limit_clause(self) -> str | None:
        """What the model's step limit does to the policy, if that matters."""
        model = self.table.model
        if not self.result.converged or model is None or model.step_limit is None:
            return None
        from bellmap.analysis.step_limit import limit_effect_of

        effect = limit_effect_of(self.result)
        if effect is None:
            return None
        limit = f"the {effect.step_limit:,}-step limit"
        advice = f"--horizon {effect.step_limit} takes that limit into account"
        if self.objective.average:
            advice = f"in place of --average, {advice}"
        if effect.value is None:
            return f"this leaves out {limit}, which may change it; {advice}"

        outcome = is_worth_phrase(self.objective, number(effect.value))
        success = effect.success
        if success:
            outcome = f"{success.verb} {percent(success.probability)} of the time and {outcome}"
        return f"within {limit} it {outcome}; {advice}"

    def notes(self) -> list[str]:
        note = note_without_endings(self.result)
        notes = [note] if note else []
        return notes + start_notes(self.table) + coarse_grid_notes(self.result)

    def total_columns(self) -> dict[str, Mapping[str, float]]:
        columns = super().total_columns()
        coarse = self.result.coarse_grid
        if coarse is not None and coarse.totals:
            columns["on a grid half as fine"] = coarse.totals
        return columns

    def states(self, dims: Dims = None) -> StatesView:
        noun = values_noun(self.table)
        if self._is_evaluation and self.result.converged:
            title = f"{capitalised(GIVEN)}'s {noun}"
        elif self._is_evaluation:
            title = f"{capitalised(GIVEN)}'s {noun} so far"
        elif self.result.converged:
            title = f"Optimal {noun}"
        else:
            title = f"{noun.capitalize()} so far"
        return StatesView(self.table, title, occupancy=self.occupancy)

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind != "convergence":
            return []
        return [convergence_curves({self.result.method: self.result.residuals})]

    def replay(self, animated: bool = True, grade: "Audit | None" = None) -> "Replay":
        if animated and grade is None and not self._is_evaluation:
            from bellmap.analysis.replay import solution_replay

            return solution_replay(self.result)
        return super().replay(animated, grade)

    def curves(self, replay: "Replay | None") -> list[Curves]:
        """Plot the start's value and the largest change, each if it has two points or more."""
        if varies_by_stage(self.table):
            return value_curves(self.table)
        if replay is None:
            return []
        curves = []
        if replay.start_values is not None and len(replay.start_values) > 1:
            noun = self.objective.value_noun
            iterations, start_values = replay.start_values.T
            series = Series(noun, iterations, start_values)
            title = f"The solver's estimate of the start's {noun}"
            curves.append(Curves(title, replay.unit, "", [series]))
        if replay.residuals is not None and len(_without_zeros(replay.residuals)) > 1:
            unit = replay.unit or "iteration"
            curves.append(convergence_curves({"largest change": replay.residuals}, unit))
        return curves

    def graded(self) -> Presenter[Any]:
        """Return this description as it is, since its values are already the true ones."""
        return self

    def about(self) -> dict[str, Any]:
        return super().about() | self._solver_facts() | coarse_grid_facts(self.result)

    def document(self) -> dict[str, Any]:
        document = super().document()
        if self.result.gain is not None:
            document["gain"] = self._by_state(self.result.gain)
        document |= self._solver_facts()
        document["iterations"] = self.result.iterations
        if self.result.coarse_grid is not None:
            document["coarse_grid"] = dataclasses.asdict(self.result.coarse_grid)
        return document

    def _solver_facts(self) -> dict[str, Any]:
        """Return what both an export and the JSON document say of the solve."""
        facts = self._result_facts("start_value", "error_bound", "converged", "method")
        clauses = [clause for clause in self._caveats() if clause]
        facts["note"] = "; ".join(clauses) if clauses else None
        return facts

    def _caveats(self) -> list[str | None]:
        """Return the clauses of an export's note. It has no verdict to tell of a step limit."""
        note = self.result.note
        if note:
            note = note.replace(ENDINGS_AVERAGE_ZERO, self._endings_clause())
        grid_clause = self.grid_clause() if self.objective.on_grid else None
        return [note, self._step_limit_clause, grid_clause]


def convergence_curves(residuals: dict[str, Floats], unit: str = "iteration") -> Curves:
    """Plot the largest change in a value at each iteration.

    `residuals` holds, under each line's name, rows of (iteration, largest change).
    """
    series = []
    for name, rows in residuals.items():
        iterations, changes = _without_zeros(rows).T
        label = name if len(changes) else f"{name} (exact at once)"
        series.append(Series(label, iterations, changes))
    # Methods can differ many times over in their iterations, so for several, x is on a log scale.
    return Curves(
        title="Convergence",
        x_label=unit,
        y_label="largest change in a value",
        series=series,
        scale="log" if len(series) == 1 else "log-log",
        has_legend=True,
    )


def _without_zeros(residuals: Floats) -> Floats:
    """Drop the rows whose change is 0, which has no place on a log scale."""
    changes = residuals[:, 1]
    return residuals[changes > 0]
