"""Times as people write them, turned into numbers that put them in order.

The first filled cell decides how a column is read. A column may be readable in several ways, as
01/02/2024 is, so the result maps the name of each way, such as "dmy", to its numbers. A way that
has no rival is named "".
"""

import contextlib
import datetime
import re
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import NumberColumn, NumberForm

DateOrder = Literal["dmy", "mdy", "ymd"] | None

# Dates are counted in days from here.
_ORIGIN = np.datetime64("2000-01-01")
_NUMPY_EPOCH_YEAR = 1970
# A bare number is a date only within these years. A wider range would take more counts for dates.
_MIN_YEAR = 1900
_MAX_YEAR = 2099
# Years of two digits from this one on are in the 1900s, as for `time.strptime`.
_FIRST_SHORT_YEAR_OF_1900S = "69"

# Found in anything with a date's three parts: "2024-01-31", "31/1/24 09:00" or "31 Jan 2024".
_DATE_LIKE = re.compile(r"\d[-/. ]\w+[-/., ]+\d")
# The start of "Mon 1/2/24" or "Tuesday, 2 January 2024", up to the date.
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[., ]*", re.I)
# 3, -1.5 or 01,2024.
_BARE_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
# A date in three numbers, and whatever follows it: "01/02/2024" or "1.2.24 09:00".
_THREE_NUMBERS = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b(?P<rest>.*)")
# A date such as 24-01-02, whose year may come first.
_YEAR_MAY_LEAD = re.compile(r"\d\d-\d\d-\d\d\b")
# A week, month or quarter of a year: 2024-W05, 2024M3 or 2024 Q1.
_PERIOD = re.compile(r"(?P<year>\d{4})\W?(?P<unit>[WMQ])(?P<number>\d{1,2})", re.I)
# Q1 2024 or Q1/2024.
_QUARTER_FIRST = re.compile(r"(?P<quarter>Q[1-4])\W?(?P<year>\d{4})", re.I)
# A financial or school year: 2016/17 or FY 2016-2017.
_TWO_YEARS = re.compile(r"(?:FY ?)?(?P<first>\d{4})[-/\N{EN DASH}](?P<second>\d\d|\d{4})", re.I)
# The start of a duration as pandas prints it: "3 days 04:00:00".
_DURATION = re.compile(r"\d+ days?\b")
# A word and a number: "week 3", "visit_12" or "Jan-24". The word includes what separates them.
_WORD_AND_NUMBER = re.compile(r"(?P<word>[^\W\d]+[ .#_-]*)(?P<number>\d+)")


def time_readings(cells: Any, order: DateOrder = None) -> dict[str, Floats]:
    """Return each way to read distinct cells, with NaN for a cell that the way cannot read.

    If the user's `order` is one of the ways, only that is returned. Dates are counted in days.
    """
    readings = _all_readings(cells)
    if order and order in readings:
        return {order: readings[order]}
    return readings


def looks_like_date(cell: object) -> bool:
    """Whether a cell is a date, and not a bare number."""
    if not isinstance(cell, datetime.date) and not _DATE_LIKE.search(str(cell)):
        return False
    return any(np.isfinite(times[0]) for times in _all_readings([cell]).values())


def _all_readings(cells: Any) -> dict[str, Floats]:
    """Return each way to read an array of numbers, or a list of dates or texts."""
    if isinstance(cells, np.ndarray):
        return _readings_of_numbers(cells.astype(np.float64))
    if all(isinstance(cell, datetime.date | None) for cell in cells):
        return {"": _days(cells)}
    texts = [cell.strip() if type(cell) is str else cell_text(cell) for cell in cells]
    if _WEEKDAY.match(_first_filled(texts)):
        texts = [_WEEKDAY.sub("", text) for text in texts]
    if _QUARTER_FIRST.fullmatch(_first_filled(texts)):
        texts = [_QUARTER_FIRST.sub(r"\g<year>\g<quarter>", text) for text in texts]
    return _readings_of_texts(texts)


def _first_filled(texts: Sequence[str]) -> str:
    return next(filter(None, texts), "")


def _readings_of_texts(texts: list[str]) -> dict[str, Floats]:
    """Read all texts as the kind of time that the first one is."""
    example = _first_filled(texts)
    if _BARE_NUMBER.fullmatch(example):
        column = NumberColumn("", texts, can_be_thousands=False)
        numbers, _ = column.resolve(None)
        return _readings_of_numbers(np.where(column.forms < NumberForm.BLANK, numbers, np.nan))
    if _DURATION.match(example):
        import pandas

        durations = pandas.to_timedelta(texts, errors="coerce")
        return {"": np.array(durations / pandas.Timedelta("1D"))}
    if example and all(map(_first_of_two_years, filter(None, texts))):
        years = [_first_of_two_years(text) if text else np.nan for text in texts]
        return {"": np.array(years, np.float64)}
    if _PERIOD.fullmatch(example):
        return {"": _days([_start_of_period(text) for text in texts])}
    word_and_number = _WORD_AND_NUMBER.fullmatch(example)
    if word_and_number:
        return _readings_of_numbered_words(texts, word_and_number["word"])
    if not any(map(_THREE_NUMBERS.match, texts)):
        return {"": _days(texts)}

    orders = ["dmy", "mdy"]
    if _YEAR_MAY_LEAD.match(example):
        orders.append("ymd")
    return {order: _days([_with_year_first(text, order) for text in texts]) for order in orders}


def _readings_of_numbers(numbers: Floats) -> dict[str, Floats]:
    """Read 20240131, 31012024, 202401 and 01.2024 as dates, if all the numbers are like that."""
    whole = _nan_unless_whole(numbers)
    four_decimals = _nan_unless_whole(np.round(numbers % 1 * 1e4, 6))
    first_day = np.ones(len(numbers))
    year_month_day = {
        "ymd": (whole // 10_000, whole // 100 % 100, whole % 100),
        "dmy": (whole % 10_000, whole // 10_000 % 100, whole // 1_000_000),
        "mdy": (whole % 10_000, whole // 1_000_000, whole // 10_000 % 100),
        "ym": (whole // 100, whole % 100, first_day),
        "my": (four_decimals, numbers // 1, first_day),
    }
    readings = {}
    for order, (year, month, day) in year_month_day.items():
        has_years = _are_within(year, _MIN_YEAR, _MAX_YEAR)
        if has_years and _are_within(month, 1, 12) and _are_within(day, 1, 31):
            months = (12 * (year - _NUMPY_EPOCH_YEAR) + month - 1).astype("datetime64[M]")
            month_starts = (months.astype("datetime64[D]") - _ORIGIN).astype(np.float64)
            readings[order] = month_starts + day - 1
    if not readings:
        return {"": numbers}
    return readings


def _nan_unless_whole(numbers: Floats) -> Floats:
    return np.where(numbers % 1 == 0, numbers, np.nan)


def _are_within(numbers: Floats, low: int, high: int) -> bool:
    return bool(((low <= numbers) & (numbers <= high)).all())


def _readings_of_numbered_words(texts: Sequence[str], first_word: str) -> dict[str, Floats]:
    """Read "week 3" as 3, and "Jan 24" both as a month of a year and as a day of a month."""
    matches = [_WORD_AND_NUMBER.fullmatch(text) for text in texts]
    is_month = not np.isnan(_days([f"1 {first_word.strip(' .-')} 2001"])).all()
    if not is_month:
        numbers = np.full(len(texts), np.nan)
        for index, match in enumerate(matches):
            if match and match["word"].casefold() == first_word.casefold():
                numbers[index] = float(match["number"])
        return {"": numbers}

    as_month_and_year: list[str | None] = [None] * len(texts)
    as_month_and_day: list[str | None] = [None] * len(texts)
    for index, match in enumerate(matches):
        if match:
            month = match["word"].strip(" .-")
            as_month_and_year[index] = f"1 {month} {_full_year(match['number'])}"
            # The year 2000 had a 29 February.
            as_month_and_day[index] = f"{month} {int(match['number'])}, 2000"
    return {"my": _days(as_month_and_year), "md": _days(as_month_and_day)}


def _first_of_two_years(text: str) -> int | None:
    """Return 2016 for a financial or school year such as 2016/17, and None for other text."""
    match = _TWO_YEARS.fullmatch(text)
    if match is None:
        return None
    first_year = int(match["first"])
    are_consecutive = str(first_year + 1).endswith(match["second"])
    return first_year if are_consecutive else None


def _start_of_period(text: str) -> datetime.date | None:
    """Return the first day of a week, month or quarter, or None if there is no such period."""
    match = _PERIOD.fullmatch(text)
    if match is None:
        return None
    year = int(match["year"])
    unit = match["unit"].upper()
    number = int(match["number"])
    try:
        if unit == "W":
            return datetime.date.fromisocalendar(year, number, 1)
        month = number if unit == "M" else 3 * number - 2
        return datetime.date(year, month, 1)
    except ValueError:
        return None


def _full_year(year: str) -> str:
    if len(year) != 2:
        return year
    century = "20" if year < _FIRST_SHORT_YEAR_OF_1900S else "19"
    return century + year


def _with_year_first(text: str, order: str) -> str:
    """Rewrite a date whose parts are in `order` as year-month-day, which pandas cannot mistake."""
    match = _THREE_NUMBERS.fullmatch(text)
    if match is None:
        return text
    year, month, day = (match[order.index(part) + 1] for part in "ymd")
    if int(month) > 12:
        # pandas would quietly swap the month and the day.
        return ""
    return f"{_full_year(year)}-{month}-{day}{match['rest']}"


def _days(cells: Sequence[Any]) -> Floats:
    """Return dates or their texts as days since `_ORIGIN`, with NaN for any other cell."""
    dates = np.array(cells, object)
    days = _parse_days(dates, "ISO8601")
    # Guessing each cell's format is slow, so it is done only for the cells that remain.
    with warnings.catch_warnings(), contextlib.suppress(OverflowError):
        warnings.simplefilter("ignore")
        is_unread = np.isnan(days)
        days[is_unread] = _parse_days(dates[is_unread], "mixed")
    return days


def _parse_days(dates: Any, date_format: str) -> Floats:
    import pandas

    times = pandas.to_datetime(dates, format=date_format, errors="coerce", utc=True)
    return np.array((times - pandas.Timestamp(_ORIGIN, tz="UTC")) / pandas.Timedelta(days=1))
