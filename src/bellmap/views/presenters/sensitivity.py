"""The description of how the optimal policy depends on a parameter.

The *chosen* value is the parameter's value in the model as the user gave it. A breakpoint, or
change, is a value at which the optimal policy switches its action in some states. Changes are told
outwards from the chosen value, since that is where the reader stands.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.spelling import escape_controls, label_text
from bellmap.model.objective import format_gamma
from bellmap.results.sensitivity import Change, Sensitivity, Switch
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Marker, Plot, Series, TextTable
from bellmap.views.presenters.wording import (
    ADVISED,
    GIVEN,
    counted,
    number,
    place_in_prose,
    rounded,
    sentences,
    shortened,
    worth_clause,
)

# The terminal prints the few changes nearest to the chosen value. A page lists many more.
_MOST_CHANGES_PRINTED = 10
_MOST_CHANGES_LISTED = 1000
# More vertical lines than this would hide the curves, so then none is drawn.
_MOST_CHANGES_MARKED = 40
# A change's switches share one line of the table.
_MOST_SWITCHES_NAMED = 2
_NAME_WIDTH = 70
# A change that is pinned down to this share of the range is written as one value, and not as two.
_NARROW_SHARE = 1e-4
# A loss below this share of the optimum may be only the error of two solves.
_NEGLIGIBLE_SHARE = 1e-6
# A range of weights may have been meant as amounts if it starts at more than the first of these
# times the model's own weight, or ends at the second or more.
_HIGH_START = 2
_HIGH_END = 10


@presents(Sensitivity)
class SensitivityPresenter(Presenter[Sensitivity]):
    """Describes the breakpoints, and the value of keeping one policy."""

    @property
    def _is_given(self) -> bool:
        sensitivity = self.result
        if sensitivity.is_given is None:
            return sensitivity.today is None
        return sensitivity.is_given

    @property
    def _policy_name(self) -> str:
        return GIVEN if self._is_given else ADVISED

    @property
    def _parameter_name(self) -> str:
        """The parameter as the subject of a clause. A weight of 1 is told by `_unit` instead."""
        name = escape_controls(self.result.parameter)
        return name if self.result.weight in (None, 1) else f"the weight of {name}"

    @property
    def _unit(self) -> str:
        """What follows a value of the parameter, if it multiplies the model's amounts."""
        return " times today's" if self.result.weight == 1 else ""

    @cached_property
    def _losses(self) -> Floats:
        """What keeping the policy loses at each point. It is NaN where both values are infinite."""
        sensitivity = self.result
        with np.errstate(invalid="ignore"):
            return self.objective.sign * (sensitivity.optimal_values - sensitivity.kept_values)

    @property
    def _chosen_point(self) -> int | None:
        """The position of the chosen value among the points, if it is one of them."""
        positions = np.flatnonzero(self.result.points == self.result.chosen)
        return int(positions[0]) if len(positions) else None

    def verdict(self) -> str:
        """Say whether to keep the policy, what it is worth, and over what range it is optimal."""
        sensitivity = self.result
        policy = self._policy_name
        point = self._chosen_point
        decision = f"keep {policy} {self._range_clause()}"
        if sensitivity.holds is None:
            decision = self.firmness_clause()
        if point is None:
            return sentences(decision, self.worst_case_clause())

        value = number(sensitivity.kept_values[point])
        # The period of a value names the gamma already.
        subject = "it"
        if sensitivity.parameter != "gamma":
            subject = f"where {self._setting_text(point)}, it"
        worth = worth_clause(subject, self.objective, value)
        loss = self._losses[point]
        if self._is_given and loss > _NEGLIGIBLE_SHARE * abs(sensitivity.optimal_values[point]):
            worth = sentences(
                f"as it stands, {worth}", f"that is {number(loss, 3)} worse than the optimum"
            )
            return sentences(f"change {policy}", worth, self.firmness_clause(policy))
        return sentences(decision, worth, self.worst_case_clause())

    def firmness_clause(self, just_named: str | None = None) -> str:
        """Say over what range the policy stays optimal. If it was `just_named`, it is "it"."""
        subject = "it" if just_named == self._policy_name else self._policy_name
        if self.result.holds:
            return f"{subject} stays optimal {self._range_clause()}"
        tried = self._range_text(self.result.points[0], self.result.points[-1])
        return (
            f"{subject} is not optimal at any value tried, where {self._parameter_name} is {tried}"
        )

    def _range_clause(self) -> str:
        """Give the range in which the policy is optimal, and say if the search ended there too."""
        sensitivity = self.result
        if sensitivity.holds is None:
            return ""
        low, high = sensitivity.holds
        clause = f"while {self._parameter_name} is {self._range_text(low, high)}"
        is_lowest = low == sensitivity.points[0]
        is_highest = high == sensitivity.points[-1]
        remarks = []
        if is_lowest and is_highest:
            remarks.append("the whole range tried")
            if sensitivity.changes:
                remarks.append("counting only the states that it visits")
        elif is_lowest:
            remarks.append("nothing lower was tried")
        elif is_highest:
            remarks.append("nothing higher was tried")
        if not sensitivity.resolution and low < high:
            remarks.append("only the listed values were solved")
        if remarks:
            clause += f" ({'; '.join(remarks)})"
        if self._only_rescales:
            name = escape_controls(sensitivity.parameter)
            return sentences(
                clause,
                f"but that only rescales the whole {self.objective.value_noun}, so it does not "
                f"show what happens if one {name} changes and the others do not",
            )
        return clause

    @property
    def _only_rescales(self) -> bool:
        """Whether the optimum is in proportion to a weight, as when no other amount counts."""
        sensitivity = self.result
        points = sensitivity.points
        values = sensitivity.optimal_values
        if sensitivity.weight is None or sensitivity.changes or len(points) < 2:
            return False
        if not np.isfinite(values).all() or not values.any():
            return False
        return np.allclose(values * points[-1], values[-1] * points, _NEGLIGIBLE_SHARE, atol=0)

    def worst_case_clause(self) -> str | None:
        """Say where keeping the policy loses most, unless it is known to lose nowhere."""
        sensitivity = self.result
        is_always_optimal = sensitivity.holds == (sensitivity.points[0], sensitivity.points[-1])
        if is_always_optimal or np.isnan(self._losses).all():
            return None
        worst = int(np.nanargmax(self._losses))
        loss = self._losses[worst]
        amount = "without end" if np.isinf(loss) else number(max(loss, 0), 3)
        return (
            f"of the values tried, keeping {self._policy_name} does worst where "
            f"{self._setting_text(worst)}, and there it loses {amount}"
        )

    def notes(self) -> list[str]:
        notes = self._amounts_hint()
        if self._only_rescales:
            name = self.result.parameter
            notes.append(f"to test one {name}, give it a column of its own, and vary that")
        if self.result.resolution:
            width = number(self.result.resolution, 2)
            notes.append(
                f"the search moved {self._parameter_name} by up to {width}{self._unit} at a time, "
                "so it would miss a change that is undone within so small a move"
            )
        return notes

    def _amounts_hint(self) -> list[str]:
        """Say that the range holds multipliers, if it looks as if amounts were meant."""
        sensitivity = self.result
        weight = sensitivity.weight
        if weight is None:
            return []
        high = sensitivity.points[-1]
        if sensitivity.points[0] <= _HIGH_START * weight and high < _HIGH_END * weight:
            return []
        name = sensitivity.parameter
        return [
            f"the range multiplies every {name} in the model, so {number(high)} means "
            f"{number(high)} times each {name}, and not a {name} of {number(high)}; for half to "
            f"double today's, give the range {number(weight / 2)} to {number(2 * weight)}"
        ]

    def tables(self) -> list[TextTable]:
        """List the changes nearest to the chosen value, with the states that switch at each."""
        sensitivity = self.result
        changes = sensitivity.changes
        if not changes:
            return []
        origin = sensitivity.chosen
        if origin is None:
            origin = sensitivity.points[0]
        by_distance = sorted(changes, key=lambda change: abs(change.at - origin))
        # The terminal prints only the first rows, so the nearest come first. The sort is stable,
        # so each group has the falls and then the rises, both outwards.
        nearest = sorted(by_distance[:_MOST_CHANGES_PRINTED], key=self._is_rise)
        further = sorted(by_distance[_MOST_CHANGES_PRINTED:_MOST_CHANGES_LISTED], key=self._is_rise)
        listed = nearest + further

        cells: dict[str, Sequence[str]] = {
            f"if {self._parameter_name}": list(map(self._change_text, listed)),
            "the best action changes": list(map(self._switches_text, listed)),
        }
        footer = ""
        if len(listed) < len(changes):
            footer = f"and {counted(len(changes) - len(listed), 'change')} further out"
        title = "When the best action changes"
        if sensitivity.chosen is not None and sensitivity.chosen != sensitivity.weight:
            title += f", as {self._parameter_name} moves from {self._chosen_text()}"
        return [TextTable(title, cells, list(cells), footer, _MOST_CHANGES_PRINTED)]

    def _is_rise(self, change: Change) -> bool:
        """Whether the parameter must rise from its chosen value to come to this change."""
        return self.result.chosen is None or change.at >= self.result.chosen

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the optimum and the value of keeping the policy against the parameter."""
        sensitivity = self.result
        points = sensitivity.points
        series = [
            Series("changing to whichever policy is best", points, sensitivity.optimal_values),
            Series(f"keeping {self._policy_name}", points, sensitivity.kept_values),
        ]
        marks: Sequence[float] = ()
        if len(sensitivity.changes) <= _MOST_CHANGES_MARKED:
            marks = sensitivity.breakpoints
        marker = None
        if sensitivity.chosen is not None and points[0] <= sensitivity.chosen <= points[-1]:
            is_today = sensitivity.chosen == sensitivity.weight
            name = "today" if is_today else f"chosen: {self._chosen_text()}"
            marker = Marker(sensitivity.chosen, name)
        title = f"{self.objective.value_noun.capitalize()} from the start"
        if marks:
            title += " (dotted: an action changes)"
        x_label = self._parameter_name
        if self._unit:
            x_label += ", as a multiple of today's"
        return [Curves(title, x_label, "", series, has_legend=True, marks=marks, marker=marker)]

    def about(self) -> dict[str, Any]:
        return super().about() | self._result_facts("parameter", "today", "resolution", "weight")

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

    def _chosen_text(self) -> str:
        chosen = self.result.chosen
        assert chosen is not None
        return format_gamma(chosen) if self.result.parameter == "gamma" else number(chosen, 6)

    def _setting_text(self, point: int) -> str:
        """Say what the parameter is at one of the points, as in "gamma is 0.9"."""
        value = self.result.points[point]
        if value != self.result.chosen:
            return f"{self._parameter_name} is {self._value_text(value)}{self._unit}"
        if value == self.result.weight:
            return f"{self._parameter_name} is as today"
        return f"{self._parameter_name} is {self._chosen_text()}{self._unit}"

    def _range_text(self, low: float, high: float) -> str:
        if low == high:
            return f"{self._value_text(low)}{self._unit}"
        return f"{self._end_text(low, high)} to {self._end_text(high, low)}{self._unit}"

    def _end_text(self, end: float, other_end: float) -> str:
        """Write an end to three digits of its distance from 0 or from a nearer landmark."""
        chosen = self.result.chosen
        if end in self.result.points:
            return self._value_text(end)
        distances = [abs(end - value) for value in (0, other_end, chosen or 0) if value != end]
        decimals = max(0, 2 - math.floor(math.log10(min(distances))))
        return self._value_text(round(end, decimals))

    def _change_text(self, change: Change) -> str:
        """Write where a change comes: at one value, or between two if it is not pinned down."""
        is_rise = self._is_rise(change)
        if change.high - change.low < _NARROW_SHARE * np.ptp(self.result.points):
            verb = "rises above" if is_rise else "falls below"
            return f"{verb} {self._value_text(change.at)}{self._unit}"
        low = self._value_text(change.low)
        high = self._value_text(change.high)
        move = f"rises from {low} to {high}" if is_rise else f"falls from {high} to {low}"
        return f"{move}{self._unit}"

    def _switches_text(self, change: Change) -> str:
        """Name the first switches of a change, and count the other states that switch."""
        named = change.switches[:_MOST_SWITCHES_NAMED]
        entries = [self._switch_text(switch, self._is_rise(change)) for switch in named]
        # Under a horizon, one state can switch at several stages.
        n_other_states = change.n_states - len({switch.state for switch in named})
        if n_other_states > 0:
            entries.append(f"and in {counted(n_other_states, 'other state')}")
        return "; ".join(entries)

    def _switch_text(self, switch: Switch, is_rise: bool) -> str:
        """Say which action gives way to which, as the parameter rises or falls."""
        names = self.result.switch_names.get(switch.wording)
        if names is None:
            # An older file has no chosen value either, so all its changes are told as rises.
            return shortened(switch.wording, _NAME_WIDTH)
        place, below, above = (shortened(name, _NAME_WIDTH) for name in names)
        if is_rise:
            return f"from {below} to {above} in {place_in_prose(place)}"
        return f"from {above} to {below} in {place_in_prose(place)}"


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
