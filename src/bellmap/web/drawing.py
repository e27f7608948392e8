"""The page's drawing, and the map text that stands for it.

A drawing is rows of cells. A cell is one of the characters S, G, H, # and ".", with a reward
of its own or None.
"""

import string
from typing import Any

from bellmap._util.errors import BellmapError, require_number
from bellmap.model.layout import Mark
from bellmap.sources.maps.legend import make_tiles
from bellmap.sources.maps.text import read_rows, split_legend, split_settings

MAX_SIDE = 60
Cell = tuple[str, float | None]

_KINDS = {".": "free", "S": "start", "G": "goal", "H": "hole", "#": "wall"}
_SIGNS = {Mark.FREE: ".", Mark.GOAL: "G", Mark.HOLE: "H", Mark.WALL: "#"}
_LETTERS = [letter for letter in string.ascii_letters if letter.upper() not in "SGHF"]


def drawing_of(text: str) -> list[list[Cell]]:
    """Return the cells of a map's text."""
    lines, legend = split_legend(text, ())
    tiles = make_tiles(legend, step_reward=0, goal_reward=0, hole_reward=0)

    def cell(character: str) -> Cell:
        tile = tiles[character]
        return "S" if tile.start else _SIGNS[tile.mark], tile.reward if tile.own_reward else None

    rows = read_rows(split_settings(lines)[0], tiles)
    _check_size(len(rows), len(rows[0]))
    return [list(map(cell, row)) for row in rows]


def map_text(drawing: Any) -> str:
    """Return the map of a drawing that came from the page, and so is checked first."""
    if not isinstance(drawing, list) or not all(isinstance(row, list) for row in drawing):
        raise BellmapError("the drawing must be rows of cells")
    _check_size(len(drawing), max(map(len, drawing), default=0))
    letters: dict[str, str] = {}

    def character(cell: Any) -> str:
        match cell:
            case [str(kind), None] if kind in _KINDS:
                return kind
            case [str(kind), reward] if kind in _KINDS:
                meaning = f"{_KINDS[kind]} {require_number('a reward', reward)!r}"
                if meaning not in letters and len(letters) == len(_LETTERS):
                    raise BellmapError(f"a map can have {len(_LETTERS)} different rewards at most")
                return (
                    letters[meaning]
                    if meaning in letters
                    else letters.setdefault(meaning, _LETTERS[len(letters)])
                )
        raise BellmapError("a cell must be a kind and a reward")

    rows = ["".join(map(character, row)) for row in drawing]
    return (
        "\n".join([*rows, *(f"{letter} = {meaning}" for meaning, letter in letters.items())]) + "\n"
    )


def _check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE:
        raise BellmapError(
            f"the playground takes maps of up to {MAX_SIDE} x {MAX_SIDE}, not {rows} x {columns}"
        )
