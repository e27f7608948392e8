"""The description of how the optimal policy depends on a parameter.

"Today" is the parameter's value in the model as the user gave it. A breakpoint, or change, is a
value at which the optimal policy switches its action in some states.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.spelling import escape_controls, label_text
from bellmap.model.objective import format_gamma
from bellmap.results.sensitivity import Change, Sensitivity, Switch
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series, TextTable
from bellmap.views.presenters.wording import counted, number, rounded, shortened

# The terminal prints the few changes nearest to today. A page can scroll, so it lists many more.
_MOST_CHANGES_PRINTED = 10
_MOST_CHANGES_LISTED = 1000
# More vertical lines than this would hide the curves, so then none is drawn.
_MOST_CHANGES_MARKED = 40
# A change's switches share one line of the table.
_MOST_SWITCHES_NAMED = 2
_SWITCH_WIDTH = 70
# A change that is pinned down to this share of the range is written as one value, and not as two.
_NARROW_SHARE = 1e-4


@presents(Sensitivity)
class SensitivityPresenter(Presenter[Sensitivity]):
    """Describes the breakpoints, and the value of keeping today's policy."""

    def verdict(self) -> str:
        """Say over what range today's policy stays optimal, and what it loses outside that."""
        sensitivity = self.result
        parameter = escape_controls(sensitivity.parameter)
        policy = self._policy_name()
        whole_range = (sensitivity.points[0], sensitivity.points[-1])
        tried = f"tried {self._range_text(whole_range)}"
        if sensitivity.holds == whole_range:
            verdict = f"{policy} stays optimal at every {parameter} {tried}"
            if sensitivity.changes:
                verdict += ", in the states that it visits"
            return verdict

        if sensitivity.holds:
            verdict = f"{policy} stays optimal {self._range_text(sensitivity.holds)}"
        else:
            verdict = f"{policy} is not optimal at any {parameter} tried"
        worst_case = self._worst_case_clause()
        if worst_case:
            verdict += f"; of the values {tried}, {worst_case}"
        return verdict

    def _policy_name(self) -> str:
        today = self.result.today
        if today is None:
            return "the given policy"
        parameter = escape_controls(self.result.parameter)
        value = format_gamma(today) if parameter == "gamma" else number(today, 6)
        return f"the policy for {parameter} {value}"

    def _worst_case_clause(self) -> str | None:
        """Say where keeping the policy loses most, unless its loss is known nowhere."""
        sensitivity = self.result
        # Where both values are infinite, the loss is NaN.
        with np.errstate(invalid="ignore"):
            losses = self.objective.sign * (sensitivity.optimal_values - sensitivity.kept_values)
        if np.isnan(losses).all():
            return None
        worst = int(np.nanargmax(losses))
        loss = losses[worst]
        amount = "without end" if np.isinf(loss) else number(max(loss, 0), 3)
        place = self._value_text(sensitivity.points[worst])
        return f"keeping it does worst at {place}, and loses {amount}"

    def notes(self) -> list[str]:
        if not self.result.resolution:
            return []
        width = number(self.result.resolution, 2)
        name = self.result.parameter
        return [f"a policy that is optimal over less than {width} of {name} could have been missed"]

    def tables(self) -> list[TextTable]:
        """List the changes that are nearest to today, with the states that switch at each."""
        sensitivity = self.result
        changes = sensitivity.changes
        if not changes:
            return []
        today = sensitivity.today
        if today is None:
            today = sensitivity.points.mean()
        by_distance = sorted(changes, key=lambda change: abs(change.at - today))
        # The terminal prints only the first rows, so the nearest come first. Each group is rising.
        nearest = sorted(by_distance[:_MOST_CHANGES_PRINTED])
        further = sorted(by_distance[_MOST_CHANGES_PRINTED:_MOST_CHANGES_LISTED])
        listed = nearest + further

        switches_header = "the best action changes in"
        cells: dict[str, Sequence[str]] = {
            f"as {escape_controls(sensitivity.parameter)} passes": list(
                map(self._change_text, listed)
            ),
            switches_header: list(map(_switches_text, listed)),
        }
        footer = ""
        if len(listed) < len(changes):
            footer = f"and {counted(len(changes) - len(listed), 'change')} further from today"
        table = TextTable(
            "When the policy changes",
            cells,
            text_columns=[switches_header],
            footer=footer,
            shown=_MOST_CHANGES_PRINTED,
        )
        return [table]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the optimum and the value of keeping the policy against the parameter."""
        sensitivity = self.result
        policy = "the given policy" if sensitivity.today is None else "today's policy"
        series = [
            Series("the optimum", sensitivity.points, sensitivity.optimal_values),
            Series(f"keeping {policy}", sensitivity.points, sensitivity.kept_values),
        ]
        marks: Sequence[float] = ()
        if len(sensitivity.changes) <= _MOST_CHANGES_MARKED:
            marks = sensitivity.breakpoints
        title = f"The start's {self.objective.value_noun}"
        if marks:
            title += ", ruled where the policy changes"
        x_label = escape_controls(sensitivity.parameter)
        return [Curves(title, x_label, "", series, has_legend=True, marks=marks)]

    def about(self) -> dict[str, Any]:
        return super().about() | self._result_facts("parameter", "today", "resolution")

    def document(self) -> dict[str, Any]:
        sensitivity = self.result
        document = self.about() | self._result_facts("breakpoints", "holds")
        document["changes"] = [_change_document(change) for change in sensitivity.changes]
        document["points"] = sensitivity.points.tolist()
        document["optimal_values"] = sensitivity.optimal_values.tolist()
        document["kept_values"] = sensitivity.kept_values.tolist()
        return document

    def _value_text(self, value: float) -> str:
        """Write a value of the parameter to about a ten-thousandth of the range that was tried.

        A value that is small beside that range gets up to three more decimals.
        """
        span = float(np.ptp(self.result.points))
        scale = min(span, max(10 * abs(value), 1e-3 * span))
        decimals = max(0, 4 - math.floor(math.log10(scale)))
        return f"{rounded(value, decimals):.12g}"

    def _range_text(self, ends: tuple[float, float]) -> str:
        low, high = ends
        return f"from {self._value_text(low)} to {self._value_text(high)}"

    def _change_text(self, change: Change) -> str:
        """Write where a change comes: at one value, or between two if it is not pinned down."""
        if change.high - change.low < _NARROW_SHARE * np.ptp(self.result.points):
            return self._value_text(change.at)
        return f"{self._value_text(change.low)} to {self._value_text(change.high)}"


def _switches_text(change: Change) -> str:
    """Name the first switches of a change, and count the other states that switch."""
    named = change.switches[:_MOST_SWITCHES_NAMED]
    entries = [shortened(switch.wording, _SWITCH_WIDTH) for switch in named]
    # Under a horizon, one state can switch at several stages.
    n_other_states = change.n_states - len({switch.state for switch in named})
    if n_other_states > 0:
        entries.append(f"and {counted(n_other_states, 'other state')}")
    return "; ".join(entries)


def _change_document(change: Change) -> dict[str, Any]:
    return {
        "at": change.at,
        "low": change.low,
        "high": change.high,
        "n_states": change.n_states,
        "switches": [_switch_document(switch) for switch in change.switches],
    }


def _switch_document(switch: Switch) -> dict[str, Any]:
    return {
        "state": label_text(switch.state),
        "before": label_text(switch.before),
        "after": label_text(switch.after),
        "stage": switch.stage,
    }
