"""Times as people write them, turned into numbers that put them in order."""

import contextlib
import datetime
import re
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.parsing.numbers import Form, NumberColumn
from bellmap.parsing.sheets import as_typed

DateOrder = Literal["dmy", "mdy"] | None
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b(.*)")
_NUMBERED = re.compile(r"([^\W\d]+[ .#_-]*)(\d+)")


def readings(cells: Any, order: DateOrder = None) -> dict[str, Floats]:
    """Return each way to read distinct cells, with NaN for one that it cannot read.

    Dates such as 01/02/2024 have two, "dmy" and "mdy". Dates are counted in days.
    """
    if isinstance(cells, np.ndarray):
        return {"": cells.astype(np.float64)}
    if all(isinstance(cell, datetime.date | None) for cell in cells):
        return {"": _days(cells)}
    texts = [cell.strip() if type(cell) is str else as_typed(cell) for cell in cells]
    first = next(filter(None, texts), "")
    if re.fullmatch(r"-?\d+([.,]\d+)?", first):
        numbers = NumberColumn("", texts, can_be_thousands=False)
        return {"": np.where(numbers.forms < Form.BLANK, numbers.settled(None)[0], np.nan)}
    if (word := _NUMBERED.fullmatch(first)) and np.isnan(_days([f"1 {word[1]} 2001"])).all():
        counted = (_NUMBERED.fullmatch(text) for text in texts)
        alike = (
            each if each and each[1].casefold() == word[1].casefold() else None for each in counted
        )
        return {"": np.array([float(each[2]) if each else np.nan for each in alike])}
    if not any(map(_DAY_AND_MONTH.match, texts)):
        return {"": _days(texts)}
    forms = {"dmy": r"\3-\2-\1\4", "mdy": r"\3-\1-\2\4"}
    return {
        name: _days([_in_full(_DAY_AND_MONTH, form, text) for text in texts])
        for name, form in forms.items()
        if order in (None, name)
    }


def _in_full(pattern: re.Pattern[str], form: str, text: str) -> str:
    """Put the year first, which leaves no doubt about the rest."""
    if (found := pattern.fullmatch(text)) is None:
        return text
    century = "" if len(found[3]) == 4 else "20" if found[3] < "69" else "19"
    is_month = int(found[2 if form.startswith(r"\3-\2") else 1]) <= 12
    return century + found.expand(form) if is_month else ""


def _days(cells: Sequence[Any]) -> Floats:
    import pandas

    def parsed(items: Any, form: str) -> Floats:
        times = pandas.to_datetime(items, format=form, errors="coerce", utc=True, yearfirst=True)
        return np.array((times - pandas.Timestamp(2000, 1, 1, tz="UTC")) / pandas.Timedelta(days=1))

    items = np.array(cells, object)
    days = parsed(items, "ISO8601")
    with warnings.catch_warnings(), contextlib.suppress(OverflowError):
        warnings.simplefilter("ignore")
        others = np.isnan(days)
        days[others] = parsed(items[others], "mixed")
    return days
