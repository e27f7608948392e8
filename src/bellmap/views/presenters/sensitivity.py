"""Describing how the optimal policy depends on a parameter."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.spelling import printed, visible
from bellmap.model.objective import readable
from bellmap.results.sensitivity import Change, Sensitivity
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series, TextTable
from bellmap.views.presenters.wording import counted, number, shortened

_SHOWN, _MOST_LISTED, _SWITCHES_SHOWN, _MOST_MARKED = 10, 1000, 2, 40


@presents(Sensitivity)
class SensitivityPresenter(Presenter[Sensitivity]):
    """The breakpoints, and the value of keeping today's policy."""

    def verdict(self) -> str:
        found, name = self.result, visible(self.result.parameter)
        low, high = self._written(found.points[0]), self._written(found.points[-1])
        whose = "the given policy"
        if found.today is not None:
            today = readable(found.today) if name == "gamma" else number(found.today, 6)
            whose = f"the policy for {name} {today}"
        if found.holds == (found.points[0], found.points[-1]):
            where = ", in the states that it visits" * bool(found.changes)
            return f"{whose} stays optimal at every {name} tried from {low} to {high}{where}"
        holds = f"is not optimal at any {name} tried"
        if found.holds:
            holds = "stays optimal from {} to {}".format(*map(self._written, found.holds))
        with np.errstate(invalid="ignore"):
            lost = self.objective.sign * (found.optimal_values - found.kept_values)
        if np.isnan(lost).all():
            return f"{whose} {holds}"
        worst = int(np.nanargmax(lost))
        cost = "without end" if np.isinf(lost[worst]) else number(max(lost[worst], 0), 3)
        where = f"of the values tried from {low} to {high}, keeping it does worst at"
        return f"{whose} {holds}; {where} {self._written(found.points[worst])}, and loses {cost}"

    def notes(self) -> list[str]:
        if not self.result.resolution:
            return []
        width, name = number(self.result.resolution, 2), self.result.parameter
        return [f"a policy that is optimal over less than {width} of {name} could have been missed"]

    def tables(self) -> list[TextTable]:
        found, changes = self.result, self.result.changes
        if not changes:
            return []
        today = found.points.mean() if found.today is None else found.today
        nearest = sorted(changes, key=lambda each: abs(each.at - today))[:_MOST_LISTED]
        near = [*sorted(nearest[:_SHOWN]), *sorted(nearest[_SHOWN:])]
        cells: dict[str, Sequence[str]] = {
            f"as {visible(found.parameter)} passes": list(map(self._place, near)),
            "the best action changes in": list(map(_switches, near)),
        }
        more = f"and {counted(len(changes) - len(near), 'change')} further from today"
        footer = more * (len(near) < len(changes))
        return [TextTable("When the policy changes", cells, list(cells)[1:], footer, _SHOWN)]

    def plots(self, kind: str) -> Sequence[Plot]:
        found, noun = self.result, self.objective.value_noun
        kept = "keeping the given policy" if found.today is None else "keeping today's policy"
        series = [
            Series("the optimum", found.points, found.optimal_values),
            Series(kept, found.points, found.kept_values),
        ]
        marks = found.breakpoints if len(found.changes) <= _MOST_MARKED else ()
        title = f"The start's {noun}" + ", ruled where the policy changes" * bool(marks)
        return [Curves(title, visible(found.parameter), "", series, has_key=True, marks=marks)]

    def about(self) -> dict[str, Any]:
        return super().about() | self._fields("parameter today resolution")

    def document(self) -> dict[str, Any]:
        found = self.result
        changes = [
            {"at": change.at, "low": change.low, "high": change.high, "n_states": change.n_states}
            | {
                "switches": [
                    {
                        "state": printed(each.state),
                        "before": printed(each.before),
                        "after": printed(each.after),
                        "stage": each.stage,
                    }
                    for each in change.switches
                ]
            }
            for change in found.changes
        ]
        curves = {
            name: getattr(found, name).tolist()
            for name in ("points", "optimal_values", "kept_values")
        }
        return self.about() | self._fields("breakpoints holds") | {"changes": changes} | curves

    def _written(self, value: float) -> str:
        """Write a value to about a ten-thousandth of the range, or finer if it is small in that."""
        span = float(np.ptp(self.result.points))
        size = min(span, max(10 * abs(value), 1e-3 * span))
        decimals = max(0, 4 - math.floor(math.log10(size)))
        return f"{round(value, decimals) + 0.0:.12g}"

    def _place(self, change: Change) -> str:
        is_close = change.high - change.low < 1e-4 * np.ptp(self.result.points)
        ends = self._written(change.low), self._written(change.high)
        return self._written(change.at) if is_close else " to ".join(ends)


def _switches(change: Change) -> str:
    shown = change.switches[:_SWITCHES_SHOWN]
    others = change.n_states - len({each.state for each in shown})
    more = [f"and {counted(others, 'other state')}"] * (others > 0)
    return "; ".join([*(shortened(each.wording, 70) for each in shown), *more])
