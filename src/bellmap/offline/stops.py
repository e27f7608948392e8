"""Where a log's histories stop, and whether a cut of the record explains that.

A record is cut at some length, at some date, or after some time of following each unit. Each of
these is a clock, and a cut leaves every history within one gap of that clock's last reading.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.histories import Order

# February is this much of the usual month, and still a whole step.
_NEARLY_A_GAP = 0.9
_BY_CHANCE = 0.001


@dataclass(frozen=True, eq=False)
class Clock:
    """One way to tell how far the histories got."""

    stops: Floats
    """Per history: the reading at its last row."""
    gaps: Floats
    """The advances from one row of a history to the next, sorted."""

    @property
    def silences(self) -> Floats:
        """Per history: how long the log goes on after its last row."""
        return np.asarray(self.stops.max() - self.stops)

    @property
    def at_limit(self) -> Flags:
        """Flag the histories whose next row was not yet due when the log stops.

        Some history always stops last, so it takes two to show a limit.
        """
        is_not_due = self.silences < _NEARLY_A_GAP * np.median(self.gaps)
        if np.count_nonzero(is_not_due) < min(2, len(self.stops)):
            return np.zeros(len(self.stops), bool)
        return np.asarray(is_not_due)

    def explains(self, histories: Flags) -> bool:
        """Whether some histories may only have been waiting for a late row when the log stops.

        A cut at an arbitrary time leaves a silence of x or more with the chance
        E[max(gap - x, 0)] / E[gap], which is the backward recurrence time of a renewal process.
        The number of silences that long is compared with its binomial distribution.
        """
        silences = np.sort(self.silences[histories])[::-1]
        first_longer = np.searchsorted(self.gaps, silences, side="right")
        sum_from = np.append(np.cumsum(self.gaps[::-1])[::-1], 0)
        excess = sum_from[first_longer] - silences * (len(self.gaps) - first_longer)
        chances = np.clip(excess / sum_from[0], 0, 1)
        chances_of_as_many = bdtrc(np.arange(len(silences)), len(self.stops), chances)
        return bool(self.at_limit.any() and (chances_of_as_many > _BY_CHANCE).all())


@dataclass(frozen=True, eq=False)
class Stops:
    """The histories that have a step, in the order of their units. Rows are those of the file."""

    last_row: Ints
    """Per history. It may have no action, and only give the state that was reached."""
    last_step: Ints
    """Per history: its last row that has an action."""
    position: Ints
    """Per row: how many rows of its history come before it."""
    time: Floats
    """Per row: its time, or else its position."""
    clocks: list[Clock]
    """The first counts steps."""

    @classmethod
    def of(cls, order: Order, is_marked: Flags, is_step: Flags) -> "Stops":
        """Divide each unit's rows into histories, after the rows that are marked as last."""
        goes_on = order.goes_on & ~is_marked[order.rows]
        is_first = np.append(True, ~goes_on[:-1])
        history = np.cumsum(is_first) - 1
        first = np.flatnonzero(is_first)
        last = np.flatnonzero(~goes_on)
        steps = np.flatnonzero(is_step[order.rows])
        last_step = steps[np.diff(history[steps], append=-1) != 0]
        has_step = history[last_step]

        sorted_position = np.arange(len(history)) - first[history]
        first = first[has_step]
        last = last[has_step]
        clocks = [Clock(sorted_position[last_step] + 1.0, np.ones(1))]
        sorted_time = sorted_position if order.calendar is None else order.calendar
        if order.calendar is not None and goes_on.any():
            gaps = np.sort(np.diff(sorted_time)[goes_on[:-1]])
            clocks.append(Clock(order.calendar[last] - order.calendar[first], gaps))
            # Times that count up to 0, as months before leaving do, are no calendar.
            if order.calendar.max() not in (0, -1):
                clocks.append(Clock(order.calendar[last], gaps))

        position = np.empty(len(history), np.int64)
        position[order.rows] = sorted_position
        time = np.empty(len(history))
        time[order.rows] = sorted_time
        return cls(order.rows[last], order.rows[last_step], position, time, clocks)

    @property
    def lengths(self) -> Ints:
        """Per history: its number of steps."""
        return np.asarray(self.position[self.last_step] + 1)

    @property
    def out_of_budget(self) -> Flags:
        """Flag the last history if all others have one length, as under a budget of steps."""
        flags = np.zeros(len(self.last_step), bool)
        flags[-1] = self.clocks[0].at_limit[:-1].all()
        return flags

    def look_cut(self, histories: Flags) -> bool:
        """Whether the lengths or the dates show that the record of some histories was cut."""
        is_early = histories & ~self.out_of_budget
        for clock in self.clocks:
            is_early &= ~clock.at_limit
        return not is_early.any() or any(clock.explains(is_early) for clock in self.clocks)
