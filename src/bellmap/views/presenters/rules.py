"""The description of a policy that is written as a list of rules."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from bellmap.results.columns import Columns
from bellmap.results.rules import Rules
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Dims, Lines, Plot, StatesView, TextTable
from bellmap.views.presenters.value_table import TablePresenter
from bellmap.views.presenters.wording import (
    GIVEN,
    LARGEST_RATIO_IN_PERCENT,
    and_more,
    counted,
    number,
    percent,
    sentences,
    shortened,
    values_noun,
    worth_clause,
)

# Rules can be followed only if all are there, so a list of up to this many is printed whole.
_MOST_RULES_LISTED = 200
# Nobody would follow a longer list, so only this many of its first rules are printed.
_RULES_IN_SAMPLE = 20
# A rule's condition and its action share one line of a wide terminal.
_CONDITION_WIDTH = 110
_ACTION_WIDTH = 55
# A panel of a figure has room for this many rules, and for notes of this many characters a line.
_MOST_RULES_DRAWN = 16
_DRAWN_NOTE_WIDTH = 55
# A verdict spells out a list of up to this many rules.
_MOST_RULES_IN_VERDICT = 3
# An export puts the rules in one cell, and a cell of an Excel sheet holds 32,767 characters.
_LONGEST_EXPORTED_TEXT = 32_000


@presents(Rules)
class RulesPresenter(TablePresenter[Rules]):
    """Describes the rules, and what they give up against the optimum."""

    def verdict(self) -> str:
        """Say to follow the rules or to change them, what they are worth, and what they lose."""
        rules = self.result
        value = number(rules.start_value)
        decision: str | None
        if rules.is_given is False:
            decision = self.advice_clause()
            subject = "doing so"
        else:
            decision = self.keep_or_change_clause() if rules.is_given else None
            subject = (
                f"following {'its' if rules.is_given else 'the'} {counted(len(rules), 'rule')}"
            )
        worth = worth_clause(subject, self.objective, value)
        return sentences(decision, worth, f"that is {self.loss_clause()}")

    def advice_clause(self) -> str:
        """Spell out a short list of rules, or else say to follow it."""
        *earlier, last = self.result.rules
        last_action = shortened(last.action, _ACTION_WIDTH)
        # Remarks tell, among other things, where a rule is passed over.
        if len(self.result) > _MOST_RULES_IN_VERDICT or self.result.remarks:
            return f"follow the {counted(len(self.result), 'rule')}"
        if not earlier:
            return f"always choose {last_action}"
        cases = []
        for rule in earlier:
            action = shortened(rule.action, _ACTION_WIDTH)
            cases.append(f"{action} if {shortened(rule.condition, _CONDITION_WIDTH)}")
        return f"choose {', or else '.join(cases)}, and otherwise {last_action}"

    def keep_or_change_clause(self) -> str:
        """Say whether a given policy should be kept."""
        if self.result.loss:
            return f"change {GIVEN}; the audit command says where, and to what"
        return f"keep {GIVEN}"

    @property
    def _title(self) -> str:
        """Call the rules advice only if they are known not to come from the user."""
        titles = {False: "What to do", True: f"What {GIVEN} does", None: "The rules"}
        title = titles[self.result.is_given]
        return f"{title}: the first rule that fits" if len(self.result) > 1 else title

    def loss_clause(self) -> str:
        """Say how the rules compare with the optimum, from the start and elsewhere."""
        rules = self.result
        best = "the optimum" if rules.is_proved else "the best policy found"
        if rules.loss:
            clause = f"{self._loss_text()} worse than {best}"
            conjunction = "and"
        else:
            clause = f"as good as {best}"
            conjunction = "but"
        if not rules.poor_unreached:
            return clause
        places = counted(rules.poor_unreached, "state")
        if self.objective.horizon:
            places += ", at stages"
        return f"{clause}, {conjunction} not optimal in {places} never reached from the start"

    def _loss_text(self) -> str:
        """Write the loss, with its share of the optimum where that means something."""
        loss = self.result.loss
        optimum_size = abs(self.result.optimal_value)
        if loss < LARGEST_RATIO_IN_PERCENT * optimum_size < math.inf:
            return f"{number(loss, 3)} ({percent(loss / optimum_size)})"
        return number(loss, 3)

    def notes(self) -> list[str]:
        return list(self.result.remarks)

    def tables(self) -> list[TextTable]:
        """List the rules in order, each with the share of the steps that it decides."""
        rules = self.result.rules
        listed = rules
        footer = ""
        if len(rules) > _MOST_RULES_LISTED:
            listed = rules[:_RULES_IN_SAMPLE]
            footer = f"{and_more(len(rules) - len(listed))}; max_rules gives a shorter list"

        share_header = "how often this case arises"
        if self._may_never_end():
            share_header += " in the long run"
        cells: dict[str, Sequence[str]] = {
            "if": [shortened(rule.condition, _CONDITION_WIDTH) for rule in listed],
            "then": [shortened(rule.action, _ACTION_WIDTH) for rule in listed],
            share_header: [percent(rule.share) for rule in listed],
        }
        return [TextTable(self._title, cells, text_columns=("if", "then"), footer=footer)]

    def _may_never_end(self) -> bool:
        occupancy = self.result.occupancy
        return occupancy is not None and math.isinf(occupancy.steps)

    def states(self, dims: Dims = None) -> StatesView:
        title = f"The rules' {values_noun(self.table)}"
        return StatesView(self.table, title, occupancy=self.occupancy, is_aside=True)

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind != "auto":
            return []
        rules = self.result.rules
        lines = [str(rule) for rule in rules[:_MOST_RULES_DRAWN]]
        if len(rules) > _MOST_RULES_DRAWN:
            lines.append(and_more(len(rules) - _MOST_RULES_DRAWN))
        for note in self.notes():
            lines += textwrap.wrap(f"Note: {note}.", _DRAWN_NOTE_WIDTH)
        return [Lines(self._title, lines)]

    def graded(self) -> Presenter[Any]:
        """Return this description as it is, since the rules already carry their exact loss."""
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        facts = super().about()
        facts |= self._result_facts("start_value", "optimal_value", "loss", "poor_unreached")
        facts["rules"] = exported_text(self.result)
        return facts

    def document(self) -> dict[str, Any]:
        document = super().document() | self.about()
        document["rules"] = [str(rule) for rule in self.result]
        return document


def exported_text(rules: Rules) -> str:
    """Return the rules, one to a line, cut to what one cell of a workbook can hold."""
    return str(rules)[:_LONGEST_EXPORTED_TEXT]
