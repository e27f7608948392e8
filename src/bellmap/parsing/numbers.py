"""Numbers as people write them: 0.25, 0,25, 25%, 1/4, $1,500 or (1.500,00).

A cell such as 1,500 is 1.5 in some countries and 1500 in others, so reading takes three steps:

1. `read_number`, or `NumberColumn` for many cells, reads it as 1.5 and notes its `NumberForm`.
2. `decimal_mark` finds the file's decimal mark from the forms of all its numbers. If none shows it,
   a file that is separated by commas or spaces, and has no currency sign, is taken to use a point.
3. `NumberColumn.resolve` multiplies by 1000 where the cell's mark is not that one. If the file
   has no known mark, the cell has no value, and `NumberColumn.fault` says so.
"""

import datetime
import math
import numbers
import re
from array import array
from collections.abc import Collection, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints


class NumberForm(IntEnum):
    """What a cell shows about the decimal mark. The forms below BLANK are those of numbers."""

    NEUTRAL = 0
    """It shows nothing, as 15 or 1/4."""
    POINT = 1
    """The mark is a point, as in 0.5 or 1,500,000."""
    COMMA = 2
    """The mark is a comma, as in 0,5 or 1.500,00."""
    POINT_OR_THOUSANDS = 3
    """It is like 1.500."""
    COMMA_OR_THOUSANDS = 4
    """It is like 1,500."""
    BLANK = 5
    UNREADABLE = 6


# One unusual cell sends its whole chunk down the slow path. Smaller chunks would limit that, but
# would pay the fast path's overhead more often.
_CELLS_PER_CHUNK = 1000

_CURRENCY_SIGNS = "$€£¥"
# Any one of those signs.
_CURRENCY = re.compile(f"[{_CURRENCY_SIGNS}]")
_PLAIN_MINUS_AND_NO_CURRENCY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", _CURRENCY_SIGNS)
# A leading sign or bracket, and the spaces after it: the "- " of "- 40".
_SPACED_SIGN = re.compile(r"^([-+(]?)\s+")
# A number with at most one mark: 3, -0.5, 0,5, .5 or 1e-3.
_BARE_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# A number whose one mark could separate either decimals or thousands: 1,500 or -12.345, not 0.125.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# In cells that each end with a semicolon, one that has three digits after its mark: "1.500;".
_THREE_DECIMALS = re.compile(r"[.,]\d{3}\s*;")
# 1/4 or -2 / 3, but not 1/0.
_FRACTION = re.compile(r"(?P<numerator>[-+]?\d{1,18})\s*/\s*(?P<denominator>0*[1-9]\d{0,18})")
# Thousands that are separated in one way throughout: 1,200,000, 1.200,50, 1 200 or 1'200.5.
_GROUPED = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<gap>[., '\xa0\u202f\u2019])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?P<mark>[.,])(?P<decimals>\d*))?"
)


def read_number(cell: object) -> tuple[float, int]:
    """Return a cell's value and its `NumberForm`. A lone point or comma is the decimal mark."""
    if not isinstance(cell, str):
        if isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool):
            return float(cell), NumberForm.NEUTRAL
        if cell is None:
            return math.nan, NumberForm.BLANK
        return math.nan, NumberForm.UNREADABLE

    text = cell.strip()
    if not text:
        return math.nan, NumberForm.BLANK
    try:
        # Python would read 1_0 as 10, so an underscore is replaced by something that it refuses.
        value = float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        return _read_formatted_number(text)

    # Looking at the fourth character from the end spares most cells the pattern.
    is_ambiguous = text[-4:-3] in (".", ",") and _AMBIGUOUS.fullmatch(text)
    if "," in text:
        return value, NumberForm.COMMA_OR_THOUSANDS if is_ambiguous else NumberForm.COMMA
    if "." in text:
        return value, NumberForm.POINT_OR_THOUSANDS if is_ambiguous else NumberForm.POINT
    return value, NumberForm.NEUTRAL


def is_number(cell: object) -> bool:
    """Whether a cell holds a number, in any of the ways to write one."""
    _, form = read_number(cell)
    return form < NumberForm.BLANK


def lone_number(text: str) -> float | None:
    """Read a finite number that has no others beside it to tell what 1,500 means, or give None."""
    value, form = read_number(text)
    if not math.isfinite(value) or form == NumberForm.COMMA_OR_THOUSANDS:
        return None
    return value


def _read_formatted_number(cell: str) -> tuple[float, int]:
    """Read a number with a currency, a percent sign, a fraction bar, brackets or thousands."""
    text = cell.translate(_PLAIN_MINUS_AND_NO_CURRENCY).strip()
    text = _SPACED_SIGN.sub(r"\1", text)
    if text == "-" and len(cell) > 1:
        # Accounting formats write 0 as a dash beside the currency.
        return 0.0, NumberForm.NEUTRAL

    # They write -40 as (40) or as 40-.
    sign = 1
    if text[:1] == "(" and text[-1:] == ")" and "-" not in text:
        sign = -1
        text = text[1:-1].strip()
    elif text.endswith("-") and text[0].isdigit():
        sign = -1
        text = text[:-1].strip()

    if text.endswith("%"):
        percent = text[:-1].strip()
        if _BARE_NUMBER.fullmatch(percent):
            # Moving the decimal point rounds once, where dividing a float by 100 rounds twice.
            share = Decimal(percent.replace(",", ".")).scaleb(-2)
            return sign * float(share), _form_of_mark(percent)
    fraction = _FRACTION.fullmatch(text)
    if fraction:
        return sign * int(fraction["numerator"]) / int(fraction["denominator"]), NumberForm.NEUTRAL
    if _BARE_NUMBER.fullmatch(text):
        value, form = read_number(text)
        return sign * value, form
    grouped = _GROUPED.fullmatch(text)
    if grouped and grouped["gap"] != grouped["mark"]:
        value, form = _read_grouped_number(grouped)
        return sign * value, form
    return math.nan, NumberForm.UNREADABLE


def _read_grouped_number(grouped: re.Match[str]) -> tuple[float, int]:
    """Return the value and the form of a match of `_GROUPED`."""
    whole, gap, mark, decimals = grouped.groups()
    value = float(f"{whole.replace(gap, '')}.{decimals or 0}")
    if mark:
        return value, _form_of_mark(mark)
    # Commas between thousands show that the decimal mark is a point, and the other way round.
    if gap == ",":
        return value, NumberForm.POINT
    if gap == ".":
        return value, NumberForm.COMMA
    return value, NumberForm.NEUTRAL


def _form_of_mark(text: str) -> NumberForm:
    """Return the form of a text whose comma or point, if it has one, is surely the decimal mark."""
    if "," in text:
        return NumberForm.COMMA
    if "." in text:
        return NumberForm.POINT
    return NumberForm.NEUTRAL


def _read_bare_numbers(cells: Sequence[str]) -> tuple[Sequence[float], Sequence[int]]:
    """Read many bare numbers as `read_number` would, but quickly.

    Raises:
        TypeError: If a cell is not text.
        ValueError: If a cell is not a bare number, or the cells have different marks.
    """
    joined = ";".join(cells)
    has_comma = "," in joined
    has_both_marks = has_comma and "." in joined
    has_semicolon_in_cell = joined.count(";") >= len(cells)
    if "_" in joined or has_both_marks or has_semicolon_in_cell:
        raise ValueError

    if has_comma:
        texts: Sequence[str] = joined.replace(",", ".").split(";")
        mark = ","
        ambiguous_form = NumberForm.COMMA_OR_THOUSANDS
    else:
        texts = cells
        mark = "."
        ambiguous_form = NumberForm.POINT_OR_THOUSANDS
    values = array("d", map(float, texts))
    marked_form = _form_of_mark(joined)
    if not _THREE_DECIMALS.search(joined + ";"):
        # Only the file's decimal mark matters, and not which cells show it.
        return values, bytes([marked_form]) * len(cells)

    forms = bytearray([NumberForm.NEUTRAL]) * len(cells)
    for index, cell in enumerate(cells):
        if mark in cell:
            forms[index] = ambiguous_form if _AMBIGUOUS.fullmatch(cell.strip()) else marked_form
    return values, forms


def _read_numbers(cells: Any) -> tuple[Floats, Ints]:
    """Return the value and the form of each cell in a list, or in an array of numbers."""
    if isinstance(cells, np.ndarray):
        numbers = cells.astype(np.float64, copy=False)
        number_forms = np.full(len(numbers), NumberForm.NEUTRAL, np.int8)
        number_forms[np.isnan(numbers)] = NumberForm.BLANK
        return numbers, number_forms
    values = array("d")
    forms = array("b")
    for start in range(0, len(cells), _CELLS_PER_CHUNK):
        chunk = cells[start : start + _CELLS_PER_CHUNK]
        try:
            chunk_values, chunk_forms = _read_bare_numbers(chunk)
        except (TypeError, ValueError):
            chunk_values, chunk_forms = zip(*map(read_number, chunk), strict=True)
        values.extend(chunk_values)
        forms.extend(chunk_forms)
    return np.array(values), np.array(forms)


class NumberColumn:
    """Cells read as numbers. What 1,500 means is settled later, by the file's other numbers.

    Args:
        name: What the numbers are, such as "cost", for messages.
        cells: A list, or an array of numbers with NaN for an empty cell.
        can_be_thousands: False if 1.000 can only be 1, as a probability can.
    """

    def __init__(self, name: str, cells: Any, can_be_thousands: bool = True) -> None:
        self.name = name
        self._cells = cells
        self._can_be_thousands = can_be_thousands
        self._values, self.forms = _read_numbers(cells)

    @property
    def is_money(self) -> bool:
        """Whether any cell has a currency sign."""
        if isinstance(self._cells, np.ndarray):
            return False
        text = "".join(cell for cell in self._cells if isinstance(cell, str))
        return bool(_CURRENCY.search(text))

    @property
    def has_brackets(self) -> bool:
        """Whether any amount is negative by accounting brackets, as (40) is."""
        if isinstance(self._cells, np.ndarray):
            return False
        negatives = np.flatnonzero(self._values < 0).tolist()
        return any("(" in str(self._cells[index]) for index in negatives)

    @property
    def forms_present(self) -> set[int]:
        """The forms that occur. Where there can be no thousands, 1.000 shows the mark too."""
        forms = {int(form) for form in np.flatnonzero(np.bincount(self.forms))}
        if self._can_be_thousands:
            return forms
        unambiguous: dict[int, int] = {
            NumberForm.POINT_OR_THOUSANDS: NumberForm.POINT,
            NumberForm.COMMA_OR_THOUSANDS: NumberForm.COMMA,
        }
        return {unambiguous.get(form, form) for form in forms}

    def resolve(self, mark: NumberForm | None) -> tuple[Floats, Ints]:
        """Return the values, given the file's decimal mark, and the cells that have no value."""
        values = np.array(self._values)
        is_faulty = self.forms >= NumberForm.BLANK
        if self._can_be_thousands:
            has_ambiguous_point = self.forms == NumberForm.POINT_OR_THOUSANDS
            has_ambiguous_comma = self.forms == NumberForm.COMMA_OR_THOUSANDS
            if mark is None:
                is_faulty |= has_ambiguous_point | has_ambiguous_comma
            elif mark == NumberForm.POINT:
                values[has_ambiguous_comma] = np.round(1000 * values[has_ambiguous_comma])
            else:
                values[has_ambiguous_point] = np.round(1000 * values[has_ambiguous_point])
        return values, np.flatnonzero(is_faulty)

    def fault(self, index: int) -> str:
        """Say why the cell at `index` has no value."""
        form = self.forms[index]
        if form == NumberForm.BLANK:
            return f"the {self.name} is empty"
        if form == NumberForm.UNREADABLE:
            cell = self._cells[index]
            # A spreadsheet turns a typed 1/3 into a date.
            if isinstance(cell, datetime.date):
                return f"the {self.name} is a date, {cell:%Y-%m-%d}; enter a fraction as =1/3"
            return f"the {self.name} {cell!r} is not a number"
        value = self._values[index]
        text = f"{value:.3f}"
        if form == NumberForm.COMMA_OR_THOUSANDS:
            text = text.replace(".", ",")
        return (
            f"the {self.name} {text} is ambiguous: it could be {value:g} or {1000 * value:.0f}. "
            f"Write {1000 * value:.0f}, or {text}0"
        )


def decimal_mark(columns: Collection[NumberColumn], separator: str | None) -> NumberForm | None:
    """Return POINT or COMMA, as a file uses, or None if that cannot be told."""
    forms = {form for column in columns for form in column.forms_present}
    marks = forms & {NumberForm.POINT, NumberForm.COMMA}
    if len(marks) == 1:
        return NumberForm(marks.pop())
    if marks or NumberForm.COMMA_OR_THOUSANDS in forms:
        return None
    # Only cells such as 1.500 are in doubt. Programs that write decimal commas do not separate
    # cells by commas or spaces, so there it is 1.5, unless it is money, which has two decimals.
    if separator in (",", " ") and not any(column.is_money for column in columns):
        return NumberForm.POINT
    return None
