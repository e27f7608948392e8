"""The description of the best policy within budgets."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.spelling import escape_controls
from bellmap.results.audit import Audit
from bellmap.results.budgets import (
    SETTLES_APART,
    Budget,
    BudgetedSolution,
    by_subject,
    limits_in_words,
)
from bellmap.results.columns import ExportRows
from bellmap.results.replay import Replay
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.decision import decision_clause
from bellmap.views.presenters.parts import Curves, Dims, Marker, Plot, Series, StatesView, TextTable
from bellmap.views.presenters.solution import SolutionPresenter
from bellmap.views.presenters.wording import (
    ADVISED,
    capitalised,
    counted,
    describe_play,
    number,
    per_period,
    period_phrase,
    sentences,
    state_names,
    upper_bound,
    values_noun,
    worth_clause,
    worth_verb,
)

# This many random decisions are listed, which keeps the table short. An export has them all.
_MOST_RANDOM_DECISIONS = 12
# The terminal lists this many limits, which covers a year of weeks. A page has them all.
_MOST_BUDGETS_PRINTED = 60
# Limits are met to about this share, so a smaller amount is shown as 0.
_NEGLIGIBLE_SHARE = 1e-9
_SUMS_REMARK = (
    "These sums leave out the budgets, so the action that is played need not look best: "
    "it is the best once each budget's shadow price is charged."
)


@presents(BudgetedSolution)
class BudgetPresenter(SolutionPresenter):
    """Describes a policy that may play at random, with each budget's price and the trade-off."""

    result: BudgetedSolution

    @property
    def _is_by_stage(self) -> bool:
        """Whether the budgets limit single stages, and not totals."""
        return self.result.budgets[0].stage is not None

    def verdict(self) -> str:
        """Say what to do, what that is worth, what the limits cost, and what is proved."""
        solution = self.result
        limits = escape_controls(limits_in_words(solution.budgets, self.objective.horizon))
        if self.objective.average:
            limits += f" per {self.objective.period}"
        value = number(solution.start_value, 6)
        if np.isfinite(solution.gap):
            gap = upper_bound(solution.gap)
            proof = f"no policy within {self._limits_noun} is better by more than {gap}"
        else:
            proof = (
                f"nothing is proved of how much better a policy within {self._limits_noun} can be"
            )
        if not solution.converged:
            proof = f"the search has not converged, and {proof}"
        return sentences(
            decision_clause(self.table),
            worth_clause(f"with {limits}, {ADVISED}", self.objective, value),
            self._cost_of_limits_clause(),
            proof,
        )

    @property
    def _limits_noun(self) -> str:
        return "the limit" if len(self.result.budgets) == 1 else "the limits"

    @property
    def _cost_of_limits(self) -> float | None:
        """How much better the best policy is without the budgets, if that is known."""
        solution = self.result
        if solution.unlimited_value is None or not solution.converged:
            return None
        cost = self.objective.sign * (solution.unlimited_value - solution.start_value)
        noise = solution.gap + _NEGLIGIBLE_SHARE * abs(solution.start_value)
        return cost if cost > noise else 0.0

    def _cost_of_limits_clause(self) -> str | None:
        cost = self._cost_of_limits
        unlimited_value = self.result.unlimited_value
        if cost is None or unlimited_value is None:
            return None
        if cost == 0:
            return f"keeping to {self._limits_noun} loses nothing"
        unit = f" {per_period(self.objective)}" if self.objective.average else ""
        return (
            f"keeping to {self._limits_noun} loses {number(cost)}{unit}, since with no limit the "
            f"best policy {worth_verb(self.objective)} {number(unlimited_value, 6)}"
        )

    def key_figures(self) -> list[tuple[str, str]]:
        solution = self.result
        cost = self._cost_of_limits
        if cost is None or solution.unlimited_value is None:
            return []
        noun = self.objective.value_noun
        return [
            (f"{noun} within {self._limits_noun}", number(solution.start_value)),
            (f"{noun} with no limit", number(solution.unlimited_value)),
            (f"lost to {self._limits_noun}", number(cost)),
        ]

    def full_verdict(self) -> str | None:
        verdict = super().full_verdict()
        warning = self._start_clause()
        if SETTLES_APART in (self.result.note or ""):
            warning = SETTLES_APART
        return sentences(verdict, f"but {warning}") if warning else verdict

    def _start_clause(self) -> str | None:
        """Warn if the start is any state, as it is when nobody gave one."""
        if self.objective.average:
            # The start matters only if runs can settle apart, and the note then says so.
            return None
        chances = self.table.start[self.table.chosen >= 0]
        if len(chances) < 2 or chances.min() != chances.max():
            return None
        n_budgets = len(self.result.budgets)
        subject = "the limit holds" if n_budgets == 1 else "the limits hold"
        return (
            f"{subject} only on average over an equal chance of starting in any state, and may be "
            "broken from some; --start says where you start"
        )

    def _caveats(self) -> list[str | None]:
        return [*super()._caveats(), self._start_clause()]

    def notes(self) -> list[str]:
        # The verdict has this part of the note already.
        notes = [note for note in super().notes() if note != SETTLES_APART]
        if self.objective.average:
            return [*notes, "a budget holds on average in the long run, and not at every moment"]
        if not self._is_by_stage:
            period = period_phrase(self.objective)
            notes.append(f"a budget limits the total from the start, {period}")
        return [*notes, "a budget holds on average over episodes, and not in each one"]

    def states(self, dims: Dims = None) -> StatesView:
        title = f"{capitalised(ADVISED)}'s {values_noun(self.table)}"
        return dataclasses.replace(super().states(dims), title=title, remark=_SUMS_REMARK)

    def tables(self) -> list[TextTable]:
        return [*self._random_decisions_tables(), *super().tables(), self._budgets_table()]

    def _budgets_table(self) -> TextTable:
        budgets = self.result.budgets
        effect = "saves" if self.objective.minimize else "adds to the value"
        footer = f"A shadow price is what loosening the limit by 1 {effect}, at the margin."
        amounts = [number(self._amount_of(budget), 6) for budget in budgets]
        cells: dict[str, Sequence[str]] = {}
        if self._is_by_stage:
            cells["budget"] = [escape_controls(budget.subject) for budget in budgets]
            cells["stage"] = [str(budget.stage) for budget in budgets]
            cells["limit"] = [number(budget.limit, 6) for budget in budgets]
            cells["amount"] = amounts
            if self.objective.gamma < 1:
                footer += " Prices are discounted to the start, and amounts are not."
        else:
            cells["budget"] = [escape_controls(str(budget)) for budget in budgets]
            header = f"per {self.objective.period}" if self.objective.average else "total"
            cells[header] = amounts
        cells["shadow price"] = [number(budget.price) for budget in budgets]
        return TextTable("Budgets", cells, ["budget"], footer, shown=_MOST_BUDGETS_PRINTED)

    def _amount_of(self, budget: Budget) -> float:
        if budget.amount is None:
            return self.totals()[budget.name]
        return 0.0 if abs(budget.amount) < _NEGLIGIBLE_SHARE * abs(budget.limit) else budget.amount

    def _random_decisions_tables(self) -> list[TextTable]:
        """List the states, with their stages in a plan, in which the policy plays at random."""
        table = self.table
        if not table.is_random:
            return []
        rows = ExportRows.of(table)
        if rows.weight is None:
            return []
        stage_and_state = np.stack([rows.stage, rows.state], axis=1)
        decisions = np.unique(stage_and_state[rows.weight < 1], axis=0)
        listed = decisions[:_MOST_RANDOM_DECISIONS]
        stages, states = listed.T

        cells: dict[str, Sequence[str]] = {}
        if table.stages:
            cells["stage"] = list(map(str, stages))
        cells["state"] = state_names(table, states)
        cells["plays"] = [describe_play(table, state, stage) for stage, state in listed.tolist()]
        n_left_out = len(decisions) - len(listed)
        footer = f"and {counted(n_left_out, 'other')}" if n_left_out else ""
        title = "Decided at random, each time"
        return [TextTable(title, cells, text_columns=["state", "plays"], footer=footer)]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the best value against one budget's limit, or each stage's amount and price."""
        solution = self.result
        if kind not in ("auto", "learning", "trade-off"):
            return []
        if self._is_by_stage:
            return self._stage_curves()
        if solution.curve is None:
            return []
        budget = solution.budgets[0]
        limits, values = _curve_through_limit(solution.curve, budget, solution.start_value)
        x_label = escape_controls(budget.subject)
        y_label = f"best {self.objective.value_noun} from the start"
        if self.objective.average:
            x_label += f", per {self.objective.period}"
            y_label = f"best {self.objective.noun} per {self.objective.period}"
        trade_off = Curves(
            title="What each budget would buy",
            x_label=x_label,
            y_label=y_label,
            series=[Series(y_label, limits, values)],
            marker=Marker(budget.limit, "the limit"),
        )
        return [trade_off]

    def _stage_curves(self) -> list[Curves]:
        """Plot each reward's amount and limit by stage, and then all the shadow prices."""
        curves = []
        prices = []
        for subject, budgets in by_subject(self.result.budgets).items():
            name = escape_controls(budgets[0].name)
            stages = [budget.stage for budget in budgets]
            series = [
                Series("expected amount", stages, [budget.amount for budget in budgets]),
                Series("limit", stages, [budget.limit for budget in budgets]),
            ]
            title = f"Each stage's {name}"
            curves.append(Curves(title, "stage", name, series, has_legend=True))
            prices.append(
                Series(escape_controls(subject), stages, [each.price for each in budgets])
            )
        title = "What loosening a stage's limit by 1 is worth"
        return [*curves, Curves(title, "stage", "shadow price", prices, has_legend=len(prices) > 1)]

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        """Return the last frame only, since no one run of a solver leads to these values."""
        return super().replay(animated=False, grade=grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        return [plot for plot in self.plots("auto") if isinstance(plot, Curves)]

    def about(self) -> dict[str, Any]:
        facts = super().about()
        for budget in self.result.budgets:
            if budget.stage is not None:
                facts[f"amount under {budget}"] = budget.amount
            facts[f"shadow price of {budget}"] = budget.price
        facts["gap"] = self.result.gap
        facts["unlimited_value"] = self.result.unlimited_value
        return facts

    def document(self) -> dict[str, Any]:
        document = super().document() | self._result_facts(
            "shadow_prices", "gap", "unlimited_value"
        )
        document["budgets"] = [dataclasses.asdict(budget) for budget in self.result.budgets]
        return document


def _curve_through_limit(curve: Floats, budget: Budget, value: float) -> tuple[Floats, Floats]:
    """Add the point at the budget's own limit to a trade-off curve.

    `curve` has rows of a limit and the best value within it, from the tightest limit to the
    loosest. `value` is the best within `budget`. Returns the limits, rising, and their values.
    """
    limits, values = curve.T
    is_looser_than_curve = budget.sign * (budget.limit - limits[-1]) < 0
    if is_looser_than_curve:
        # The budget does not bind there, so the curve goes on level.
        limits = np.append(limits, budget.limit)
        values = np.append(values, values[-1])
    else:
        position = int(np.searchsorted(-budget.sign * limits, -budget.sign * budget.limit))
        limits = np.insert(limits, position, budget.limit)
        values = np.insert(values, position, value)
    order = np.argsort(limits, kind="stable")
    return limits[order], values[order]
