"""Where states lie on a grid or a line, for drawing."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Floats, Ints

# A direction is a move, as (rows down, columns right).
Direction = tuple[int, int]
DIRECTIONS: dict[str, Direction] = {
    "up": (-1, 0),
    "down": (1, 0),
    "left": (0, -1),
    "right": (0, 1),
}

_DIRECTION_OF_WORD: dict[str, Direction] = {
    **dict.fromkeys(["up", "u", "^", "↑", "north"], DIRECTIONS["up"]),
    **dict.fromkeys(["down", "d", "v", "↓", "south"], DIRECTIONS["down"]),
    **dict.fromkeys(["left", "l", "<", "←", "west"], DIRECTIONS["left"]),
    **dict.fromkeys(["right", "r", ">", "→", "east"], DIRECTIONS["right"]),
}


def direction_named(word: str) -> Direction | None:
    """Return the move that a word, a letter or an arrow stands for."""
    return _DIRECTION_OF_WORD.get(word.casefold())


class Mark(IntEnum):
    """What kind of cell of a map this is."""

    FREE = 0
    WALL = 1
    GOAL = 2
    HOLE = 3


@dataclass(frozen=True, eq=False)
class Layout:
    """A map of the states. A line is a grid of one row."""

    state_at: Ints
    """Rows x columns: the position of each cell's state, or -1 for a wall."""
    marks: Ints
    """Rows x columns: each cell's `Mark`."""
    directions: tuple[Direction | None, ...]
    """For each action, the move that it intends, or None if it is not a move."""
    own_rewards: Floats | None = None
    """Rows x columns: the reward that a legend gave a cell, or NaN."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        rows, cols = self.state_at.shape
        return rows, cols

    @cached_property
    def cell_of(self) -> Ints:
        """States x 2: the row and column of each state."""
        has_state = self.state_at >= 0
        cells = np.empty((np.count_nonzero(has_state), 2), np.int32)
        cells[self.state_at[has_state]] = np.argwhere(has_state)
        return cells

    def states_marked(self, mark: Mark) -> Ints:
        """Return the positions of the states whose cell has `mark`."""
        return np.extract(self.marks == mark, self.state_at)


@dataclass(frozen=True, eq=False)
class Chart:
    """States set out in panels of rows and columns, such as a blackjack strategy chart."""

    state_at: Ints
    """Panels x rows x columns: the position of each cell's state, or -1."""
    titles: tuple[str, ...]
    """The title of each panel."""
    row_name: str
    """The variable that changes from row to row."""
    rows: tuple[str, ...]
    """The label of each row, from the top."""
    column_name: str
    """The variable that changes from column to column."""
    columns: tuple[str, ...]
    """The label of each column, from the left."""
    symbols: tuple[str, ...] | None = None
    """For each action, what to write in a cell, if not its name."""
    fences: tuple[tuple[int, int], ...] = ()
    """The cells that have a barrier on their right side."""
