"""Reading a map as people type or save it."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from bellmap._util.errors import ModelError, listing
from bellmap.model.limits import check_size
from bellmap.parsing.numbers import lone_number
from bellmap.sources.maps.settings import (
    GAMMA,
    is_settings,
    refuse_possible_setting,
    refuse_unknown_setting,
    settings_in,
)
from bellmap.sources.maps.size import Size, size_in

_LEGEND_LINE = re.compile(r"(\S|space)\s*[=:]\s*(.*(?:[0-9]|[a-z]{3}).*)", re.IGNORECASE)
# Between the rows of a Python list that is pasted on one line.
_LISTED_ROWS = re.compile(r"""(?<=[^"',\s]{2})["'], *["'](?=[^"',\s]{2})""")
# Ragged or spaced rows with more kinds of unknown character than this are no mistyped map.
_MOST_UNKNOWN = 4
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]\d+)?")
_PRIVATE_USE = 0xE000
_SEPARATORS = ",;\t|"
# The first line of a map in the format of the MovingAI benchmarks, and that format's obstacles.
_MOVING_AI_HEADER = "type octile"
_MOVING_AI_LEGEND = dict.fromkeys("@OT", "wall")
# What a spreadsheet, or a list pasted from Python, leaves around a row.
_PADDING = " \t\xa0\ufeff\"',;[]"


class Line(NamedTuple):
    """A line of a map's text, without its padding."""

    number: int
    text: str
    margin: str = ""
    """The padding that stood before the text."""
    length: int = 0
    """The length of the line with its padding."""


def split_legend(text: str, taken: Collection[str]) -> tuple[list[Line], dict[str, str]]:
    """Separate a map's rows from its legend lines, such as `T = -5`, and drop empty lines.

    `taken` are characters that the caller's own legend uses, which are never padding.
    """
    entries: dict[str, str] = {}
    rows: list[Line] = []
    for number, line in enumerate(
        _LISTED_ROWS.sub("\n", text.lstrip("\ufeff")).splitlines(), start=1
    ):
        entry = _LEGEND_LINE.fullmatch(line.strip().rstrip(",;"))
        if entry is None or entry[1] == GAMMA or {"=", ":"}.intersection(taken):
            rows.append(Line(number, line))
        elif entries.setdefault(entry[1] if len(entry[1]) == 1 else " ", entry[2]) != entry[2]:
            raise ModelError(f"line {number}: the legend gives {entry[1]!r} a second meaning")
    if any(row.text.strip() == _MOVING_AI_HEADER for row in rows):
        entries = _MOVING_AI_LEGEND | entries
    padding = "".join(set(_PADDING).difference(entries, taken))
    stripped = (
        Line(number, line.strip(padding), line[: len(line) - len(line.lstrip(padding))], len(line))
        for number, line, _, _ in rows
    )
    if " " in (*entries, *taken):
        return _with_spaces(rows), entries
    return [line for line in stripped if line.text], entries


def _with_spaces(rows: Sequence[Line]) -> list[Line]:
    """Keep the spaces of a map that has them as cells. Editors drop those at the ends of lines."""
    drawn = [
        line.number
        for line in rows
        if line.text.strip() and not is_settings(line.text) and not size_in(line.text)
    ]
    inner = [line for line in rows if drawn and drawn[0] < line.number < drawn[-1]]
    if len({len(line.text) for line in rows if line.number in drawn}) > 1:
        for line in (each for each in inner if not each.text):
            raise ModelError(f"line {line.number} is empty: delete it, or fill it with spaces")
    return [line for line in rows if line.text]


def with_numbers_as_characters(
    text: str, legend: Mapping[str, str | float]
) -> tuple[str, dict[str, str | float]]:
    """Give cells such as -1, 10 or 1.0 one character each, if the legend's keys are numbers."""
    numbers = {value: key for key in legend if (value := lone_number(key)) is not None}
    longer = [key for key in numbers.values() if len(key) > 1]
    characters = {key: chr(_PRIVATE_USE + at) for at, key in enumerate(longer)}

    def cell(found: re.Match[str]) -> str:
        key = numbers.get(float(found[0]), found[0])
        return characters.get(key, key)

    if longer or (numbers and re.search(r"\d\.\d*[,; \t]+-?\d+\.", text)):
        lines = text.splitlines()
        counts = {at: _count_of_numbers(line) for at, line in enumerate(lines)}
        rows = [at for at, count in counts.items() if count > 1]
        if rows and counts[rows[0]] == 2 and counts[rows[-1]] > 2:
            del rows[0]  # It states the size, which may be one of the legend's numbers.
        for at in rows:
            lines[at] = _NUMBER.sub(cell, lines[at])
        text = "\n".join(lines)
    return text, {characters.get(key, key): meaning for key, meaning in legend.items()}


def _count_of_numbers(line: str) -> int:
    """Count the numbers in a line that holds nothing else."""
    rest, count = _NUMBER.subn("", line)
    return 0 if rest.strip(_PADDING + "|") else count


def split_settings(lines: Sequence[Line]) -> tuple[list[Line], dict[str, float]]:
    """Separate a map's rows from lines such as `slip = 0.2`."""
    rows = []
    settings: dict[str, float] = {}
    for line in lines:
        if not is_settings(line.text):
            if not size_in(line.text):
                refuse_unknown_setting(line.text, line.number)
            rows.append(line)
            continue
        for name, value in settings_in(line.text, line.number):
            if settings.setdefault(name, value) != value:
                raise ModelError(f"line {line.number} gives {name} a second value")
    return rows, settings


def refuse_misnamed_settings(legend: Mapping[str, str], rows: Sequence[str]) -> None:
    """Refuse `r = -0.04` or `p = 0.8`, as textbooks write a setting, unless a cell is so drawn."""
    for letter, setting in {"r": "step_reward", "R": "step_reward", "p": "slip"}.items():
        is_number = lone_number(legend.get(letter, "")) is not None
        if is_number and not any(letter.lower() in row.lower() for row in rows):
            raise ModelError(
                f"the legend gives {letter} a reward, but no cell is {letter}; "
                f"delete that line, or set {setting}"
            )


def read_rows(lines: Sequence[Line], known: Collection[str]) -> list[str]:
    """Return equally long rows of `known` characters, without titles, a size or separators."""
    all_lines = lines
    lines, sizes = _split_sizes(lines, known)
    if not lines:
        raise ModelError("the map is empty")
    drawn = [at for at, line in enumerate(lines) if not _is_words(line.text, known)] or [
        0,
        len(lines),
    ]
    lines = lines[drawn[0] : drawn[-1] + 1]
    if " " in known:
        cut = [_cells(line.text, known) for line in lines]
        check_size(states=(width := max(map(len, cut))) * len(lines))
        lines = [line._replace(text=row.ljust(width)) for line, row in zip(lines, cut, strict=True)]
    _refuse_empty_first_cells(lines)
    rows = [_cells(line.text, known) for line in lines]
    check_size(states=sum(map(len, rows)))
    if any(" " in line.text for line in lines) and len(set(map(len, rows))) > 1:
        rows = [line.text for line in lines] if _aligned(lines) else rows

    firsts: dict[str, str] = {}
    for line, row in zip(lines, rows, strict=True):
        for character in sorted(set(row).difference(known, firsts), key=row.index):
            firsts[character] = _unknown(line.number, row.index(character) + 1, character)
    if len(firsts) > _MOST_UNKNOWN and (" " in firsts or len(set(map(len, rows))) > 1):
        raise ModelError(
            "it is in a format that bellmap does not read: neither a map, nor a table whose "
            "header names the columns state, action, next_state, probability and reward"
        )
    problems = list(firsts.values()) or [
        f"line {line.number} has {len(row)} cells, but line {lines[0].number} has {len(rows[0])}: "
        "every row of a map must be equally long"
        for line, row in zip(lines, rows, strict=True)
        if len(row) != len(rows[0])
    ]
    if problems:
        raise ModelError(listing(problems))
    for line in all_lines:
        is_skipped = not lines[0].number <= line.number <= lines[-1].number
        if is_skipped and not size_in(line.text):
            refuse_possible_setting(line.text, line.number)
    for line, size in sizes:
        if not size.fits(len(rows), len(rows[0])):
            raise ModelError(
                f"line {line.number} gives the map's size as {line.text.strip()!r}, but the map "
                f"has {len(rows):,} rows of {len(rows[0]):,} cells; mend the map, or that line"
            )
    return rows


def _split_sizes(
    lines: Sequence[Line], known: Collection[str]
) -> tuple[Sequence[Line], list[tuple[Line, Size]]]:
    """Separate the lines that state a map's size, and any titles among them, from the rest."""
    sizes: list[tuple[Line, Size]] = []
    first_row = 0
    for at, line in enumerate(lines):
        size = size_in(line.text)
        if size and not _is_row_of_digits(lines[at:], size, known, is_sized=bool(sizes)):
            sizes.append((line, size))
            first_row = at + 1
        elif sizes and line.text.strip().casefold() == "map":
            first_row = at + 1
        elif not _is_words(line.text, known):
            break
    if [len(size.unnamed) for _, size in sizes] == [1, 1]:
        # Each side has a line of its own.
        (first, one), (second, other) = sizes
        both = first._replace(text=f"{first.text.strip()} {second.text.strip()}")
        sizes = [(both, Size(unnamed=one.unnamed + other.unnamed))]
    return lines[first_row:], sizes


def _is_row_of_digits(
    lines: Sequence[Line], size: Size, known: Collection[str], *, is_sized: bool
) -> bool:
    """Whether the first of `lines`, which reads as a size, is a row of a map drawn in digits.

    It is a row if it is written like the last. `is_sized` says that a size stands above it.
    """
    line = lines[0]
    cells = _cells(line.text, known)
    if not set(cells).issubset(known):
        return False
    below = [row.text for row in lines[1:] if not _is_words(row.text, known)]
    if not below:
        return True
    width = len(_cells(below[-1], known))
    fits = size.fits(len(below), width)
    if " " in known:
        # Editors drop the spaces that end a line, so a row can have any length.
        return is_sized or not fits
    is_spaced_alike = (cells == line.text) == (width == len(below[-1]))
    if len(cells) != width or not is_spaced_alike:
        # A long number that is not the size is a row of the wrong length.
        return not fits and len(size.unnamed) == 1 and len(cells) > 2
    if fits and len(below) > 1 and not is_sized:
        raise ModelError(
            f"line {line.number} could be the map's size or its first row. If it is the size, "
            f"write it as {len(below)}x{width}; if not, put {len(below) + 1}x{width} above it"
        )
    return True


def _cells(text: str, known: Collection[str]) -> str:
    """Remove what stands between cells, if the line is single characters kept apart."""
    for separator in _SEPARATORS:
        if separator in text and separator not in known:
            cells = [cell.strip(" \xa0\"'") or " " for cell in text.split(separator)]
            return "".join(cells) if all(len(cell) == 1 for cell in cells) else text
    cells = [text] if " " in known else text.split()
    return "".join(cells) if all(len(cell) == 1 for cell in cells) else text


def _aligned(lines: Sequence[Line]) -> bool:
    """Whether the lines form a rectangle as they stand, so that a space is meant as a cell."""
    return len({len(line.text) for line in lines}) == 1


def _is_words(text: str, known: Collection[str]) -> bool:
    """Whether a line above or below the map is plainly a title or a note, and no mistyped row."""
    strange = [character for character in text if character.isalnum() and character not in known]
    mostly = len(set(strange)) >= 3 and 2 * len(strange) > len("".join(text.split()))
    worded = re.search(r"^[A-Z][a-z]{2}|[a-z]{5}|[A-Z]{8}|\w\w[ :]|[^\x00-\u024f]{2}", text)
    return bool((mostly and worded) or (strange and re.match(r"# +\w{2}|sep=", text)))


def _refuse_empty_first_cells(lines: Sequence[Line]) -> None:
    """Refuse margins that differ, since dropping them would shift some rows sideways."""
    cells = [sum(map(line.margin.count, ",;")) for line in lines]
    if len({line.length for line in lines}) == 1 and not any(
        '"' in line.margin or "'" in line.margin for line in lines
    ):
        cells = [len(line.margin) for line in lines]
    if len(set(cells)) > 1:
        raise ModelError(_unknown(lines[cells.index(max(cells))].number, 1, " "))


def _unknown(line: int, column: int, character: str) -> str:
    advice = (
        "write . for a free cell, or give --legend space=free"
        if character.isspace()
        else f"use S, G, H, #, . or F, or give it a legend: a line such as `{character} = -1`, "
        f"or --legend {shlex.quote(f'{character}=wall')}"
    )
    return f"line {line}, column {column}: unknown character {character!r}; {advice}"
