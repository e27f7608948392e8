"""Maps whose cells are numbers, such as -1, 10 or 1.0, rewritten with one character to a cell."""

import re

from bellmap.parsing.numbers import lone_number
from bellmap.sources.maps.cells import PADDING
from bellmap.sources.maps.legend import Legend

_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]\d+)?")
# Two neighbouring numbers with decimal points show a matrix that was printed as floats.
_TWO_FLOATS = re.compile(r"\d\.\d*[,; \t]+-?\d+\.")
# Unicode assigns no meaning to the characters from here on, so a map is unlikely to use them.
_FIRST_PRIVATE_USE_CODE = 0xE000


def replace_numeric_cells(text: str, legend: Legend) -> tuple[str, dict[str, str | float]]:
    """Give one character to each number that is a key of the legend.

    A key of one digit is its own character, which also stands for a cell such as 1.0. A longer
    key, such as -1, gets a private-use character.

    Returns:
        The map's text and the legend, both written with those characters.
    """
    key_of_number = {}
    for key in legend:
        number = lone_number(key)
        if number is not None:
            key_of_number[number] = key
    long_keys = [key for key in key_of_number.values() if len(key) > 1]
    character_of_key = {
        key: chr(code) for code, key in enumerate(long_keys, start=_FIRST_PRIVATE_USE_CODE)
    }

    def character_of_cell(cell: re.Match[str]) -> str:
        # A number that the legend lacks stays as it is written.
        key = key_of_number.get(float(cell[0]), cell[0])
        return character_of_key.get(key, key)

    if long_keys or (key_of_number and _TWO_FLOATS.search(text)):
        lines = text.splitlines()
        for index in _rows_of_numbers(lines):
            lines[index] = _NUMBER.sub(character_of_cell, lines[index])
        text = "\n".join(lines)
    new_legend = {character_of_key.get(key, key): meaning for key, meaning in legend.items()}
    return text, new_legend


def _rows_of_numbers(lines: list[str]) -> list[int]:
    """Return the indices of the lines that are rows of several numbers."""
    counts = [_count_numbers(line) for line in lines]
    indices = [index for index, count in enumerate(counts) if count > 1]
    if indices and counts[indices[0]] == 2 and counts[indices[-1]] > 2:
        # Two numbers above longer rows are the map's size, even if the legend has such a number.
        return indices[1:]
    return indices


def _count_numbers(line: str) -> int:
    """Count the numbers in a line, or return 0 if it holds anything else but separators."""
    rest, count = _NUMBER.subn("", line)
    if rest.strip(PADDING + "|"):
        return 0
    return count
