"""Layers of a map: colours, numbers, marks, arrows, Q triangles, the path and the mistakes."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Layout, Mark
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.style import CellText
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.wording import numbers

# Positions and directions as x + iy, so that multiplying turns a shape.
Points = Any

# The longest side, in cells, at which each layer can still be made out.
_NUMBERS_UP_TO, _ARROWS_UP_TO, _CELLS_UP_TO = 20, 48, 200
_ARROWS_ACROSS = 28
# An arrow that points right, from -0.5 to 0.5.
_ARROW = np.array(
    [(-0.5, 0.08), (0.08, 0.08), (0.08, 0.3), (0.5, 0), (0.08, -0.3), (0.08, -0.08), (-0.5, -0.08)]
) @ [1, 1j]


class MapDrawing:
    """A table's map on `ax`, with x across the columns and y down the rows."""

    def __init__(self, ax: Axes, table: ValueTable, layout: Layout, scale: Normalize) -> None:
        self._ax, self._table, self._layout, self._scale = ax, table, layout, scale
        self._side = max(layout.shape)
        self._shown = coloured_states(table)
        self._xy = layout.cell_of[:, ::-1]
        self._colours = self._cell_colours()
        ax.imshow(self._image(), interpolation="nearest", extent=self._extent())
        self._frame()
        self._marks()

    @property
    def has_room_for_numbers(self) -> bool:
        """Whether the cells are large enough to write in."""
        return self._side <= _NUMBERS_UP_TO

    def numbers(self, below_arrows: bool) -> None:
        """Write each state's value in its cell."""
        if not self.has_room_for_numbers:
            return
        states = np.flatnonzero(self._shown)
        texts = numbers(self._table.V[states], 4 if self._side <= 6 else 3)
        room = 0.26, 0.84 / max(map(len, texts), default=1)
        for (x, y), text in zip(self._xy[states], texts, strict=True):
            ink = style.ink_on(self._colours[y, x])
            self._ax.add_artist(CellText(x, y + 0.27 * below_arrows, text, room, color=ink))

    def arrows(self, above_numbers: bool) -> None:
        """Draw the action played; tied ones make a cross, in which the others are faint."""
        table, space = self._table, self._table.space
        heading = np.array([complex(*(each or (0, 0))[::-1]) for each in self._layout.directions])
        if self._side > _ARROWS_UP_TO:
            self._mean_arrows(heading[table.chosen_action] * self._shown)
            return
        pairs = np.flatnonzero(table.shown & self._shown[space.pair_state])
        pairs = pairs[heading[space.pair_action[pairs]] != 0]
        states, way = space.pair_state[pairs], heading[space.pair_action[pairs]]
        tied = np.bincount(states, minlength=len(table.V))[states] > 1
        size = 0.44 if above_numbers else 0.66
        centre = self._xy[states] @ [1, 1j] - 0.14j * above_numbers + 0.3 * size * tied * way
        ink = style.ink_on(self._colours[tuple(self._layout.cell_of[states].T)])
        ink[pairs != table.chosen[states], 3] = 0.5
        self._polygons(centre, way * size * np.where(tied, 0.62, 1), ink)

    def triangles(self) -> None:
        """Split each cell into one triangle for each direction, coloured by its Q-value."""
        table, space, directions = self._table, self._table.space, self._layout.directions
        if None in directions:
            raise BellmapError("Q triangles need actions that are moves on a map")
        if self._side > _ARROWS_UP_TO:
            return
        pairs = np.flatnonzero(self._shown[space.pair_state])
        way = np.array(directions)[space.pair_action[pairs]] @ [1j, 1]
        centre = self._xy[space.pair_state[pairs]] @ [1, 1j]
        corners = centre[:, None] + way[:, None] * [0, 0.5 + 0.5j, 0.5 - 0.5j]
        colours = style.VALUES(self._scale(table.pair_values[pairs]))
        points: Any = np.stack([corners.real, corners.imag], axis=-1)
        edge = min(0.8, 8 / self._side)
        self._ax.add_collection(
            PolyCollection(points, facecolors=colours, edgecolors="w", linewidths=edge)
        )
        best = table.is_best[pairs]
        if self._side > _NUMBERS_UP_TO // 2:
            self._polygons((centre + 0.3 * way)[best], 0.3 * way[best], style.ink_on(colours[best]))
            return
        texts = numbers(table.pair_values[pairs], 3)
        room = 0.15, 0.38 / max(map(len, texts), default=1)
        for at, text, colour, bold in zip(centre + 0.3 * way, texts, colours, best, strict=True):
            look = {"color": style.ink_on(colour), "weight": "bold" if bold else "normal"}
            self._ax.add_artist(CellText(at.real, at.imag, text, room, **look))

    def path(self) -> None:
        """Draw the policy's likeliest path."""
        if len(self._table.route):
            x, y = self._xy[self._table.route].T
            width = float(np.clip(40 / self._side, 1.5, 5))
            outline = withStroke(linewidth=width + 1.6, foreground=style.INK)
            self._ax.plot(x, y, color=style.PATH, linewidth=width, path_effects=[outline], zorder=2)

    def mistakes(self, wrong: Flags) -> None:
        """Frame the `wrong` states, or on a large map fill them."""
        if self._side > _CELLS_UP_TO // 2:
            overlay = np.zeros((*self._layout.shape, 4))
            overlay[tuple(self._layout.cell_of[wrong].T)] = to_rgba(style.WRONG)
            self._ax.imshow(overlay, extent=self._extent(), zorder=1.5)
            return
        boxes = self._xy[wrong][:, None] + 0.45 * style.SQUARE
        width = float(np.clip(28 / self._side, 0.6, 3.5))
        self._ax.add_collection(
            PolyCollection(
                boxes, facecolors="none", edgecolors=style.WRONG, linewidths=width, zorder=4
            )
        )

    def _extent(self) -> tuple[float, float, float, float]:
        return -0.5, self._layout.shape[1] - 0.5, self._layout.shape[0] - 0.5, -0.5

    def _cell_colours(self) -> Floats:
        layout, values = self._layout, self._table.V
        colours = np.full((*layout.shape, 4), to_rgba(style.UNVISITED))
        colours[tuple(layout.cell_of[self._shown].T)] = style.VALUES(
            self._scale(values[self._shown])
        )
        colours[tuple(layout.cell_of[np.isinf(values)].T)] = to_rgba(style.LOST)
        for mark, colour in (
            (Mark.WALL, style.WALL),
            (Mark.HOLE, style.HOLE),
            (Mark.GOAL, style.GOAL),
        ):
            colours[layout.marks == mark] = to_rgba(colour)
        return colours

    def _image(self) -> Floats:
        """Return the cells' colours; on a huge map, each block's mean, which hides stray walls."""
        if self._side <= _CELLS_UP_TO:
            return self._colours
        block = math.ceil(self._side / _CELLS_UP_TO)
        known = self._shown & np.isfinite(self._table.V)
        mean = self._block_means(self._table.V, known, block).real
        backdrop = self._colours[::block, ::block]
        return np.where(np.isnan(mean)[..., None], backdrop, style.VALUES(self._scale(mean)))

    def _block_means(self, per_state: Floats, counted: Flags, block: int) -> Floats:
        shape = tuple(math.ceil(side / block) for side in self._layout.shape)
        where = tuple((self._layout.cell_of[counted] // block).T)
        totals, counts = np.zeros(shape, per_state.dtype), np.zeros(shape)
        np.add.at(totals, where, per_state[counted])
        np.add.at(counts, where, 1)
        return np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)

    def _mean_arrows(self, heading: Points) -> None:
        block = math.ceil(self._side / _ARROWS_ACROSS)
        mean = self._block_means(heading, self._shown, block)
        rows, columns = np.nonzero(np.abs(np.nan_to_num(mean)) > 0.05)
        centre = (columns + 1j * rows + 0.5 + 0.5j) * block - 0.5 - 0.5j
        way = mean[rows, columns] / np.abs(mean[rows, columns])
        values = self._block_means(
            np.nan_to_num(self._table.V), self._shown & np.isfinite(self._table.V), block
        )
        self._polygons(
            centre,
            0.6 * block * way,
            style.ink_on(style.VALUES(self._scale(values[rows, columns]))),
        )
        self._ax.set_xlabel(
            f"each arrow is the mean direction of {block} x {block} cells", color=style.MUTED
        )

    def _polygons(self, centre: Points, way: Points, colours: Floats) -> None:
        outline = centre[:, None] + way[:, None] * _ARROW
        points: Any = np.stack([outline.real, outline.imag], axis=-1)
        self._ax.add_collection(
            PolyCollection(points, facecolors=colours, linewidths=0, zorder=3), autolim=False
        )

    def _frame(self) -> None:
        ax, (rows, columns) = self._ax, self._layout.shape
        for axis, cells in (ax.xaxis, columns), (ax.yaxis, rows):
            axis.set_major_locator(MaxNLocator(min(cells, 12), integer=True, min_n_ticks=1))
        ax.tick_params(length=0, colors=style.MUTED)
        ax.spines[:].set_color("#C9CDD4")
        ax.grid(False)
        if self._side <= _ARROWS_UP_TO:
            lines = [[(x - 0.5, -0.5), (x - 0.5, rows - 0.5)] for x in range(1, columns)]
            lines += [[(-0.5, y - 0.5), (columns - 0.5, y - 0.5)] for y in range(1, rows)]
            ax.add_collection(
                LineCollection(lines, colors="w", linewidths=min(1.2, 10 / self._side)),
                autolim=False,
            )
        if rows > 20 * columns or columns > 20 * rows:
            ax.set_aspect("auto")
        ax.set_autoscale_on(False)

    def _marks(self) -> None:
        layout = self._layout
        starts = np.flatnonzero(self._table.start)
        if len(starts) >= np.count_nonzero(layout.marks == Mark.FREE):
            starts = starts[:0]
        goals = layout.states_marked(Mark.GOAL)
        if layout.own_rewards is not None and self._side <= _ARROWS_UP_TO // 2:
            for y, x in np.argwhere(~np.isnan(layout.own_rewards)):
                tag = {"boxstyle": "round,pad=0.15", "fc": "#FFE9A8", "lw": 0}
                text = f"{layout.own_rewards[y, x]:+.3g}"
                self._ax.add_artist(
                    CellText(x + 0.3, y - 0.36, text, (0.17, 0.4 / len(text)), bbox=tag, zorder=5)
                )
        if self._side > _ARROWS_UP_TO // 2:
            aside = 0.5 if self._side <= _ARROWS_UP_TO else 0
            for states, letter in (starts, "S"), (goals, "G"):
                for x, y in self._xy[states[:20]]:
                    badge = {"boxstyle": "circle,pad=0.2", "fc": "w", "ec": style.INK}
                    self._ax.text(
                        x - aside,
                        y - aside,
                        letter,
                        ha="center",
                        va="center_baseline",
                        weight="bold",
                        size=9,
                        bbox=badge,
                        zorder=6,
                    )
            return
        for states, letter, ink in (
            (goals, "G", style.INK),
            (layout.states_marked(Mark.HOLE), "H", "#9AA1AE"),
        ):
            for x, y in self._xy[states]:
                self._ax.add_artist(
                    CellText(x, y, letter, (0.45, 0.45), color=ink, weight="bold", zorder=5)
                )
        for x, y in self._xy[starts]:
            look = {"color": style.ink_on(self._colours[y, x]), "weight": "bold", "zorder": 5}
            self._ax.add_artist(CellText(x - 0.35, y - 0.34, "S", (0.26, 0.26), **look))
