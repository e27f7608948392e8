"""Numbers as people write them: 0.25, 0,25, 25%, 1/4, $1,500 or (1.500,00)."""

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
    """What a cell shows about the decimal mark."""

    NEUTRAL = 0
    POINT = 1
    COMMA = 2
    POINT_OR_THOUSANDS = 3
    COMMA_OR_THOUSANDS = 4
    BLANK = 5
    UNREADABLE = 6


_CELLS_AT_ONCE = 1000
_SPACING = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"} | dict.fromkeys("$€£¥"))
_CURRENCY = re.compile("[$€£¥]")
_GAP = "[ '\xa0\u202f\u2019]"
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_THREE_DECIMALS = re.compile(r"[.,]\d{3}\s*;")
_GROUPED = re.compile(rf"([-+]?[1-9]\d{{0,2}}([.,]|{_GAP})\d{{3}}(?:\2\d{{3}})*)(?:([.,])(\d*))?")


def read_number(cell: object) -> tuple[float, int]:
    """Return a cell's value, taking a lone point or comma as the decimal mark, and its form."""
    if not isinstance(cell, str):
        if isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool):
            return float(cell), NumberForm.NEUTRAL
        return math.nan, NumberForm.BLANK if cell is None else NumberForm.UNREADABLE
    text = cell.strip()
    try:
        value = float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        return _decorated(text) if text else (math.nan, NumberForm.BLANK)
    comma = "," in text
    if text[-4:-3] in (".", ",") and _TWO_WAYS.fullmatch(text):
        return value, NumberForm.COMMA_OR_THOUSANDS if comma else NumberForm.POINT_OR_THOUSANDS
    return (
        value,
        NumberForm.COMMA if comma else NumberForm.POINT if "." in text else NumberForm.NEUTRAL,
    )


def lone_number(text: str) -> float | None:
    """Read a finite number that has no others beside it to tell what 1,500 means."""
    value, form = read_number(text)
    return value if math.isfinite(value) and form != NumberForm.COMMA_OR_THOUSANDS else None


def _decorated(typed: str) -> tuple[float, int]:
    text = re.sub(r"^([-+(]?)\s+", r"\1", typed.translate(_SPACING).strip())
    if text == "-":
        # Accounting formats write 0 as a dash beside the currency.
        return (0.0, NumberForm.NEUTRAL) if len(typed) > 1 else (math.nan, NumberForm.UNREADABLE)
    sign = 1
    if text[:1] == "(" and text[-1:] == ")" and "-" not in text:
        sign, text = -1, text[1:-1].strip()
    elif text.endswith("-") and text[0].isdigit():
        sign, text = -1, text[:-1].strip()
    if text.endswith("%") and _PLAIN.fullmatch(share := text[:-1].strip()):
        form = (
            NumberForm.COMMA
            if "," in share
            else NumberForm.POINT
            if "." in share
            else NumberForm.NEUTRAL
        )
        return sign * float(Decimal(share.replace(",", ".")).scaleb(-2)), form
    if fraction := re.fullmatch(r"([-+]?\d{1,18})\s*/\s*(0*[1-9]\d{0,18})", text):
        return sign * int(fraction[1]) / int(fraction[2]), NumberForm.NEUTRAL
    if _PLAIN.fullmatch(text):
        value, plain_form = read_number(text)
        return sign * value, plain_form
    if (grouped := _GROUPED.fullmatch(text)) and grouped[2] != grouped[3]:
        whole, between, mark, decimals = grouped.groups()
        shown = mark or {",": ".", ".": ","}.get(between, "")
        form = {".": NumberForm.POINT, ",": NumberForm.COMMA}.get(shown, NumberForm.NEUTRAL)
        return sign * float(f"{whole.replace(between, '')}.{decimals or 0}"), form
    return math.nan, NumberForm.UNREADABLE


def _all_plain(cells: Sequence[str]) -> tuple[Sequence[float], Sequence[int]]:
    """Read bare numbers as `read_number` would, but quickly. Anything else raises."""
    text = ";".join(cells)
    comma = "," in text
    if "_" in text or (comma and "." in text) or text.count(";") >= len(cells):
        raise ValueError
    values = array("d", map(float, text.replace(",", ".").split(";") if comma else cells))
    mark, sure = (",", NumberForm.COMMA) if comma else (".", NumberForm.POINT)
    if not _THREE_DECIMALS.search(text + ";"):
        # Only the file's decimal mark matters, and not which cells show it.
        return values, bytes([sure if mark in text else NumberForm.NEUTRAL]) * len(cells)
    unsure = NumberForm.COMMA_OR_THOUSANDS if comma else NumberForm.POINT_OR_THOUSANDS
    forms = (
        unsure if _TWO_WAYS.fullmatch(cell.strip()) else sure * (mark in cell) for cell in cells
    )
    return values, bytes(forms)


def _read_numbers(cells: Any) -> tuple[Floats, Ints]:
    if isinstance(cells, np.ndarray):
        values = cells.astype(np.float64, copy=False)
        return values, np.isnan(values) * np.int8(NumberForm.BLANK)
    all_values, all_forms = array("d"), array("b")
    for first in range(0, len(cells), _CELLS_AT_ONCE):
        some = cells[first : first + _CELLS_AT_ONCE]
        try:
            found, forms = _all_plain(some)
        except (TypeError, ValueError):
            found, forms = zip(*map(read_number, some), strict=True)
        all_values.extend(found)
        all_forms.extend(forms)
    return np.array(all_values), np.array(all_forms)


class NumberColumn:
    """Cells read as numbers. What 1,500 means is settled later, by the file's other numbers."""

    def __init__(self, name: str, cells: Any, can_be_thousands: bool = True) -> None:
        """`cells` is a list, or an array of numbers with NaN for an empty cell."""
        self.name, self._cells, self._can_be_thousands = name, cells, can_be_thousands
        self._values, self.forms = _read_numbers(cells)

    @property
    def is_money(self) -> bool:
        """Whether any cell has a currency sign."""
        cells = () if isinstance(self._cells, np.ndarray) else self._cells
        return bool(_CURRENCY.search("".join(cell for cell in cells if isinstance(cell, str))))

    @property
    def has_brackets(self) -> bool:
        """Whether any amount is negative by accounting brackets, as (40) is."""
        if isinstance(self._cells, np.ndarray):
            return False
        negatives = np.flatnonzero(self._values < 0).tolist()
        return any("(" in str(self._cells[row]) for row in negatives)

    @property
    def shown(self) -> set[int]:
        """The forms that occur. Where thousands cannot, 1.000 shows the decimal mark too."""
        forms = {int(form) for form in np.flatnonzero(np.bincount(self.forms))}
        sure = {
            NumberForm.POINT_OR_THOUSANDS.value: NumberForm.POINT,
            NumberForm.COMMA_OR_THOUSANDS: NumberForm.COMMA,
        }
        return forms if self._can_be_thousands else {sure.get(form, form) for form in forms}

    def resolve(self, mark: NumberForm | None) -> tuple[Floats, Ints]:
        """Return the values, given the file's decimal mark, and the rows that have none."""
        values, forms = np.array(self._values), self.forms
        faulty = forms >= NumberForm.BLANK
        if self._can_be_thousands:
            points, commas = (
                forms == NumberForm.POINT_OR_THOUSANDS,
                forms == NumberForm.COMMA_OR_THOUSANDS,
            )
            if mark is None:
                faulty |= points | commas
            else:
                thousands = commas if mark == NumberForm.POINT else points
                values[thousands] = np.round(1000 * values[thousands])
        return values, np.flatnonzero(faulty)

    def fault(self, row: int) -> str:
        """Say why `row` has no value."""
        form, value = self.forms[row], self._values[row]
        if form == NumberForm.BLANK:
            return f"the {self.name} is empty"
        if form == NumberForm.UNREADABLE:
            cell = self._cells[row]
            if isinstance(cell, datetime.date):
                return f"the {self.name} is a date, {cell:%Y-%m-%d}; enter a fraction as =1/3"
            return f"the {self.name} {cell!r} is not a number"
        text = f"{value:.3f}".replace(".", "," if form == NumberForm.COMMA_OR_THOUSANDS else ".")
        return (
            f"the {self.name} {text} is ambiguous: it could be {value:g} or {1000 * value:.0f}. "
            f"Write {1000 * value:.0f}, or {text}0"
        )


def decimal_mark(columns: Collection[NumberColumn], separator: str | None) -> NumberForm | None:
    """Return the decimal mark that a file uses, or None if it does not show one, or shows both."""
    shown = {form for column in columns for form in column.shown}
    marks = shown & {NumberForm.POINT, NumberForm.COMMA}
    if len(marks) == 1:
        return NumberForm(marks.pop())
    # Programs that write decimal commas separate cells otherwise. Money seldom has 3 decimals.
    usual = separator in (",", " ") and not any(column.is_money for column in columns)
    return (
        NumberForm.POINT
        if usual and not marks and NumberForm.COMMA_OR_THOUSANDS not in shown
        else None
    )
