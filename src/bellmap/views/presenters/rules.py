"""Describing a list of rules."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from bellmap.results.columns import Columns
from bellmap.results.rules import Rules
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Dims, Lines, Plot, TextTable, ViewData
from bellmap.views.presenters.value_table import TablePresenter, values_noun
from bellmap.views.presenters.wording import counted, number, percent, shortened, worth

_MOST_LISTED, _MOST_DRAWN, _WIDEST = 200, 16, 110


@presents(Rules)
class RulesPresenter(TablePresenter[Rules]):
    """The rules, and what they cost."""

    def verdict(self) -> str:
        found = self.result
        earned = (
            f"{counted(len(found), 'rule')}, {worth(self.objective, number(found.start_value))}"
        )
        return f"{earned}, {self.loss_clause()}"

    def loss_clause(self) -> str:
        """Say how the rules compare with the optimum, from the start and elsewhere."""
        rules = self.result
        best = "the optimum" if rules.is_proved else "the best policy found"
        clause = f"{self._loss()} worse than {best}" if rules.loss else f"as good as {best}"
        if not rules.poor_unreached:
            return clause
        joint = "and" if rules.loss else "but"
        states = counted(rules.poor_unreached, "state")
        where = f"{states}, at stages" if self.objective.horizon else states
        return f"{clause}, {joint} not optimal in {where} never reached from the start"

    def _loss(self) -> str:
        loss = self.result.loss
        size = abs(self.result.optimal_value)
        if loss < 10 * size < math.inf:
            return f"{number(loss, 3)} ({percent(loss / size)})"
        return number(loss, 3)

    def columns(self) -> Columns:
        return self.result.columns()

    def notes(self) -> list[str]:
        return list(self.result.remarks)

    def tables(self) -> list[TextTable]:
        rules = self.result.rules
        shown = rules if len(rules) <= _MOST_LISTED else rules[: _MOST_LISTED // 10]
        cells: dict[str, Sequence[str]] = {
            "if": [shortened(rule.condition, _WIDEST) for rule in shown],
            "then": [shortened(rule.action, _WIDEST // 2) for rule in shown],
            "of the long run" if self._is_endless() else "of the time": [
                percent(rule.share) for rule in shown
            ],
        }
        more = f"and {len(rules) - len(shown):,} more; max_rules gives a shorter list"
        title = "What to do" + ": the first rule that fits" * (len(rules) > 1)
        return [TextTable(title, cells, ("if", "then"), more * (len(shown) < len(rules)))]

    def _is_endless(self) -> bool:
        return self.result.occupancy is not None and math.isinf(self.result.occupancy.steps)

    def states(self, dims: Dims = None) -> ViewData:
        title = f"The rules' {values_noun(self.table)}"
        return ViewData(self.table, title, occupancy=self.occupancy, is_aside=True)

    def plots(self, kind: str) -> Sequence[Plot]:
        lines = list(map(str, self.result.rules[:_MOST_DRAWN]))
        more = [f"and {len(self.result) - len(lines):,} more"] * (len(lines) < len(self.result))
        remarks = [line for each in self.notes() for line in textwrap.wrap(f"Note: {each}.", 55)]
        return [Lines("The first rule that fits", lines + more + remarks)] * (kind == "auto")

    def graded(self) -> Presenter[Any]:
        return self

    def about(self) -> dict[str, Any]:
        facts = self._fields("start_value optimal_value loss poor_unreached")
        return super().about() | facts | {"rules": str(self.result)[:32_000]}

    def document(self) -> dict[str, Any]:
        return super().document() | self.about() | {"rules": list(map(str, self.result))}
