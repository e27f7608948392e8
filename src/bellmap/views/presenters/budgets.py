"""Describing the best policy within budgets."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.spelling import visible
from bellmap.results.audit import Audit
from bellmap.results.budgets import BudgetedSolution
from bellmap.results.columns import ExportRows
from bellmap.results.replay import Replay
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, TextTable, ViewData
from bellmap.views.presenters.solution import SolutionPresenter
from bellmap.views.presenters.value_table import values_noun
from bellmap.views.presenters.wording import (
    counted,
    number,
    play_of,
    state_names,
    upper_bound,
    worth,
)

_MOST_ROWS = 12
_UNPRICED = (
    "These sums leave out the budgets, so the action that is played need not look best: "
    "it is the best once each budget's shadow price is charged."
)


@presents(BudgetedSolution)
class BudgetPresenter(SolutionPresenter):
    """A policy that may play at random, with each budget's price and the trade-off."""

    result: BudgetedSolution

    def verdict(self) -> str:
        found = self.result
        limits = " and ".join(visible(str(each)) for each in found.budgets)
        verb = "" if self.objective.minimize else "is "
        value = worth(self.objective, number(found.start_value, 6))
        gap = (
            f"no policy within {'it' if len(found.budgets) == 1 else 'them'} is better by more than"
        )
        proof = f"{gap} {upper_bound(found.gap)}" if np.isfinite(found.gap) else "no gap is proved"
        return f"with {limits}, the best policy {verb}{value}; {proof}" + "; not converged" * (
            not found.converged
        )

    def full_verdict(self) -> str | None:
        return "; but ".join(filter(None, [super().full_verdict(), self._start_clause()]))

    def _start_clause(self) -> str | None:
        """Say so if the start is any state, as it is when nobody gave one."""
        starts = self.table.start[~self.table.space.terminal]
        if len(starts) < 2 or starts.min() != starts.max():
            return None
        subject = "the limit holds" if len(self.result.budgets) == 1 else "the limits hold"
        return (
            f"{subject} only on average over an equal chance of starting in any state, and may be "
            "broken from some; --start says where you start"
        )

    def _full_note(self) -> dict[str, str | None]:
        clauses = [super()._full_note()["note"], self._start_clause()]
        return {"note": "; ".join(filter(None, clauses)) or None}

    def notes(self) -> list[str]:
        return [*super().notes(), "a budget holds on average over episodes, and not in each one"]

    def states(self, dims: Dims = None) -> ViewData:
        title = f"The policy's {values_noun(self.table)}"
        return dataclasses.replace(super().states(dims), title=title, remark=_UNPRICED)

    def tables(self) -> list[TextTable]:
        budgets, totals = self.result.budgets, self.totals()
        cells: dict[str, Sequence[str]] = {
            "budget": [visible(str(each)) for each in budgets],
            "total": [number(totals[each.name], 6) for each in budgets],
            "shadow price": [number(each.price) for each in budgets],
        }
        better = "saves" if self.objective.minimize else "adds to the value"
        footer = f"A shadow price is what loosening the limit by 1 {better}, at the margin."
        return [*self._random(), *super().tables(), TextTable("Budgets", cells, ["budget"], footer)]

    def _random(self) -> list[TextTable]:
        if not self.table.is_random or (rows := ExportRows.of(self.table)).weight is None:
            return []
        mixed = np.unique(np.stack([rows.stage, rows.state], 1)[rows.weight < 1], axis=0)
        stages, states = mixed[:_MOST_ROWS].T
        cells: dict[str, Sequence[str]] = {
            **({"stage": list(map(str, stages))} if self.table.stages else {}),
            "state": state_names(self.table, states),
            "plays": [play_of(self.table, *each[::-1]) for each in mixed[:_MOST_ROWS].tolist()],
        }
        more = f"and {counted(len(mixed) - _MOST_ROWS, 'other')}" * (len(mixed) > _MOST_ROWS)
        return [TextTable("Decided at random, each time", cells, ["state", "plays"], more)]

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind not in ("auto", "learning", "trade-off") or (curve := self.result.curve) is None:
            return []
        budget, value = self.result.budgets[0], self.result.start_value
        limits, values = curve.T
        if budget.sign * (budget.limit - limits[-1]) < 0:
            limits, values = np.append(limits, budget.limit), np.append(values, values[-1])
        else:
            at = int(np.searchsorted(-budget.sign * limits, -budget.sign * budget.limit))
            limits, values = np.insert(limits, at, budget.limit), np.insert(values, at, value)
        order = np.argsort(limits, kind="stable")
        name = f"{visible(budget.name)} at {'least' if budget.is_floor else 'most'}"
        noun = f"best {self.objective.value_noun} from the start"
        series = [Series(noun, limits[order], values[order])]
        return [Curves("What each budget would buy", name, noun, series, marks=[budget.limit])]

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        return super().replay(False, grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        return [plot for plot in self.plots("auto") if isinstance(plot, Curves)]

    def about(self) -> dict[str, Any]:
        prices = {f"shadow price of {each}": each.price for each in self.result.budgets}
        return super().about() | prices | self._fields("gap")

    def document(self) -> dict[str, Any]:
        return super().document() | self._fields("shadow_prices gap")
