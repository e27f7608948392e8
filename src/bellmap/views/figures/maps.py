"""Drawing values and a policy on their map, layer by layer.

Cell (row, column) is the unit square centred on x = column, y = row, and y runs downwards. Arrows
and triangles are worked out in complex numbers x + iy, since multiplying a shape by a direction
then turns the shape that way.
"""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Layout, Mark
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.style import CellText
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.wording import aligned_numbers

# An array of positions or of directions, as x + iy.
Points = Any

# Each of these is the longest side, in cells, at which some detail can still be made out.
_MAX_SIDE_FOR_FOUR_DIGITS = 6
_MAX_SIDE_FOR_Q_VALUES = 10
_MAX_SIDE_FOR_VALUES = 20
MAX_SIDE_FOR_LETTERS = 24
MAX_SIDE_FOR_ARROWS = 48
_MAX_SIDE_FOR_FRAMES = 100
_MAX_SIDE_FOR_CELLS = 200

# A map that is too large for an arrow in each cell gets up to this many along its longest side.
_MEAN_ARROWS_ACROSS = 28
# Where a block's directions cancel to a mean shorter than this, an arrow would mislead.
_SHORTEST_MEAN_DIRECTION = 0.05
# More badges than this for starts, or for goals, would hide a large map.
_MOST_BADGES = 20
# A map that is more elongated than this would be a sliver, so its cells are stretched.
_MOST_ELONGATION = 20

# These place an arrow and a value in a cell, and are measured in cells.
_ARROW_LENGTH = 0.66
_ARROW_LENGTH_ABOVE_VALUE = 0.44
_ARROW_RISE_ABOVE_VALUE = 0.14
_VALUE_DROP_BELOW_ARROW = 0.27
# Tied arrows shrink and move outwards by these shares of their length, and so form a cross.
_TIED_ARROW_SCALE = 0.62
_TIED_ARROW_SHIFT = 0.3
_UNPLAYED_ARROW_OPACITY = 0.5
# The middle of a Q triangle lies about this far from the centre of its cell.
_TRIANGLE_MIDDLE = 0.3
# A mistake's frame lies this far from the centre of its cell, so that neighbours stay apart.
_FRAME_HALF_WIDTH = 0.45

# The outline of an arrow of length 1 that points right, centred on the origin.
_ARROW = np.array(
    [-0.5 + 0.08j, 0.08 + 0.08j, 0.08 + 0.3j, 0.5, 0.08 - 0.3j, 0.08 - 0.08j, -0.5 - 0.08j]
)
# The triangle between the centre of a cell and its right edge.
_TRIANGLE = np.array([0, 0.5 + 0.5j, 0.5 - 0.5j])

_MARK_COLOURS = {Mark.WALL: style.WALL, Mark.HOLE: style.HOLE, Mark.GOAL: style.GOAL}
_BORDER_COLOUR = "#C9CDD4"
_HOLE_INK = "#9AA1AE"
_REWARD_TAG = {"boxstyle": "round,pad=0.15", "fc": "#FFE9A8", "lw": 0}
_BADGE = {"boxstyle": "circle,pad=0.2", "fc": "w", "ec": style.INK}


def extent_of(layout: Layout) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top edges of a map, as `imshow` takes them."""
    n_rows, n_columns = layout.shape
    return -0.5, n_columns - 0.5, n_rows - 0.5, -0.5


def starts_to_mark(layout: Layout, start: Floats) -> Ints:
    """Return the states that get an S. None does if an episode may start in any free cell."""
    starts = np.flatnonzero(start)
    if len(starts) >= np.count_nonzero(layout.marks == Mark.FREE):
        return starts[:0]
    return starts


class MapDrawing:
    """A table's map on some axes.

    Making one draws the coloured cells, and marks the starts, goals and holes. Each public method
    adds a layer, with as much detail as the size of the map allows.
    """

    def __init__(self, ax: Axes, table: ValueTable, layout: Layout, scale: Normalize) -> None:
        self._ax = ax
        self._table = table
        self._layout = layout
        self._scale = scale
        self._side = max(layout.shape)
        self._is_coloured = coloured_states(table)
        self._state_xy = layout.cell_of[:, ::-1]
        self._cell_colours = self._colour_cells()

        ax.imshow(self._background(), interpolation="nearest", extent=extent_of(layout))
        self._draw_axes()
        starts = starts_to_mark(layout, table.start)
        if self._side <= MAX_SIDE_FOR_LETTERS:
            self._draw_reward_tags()
            self._draw_letters(starts)
        else:
            self._draw_badges(starts, "S")
            self._draw_badges(layout.states_marked(Mark.GOAL), "G")

    @property
    def has_room_for_values(self) -> bool:
        """Whether the cells are large enough to write in."""
        return self._side <= _MAX_SIDE_FOR_VALUES

    def draw_values(self, below_arrows: bool) -> None:
        """Write each state's value in its cell, lower down if it is to be below an arrow."""
        if not self.has_room_for_values:
            return
        states = np.flatnonzero(self._is_coloured)
        digits = 4 if self._side <= _MAX_SIDE_FOR_FOUR_DIGITS else 3
        texts = aligned_numbers(self._table.V[states], digits)
        char_width = 0.84 / style.longest_length(texts)
        drop = _VALUE_DROP_BELOW_ARROW if below_arrows else 0.0
        for (x, y), text in zip(self._state_xy[states], texts, strict=True):
            ink = style.ink_on(self._cell_colours[y, x])
            label = CellText(x, y + drop, text, height=0.26, char_width=char_width, color=ink)
            self._ax.add_artist(label)

    def draw_arrows(self, above_values: bool) -> None:
        """Draw the action played. Tied actions make a cross, in which the others are faint."""
        if self._side > MAX_SIDE_FOR_ARROWS:
            self._draw_mean_arrows()
            return
        table = self._table
        space = table.space
        action_directions = self._action_directions()
        is_move = action_directions[space.pair_action] != 0
        pairs = np.flatnonzero(table.shown & self._is_coloured[space.pair_state] & is_move)
        states = space.pair_state[pairs]
        directions = action_directions[space.pair_action[pairs]]
        arrows_per_state = np.bincount(states, minlength=len(table.V))
        is_tied = arrows_per_state[states] > 1

        centres = self._centres(states)
        length = _ARROW_LENGTH
        if above_values:
            centres -= _ARROW_RISE_ABOVE_VALUE * 1j
            length = _ARROW_LENGTH_ABOVE_VALUE
        centres += np.where(is_tied, _TIED_ARROW_SHIFT * length, 0) * directions
        vectors = directions * length * np.where(is_tied, _TIED_ARROW_SCALE, 1)

        inks = style.ink_on(self._cell_colours[self._cells_of(states)])
        is_unplayed = pairs != table.chosen[states]
        inks[is_unplayed, -1] = _UNPLAYED_ARROW_OPACITY
        self._add_arrows(centres, vectors, inks)

    def draw_q_triangles(self) -> None:
        """Split each cell into one triangle for each direction, coloured by its Q-value.

        Each triangle holds its Q-value, in bold if it is the best. Where they are too small for
        that, the best ones hold an arrow.
        """
        if None in self._layout.directions:
            raise BellmapError("Q triangles need actions that are moves on a map")
        if self._side > MAX_SIDE_FOR_ARROWS:
            return
        space = self._table.space
        pairs = np.flatnonzero(self._is_coloured[space.pair_state])
        q_values = self._table.pair_values[pairs]
        directions = self._action_directions()[space.pair_action[pairs]]
        centres = self._centres(space.pair_state[pairs])
        colours = self._value_colours(q_values)
        triangles = PolyCollection(
            _place_shape(_TRIANGLE, centres, directions),
            facecolors=colours,
            edgecolors="w",
            linewidths=self._line_width(8, widest=0.8),
        )
        self._ax.add_collection(triangles)

        offsets = _TRIANGLE_MIDDLE * directions
        middles = centres + offsets
        is_best = self._table.is_best[pairs]
        if self._side > _MAX_SIDE_FOR_Q_VALUES:
            self._add_arrows(middles[is_best], offsets[is_best], style.ink_on(colours[is_best]))
        else:
            self._write_q_values(middles, q_values, colours, is_best)

    def draw_path(self) -> None:
        """Draw the policy's likeliest path, if it has one."""
        route = self._table.route
        if len(route) == 0:
            return
        x, y = self._state_xy[route].T
        width = self._line_width(40, thinnest=1.5, widest=5)
        outline = withStroke(linewidth=width + 1.6, foreground=style.INK)
        self._ax.plot(x, y, color=style.PATH, linewidth=width, path_effects=[outline], zorder=2)

    def draw_mistakes(self, wrong: Flags) -> None:
        """Frame the `wrong` states, or on a large map fill them."""
        if self._side > _MAX_SIDE_FOR_FRAMES:
            overlay = np.zeros((*self._layout.shape, 4))
            overlay[self._cells_of(wrong)] = to_rgba(style.WRONG)
            self._ax.imshow(overlay, extent=extent_of(self._layout), zorder=1.5)
            return
        corners = self._state_xy[wrong][:, None] + _FRAME_HALF_WIDTH * style.SQUARE
        width = self._line_width(28, thinnest=0.6, widest=3.5)
        frames = PolyCollection(
            corners, facecolors="none", edgecolors=style.WRONG, linewidths=width, zorder=4
        )
        self._ax.add_collection(frames)

    def _cells_of(self, states: Ints | Flags) -> tuple[Ints, Ints]:
        """Return the rows and the columns of some states, as an index into a grid."""
        rows, columns = self._layout.cell_of[states].T
        return rows, columns

    def _centres(self, states: Ints) -> Points:
        rows, columns = self._cells_of(states)
        return columns + 1j * rows

    def _action_directions(self) -> Points:
        """Return the move that each action intends, or 0 for an action that is not a move."""
        directions = np.zeros(len(self._layout.directions), complex)
        for action, move in enumerate(self._layout.directions):
            if move is not None:
                rows_down, columns_right = move
                directions[action] = complex(columns_right, rows_down)
        return directions

    def _value_colours(self, values: Floats) -> Any:
        return style.VALUE_COLOURS(self._scale(values))

    def _line_width(self, total: float, *, widest: float, thinnest: float = 0.0) -> float:
        """Return a width that shrinks with the cells: `total` points shared among a side's."""
        return float(np.clip(total / self._side, thinnest, widest))

    def _colour_cells(self) -> Floats:
        """Return an RGBA colour for each row and column."""
        values = self._table.V
        colours: Floats = np.full((*self._layout.shape, 4), to_rgba(style.UNVISITED))
        colours[self._cells_of(self._is_coloured)] = self._value_colours(values[self._is_coloured])
        colours[self._cells_of(np.isinf(values))] = to_rgba(style.ENDLESS_LOSS)
        for mark, colour in _MARK_COLOURS.items():
            colours[self._layout.marks == mark] = to_rgba(colour)
        return colours

    def _background(self) -> Any:
        """Return the cells' colours, or for a huge map those of blocks, which hide stray walls."""
        if self._side <= _MAX_SIDE_FOR_CELLS:
            return self._cell_colours
        block_side = math.ceil(self._side / _MAX_SIDE_FOR_CELLS)
        mean_values = self._block_values(block_side)
        has_no_value = np.isnan(mean_values)[..., None]
        corner_colours = self._cell_colours[::block_side, ::block_side]
        return np.where(has_no_value, corner_colours, self._value_colours(mean_values))

    def _block_values(self, block_side: int) -> Any:
        """Return the mean of the finite values in each square block of cells."""
        values = self._table.V
        return self._block_means(values, self._is_coloured & np.isfinite(values), block_side)

    def _block_means(self, per_state: Any, is_counted: Flags, block_side: int) -> Any:
        """Return the mean over the counted states in each block, or NaN where it has none."""
        shape = tuple(math.ceil(side / block_side) for side in self._layout.shape)
        blocks = tuple((self._layout.cell_of[is_counted] // block_side).T)
        totals = np.zeros(shape, per_state.dtype)
        counts = np.zeros(shape)
        np.add.at(totals, blocks, per_state[is_counted])
        np.add.at(counts, blocks, 1)
        return np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)

    def _draw_mean_arrows(self) -> None:
        """Draw one arrow for each block of cells, in the mean direction that its states play."""
        block_side = math.ceil(self._side / _MEAN_ARROWS_ACROSS)
        played = self._action_directions()[self._table.chosen_action]
        means = self._block_means(played, self._is_coloured, block_side)
        rows, columns = np.nonzero(np.abs(np.nan_to_num(means)) > _SHORTEST_MEAN_DIRECTION)
        directions = means[rows, columns] / np.abs(means[rows, columns])

        first_cells = (columns + 1j * rows) * block_side
        centres = first_cells + (block_side - 1) / 2 * (1 + 1j)
        length = 0.6 * block_side
        backgrounds = self._value_colours(self._block_values(block_side)[rows, columns])
        self._add_arrows(centres, length * directions, style.ink_on(backgrounds))
        caption = f"each arrow is the mean direction of {block_side} x {block_side} cells"
        self._ax.set_xlabel(caption, color=style.MUTED)

    def _add_arrows(self, centres: Points, vectors: Points, colours: Floats) -> None:
        """Add an arrow at each centre, with the direction and the length of its vector."""
        outlines = _place_shape(_ARROW, centres, vectors)
        arrows = PolyCollection(outlines, facecolors=colours, linewidths=0, zorder=3)
        self._ax.add_collection(arrows, autolim=False)

    def _write_q_values(
        self, positions: Points, q_values: Floats, backgrounds: Floats, is_best: Flags
    ) -> None:
        """Write each Q-value at its position, with the best ones in bold."""
        texts = aligned_numbers(q_values, digits=3)
        char_width = 0.38 / style.longest_length(texts)
        for index, text in enumerate(texts):
            label = CellText(
                positions[index].real,
                positions[index].imag,
                text,
                height=0.15,
                char_width=char_width,
                color=style.ink_on(backgrounds[index]),
                weight="bold" if is_best[index] else "normal",
            )
            self._ax.add_artist(label)

    def _draw_axes(self) -> None:
        """Number the rows and columns, draw the lines between cells, and fix the limits."""
        ax = self._ax
        n_rows, n_columns = self._layout.shape
        for axis, n_cells in (ax.xaxis, n_columns), (ax.yaxis, n_rows):
            axis.set_major_locator(MaxNLocator(nbins=min(n_cells, 12), integer=True, min_n_ticks=1))
        ax.tick_params(length=0, colors=style.MUTED)
        ax.spines[:].set_color(_BORDER_COLOUR)
        ax.grid(False)

        if self._side <= MAX_SIDE_FOR_ARROWS:
            left, right, bottom, top = extent_of(self._layout)
            vertical = [[(x - 0.5, top), (x - 0.5, bottom)] for x in range(1, n_columns)]
            horizontal = [[(left, y - 0.5), (right, y - 0.5)] for y in range(1, n_rows)]
            width = self._line_width(10, widest=1.2)
            lines = LineCollection(vertical + horizontal, colors="w", linewidths=width)
            ax.add_collection(lines, autolim=False)
        if self._side > _MOST_ELONGATION * min(n_rows, n_columns):
            ax.set_aspect("auto")
        ax.set_autoscale_on(False)

    def _draw_reward_tags(self) -> None:
        """Put each reward that the map's legend gives in the top right corner of its cell."""
        rewards = self._layout.own_rewards
        if rewards is None:
            return
        for y, x in np.argwhere(~np.isnan(rewards)):
            text = f"{rewards[y, x]:+.3g}"
            tag = CellText(
                x + 0.3,
                y - 0.36,
                text,
                height=0.17,
                char_width=0.4 / len(text),
                bbox=_REWARD_TAG,
                zorder=5,
            )
            self._ax.add_artist(tag)

    def _draw_letters(self, starts: Ints) -> None:
        """Write G and H in their cells, and S in the top left corner, clear of the value."""
        for x, y in self._state_xy[self._layout.states_marked(Mark.GOAL)]:
            self._add_letter(x, y, "G", size=0.45, ink=style.INK)
        for x, y in self._state_xy[self._layout.states_marked(Mark.HOLE)]:
            self._add_letter(x, y, "H", size=0.45, ink=_HOLE_INK)
        for x, y in self._state_xy[starts]:
            ink = style.ink_on(self._cell_colours[y, x])
            self._add_letter(x - 0.35, y - 0.34, "S", size=0.26, ink=ink)

    def _add_letter(self, x: float, y: float, letter: str, size: float, ink: Any) -> None:
        self._ax.add_artist(
            CellText(x, y, letter, height=size, char_width=size, color=ink, weight="bold", zorder=5)
        )

    def _draw_badges(self, states: Ints, letter: str) -> None:
        """Mark states with a circled letter of a fixed size, where cells are too small for one."""
        # On the cell's corner, a badge does not hide its arrow.
        shift = 0.5 if self._side <= MAX_SIDE_FOR_ARROWS else 0
        for x, y in self._state_xy[states[:_MOST_BADGES]]:
            self._ax.text(
                x - shift,
                y - shift,
                letter,
                ha="center",
                va="center_baseline",
                weight="bold",
                size=9,
                bbox=_BADGE,
                zorder=6,
            )


def _place_shape(shape: Points, centres: Points, vectors: Points) -> Any:
    """Return a copy of a shape at each centre, turned and scaled by its vector.

    The result's axes are the copy, the corner, and x or y, as `PolyCollection` takes them.
    """
    corners = centres[:, None] + vectors[:, None] * shape
    return np.stack([corners.real, corners.imag], axis=-1)
