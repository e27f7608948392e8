"""Reading a map as people type or save it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bellmap.core.errors import ModelError, listing
from bellmap.core.limits import check_size

_LEGEND_LINE = re.compile(r"(\S)\s*[=:]\s*(.*(?:[0-9]|[a-z]{3}).*)", re.IGNORECASE)
_SEPARATORS = ",;\t|"
# What a spreadsheet, or a list pasted from Python, leaves around a row.
_PADDING = " \t\xa0\ufeff\"',;[]"


class Line(NamedTuple):
    number: int
    text: str


def split_legend(text: str, taken: Collection[str]) -> tuple[list[Line], dict[str, str]]:
    """Separate a map's rows from its legend lines, such as `T = -5`, and drop empty lines.

    `taken` are characters that the caller's own legend uses, which are never padding.
    """
    entries: dict[str, str] = {}
    rows: list[Line] = []
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), start=1):
        entry = _LEGEND_LINE.fullmatch(line.strip().rstrip(",;"))
        if entry is None or {"=", ":"}.intersection(taken):
            rows.append(Line(number, line))
        elif entries.setdefault(entry[1], entry[2]) != entry[2]:
            raise ModelError(f"line {number}: the legend gives {entry[1]!r} a second meaning")
    padding = "".join(set(_PADDING).difference(entries, taken))
    stripped = (Line(number, line.strip(padding)) for number, line in rows)
    return [line for line in stripped if line.text], entries


def read_rows(lines: Sequence[Line], known: Collection[str]) -> list[str]:
    """Return equally long rows of `known` characters, without titles or separators."""
    if not lines:
        raise ModelError("the map is empty")
    width = len(_cells(lines[-1].text, known))
    titles = 0
    while titles < len(lines) - 1 and _is_title(lines[titles].text, known, width):
        titles += 1
    lines = lines[titles:]
    rows = [_cells(line.text, known) for line in lines]
    check_size(states=sum(map(len, rows)))
    if any(" " in line.text for line in lines) and len(set(map(len, rows))) > 1:
        rows = [line.text for line in lines] if _aligned(lines) else rows

    problems = [
        _unknown(line.number, row.index(character) + 1, character)
        for line, row in zip(lines, rows, strict=True)
        for character in sorted(set(row).difference(known), key=row.index)
    ]
    problems = problems or [
        f"line {line.number} has {len(row)} cells, but line {lines[0].number} has {len(rows[0])}: "
        "every row of a map must be equally long"
        for line, row in zip(lines, rows, strict=True)
        if len(row) != len(rows[0])
    ]
    if problems:
        raise ModelError(listing(problems))
    return rows


def _cells(text: str, known: Collection[str]) -> str:
    """Remove what stands between cells, if the line is single characters kept apart."""
    for separator in _SEPARATORS:
        if separator in text and separator not in known:
            cells = [cell.strip(" \xa0\"'") or " " for cell in text.split(separator)]
            return "".join(cells) if all(len(cell) == 1 for cell in cells) else text
    cells = text.split()
    return "".join(cells) if all(len(cell) == 1 for cell in cells) else text


def _aligned(lines: Sequence[Line]) -> bool:
    """Whether the lines form a rectangle as they stand, so that a space is meant as a cell."""
    return len({len(line.text) for line in lines}) == 1


def _is_title(text: str, known: Collection[str], width: int) -> bool:
    """Whether a line is plainly words. One as wide as the map may be a mistyped row instead."""
    strange = [character for character in text if character.isalnum() and character not in known]
    is_words = len(set(strange)) >= 3 and 2 * len(strange) > len("".join(text.split()))
    return is_words and len(_cells(text, known)) != width


def _unknown(line: int, column: int, character: str) -> str:
    advice = (
        "write . for a free cell"
        if character.isspace()
        else f"use S, G, H, #, . or F, or give it a legend such as `{character} = -1`"
    )
    return f"line {line}, column {column}: unknown character {character!r}; {advice}"
