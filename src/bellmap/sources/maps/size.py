"""The lines above a map that state its size, such as `4 4`, `4x4` or `rows=4 cols=4`."""

import re
from typing import NamedTuple

_ROW_WORDS = r"(?:n_?|num_?)?rows?|height"
_COLUMN_WORDS = r"(?:n_?|num_?)?col(?:umn)?s?|width"
_GAP = r"[\s,;|\"'x*\N{MULTIPLICATION SIGN}]"
# A length is a whole number, which a spreadsheet may have written as 4.0.
_LENGTH = r"[1-9]\d{0,8}(?:\.0+)?(?!\d)"
# These match one side, as in "rows = 4" and in "4 rows".
_NAME_FIRST = rf"(?P<name>{_ROW_WORDS}|{_COLUMN_WORDS})[\s,;\"'=:]*(?P<length>{_LENGTH})"
_LENGTH_FIRST = rf"(?P<length>{_LENGTH}) *(?P<name>{_ROW_WORDS}|{_COLUMN_WORDS})"
# This matches one or two lengths that do not name their sides, as in "4" or "grid size: 4 by 5".
_UNNAMED_LENGTHS = re.compile(
    rf"(?:(?:(?:grid|map)[ _]?)?(?:size|shape|dimensions)[\s,;=:]*)?"
    rf"\(?({_LENGTH})(?:(?:{_GAP}+| by )({_LENGTH}))?\)?",
    re.IGNORECASE,
)
# This round figure leaves room for the wordiest size, and spares long rows the patterns above.
_MAX_LINE_LENGTH = 60


class StatedSize(NamedTuple):
    """What one line says about a map's size."""

    rows: int | None = None
    columns: int | None = None
    unnamed: tuple[int, ...] = ()
    """The lengths that do not say which side they measure."""

    def fits(self, n_rows: int, n_columns: int) -> bool:
        """Whether a map has this size. A pair may be in either order, and one number is rows."""
        if self.rows not in (None, n_rows) or self.columns not in (None, n_columns):
            return False
        return self.unnamed in ((), (n_rows,), (n_rows, n_columns), (n_columns, n_rows))


def size_in(line: str) -> StatedSize | None:
    """Return the size that a line states, or None if it is some other line.

    >>> size_in("4x5").unnamed, size_in("width = 5").columns, size_in("S..G")
    ((4, 5), 5, None)
    """
    text = line.strip(" \t\xa0,;\"'").casefold()
    if len(text) > _MAX_LINE_LENGTH:
        return None
    match = _UNNAMED_LENGTHS.fullmatch(text)
    if match is not None:
        lengths = tuple(int(float(length)) for length in match.groups() if length is not None)
        return StatedSize(unnamed=lengths)
    for pattern in (_NAME_FIRST, _LENGTH_FIRST):
        size = _named_size_in(text, pattern)
        if size is not None:
            return size
    return None


def _named_size_in(text: str, side_pattern: str) -> StatedSize | None:
    """Return the size that a text states, if it holds only sides that match the pattern."""
    sides = list(re.finditer(side_pattern, text))
    rest = re.sub(side_pattern, "", text)
    if not sides or not re.fullmatch(f"{_GAP}*", rest):
        return None
    rows = None
    columns = None
    for side in sides:
        length = int(float(side["length"]))
        if re.fullmatch(_ROW_WORDS, side["name"]):
            rows = length
        else:
            columns = length
    return StatedSize(rows=rows, columns=columns)
