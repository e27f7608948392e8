"""A policy drawn on a map, with a letter or an arrow in each cell.

    R R D
    U # G

Rows end at a line break or a slash. Cells may be set apart by spaces, commas, semicolons or bars.
"""

import re

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.layout import Mark, direction_named
from bellmap.model.space import Space

# Any of these may stand in a cell where nothing is played: a goal, a hole or a wall.
_SIGNS_OF_NO_MOVE = set("GH#X.-")
_ROW_END = re.compile(r"[\r\n/]")
# The place of an empty cell in a row of CSV: the start, the middle and the end of ",R,,D,".
_EMPTY_CELL = re.compile(r"(?<=[,;])(?=[,;]|$)|^(?=[,;])")
_SEPARATOR_OR_QUOTE = re.compile(r"[\s,;|\"']")
# This much of a text lets the user recognise it, and keeps the message short.
_MAX_CHARACTERS_QUOTED = 40


def drawn_rows(text: str) -> list[str] | None:
    """Return the rows of a drawing, with one sign for each cell, or None if `text` is no drawing.

    >>> drawn_rows("Our policy / r,r,d / u,,G")
    ['RRD', 'U.G']
    """
    lines = [_signs_in(line) for line in _ROW_END.split(text)]
    lines_with_moves = [
        index
        for index, line in enumerate(lines)
        if any(map(direction_named, line)) and _is_row(line)
    ]
    if not lines_with_moves:
        return None
    # Words above or below the drawing are its title and its notes, but none may be within it.
    if not all(map(_is_row, lines[lines_with_moves[0] : lines_with_moves[-1]])):
        return None
    return [line for line in lines if _is_row(line) and line.strip(".")]


def drawn_policy(space: Space, text: str) -> dict[Label, Label]:
    """Return each state's action, or None for a free cell in which no possible move is drawn."""
    rows = drawn_rows(text)
    layout = space.layout
    if rows is None or layout is None:
        raise BellmapError(
            'a policy in words is "uniform", or a map in U, D, L and R; '
            f"not {text[:_MAX_CHARACTERS_QUOTED]!r}. For a file, use read_policy"
        )
    n_rows, n_columns = layout.shape
    if len(rows) != n_rows or any(len(row) != n_columns for row in rows):
        raise BellmapError(f"the policy must have {n_rows} rows of {n_columns} cells")

    action_of_direction = dict(zip(layout.directions, space.actions, strict=True))
    policy = {}
    for state, (row, column) in zip(space.states, layout.cell_of.tolist(), strict=True):
        direction = direction_named(rows[row][column])
        if direction is not None:
            policy[state] = action_of_direction.get(direction)
        elif layout.marks[row, column] == Mark.FREE:
            policy[state] = None
        else:
            # Gymnasium gives actions to the cliff and its goal, though no episode acts there.
            policy[state] = space.actions[0]
    return policy


def _signs_in(line: str) -> str:
    """Return a line in capitals, without separators, and with a point for each empty cell."""
    line = _EMPTY_CELL.sub(".", line.strip().upper())
    return _SEPARATOR_OR_QUOTE.sub("", line)


def _is_row(signs: str) -> bool:
    return all(sign in _SIGNS_OF_NO_MOVE or direction_named(sign) for sign in signs)
