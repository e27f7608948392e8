"""Where a log's histories stop, and whether a cut of the record explains that.

A record is cut after some number of steps, after following each unit for some time, or at some
date. Each of these is a *clock*, and a cut leaves every history within one interval of that clock's
last reading. A history's *silence* is how far the clock runs on after its last row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.histories import RowOrder

# A silence of this share of the usual interval is a whole step. February is 28/31 = 0.903 of the
# usual month, and must count as one.
_MIN_WHOLE_INTERVAL = 0.9
# Silences that a cut would leave with a smaller chance than this are not explained by it. Every
# silence is tested, so a higher level would often doubt a log that was truly cut.
_SIGNIFICANCE = 0.001


@dataclass(frozen=True, eq=False)
class Clock:
    """One way to tell how far the histories got."""

    last_readings: Floats
    """For each history, the reading at its last row."""
    intervals: Floats
    """The advances from one row of a history to the next, sorted."""

    @property
    def silences(self) -> Floats:
        """For each history, how long the log goes on after its last row."""
        return np.asarray(self.last_readings.max() - self.last_readings)

    @property
    def at_limit(self) -> Flags:
        """For each history, whether its next row was not yet due when the log stops.

        Some history always stops last, so it takes two to show a limit, unless there is only one.
        """
        n_histories = len(self.last_readings)
        is_not_due = self.silences < _MIN_WHOLE_INTERVAL * np.median(self.intervals)
        if np.count_nonzero(is_not_due) < min(2, n_histories):
            return np.zeros(n_histories, bool)
        return np.asarray(is_not_due)

    def explains(self, histories: Flags) -> bool:
        """Whether some histories may only have been waiting for a late row when the log stops.

        A cut at an arbitrary time leaves a silence of x or more with the chance
        E[max(interval - x, 0)] / E[interval], which is the backward recurrence time of a renewal
        process. The number of silences that long is compared with its binomial distribution.
        """
        longest_first = np.sort(self.silences[histories])[::-1]
        first_longer = np.searchsorted(self.intervals, longest_first, side="right")
        n_longer = len(self.intervals) - first_longer
        # Item i is the sum of the intervals from i on, so item 0 is that of all.
        tail_sums = np.append(np.cumsum(self.intervals[::-1])[::-1], 0)
        excess = tail_sums[first_longer] - longest_first * n_longer
        chance_as_long = np.clip(excess / tail_sums[0], 0, 1)

        # bdtrc(k, n, p) is the chance of more than k successes. Silence k, counting from 0, has
        # k + 1 that are as long.
        ranks = np.arange(len(longest_first))
        chance_as_many = bdtrc(ranks, len(self.last_readings), chance_as_long)
        return bool(self.at_limit.any() and (chance_as_many > _SIGNIFICANCE).all())


@dataclass(frozen=True, eq=False)
class Stops:
    """The histories that have a step, in the order of their units. Rows are those of the file."""

    last_row: Ints
    """For each history, its last row. That may be idle, and only give the state it reached."""
    last_step: Ints
    """For each history, its last row that is a step."""
    step_number: Ints
    """For each row, how many rows of its history come before it."""
    time: Floats
    """For each row, its time, or else its `step_number`."""
    clocks: list[Clock]
    """The first of them counts steps."""

    @classmethod
    def of(cls, order: RowOrder, is_marked_last: Flags, is_step: Flags) -> "Stops":
        """Divide each unit's rows into histories, after the rows that are marked as last.

        Missing rows do not divide a history here, since it is known to have gone on after them.
        """
        # Until the end, rows are numbered in the sorted order.
        continues = order.unit_continues & ~is_marked_last[order.rows]
        is_first = np.append(True, ~continues[:-1])
        history = np.cumsum(is_first) - 1
        first_rows = np.flatnonzero(is_first)
        step_number = np.arange(len(history)) - first_rows[history]

        steps = np.flatnonzero(is_step[order.rows])
        is_last_step = np.diff(history[steps], append=-1) != 0
        last_steps = steps[is_last_step]
        histories_with_steps = history[last_steps]
        first_rows = first_rows[histories_with_steps]
        last_rows = np.flatnonzero(~continues)[histories_with_steps]

        clocks = [Clock(last_readings=step_number[last_steps] + 1.0, intervals=np.ones(1))]
        if order.time is not None and continues.any():
            clocks.extend(_time_clocks(order.time, continues, first_rows, last_rows))

        time = step_number if order.time is None else order.time
        file_step_number = np.empty(len(history), np.int64)
        file_step_number[order.rows] = step_number
        file_time = np.empty(len(history))
        file_time[order.rows] = time
        return cls(
            last_row=order.rows[last_rows],
            last_step=order.rows[last_steps],
            step_number=file_step_number,
            time=file_time,
            clocks=clocks,
        )

    @property
    def lengths(self) -> Ints:
        """For each history, its number of steps."""
        return np.asarray(self.step_number[self.last_step] + 1)

    @property
    def out_of_budget(self) -> Flags:
        """Flag the last history if all others have one length, as under a budget of steps."""
        step_clock = self.clocks[0]
        flags = np.zeros(len(self.last_step), bool)
        flags[-1] = step_clock.at_limit[:-1].all()
        return flags

    def look_cut(self, histories: Flags) -> bool:
        """Whether the lengths or the dates show that the records of these histories were cut.

        Each must be at the limit of some clock, or else one clock must explain all that are not.
        """
        stops_early = histories & ~self.out_of_budget
        for clock in self.clocks:
            stops_early &= ~clock.at_limit
        if not stops_early.any():
            return True
        return any(clock.explains(stops_early) for clock in self.clocks)


def _time_clocks(time: Floats, continues: Flags, first_rows: Ints, last_rows: Ints) -> list[Clock]:
    """Return the clock of the time since each history began, and that of the calendar.

    `time` and `continues` are for each sorted row, and the other two for each history.
    """
    intervals = np.sort(np.diff(time)[continues[:-1]])
    clocks = [Clock(last_readings=time[last_rows] - time[first_rows], intervals=intervals)]
    # Times that count up to 0 or -1, as months before leaving do, are no calendar.
    if time.max() not in (0, -1):
        clocks.append(Clock(last_readings=time[last_rows], intervals=intervals))
    return clocks
