"""Reading a map as people type or save it."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from bellmap._util.errors import ModelError, listing
from bellmap.model.limits import check_size
from bellmap.parsing.numbers import lone_number
from bellmap.parsing.sheets import plain_name

_LEGEND_LINE = re.compile(r"(\S|space)\s*[=:]\s*(.*(?:[0-9]|[a-z]{3}).*)", re.IGNORECASE)
# Between the rows of a Python list that is pasted on one line.
_LISTED_ROWS = re.compile(r"""(?<=[^"',\s]{2})["'], *["'](?=[^"',\s]{2})""")
_SETTING_LINE = re.compile(
    r"(?:# *)?([a-z][a-z_ -]{2,20}?|\N{GREEK SMALL LETTER GAMMA}) *([=:]) *"
    r"([-+\N{MINUS SIGN}]?[\d.,/%]+(?:e[-+]?\d+)?)",
    re.I,
)
_SETTINGS = {
    **dict.fromkeys(
        ("gamma", "discount", "discountfactor", "\N{GREEK SMALL LETTER GAMMA}"), "gamma"
    ),
    "livingreward": "step_reward",
    **dict.fromkeys(("slip", "noise"), "slip"),
    **{
        name + suffix: f"{name}_reward"
        for name in ("step", "goal", "hole")
        for suffix in ("", "reward")
    },
}
# Ragged or spaced rows with more kinds of unknown character than this are no mistyped map.
_MOST_UNKNOWN = 4
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]\d+)?")
_PRIVATE_USE = 0xE000
_SEPARATORS = ",;\t|"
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
        if entry is None or entry[1] in _SETTINGS or {"=", ":"}.intersection(taken):
            rows.append(Line(number, line))
        elif entries.setdefault(entry[1] if len(entry[1]) == 1 else " ", entry[2]) != entry[2]:
            raise ModelError(f"line {number}: the legend gives {entry[1]!r} a second meaning")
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
        line.number for line in rows if line.text.strip() and not _SETTING_LINE.fullmatch(line.text)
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

    def row(line: str) -> str:
        is_numbers = len(_NUMBER.findall(line)) > 1 and not _NUMBER.sub("", line).strip(
            _PADDING + "|"
        )
        return _NUMBER.sub(cell, line) if is_numbers else line

    if longer or (numbers and re.search(r"\d\.\d*[,; \t]+-?\d+\.", text)):
        text = "\n".join(map(row, text.splitlines()))
    return text, {characters.get(key, key): meaning for key, meaning in legend.items()}


def split_settings(lines: Sequence[Line]) -> tuple[list[Line], dict[str, float]]:
    """Separate a map's rows from lines such as `slip = 0.2`."""
    rows, settings = [], dict[str, float]()
    for line in lines:
        found = _SETTING_LINE.fullmatch(line.text) if len(line.text) < 60 else None
        name = _SETTINGS.get(plain_name(found[1])) if found else None
        if found and name:
            if (value := lone_number(found[3])) is None:
                raise ModelError(f"line {line.number}: cannot tell what number {found[3]} is")
            if settings.setdefault(name, value) != value:
                raise ModelError(f"line {line.number} gives {name} a second value")
        elif found and found[2] == "=":
            raise ModelError(
                f"line {line.number}: a map has no setting {found[1]!r}; "
                f"it takes {', '.join(dict.fromkeys(_SETTINGS.values()))}"
            )
        else:
            rows.append(line)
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
    """Return equally long rows of `known` characters, without titles or separators."""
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
    return rows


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
