"""Putting a log's rows in order: by unit, and within each unit by time.

`order_rows` chooses the columns that give the time, by the first of these rules that applies.

1. If the user names them, it sorts by those.
2. If one column alone leaves no two rows of a unit at the same time, it sorts by that. A date or
   a step number may do so, but a part of a calendar, such as a month, is not tried.
3. If any columns are headed as times, it sorts by all of them, the coarsest first.
4. Otherwise each unit's rows stay in the order of the file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.labels import Label
from bellmap.offline.log_header import is_calendar_part
from bellmap.parsing.columns import Column
from bellmap.parsing.names import cell_text
from bellmap.parsing.times import DateOrder, looks_like_date, time_readings
from bellmap.sources.table.cells import InputTable, LabelNumbering

# The interval of one step is this quantile of all the intervals between rows. Missing rows only
# lengthen intervals, so a low quantile ignores them; the minimum would follow one early row.
_STEP_QUANTILE = 0.25
# An interval is regular if it is this close to a whole number of steps. Months must pass, and
# 31 days are 1.11 times 28.
_REGULAR_TOLERANCE = 0.15
# A log is evenly spaced if this share of its intervals are regular. A higher share would let a few
# late rows hide that others are missing, and a lower one would cut irregular logs to pieces.
_MIN_SHARE_REGULAR = 0.9
# An interval of more steps than this is nearer to two than to one, so a row is missing from it.
_MAX_SINGLE_STEP = 1.5
# Up to this many letters, such as "a" and "A", are a code in which the letter case may matter.
_MAX_CODE_LETTERS = 2

# The time of each row in the file, for some columns by position.
ColumnTimes = Mapping[int, Floats]


@dataclass(frozen=True, eq=False)
class RowSpacing:
    """How evenly a log's rows are spaced in time."""

    precedes_gap: Flags
    """For each sorted row, whether rows are missing between it and the next."""
    note: str | None = None
    """What is odd about the times, if anything is."""


@dataclass(frozen=True, eq=False)
class RowOrder:
    """A log's rows, sorted by unit and then by time. The arrays follow that order."""

    rows: Ints
    """For each sorted row, its number in the file."""
    unit: Ints
    time: Floats | None
    """The time of each row; or its rank, if it takes several columns; or None if there is none."""
    time_positions: Sequence[int]
    """The columns that gave the time."""
    ties: Ints
    """The sorted rows that have the same unit and time as the next one."""

    @classmethod
    def of(cls, unit: Ints, times: ColumnTimes) -> "RowOrder":
        """Sort by unit, then by each column of `times` in turn, and then as the rows stand."""
        # The last key of `lexsort` counts most.
        rows = np.lexsort(np.vstack([*reversed(list(times.values())), unit]))
        sorted_unit = unit[rows]
        if not times:
            return cls(rows, sorted_unit, time=None, time_positions=[], ties=np.zeros(0, np.intp))

        sorted_times = [column_times[rows] for column_times in times.values()]
        equals_next = np.all(np.diff([sorted_unit, *sorted_times]) == 0, axis=0)
        time = sorted_times[0] if len(times) == 1 else _joint_ranks(sorted_times)
        return cls(rows, sorted_unit, time, list(times), ties=np.flatnonzero(equals_next))

    @property
    def has_ties(self) -> bool:
        """Whether two rows of one unit have the same time, so that their order is unknown."""
        return len(self.ties) > 0

    @cached_property
    def unit_continues(self) -> Flags:
        """For each sorted row, whether the next is of the same unit."""
        return np.append(self.unit[1:] == self.unit[:-1], False)

    def spacing(self) -> RowSpacing:
        """Find where rows are missing, which shows only if the others are evenly spaced."""
        precedes_gap = np.zeros(len(self.rows), bool)
        # The ranks of a time in several columns do not measure intervals.
        if self.time is None or len(self.time_positions) > 1 or not self.unit_continues.any():
            return RowSpacing(precedes_gap)

        intervals = np.diff(self.time)[self.unit_continues[:-1]]
        # From here on, intervals are measured in steps.
        intervals = intervals / np.quantile(intervals, _STEP_QUANTILE, method="lower")
        is_regular = np.abs(intervals - np.maximum(np.rint(intervals), 1)) <= _REGULAR_TOLERANCE
        if np.mean(is_regular) < _MIN_SHARE_REGULAR or np.median(intervals) > _MAX_SINGLE_STEP:
            note = "the rows are not evenly spaced in time, but each counts as one step"
            return RowSpacing(precedes_gap, note)

        before_gaps = np.flatnonzero(self.unit_continues)[intervals > _MAX_SINGLE_STEP]
        if len(before_gaps) == 0:
            return RowSpacing(precedes_gap)
        precedes_gap[before_gaps] = True
        note = (
            f"rows seem to be missing after {len(before_gaps):,} of the steps, "
            "so histories are cut there"
        )
        return RowSpacing(precedes_gap, note)


def _joint_ranks(columns: Sequence[Floats]) -> Floats:
    """Number the distinct rows of some columns in ascending order. The first counts most."""
    ranks = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        _, ranks = np.unique(ranks * len(values) + codes, return_inverse=True)
    return ranks.astype(np.float64)


def order_rows(table: InputTable, dates: DateOrder, is_time_named: bool) -> RowOrder:
    """Sort a log's rows by the rules at the top of this module, or refuse a doubtful order.

    `dates` is the user's option, and `is_time_named` says whether they chose the time's columns.
    """
    unit = number_units(table)
    times = {}
    if not is_time_named:
        for position in _possible_whole_times(table):
            times[position] = _read_times(table, position, unit, dates)
    table.refuse_faults()

    single_orders = [RowOrder.of(unit, {position: times[position]}) for position in times]
    complete_orders = [order for order in single_orders if not order.has_ties]
    if complete_orders:
        _refuse_different_orders(table, complete_orders)
        return complete_orders[0]

    headed_positions = table.header.positions.get("time", ())
    if headed_positions:
        for position in headed_positions:
            if position not in times:
                times[position] = _read_times(table, position, unit, dates)
        table.refuse_faults()
        order = RowOrder.of(unit, {position: times[position] for position in headed_positions})
    else:
        order = _file_order_unless_contradicted(unit, single_orders)
    if not order.has_ties:
        return order

    finest_position = order.time_positions[-1]
    return _order_by_restarts(table, order, times[finest_position])


def _possible_whole_times(table: InputTable) -> list[int]:
    """Return the columns that might give the time alone.

    They are the times that are no part of a calendar, or else any columns that hold dates.
    """
    header = table.header
    headed_positions = header.positions.get("time", ())
    whole_times = [
        position for position in headed_positions if not is_calendar_part(header.name(position))
    ]
    # Rows that have next states and no units do not need an order.
    needs_order = "episode" in header.positions or "next_state" not in header.positions
    if whole_times or not needs_order:
        return whole_times
    candidates = [*headed_positions, *header.spare]
    return [position for position in candidates if _holds_dates(table.body.columns[position])]


def _holds_dates(column: Column) -> bool:
    return not column.is_numeric and not column.blank.any() and looks_like_date(column.cell(0))


def _refuse_different_orders(table: InputTable, orders: Sequence[RowOrder]) -> None:
    """Refuse columns that each put the rows in order, but not in the same one."""
    first_order = orders[0]
    for order in orders[1:]:
        if not np.array_equal(order.rows, first_order.rows):
            first_name = table.header.name(first_order.time_positions[0])
            second_name = table.header.name(order.time_positions[0])
            raise ModelError(
                f"the columns {first_name} and {second_name} put the rows in different orders; "
                "choose with --columns time=HEADING"
            )


def _file_order_unless_contradicted(unit: Ints, date_orders: Sequence[RowOrder]) -> RowOrder:
    """Return the order of the file, or else the first of `date_orders` that differs from it.

    Those all have ties. Dates that repeat cannot order the rows, but can show that the file is not
    in order. The caller then has their ties to settle or refuse.
    """
    file_order = RowOrder.of(unit, {})
    for order in date_orders:
        if not np.array_equal(order.rows, file_order.rows):
            return order
    return file_order


def _order_by_restarts(table: InputTable, tied_order: RowOrder, time: Floats) -> RowOrder:
    """Settle ties by starting a new unit wherever the finest `time` starts again, or refuse them.

    That suits episodes that were recorded one after another, with their endings but no numbers.
    """
    positions = table.header.positions
    if "episode" in positions or "terminated" not in positions or not is_step_counter(time):
        raise _tied_times_error(table, tied_order)
    unit = np.cumsum(time == time.min())
    return RowOrder.of(unit, {tied_order.time_positions[-1]: time})


def is_step_counter(time: Floats) -> bool:
    """Whether each row's time is 1 more than the one above, or starts again from the least."""
    counts_up = np.diff(time) == 1
    restarts = time[1:] == time.min()
    return bool((counts_up | restarts).all())


def _tied_times_error(table: InputTable, order: RowOrder) -> ModelError:
    """Return the error that points at the first two rows of a unit with the same time."""
    first_tie = order.ties[0]
    first_row, second_row = sorted(order.rows[first_tie : first_tie + 2].tolist())
    position = order.time_positions[-1]
    time_text = cell_text(table.body.columns[position].cell(first_row))
    if "episode" in table.header.positions:
        advice = "Delete one, or give finer times"
    else:
        advice = "If they are of different units, name that column with --columns episode=HEADING"
    return ModelError(
        f"{table.body.place(first_row)} and {table.body.place(second_row)} both have the time "
        f"{time_text}, so their order is unknown ({len(order.ties):,} such in all). {advice}. "
        f"If {table.header.name(position)} is not the time of the step, leave it out with --ignore"
    )


def number_units(table: InputTable) -> Ints:
    """Number each row's unit, in the order of the units' names. Without any, all rows get 0."""
    if "episode" not in table.header.positions:
        return np.zeros(len(table), np.int32)
    labels = table.labels("episode")
    folded_labels = Column(list(map(_fold_case, labels.cells)), labels.codes)
    numbering = LabelNumbering()
    unit = numbering.codes(folded_labels)
    table.require_filled("episode", unit)
    table.refuse_faults()

    # Shorter names come first, so that episode 10 follows episode 9 however the rows are ordered.
    names = np.array(list(map(str, numbering)))
    units_by_name = np.lexsort([names, np.char.str_len(names)])
    rank_of_unit = np.argsort(units_by_name)
    return rank_of_unit[unit]


def _fold_case(label: Label) -> Label:
    """Return a unit's label in lower case, so that "Pump 1" and "pump 1" are one unit."""
    if isinstance(label, tuple):
        return tuple(map(_fold_case, label))
    if not isinstance(label, str):
        return label
    is_short_code = len(label) <= _MAX_CODE_LETTERS and label.isalpha()
    return label if is_short_code else label.casefold()


def _read_times(table: InputTable, position: int, unit: Ints, dates: DateOrder) -> Floats:
    """Return a column's time for each row, noting a fault for each cell that gives none.

    A column may have several readings, as 01/02/2024 has. Those that read the most cells are kept,
    and the order that they give the rows decides among them.
    """
    column = table.body.columns[position]
    name = table.header.name(position)
    readings = _fullest_readings(column, dates)
    first_reading = next(iter(readings.values()))
    is_unreadable = np.isnan(first_reading)

    def describe(row: int) -> str:
        text = cell_text(column.cell(row))
        if not text:
            return f"the {name} is empty"
        return f"the {name} {text!r} is not a date or a number"

    table.note_fault(is_unreadable, position, describe)
    if len(readings) == 1:
        return first_reading
    if "md" in readings:
        # Jan-23 is a month of 2023 if that gives the rows an even order, and else a day.
        monthly_order = RowOrder.of(unit, {position: readings["my"]})
        is_monthly = not monthly_order.has_ties and monthly_order.spacing().note is None
        return readings["my"] if is_monthly else readings["md"]
    if is_unreadable.any():
        # The faults will refuse the log, so there is no need to choose.
        return first_reading
    return _choose_day_and_month(table, position, unit, readings)


def _fullest_readings(column: Column, dates: DateOrder) -> dict[str, Floats]:
    """Return the readings that leave the fewest rows without a time, by names such as "dmy"."""
    readings = {}
    n_unreadable = {}
    for name, cell_times in time_readings(column.cells, dates).items():
        readings[name] = cell_times[column.codes]
        n_unreadable[name] = np.count_nonzero(np.isnan(readings[name]))
    fewest = min(n_unreadable.values())
    return {name: times for name, times in readings.items() if n_unreadable[name] == fewest}


def _choose_day_and_month(
    table: InputTable, position: int, unit: Ints, readings: Mapping[str, Floats]
) -> Floats:
    """Return one of several readings of a column's dates, refusing if they differ in order."""
    first_reading, *other_readings = readings.values()
    first_order = np.lexsort([first_reading, unit])
    for reading in other_readings:
        if not np.array_equal(first_order, np.lexsort([reading, unit])):
            row = int(np.argmax(first_reading != reading))
            text = cell_text(table.body.columns[position].cell(row))
            choices = " or ".join(f"--dates {name}" for name in readings)
            raise ModelError(
                f"{table.body.place(row, position)}: which part of {text} is the day? "
                f'Say {choices} (in Python, dates="dmy")'
            )
    # The first days of months, read the wrong way round, are a few days of January. So of two
    # readings, the one that spans more time is taken.
    if len(other_readings) == 1 and np.ptp(other_readings[0]) > np.ptp(first_reading):
        return other_readings[0]
    return first_reading
