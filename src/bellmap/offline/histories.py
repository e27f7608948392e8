"""Putting a log's rows in order, and cutting them into histories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.parsing.sheets import as_typed
from bellmap.parsing.times import DateOrder, readings
from bellmap.sources.table.cells import Numbering, Table

# Times are regular if this share of the gaps lie this close to the usual one, as months do.
_MOST_GAPS, _CLOSE = 0.9, 0.15


@dataclass(frozen=True, eq=False)
class Order:
    """The rows of each unit, one after the other."""

    rows: Ints
    unit: Ints
    """Per sorted row, as is `time`."""
    time: Floats | None = None

    @cached_property
    def goes_on(self) -> Flags:
        """Per sorted row: whether the next is of the same unit."""
        return np.append(self.unit[1:] == self.unit[:-1], False)

    def gaps(self) -> tuple[Flags, str | None]:
        """Flag the rows after which a regular log misses some; say what is odd about its times."""
        missing = np.zeros(len(self.rows), bool)
        if self.time is None or not self.goes_on.any():
            return missing, None
        gaps = np.diff(self.time)[self.goes_on[:-1]]
        usual = np.median(gaps)
        if np.mean(np.abs(gaps - usual) <= _CLOSE * usual) < _MOST_GAPS:
            return missing, "the rows are not evenly spaced in time, but each counts as one step"
        missing[np.flatnonzero(self.goes_on)[gaps > 1.5 * usual]] = True
        count = int(missing.sum())
        note = f"rows seem to be missing after {count:,} of the steps, so histories are cut there"
        return missing, note if count else None


def order_of(table: Table, dates: DateOrder) -> Order:
    """Sort by unit, and then by time, or else as the rows stand."""
    places, unit = table.header.places, np.zeros(len(table), np.int32)
    if "episode" in places:
        table.require_filled("episode", unit := Numbering().codes(table.labels("episode")))
    if "time" not in places:
        table.refuse_faults()
        return Order(rows := np.argsort(unit, kind="stable"), unit[rows])
    times = [_times(table, place, unit, dates) for place in places["time"]]
    table.refuse_faults()
    rows = np.lexsort(np.vstack([*times[::-1], unit]))
    order = Order(rows, unit[rows], times[0][rows] if len(times) == 1 else None)
    same = order.goes_on[:-1] & np.all([np.diff(each[rows]) == 0 for each in times], axis=0)
    if same.any():
        first, second = sorted(rows[np.argmax(same) :][:2].tolist())
        time = as_typed(table.body.columns[places["time"][-1]].cell(first))
        unit_hint = (
            "If they are of different units, name that column with --columns episode=HEADING"
        )
        raise ModelError(
            f"{table.body.place(first)} and {table.body.place(second)} both have the time {time}, "
            f"so their order is unknown ({np.count_nonzero(same):,} such in all). "
            + ("Delete one, or give finer times" if "episode" in places else unit_hint)
        )
    return order


def _times(table: Table, place: int, unit: Ints, dates: DateOrder) -> Floats:
    column, name = table.body.columns[place], table.header.name(place)
    found = {key: each[column.codes] for key, each in readings(column.cells, dates).items()}
    fewest = min(np.isnan(each).sum() for each in found.values())
    times, *others = (each for each in found.values() if np.isnan(each).sum() == fewest)

    def cause(row: int) -> str:
        text = as_typed(column.cell(row))
        return f"the {name} {text!r} is not a date or a number" if text else f"the {name} is empty"

    table.fault(np.isnan(times), place, cause)
    for other in others if fewest == 0 else ():
        ours, theirs = (
            Order(rows := np.lexsort([each, unit]), unit[rows], each[rows])
            for each in (times, other)
        )
        if not np.array_equal(ours.rows, theirs.rows):
            row = int(np.argmax(times != other))
            raise ModelError(
                f"{table.body.place(row, place)}: is {as_typed(column.cell(row))} day or month "
                'first? Say --dates dmy or --dates mdy (in Python, dates="dmy")'
            )
        # Both give one order. The first of each month is regular, and its reverse only seems so.
        times = other if np.ptp(other) > np.ptp(times) else times
    return times
