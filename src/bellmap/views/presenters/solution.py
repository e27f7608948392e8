"""Describing what `solve` and `evaluate` return."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.replay import solution_replay
from bellmap.analysis.step_limit import limit_effect_of
from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO, averages_endings, remaining_note
from bellmap.results.audit import Audit
from bellmap.results.replay import Replay
from bellmap.results.solution import Solution
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, ViewData
from bellmap.views.presenters.value_table import TablePresenter, values_noun
from bellmap.views.presenters.wording import (
    counted,
    number,
    percent,
    plain_names,
    play_of,
    reading_notes,
    upper_bound,
    worth,
)

_FEW_STATES = 4
_FACTS = "start_value error_bound converged method note"


@presents(Solution)
class SolutionPresenter(TablePresenter[Solution]):
    """True values, with what is proved about them."""

    def verdict(self) -> str:
        solution = self.result
        value = solution.start_value
        is_residue = abs(value) <= 1e-12 * np.abs(solution.worth[np.isfinite(solution.worth)]).max(
            initial=0
        )
        is_zero = is_residue and abs(value) <= (solution.error_bound or 0)
        earned = worth(self.objective, number(0.0 if is_zero else value, 6))
        bound, is_given = solution.error_bound, solution.method == "evaluation"
        proof = (
            "no error bound is proved"
            if bound is None
            else f"proved to within {upper_bound(bound)}"
        )
        how = f"{solution.method}, {counted(solution.iterations, 'iteration')}"
        if not solution.converged:
            return f"not converged ({how}): so far {earned}, {proof}"
        verb = "" if self.objective.minimize else "is "
        if np.isinf(value) and not is_given:
            return f"every policy {verb}{earned}, since none can avoid endless loss"
        if averages_endings(solution) and not is_given:
            return "no policy does better than 0 a step from the start"
        whose = "the policy" if is_given else f"{self._decision()}the best policy"
        is_named = solution.method not in ("auto", "evaluation", "backward-induction")
        return f"{whose} {verb}{earned}, {proof}" + f" ({how})" * is_named

    def full_verdict(self) -> str | None:
        verdict = super().full_verdict()
        if averages_endings(self.result):
            return f"{verdict}, but {ENDINGS_AVERAGE_ZERO}"
        return f"{verdict}; but {self._limit_clause}" if self._limit_clause else verdict

    @cached_property
    def _limit_clause(self) -> str | None:
        """Say what the model's step limit does to the policy, if that matters."""
        effect = limit_effect_of(self.result) if self.result.converged else None
        if effect is None:
            return None
        limit = f"the {effect.step_limit:,}-step limit"
        advice = f"--horizon {effect.step_limit} takes that limit into account"
        if self.objective.average:
            advice = f"in place of --average, {advice}"
        if effect.value is None:
            return f"this leaves out {limit}, which may change it; {advice}"
        verb = "" if self.objective.minimize else "is "
        outcome = verb + worth(self.objective, number(effect.value))
        if success := effect.success:
            outcome = f"{success.verb} {percent(success.probability)} of the time and {outcome}"
        return f"within {limit} it {outcome}; {advice}"

    def _decision(self) -> str:
        """Lead with what to do: in each of a few states, or else at the start."""
        table = self.table
        states, starts = np.flatnonzero(table.chosen >= 0), np.flatnonzero(table.start)
        if len(states) == 0 or len(table.space.actions) == 1:
            return ""
        if len(states) > _FEW_STATES or table.stages is not None:
            has_first_step = len(starts) == 1 and table.chosen[starts[0]] >= 0
            return f"first choose {play_of(table, starts[0])}; " if has_first_step else ""
        names = zip(states.tolist(), plain_names(table, states), strict=True)
        plays = ", ".join(
            f"{play_of(table, at)} in {'state ' * (name[:1].isdigit())}{name}" for at, name in names
        )
        return f"choose {plays}; "

    def notes(self) -> list[str]:
        return [*filter(None, [remaining_note(self.result)]), *reading_notes(self.table)]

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
        if replay and replay.start_values is not None and len(replay.start_values) > 1:
            noun = self.objective.value_noun
            series = Series(noun, *replay.start_values.T)
            found.append(Curves(f"{noun.capitalize()} of the start", replay.unit, "", [series]))
        if replay and replay.residuals is not None and (replay.residuals[:, 1] > 0).sum() > 1:
            found.append(
                convergence({"largest change": replay.residuals}, replay.unit or "iteration")
            )
        return found

    def graded(self) -> Presenter[Any]:
        return self

    def about(self) -> dict[str, Any]:
        return super().about() | self._fields(_FACTS) | self._full_note()

    def _full_note(self) -> dict[str, str | None]:
        """Return the note of an export, which has no verdict to tell of a step limit."""
        return {"note": "; ".join(filter(None, [self.result.note, self._limit_clause])) or None}

    def document(self) -> dict[str, Any]:
        gain = {} if self.result.gain is None else {"gain": self._by_state(self.result.gain)}
        facts = self._fields(f"{_FACTS} iterations") | self._full_note()
        return super().document() | gain | facts


def convergence(residuals: dict[str, Floats], unit: str = "iteration") -> Curves:
    """Return the largest change of each iteration. A change of 0 has no place on the log scale."""
    changes = {name: rows[rows[:, 1] > 0] for name, rows in residuals.items()}
    series = [
        Series(name + " (exact at once)" * (not len(rows)), *rows.T)
        for name, rows in changes.items()
    ]
    scale: Any = "log" if len(series) == 1 else "log-log"
    return Curves("Convergence", unit, "largest change in a value", series, scale, has_key=True)
