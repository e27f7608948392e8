"""Cutting a large text file into columns with pandas, as reading row by row would cut it.

The sheet's first rows serve as a sample, from which each column is read in one of three ways:

- as floats, if the sample holds plain numbers and the decimal mark is a point;
- as 8 bytes a cell, if the sample's texts are short. These are told apart as 64-bit integers,
  without making a Python string for each row;
- as Python strings otherwise.
"""

import io
import itertools
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.parsing.columns import Column
from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark, read_number
from bellmap.parsing.sheets import Sheet

_PACKED_BYTES = 8
_PACKED_TEXT = f"S{_PACKED_BYTES}"
# A text that fills its last byte may have been cut short. One more byte is left for the later
# rows, whose labels may be a little longer than the sample's.
_MAX_PACKED_SAMPLE_LENGTH = _PACKED_BYTES - 2


def read_with_pandas(
    sheet: Sheet, skip: int, width: int, label_positions: Collection[int], n_line_ends: int
) -> tuple[list[Column], Ints]:
    """Return at least `width` columns of the rows after the first `skip`, and each row's line.

    The columns at `label_positions` stay text. The whole file has `n_line_ends` line ends.

    Raises:
        ValueError: If the later rows do not fit the sample, so that the file must be read row by
            row. This is never shown to the user.
    """
    if skip:
        header_line, _ = sheet.top[skip - 1]
        n_lines_above = header_line
    else:
        first_line, _ = sheet.top[0]
        n_lines_above = first_line - 1
    sample_rows = [cells for _, cells in sheet.top[skip:]]
    samples = list(itertools.zip_longest(*sample_rows, [""] * width, fillvalue=""))

    numeric = _plain_number_positions(samples, label_positions, sheet.separator)
    short = [
        position
        for position, sample in enumerate(samples)
        if position not in numeric and max(map(len, sample)) <= _MAX_PACKED_SAMPLE_LENGTH
    ]
    frame = _read_frame(sheet, n_lines_above, len(samples), numeric, short)
    packed = {position: np.asarray(frame[position], _PACKED_TEXT).view("<u8") for position in short}
    if any(map(_may_be_cut_short, packed.values())):
        packed = {}
        frame = _read_frame(sheet, n_lines_above, len(samples), numeric, short=[])

    n_lines = n_line_ends if sheet.text.endswith(b"\n") else n_line_ends + 1
    if n_lines_above + len(frame) != n_lines:
        raise ValueError("a cell spans several lines, so rows would be numbered wrongly")

    columns = []
    for position in range(len(samples)):
        if position in packed:
            columns.append(_column_of_packed_texts(packed[position]))
        else:
            columns.append(Column.of_series(frame[position]))
    return columns, np.arange(n_lines_above + 1, n_lines + 1, dtype=np.int32)


def _plain_number_positions(
    samples: Sequence[Sequence[str]], label_positions: Collection[int], separator: str | None
) -> list[int]:
    """Return the columns that pandas may convert to floats."""
    candidates = [position for position in range(len(samples)) if position not in label_positions]
    numbers = [NumberColumn("", samples[position]) for position in candidates]
    if decimal_mark(numbers, separator) != NumberForm.POINT:
        return []
    return [position for position in candidates if _are_plain_numbers(samples[position])]


def _are_plain_numbers(cells: Sequence[str]) -> bool:
    """Whether some cells are numbers such as 3, -0.5 or 1e-3, and all the others are empty."""
    for cell in cells:
        _, form = read_number(cell)
        if form == NumberForm.UNREADABLE or cell.strip("0123456789.eE+-"):
            return False
    return any(cells)


def _read_frame(
    sheet: Sheet, n_lines_above: int, width: int, numeric: Sequence[int], short: Sequence[int]
) -> Any:
    """Return the lines after `n_lines_above` as a DataFrame, with a row for every line."""
    import pandas

    dtypes = dict.fromkeys(range(width), "O")
    dtypes.update(dict.fromkeys(short, _PACKED_TEXT))
    dtypes.update(dict.fromkeys(numeric, "f8"))
    return pandas.read_csv(
        io.BytesIO(sheet.text_after(n_lines_above)),
        sep=sheet.separator,
        names=range(width),
        dtype=dtypes,
        keep_default_na=False,
        na_values=dict.fromkeys(numeric, ("",)),  # type: ignore[arg-type]
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        float_precision=_exact_precision(),
    )


def _exact_precision() -> Literal["round_trip"] | None:
    """Return the `float_precision` with which pandas reads a number as Python's `float` does.

    Before pandas 3.1, the default converter keeps 17 digits, leading zeros included, and rounds
    more than once. From 3.1 on, the only converter is exact and the option is deprecated.
    """
    import pandas

    release = [int(part) for part in pandas.__version__.split(".")[:2]]
    return "round_trip" if release < [3, 1] else None


def _may_be_cut_short(packed_texts: Ints) -> bool:
    """Whether any text fills its last byte, which is the highest of a little-endian integer."""
    bits_before_last_byte = 8 * (_PACKED_BYTES - 1)
    return bool(packed_texts.max(initial=0) >> bits_before_last_byte)


def _column_of_packed_texts(packed_texts: Ints) -> Column:
    import pandas

    codes, distinct = pandas.factorize(packed_texts)
    texts = distinct.view(_PACKED_TEXT).tolist()
    return Column(list(map(bytes.decode, texts)), codes.astype(np.int32))
