"""The lines above a map that state its size, such as `4 4`, `4x4` or `rows=4 cols=4`."""

import re
from typing import NamedTuple

_ROW_WORDS = r"(?:n_?|num_?)?rows?|height"
_COLUMN_WORDS = r"(?:n_?|num_?)?col(?:umn)?s?|width"
_GAP = r"[\s,;|\"'x*\N{MULTIPLICATION SIGN}]"
_NUMBER = r"[1-9]\d{0,8}(?:\.0+)?(?!\d)"
_NAME_FIRST = rf"(?P<name>{_ROW_WORDS}|{_COLUMN_WORDS})[\s,;\"'=:]*(?P<number>{_NUMBER})"
_NUMBER_FIRST = rf"(?P<number>{_NUMBER}) *(?P<name>{_ROW_WORDS}|{_COLUMN_WORDS})"
_UNNAMED = re.compile(
    rf"(?:(?:(?:grid|map)[ _]?)?(?:size|shape|dimensions)[\s,;=:]*)?"
    rf"\(?({_NUMBER})(?:(?:{_GAP}+| by )({_NUMBER}))?\)?",
    re.IGNORECASE,
)
_LONGEST_LINE = 60


class Size(NamedTuple):
    """What one line states."""

    rows: int | None = None
    columns: int | None = None
    unnamed: tuple[int, ...] = ()
    """Numbers that do not say which side they measure."""

    def fits(self, n_rows: int, n_columns: int) -> bool:
        """Whether a map has this size. A pair may be in either order, and one number is rows."""
        shapes = (), (n_rows,), (n_rows, n_columns), (n_columns, n_rows)
        named_fit = self.rows in (None, n_rows) and self.columns in (None, n_columns)
        return named_fit and self.unnamed in shapes


def size_in(line: str) -> Size | None:
    """Return the size that a line states, or None if it is some other line."""
    text = line.strip(" \t\xa0,;\"'").casefold()
    if len(text) > _LONGEST_LINE:
        return None
    unnamed = _UNNAMED.fullmatch(text)
    if unnamed:
        return Size(unnamed=tuple(int(float(number)) for number in unnamed.groups() if number))
    for pattern in (_NAME_FIRST, _NUMBER_FIRST):
        sides = {}
        for side in re.finditer(pattern, text):
            name = "rows" if re.fullmatch(_ROW_WORDS, side["name"]) else "columns"
            sides[name] = int(float(side["number"]))
        rest = re.sub(pattern, "", text)
        if sides and re.fullmatch(f"{_GAP}*", rest):
            return Size(sides.get("rows"), sides.get("columns"))
    return None
