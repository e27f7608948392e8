"""The description of how episodes end, which explanations and simulations share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.spelling import in_prose, label_text
from bellmap.model.layout import Mark
from bellmap.model.space import Space
from bellmap.results.endings import likeliest_first
from bellmap.views.presenters.parts import Shares, TextTable
from bellmap.views.presenters.wording import (
    counted,
    largest_first,
    number,
    percent,
    short_state_names,
    shortened,
)

# A table or a plot lists this many states, and pools the rest.
_MOST_ROWS = 6
# A verdict names this many.
_MOST_NAMED = 3
_NAME_WIDTH = 60
# Endings are summed by at most this many variables, each in a table of its own.
_MOST_VARIABLES = 3

# The name of each way to end, with its chance.
Rows = list[tuple[str, float]]


@dataclass(frozen=True, eq=False)
class EndingChances:
    """The chances of the ways in which an episode ends.

    Attributes:
        space: The model's states.
        ended: For each state, the chance that an episode ends there.
        unfinished: The chance that it does not end.
        unfinished_name: What to call that, as in "the horizon runs out".
        at_horizon: For each state, the chance that the horizon runs out there, if that is known.
        last_rewards: The chance of each last reward, if those tell endings apart.
        noun: "reward" or "cost".
    """

    space: Space
    ended: Floats
    unfinished: float
    unfinished_name: str
    at_horizon: Floats | None
    last_rewards: Mapping[float, float]
    noun: str

    @property
    def _has_last_rewards(self) -> bool:
        """Whether the last rewards are worth showing. On a map, the cells say as much."""
        return self.space.layout is None and len(self.last_rewards) > 1

    @property
    def _is_told_by_rewards(self) -> bool:
        """Whether the last rewards must stand in, since no few states hold most of the endings."""
        likeliest = np.sort(self.ended)[-_MOST_ROWS:]
        return self._has_last_rewards and bool(likeliest.sum() < self.ended.sum() / 2)

    @cached_property
    def _rows_by_variable(self) -> dict[str, Rows]:
        """If there are too many last states to list, their sums by each variable with few values.

        With the states (age, health), that tells death from survival, whatever the age.
        """
        states = np.flatnonzero(self.ended)
        if len(states) <= _MOST_ROWS + 1 or self.space.layout or self._is_told_by_rewards:
            return {}
        rows_by_variable = {}
        for variable in self.space.variables:
            codes = variable.codes[states]
            has_part = codes >= 0
            chances = np.bincount(codes[has_part], self.ended[states[has_part]]).astype(np.float64)
            if not 2 <= np.count_nonzero(chances) <= _MOST_ROWS:
                continue
            rows = []
            for code in largest_first(chances).tolist():
                name = f"with {variable.name} = {in_prose(variable.values[code])}"
                rows.append((shortened(name, _NAME_WIDTH), float(chances[code])))
            if not has_part.all():
                rows.append(("in another state", float(self.ended[states[~has_part]].sum())))
            rows_by_variable[variable.name] = rows
        return rows_by_variable

    def _summary_rows(self) -> Rows:
        """Return the few kinds of ending that stand for many last states, if there are such."""
        if self._is_told_by_rewards:
            return self._reward_rows()
        if len(self._rows_by_variable) == 1:
            return next(iter(self._rows_by_variable.values()))
        return []

    def clause(self) -> str:
        """Name the likeliest endings for a verdict, or return "" if there is only one."""
        horizon_runs_out = self.at_horizon is not None and self.unfinished > 0
        if not self.ended.any() or np.count_nonzero(self.ended) + horizon_runs_out < 2:
            return ""
        rows = self._summary_rows()
        if not rows:
            rows = self._state_rows(self.ended, _MOST_NAMED)
            rows = [(f"in {name}", chance) for name, chance in rows]
        entries = [f"{name} ({percent(chance)})" for name, chance in rows]
        if horizon_runs_out:
            entries.append(f"when the horizon runs out ({percent(self.unfinished)})")
        *others, last = entries
        return f"{', '.join(others)} or {last}"

    def tables(self) -> list[TextTable]:
        """List the states in which episodes end, any last rewards, and where the horizon falls."""
        tables = []
        if self.ended.any():
            rows = self._with_unfinished(self._state_rows(self.ended, _MOST_ROWS))
            tables.append(_table("How an episode ends", "ending", rows))
        for name, rows in list(self._rows_by_variable.items())[:_MOST_VARIABLES]:
            tables.append(_table(f"How it ends, by {name}", "ending", self._with_unfinished(rows)))
        if self._has_last_rewards:
            tables.append(_table(f"Its last {self.noun}", "ending", self._reward_rows()))
        if self.at_horizon is not None and self.at_horizon.any():
            rows = self._state_rows(self.at_horizon, _MOST_ROWS)
            tables.append(_table("Where the horizon runs out", "state", rows))
        return tables

    def plots(self) -> list[Shares]:
        """Plot the endings, unless there is only one."""
        rows = self._summary_rows() or self._state_rows(self.ended, _MOST_ROWS)
        rows = self._with_unfinished(rows)
        if len(rows) < 2:
            return []
        names, chances = zip(*rows, strict=True)
        return [Shares("How an episode ends", names, chances)]

    def document(self) -> dict[str, Any]:
        """Return the chances as JSON objects, with every state and none pooled."""
        return {
            "endings": self._by_state(self.ended),
            "unfinished": self.unfinished,
            "at_horizon": None if self.at_horizon is None else self._by_state(self.at_horizon),
            "last_rewards": {str(reward): chance for reward, chance in self.last_rewards.items()},
        }

    def _by_state(self, chances: Floats) -> dict[str, float]:
        by_label = likeliest_first(self.space.states, chances)
        return {label_text(label): chance for label, chance in by_label.items()}

    def _with_unfinished(self, rows: Rows) -> Rows:
        if not self.unfinished:
            return rows
        return [*rows, (self.unfinished_name, self.unfinished)]

    def _reward_rows(self) -> Rows:
        return [
            (f"with a {self.noun} of {number(reward)}", chance)
            for reward, chance in self.last_rewards.items()
        ]

    def _state_rows(self, chances: Floats, most: int) -> Rows:
        """Name the `most` likeliest states, and pool the rest if there are several."""
        states = largest_first(chances)
        if len(states) <= most + 1:
            most = len(states)
        listed = states[:most]
        rows = list(zip(self._names(listed), chances[listed].tolist(), strict=True))
        pooled = states[most:]
        if len(pooled) > 0:
            rows.append((counted(len(pooled), "other state"), float(chances[pooled].sum())))
        return rows

    def _names(self, states: Ints) -> list[str]:
        """Name some states, adding ", a goal" or ", a hole" where a map's cell is one."""
        names = short_state_names(self.space, states, _NAME_WIDTH)
        layout = self.space.layout
        if layout is None:
            return names
        marked_names = []
        for name, (row, column) in zip(names, layout.cell_of[states], strict=True):
            mark = Mark(layout.marks[row, column])
            if mark == Mark.FREE:
                marked_names.append(name)
            else:
                marked_names.append(f"{name}, a {mark.name.lower()}")
        return marked_names


def _table(title: str, header: str, rows: Rows) -> TextTable:
    names, chances = zip(*rows, strict=True)
    cells: dict[str, Sequence[str]] = {header: list(names), "chance": list(map(percent, chances))}
    return TextTable(title, cells, text_columns=[header])
