"""Putting a log's rows in order, and cutting them into histories."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.labels import Label
from bellmap.offline.log_header import is_calendar_part
from bellmap.parsing.columns import Column
from bellmap.parsing.sheets import cell_text
from bellmap.parsing.times import DateOrder, looks_like_date, time_readings
from bellmap.sources.table.cells import InputTable, LabelNumbering

# Times are regular if this share of the gaps lie this close to a multiple of the usual one.
_MOST_GAPS, _CLOSE = 0.9, 0.15


@dataclass(frozen=True, eq=False)
class Order:
    """The rows of each unit, one after the other."""

    rows: Ints
    unit: Ints
    """Per sorted row, as is `time`."""
    time: Floats | None = None
    by: Sequence[int] = ()
    """The columns that gave the order."""
    tied: Ints | None = None
    """The sorted rows whose next has the same time, if there are any."""
    calendar: Floats | None = None
    """Per sorted row: its time, or the rank of a time that takes several columns."""

    @classmethod
    def of(cls, unit: Ints, times: dict[int, Floats]) -> "Order":
        """Sort by unit, and then by the times in some columns."""
        rows = np.lexsort(np.vstack([*reversed(times.values()), unit]))
        keys = [each[rows] for each in (unit, *times.values())]
        tied = np.flatnonzero(np.all(np.diff(keys) == 0, axis=0) & bool(times))
        time = keys[1] if len(times) == 1 else None
        calendar = time
        if len(times) > 1:
            calendar = _ranks(keys[1:])
        return cls(rows, keys[0], time, list(times), tied if len(tied) else None, calendar)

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
        gaps = gaps / np.quantile(gaps, 0.25, method="lower")
        is_regular = np.abs(gaps - np.maximum(np.rint(gaps), 1)) <= _CLOSE
        if np.mean(is_regular) < _MOST_GAPS or np.median(gaps) > 1.5:
            return missing, "the rows are not evenly spaced in time, but each counts as one step"
        missing[np.flatnonzero(self.goes_on)[gaps > 1.5]] = True
        count = int(missing.sum())
        note = f"rows seem to be missing after {count:,} of the steps, so histories are cut there"
        return missing, note if count else None


def _ranks(keys: Sequence[Floats]) -> Floats:
    """Number the distinct rows of some columns in ascending order."""
    ranks = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        values, codes = np.unique(key, return_inverse=True)
        ranks = np.unique(ranks * len(values) + codes, return_inverse=True)[1]
    return ranks.astype(np.float64)


def order_of(table: InputTable, dates: DateOrder, is_named: bool) -> Order:
    """Sort by unit, and then by time, or else as the rows stand.

    Unless the user named the times, any one column that orders the rows fully does so alone.
    """
    places, unit = table.header.positions, units_of(table)
    headed = list(places.get("time", ()))
    matters = "episode" in places or "next_state" not in places
    whole = [at for at in headed if not is_calendar_part(table.header.name(at))]
    if matters and not whole:
        whole = [at for at in (*headed, *table.header.spare) if _holds_dates(table, at)]
    times = {at: _times(table, at, unit, dates) for at in ([] if is_named else whole)}
    table.refuse_faults()
    alone = [Order.of(unit, {at: each}) for at, each in times.items()]
    if full := [each for each in alone if each.tied is None]:
        for other in (each for each in full if not np.array_equal(each.rows, full[0].rows)):
            first, second = (table.header.name(each.by[0]) for each in (full[0], other))
            raise ModelError(
                f"the columns {first} and {second} put the rows in different orders; "
                "choose with --columns time=HEADING"
            )
        return full[0]
    if not headed:
        # Dates that repeat do not order the rows, but they must not contradict the file's order.
        order = Order.of(unit, {})
        unsorted = (each for each in alone if not np.array_equal(each.rows, order.rows))
        order = next(unsorted, order)
    else:
        times = {at: times[at] if at in times else _times(table, at, unit, dates) for at in headed}
        table.refuse_faults()
        order = Order.of(unit, times)
    return order if order.tied is None else _restarting(table, order, times)


def units_of(table: InputTable) -> Ints:
    """Number each row's unit, in the order of the units' names."""
    if "episode" not in table.header.positions:
        return np.zeros(len(table), np.int32)

    def in_any_case(label: Label) -> Label:
        if isinstance(label, tuple):
            return tuple(map(in_any_case, label))
        is_word = isinstance(label, str) and (len(label) > 2 or not label.isalpha())
        return label.casefold() if is_word else label

    labels = table.labels("episode")
    numbering = LabelNumbering()
    unit = numbering.codes(Column(list(map(in_any_case, labels.cells)), labels.codes))
    table.require_filled("episode", unit)
    table.refuse_faults()
    # Shorter names come first, so that episode 10 follows episode 9 however the rows are ordered.
    names = np.array(list(map(str, numbering)))
    in_order = np.lexsort([names, np.char.str_len(names)])
    return np.argsort(in_order)[unit]


def _restarting(table: InputTable, order: Order, times: dict[int, Floats]) -> Order:
    """Tell episodes apart by a counter that starts again, or else refuse rows at one time."""
    places, time = table.header.positions, times[order.by[-1]]
    is_first = time == time.min()
    is_counter = (np.diff(time) == 1) | is_first[1:]
    if "episode" not in places and "terminated" in places and is_counter.all():
        return Order.of(np.cumsum(is_first), {order.by[-1]: time})
    assert order.tied is not None
    first, second = sorted(order.rows[order.tied[0] :][:2].tolist())
    name, cell = table.header.name(order.by[-1]), table.body.columns[order.by[-1]].cell(first)
    unit_hint = "If they are of different units, name that column with --columns episode=HEADING"
    raise ModelError(
        f"{table.body.place(first)} and {table.body.place(second)} both have the time "
        f"{cell_text(cell)}, so their order is unknown ({len(order.tied):,} such in all). "
        + ("Delete one, or give finer times" if "episode" in places else unit_hint)
        + f". If {name} is not the time of the step, leave it out with --ignore"
    )


def _holds_dates(table: InputTable, place: int) -> bool:
    column = table.body.columns[place]
    return not column.is_numeric and not column.blank.any() and looks_like_date(column.cell(0))


def _times(table: InputTable, place: int, unit: Ints, dates: DateOrder) -> Floats:
    column, name = table.body.columns[place], table.header.name(place)
    found = {key: each[column.codes] for key, each in time_readings(column.cells, dates).items()}
    fewest = min(np.isnan(each).sum() for each in found.values())
    found = {key: each for key, each in found.items() if np.isnan(each).sum() == fewest}
    times, *others = found.values()

    def cause(row: int) -> str:
        text = cell_text(column.cell(row))
        return f"the {name} {text!r} is not a date or a number" if text else f"the {name} is empty"

    table.note_fault(np.isnan(times), place, cause)
    if others and "md" in found:
        # Jan-23 is a month if that gives the rows a regular order, and else a day.
        is_monthly = (order := Order.of(unit, {place: times})).tied is None and not order.gaps()[1]
        return times if is_monthly else others[0]
    for other in others if fewest == 0 else ():
        if not np.array_equal(np.lexsort([times, unit]), np.lexsort([other, unit])):
            row = int(np.argmax(times != other))
            raise ModelError(
                f"{table.body.place(row, place)}: which part of {cell_text(column.cell(row))} is "
                f"the day? Say {' or '.join(f'--dates {each}' for each in found)} "
                '(in Python, dates="dmy")'
            )
        # Both give one order. The first of each month is regular, and its reverse only seems so.
        times = other if len(others) == 1 and np.ptp(other) > np.ptp(times) else times
    return times
