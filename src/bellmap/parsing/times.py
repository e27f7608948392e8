"""Times as people write them, turned into numbers that put them in order."""

import contextlib
import datetime
import re
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.parsing.numbers import NumberColumn, NumberForm
from bellmap.parsing.sheets import cell_text

DateOrder = Literal["dmy", "mdy", "ymd"] | None
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[., ]*", re.I)
_THREE_NUMBERS = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b(.*)")
_YEAR_MAY_LEAD = re.compile(r"\d\d-\d\d-\d\d\b")
_PERIOD = re.compile(r"(\d{4})\W?([WMQ])(\d{1,2})", re.I)
_QUARTER_FIRST = re.compile(r"(Q[1-4])\W?(\d{4})", re.I)
_TWO_YEARS = re.compile(r"(?:FY ?)?(\d{4})[-/\N{EN DASH}](\d\d|\d{4})", re.I)
_DURATION = re.compile(r"\d+ days?\b")
_NUMBERED = re.compile(r"([^\W\d]+[ .#_-]*)(\d+)")
_ORIGIN = np.datetime64("2000-01-01")


def time_readings(cells: Any, order: DateOrder = None) -> dict[str, Floats]:
    """Return each way to read distinct cells, with NaN for one that it cannot read.

    Dates such as 01/02/2024 have several, by the order of their parts. Dates are counted in days.
    """
    found = _readings(cells)
    return {order: found[order]} if order and order in found else found


def looks_like_date(cell: object) -> bool:
    """Whether a cell is a date, and no bare number."""
    is_dated = isinstance(cell, datetime.date) or re.search(r"\d[-/. ]\w+[-/., ]+\d", str(cell))
    return bool(is_dated) and any(np.isfinite(each[0]) for each in _readings([cell]).values())


def _readings(cells: Any) -> dict[str, Floats]:
    if isinstance(cells, np.ndarray):
        return _in_numbers(cells.astype(np.float64))
    if all(isinstance(cell, datetime.date | None) for cell in cells):
        return {"": _days(cells)}
    texts = [cell.strip() if type(cell) is str else cell_text(cell) for cell in cells]
    if _WEEKDAY.match(next(filter(None, texts), "")):
        texts = [_WEEKDAY.sub("", text) for text in texts]
    first = next(filter(None, texts), "")
    if re.fullmatch(r"-?\d+([.,]\d+)?", first):
        numbers = NumberColumn("", texts, can_be_thousands=False)
        return _in_numbers(
            np.where(numbers.forms < NumberForm.BLANK, numbers.resolve(None)[0], np.nan)
        )
    if _DURATION.match(first):
        import pandas

        return {"": np.array(pandas.to_timedelta(texts, errors="coerce") / pandas.Timedelta("1D"))}
    if _QUARTER_FIRST.fullmatch(first):
        texts = [_QUARTER_FIRST.sub(r"\2\1", text) for text in texts]
        first = next(filter(None, texts))
    if first and all(map(_first_year, filter(None, texts))):
        return {"": np.array([_first_year(text) or np.nan for text in texts], np.float64)}
    if _PERIOD.fullmatch(first):
        return {"": _days(list(map(_start_of_period, texts)))}
    if word := _NUMBERED.fullmatch(first):
        return _numbered(texts, word[1])
    if not any(map(_THREE_NUMBERS.match, texts)):
        return {"": _days(texts)}
    orders = ["dmy", "mdy", *["ymd"] * bool(_YEAR_MAY_LEAD.match(first))]
    return {name: _days([_year_first(text, name) for text in texts]) for name in orders}


def _in_numbers(numbers: Floats) -> dict[str, Floats]:
    """Read 20240131, 31012024, 202401 and 01.2024 as dates, if all the numbers are like that."""
    whole, one = np.where(numbers % 1 == 0, numbers, np.nan), np.ones(len(numbers))
    year = np.round(numbers % 1 * 1e4, 6)
    layouts = {
        "ymd": (whole // 10_000, whole // 100 % 100, whole % 100),
        "dmy": (whole % 10_000, whole // 10_000 % 100, whole // 1_000_000),
        "mdy": (whole % 10_000, whole // 1_000_000, whole // 10_000 % 100),
        "ym": (whole // 100, whole % 100, one),
        "my": (np.where(year % 1 == 0, year, np.nan), numbers // 1, one),
    }
    found = {}
    for name, (year, month, day) in layouts.items():
        limits = (year, 1900, 2099), (month, 1, 12), (day, 1, 31)
        if all(((least <= part) & (part <= most)).all() for part, least, most in limits):
            months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
            found[name] = (months.astype("datetime64[D]") - _ORIGIN).astype(np.float64) + day - 1
    return found or {"": numbers}


def _numbered(texts: Sequence[str], word: str) -> dict[str, Floats]:
    """Read "week 3", or a month's name before its year or its day."""
    parts = [_NUMBERED.fullmatch(text) for text in texts]
    if np.isnan(_days([f"1 {word.strip(' .-')} 2001"])).all():
        alike = (each if each and each[1].casefold() == word.casefold() else None for each in parts)
        return {"": np.array([float(each[2]) if each else np.nan for each in alike])}
    return {
        "my": _days([each and f"1 {each[1].strip(' .-')} {_full_year(each[2])}" for each in parts]),
        "md": _days([each and f"{each[1].strip(' .-')} {int(each[2])}, 2000" for each in parts]),
    }


def _first_year(text: str) -> int | None:
    """Return 2016 for a financial or school year such as 2016/17."""
    found = _TWO_YEARS.fullmatch(text)
    return int(found[1]) if found and str(int(found[1]) + 1).endswith(found[2]) else None


def _start_of_period(text: str) -> datetime.date | None:
    if found := _PERIOD.fullmatch(text):
        year, kind, count = int(found[1]), found[2].upper(), int(found[3])
        with contextlib.suppress(ValueError):
            if kind == "W":
                return datetime.date.fromisocalendar(year, count, 1)
            return datetime.date(year, count if kind == "M" else 3 * count - 2, 1)
    return None


def _full_year(year: str) -> str:
    return year if len(year) != 2 else ("20" if year < "69" else "19") + year


def _year_first(text: str, order: str) -> str:
    """Put the year first, which leaves no doubt about the rest."""
    if (found := _THREE_NUMBERS.fullmatch(text)) is None:
        return text
    year, month, day = (found[order.index(part) + 1] for part in "ymd")
    return f"{_full_year(year)}-{month}-{day}{found[4]}" if int(month) <= 12 else ""


def _days(cells: Sequence[Any]) -> Floats:
    import pandas

    def parsed(items: Any, form: str) -> Floats:
        times = pandas.to_datetime(items, format=form, errors="coerce", utc=True)
        return np.array((times - pandas.Timestamp(_ORIGIN, tz="UTC")) / pandas.Timedelta(days=1))

    items = np.array(cells, object)
    days = parsed(items, "ISO8601")
    with warnings.catch_warnings(), contextlib.suppress(OverflowError):
        warnings.simplefilter("ignore")
        others = np.isnan(days)
        days[others] = parsed(items[others], "mixed")
    return days
